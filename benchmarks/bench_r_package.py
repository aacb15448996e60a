"""What a call from the R package adds to the tool's own time, on 200 × 20,000 simulated counts."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import pyaml_states as aml
from r_shims.install import rscript
from tests.helpers import plain_r

INSTALL = Path(__file__).parents[1] / "r_shims/pyamlstates/install.R"
# The median of five calls, in CPU seconds of both processes and by the clock.
TIMING = """
library(pyamlstates)
se <- aml_data_simulate_cohort(200, 20000)
cpu <- function() sum(proc.time()[1:2], pyamlstates:::worker()$get_cpu_times()[1:2])
timed <- function(se) {
  call <- function() aml_score(se, c(SIM0001 = 1, SIM0400 = -2))
  call()
  apply(replicate(5, {
    before <- c(cpu(), proc.time()[[3]])
    call()
    c(cpu(), proc.time()[[3]]) - before
  }), 1, median)
}
fresh <- timed(se)
se <- aml_ssgsea(se, aml_data_simulate_gene_sets(200, 20000))
se <- aml_surprisal(se, n_processes = 3, n_boot = 0)
se <- aml_differential(se, "group", "AML", control = "healthy", method = "limma", store = TRUE)
rbind(`no earlier result` = fresh, `with three stored results` = timed(se))
"""


def with_r_package(code: str) -> pd.DataFrame:
    """The last value of R code that has the package, installed for this Python."""
    with TemporaryDirectory() as library:
        variables = os.environ | {"R_LIBS": library, "PYAMLSTATES_PYTHON": sys.executable}
        subprocess.run([rscript(), INSTALL], env=variables, check=True, capture_output=True)
        return plain_r(f'.libPaths(c("{Path(library).as_posix()}", .libPaths()))\n{code}')


def main() -> None:
    adata = aml.datasets.simulate_cohort(200, 20_000)
    own = []
    for _ in range(5):
        start = time.process_time()
        aml.tl.score(adata, {"SIM0001": 1, "SIM0400": -2})
        own.append(time.process_time() - start)
    times = with_r_package(TIMING)
    for what, (cpu, clock) in times.iterrows():
        print(f"aml_score, {what}: {cpu:.2f} CPU s ({clock:.2f} s by the clock); in Python: {np.median(own):.2f} CPU s")
