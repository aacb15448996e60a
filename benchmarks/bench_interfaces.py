"""The same jobs through Python, R and the command line, on 20 and on 1,000 simulated samples of 20,000 genes.

In Python each job has a process of its own, so its first call pays for its imports, kernels and gene tables. In R the
jobs share a session.
"""

import multiprocessing
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd

import pyaml_states as aml
from tests.helpers import matrix

from .bench_r_package import with_r_package
from .timing import command, seconds, write_counts

SIZES = (20, 1000)
# Each job in Python and in R. `a` is the cohort, and `genes` or `b` has the result of `differential`.
JOBS = {
    "check_samples": ("aml.tl.check_samples(a)", "aml_check_samples(a)"),
    "subtype": ("aml.tl.subtype(a)", "aml_subtype(a)"),
    "drug_response": ("aml.tl.drug_response(a)", "aml_drug_response(a)"),
    "get.clinical": ("aml.get.clinical(a)", "aml_get_clinical(a)"),
    "compare_groups, paired": (
        "aml.tl.compare_groups(a, 'visit', [f'marker{i}' for i in range(1, 11)], subject='patient')",
        "aml_compare_groups(a, 'visit', paste0('marker', 1:10), subject = 'patient')",
    ),
    "differential": (
        "aml.tl.differential(a, 'group', 'AML', control='healthy', subject=False)",
        "b <<- aml_differential(a, 'group', 'AML', control = 'healthy', subject = FALSE, store = TRUE)",
    ),
    "differential, paired": (
        "aml.tl.differential(a, 'visit', 'relapse', control='diagnosis')",
        "aml_differential(a, 'visit', 'relapse', control = 'diagnosis')",
    ),
    "enrich, hallmark": (
        "aml.tl.enrich(a, genes, 'hallmark')",
        "aml_enrich(b, aml_get_table(b, 'differential'), 'hallmark')",
    ),
    "enrich, CGP": ("aml.tl.enrich(a, genes, 'cgp')", "aml_enrich(b, aml_get_table(b, 'differential'), 'cgp')"),
}
R_TIMING = """
library(pyamlstates)
cpu <- function() sum(proc.time()[1:2], pyamlstates:::worker()$get_cpu_times()[1:2])
timed <- function(work) replicate(2, {{ before <- cpu(); work(); cpu() - before }})
a <- aml_read("{folder}/counts.tsv", clinical = "{folder}/clinical.csv")
rbind({calls})
"""


def write_cohort(folder: Path, n: int) -> None:
    """Counts around a typical AML, under real genes' names, with two visits a patient."""
    from pyaml_states.datasets._diagnosis_model import diagnosis_model
    from pyaml_states.pp._gene_facts import human_genes

    rng = np.random.default_rng(0)
    own, figures = diagnosis_model()
    listed = {gene for members in aml.datasets.cgp().values() for gene in members}
    others = sorted(listed & human_genes().symbols - set(own))[: 20_000 - len(own)]
    levels = np.concatenate([figures.baseline.typical, rng.uniform(0, 6, len(others))])
    counts = rng.poisson(30 * (2**levels - 1) * rng.lognormal(0, 0.5, (n, len(levels))))
    clinical = {f"marker{i}": rng.normal(size=n) for i in range(1, 11)}
    clinical["patient"] = [f"P{i // 2}" for i in range(n)]
    clinical["visit"] = np.resize(["diagnosis", "relapse"], n)
    clinical["group"] = np.resize(["AML", "AML", "healthy", "healthy"], n)
    adata = matrix(counts, genes=[*own, *others], **clinical)
    write_counts(counts, adata.obs_names, adata.var_names, folder / "counts.tsv")
    adata.obs.to_csv(folder / "clinical.csv", index_label="sample")
    aml.io.write(aml.io.read(folder / "counts.tsv", clinical=folder / "clinical.csv"), folder / "cohort.h5ad")


def in_python(folder: Path, name: str) -> tuple[float, float]:
    warnings.simplefilter("ignore")
    space = {"aml": aml, "a": anndata.read_h5ad(folder / "cohort.h5ad")}
    if "genes" in JOBS[name][0]:
        space["genes"] = eval(JOBS["differential"][0], space)
    first, second = (seconds(lambda: eval(JOBS[name][0], space), 1) for _ in range(2))
    return first, second


def in_r(folder: Path) -> pd.DataFrame:
    calls = ", ".join(f"`{name}` = timed(function() {code})" for name, (_, code) in JOBS.items())
    return with_r_package(R_TIMING.format(folder=folder, calls=calls)).set_axis(["R, first", "R, second"], axis=1)


def commands(folder: Path, n: int) -> None:
    """The command line checks samples, calls subtypes and compares groups only as steps of ``run``."""
    reading = command(f"run {folder}/counts.tsv --clinical {folder}/clinical.csv --out {folder}/out --dry-run")[0]
    print(f"run --dry-run, which shows the clinical record: {reading:.2f} s")
    for name, n_mice in {"mice": 8, "new_mice": n // 10}.items():
        mice = aml.datasets.simulate_time_series(n_mice, 10, rng=n_mice).obs
        mice[["subject", "time", "x"]].to_csv(folder / f"{name}.csv", index_label="sample")
    command(
        f"run {folder}/mice.csv --state x --disease-side high --subject subject --timepoint time --out {folder}/out"
    )
    predicting = command(f"predict {folder}/out {folder}/new_mice.csv --out {folder}/cards")[0]
    print(f"predict for mice, {n:,} visits: {predicting:.2f} s", flush=True)


def main() -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["anndata", __name__])
    for n in SIZES:
        with TemporaryDirectory() as root, context.Pool(1, maxtasksperchild=1) as pool:
            folder = Path(root)
            write_cohort(folder, n)
            times = [pool.apply(in_python, (folder, name)) for name in JOBS]
            table = pd.DataFrame(times, list(JOBS), ["Python, first", "Python, second"]).join(in_r(folder))
            print(f"\n{n:,} samples, CPU seconds\n{table.round(3).to_string()}")
            commands(folder, n)
