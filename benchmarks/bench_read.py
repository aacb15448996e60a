"""Reading a table of 100 MB, with every check and its scale inferred, beside pandas parsing it."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from pyaml_states.pp._gene_facts import human_genes

from .timing import compare

SIZE = 100e6
N_GENES = 58_000
N_DRAWN = 20
ROUNDS = 4
CALLS = {"ours": "aml.io.read(path)", "pandas": "pd.read_csv(path, sep='\\t', index_col=0)"}
PROGRAM = """
import sys, time, pandas as pd, pyaml_states as aml
path = sys.argv[1]
aml.io.read
for _ in range(2):
    start = time.process_time()
    {call}
    print(time.process_time() - start)
"""


def write(table: pd.DataFrame, path: Path) -> int:
    """Repeat the table's samples until the file has its size, and return their number."""
    rows = [line.partition("\t") for line in table.to_csv(sep="\t", header=False).splitlines()]
    repeats = round(SIZE / sum(len(cells) + 1 for *_, cells in rows))
    header = ["gene", *(f"s{i}" for i in range(repeats * table.shape[1]))]
    lines = ["\t".join(header), *(gene + (tab + cells) * repeats for gene, tab, cells in rows)]
    path.write_text("\n".join(lines) + "\n")
    return len(header) - 1


def cpu_seconds(path: Path) -> np.ndarray:
    """Each side's first and second call in a new process: the best of several processes, which take turns."""
    commands = [[sys.executable, "-c", PROGRAM.format(call=call), path] for call in CALLS.values()]
    printed = [[subprocess.check_output(command, text=True).split() for command in commands] for _ in range(ROUNDS)]
    return np.array(printed, dtype=float).min(axis=0)


def main() -> None:
    rng = np.random.default_rng(0)
    means = rng.lognormal(1, 3, (N_GENES, 1)) * rng.lognormal(0, 0.5, (N_GENES, N_DRAWN))
    counts = pd.DataFrame(rng.poisson(means), index=list(human_genes().ensembl)[:N_GENES])
    cpm = counts / counts.sum() * 1e6
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.tsv")
        for name, table in {"counts": counts, "CPM to 0.01": cpm.round(2), "CPM to 17 digits": cpm}.items():
            what = f"{name}, {write(table, path)} × {N_GENES:,} (simulated), {path.stat().st_size / 1e6:.0f} MB"
            ours, peer = cpu_seconds(path)
            compare(f"{what}, first call", ours[0], "pandas", peer[0])
            compare(f"{what}, warm", ours[1], "pandas", peer[1])
