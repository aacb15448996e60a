"""Whole commands beside the last release, which is taken from git."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.cohorts import DATA

from .timing import ROOT, command, compare, write_counts

RELEASE = "81c78e2"
TARGET_OPTIONS = (
    "--time os_days --event os_event --covariates 'Risk group,Age at Diagnosis in Days' --group 'Risk group' "
    "--control Low"
)
REPEATS = 3
N_NEW = 500


def check_out(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "pyaml_states", "r_shims"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def write_target(folder: Path) -> None:
    """The patients at diagnosis; one other sample; and many samples, simulated by drawing TARGET's counts again."""
    clinical = pd.read_csv(DATA / "target_aml/samples.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(DATA / "target_aml/counts.tsv.gz", sep="\t", index_col=0).T
    first = clinical["first_diagnosis_sample"]
    clinical[first].to_csv(folder / "clinical.tsv", sep="\t")
    for name, samples in {"cohort": clinical.index[first], "one": clinical.index[~first][:1]}.items():
        write_counts(counts.loc[samples].to_numpy(), samples, counts.columns, folder / f"{name}.tsv")
    drawn = np.random.default_rng(0).poisson(counts.to_numpy()[np.arange(N_NEW) % len(counts)])
    write_counts(drawn, [f"simulated_{i}" for i in range(N_NEW)], counts.columns, folder / "many.tsv")


def jobs(folder: Path, version: str) -> dict[str, str]:
    results = folder / version
    out = f"--out {folder}/cards_{version} --overwrite"
    cohort = f"{folder}/cohort.tsv --clinical {folder}/clinical.tsv"
    return {
        "run on TARGET's 189 patients": f"run {cohort} {TARGET_OPTIONS} --out {results} --overwrite",
        "predict, one patient": f"predict {results}/reference.h5ad {folder}/one.tsv {out}",
        f"predict, {N_NEW} samples": f"predict {results}/reference.h5ad {folder}/many.tsv {out}",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        released = check_out(folder / "source")
        write_target(folder)
        ours = jobs(folder, "ours")
        theirs = jobs(folder, "released")
        for what in ours:
            # The first pair compiles, so the quickest of each side is taken.
            pairs = [(command(ours[what])[0], command(theirs[what], released)[0]) for _ in range(REPEATS)]
            own_time, their_time = np.min(pairs, axis=0)
            compare(what, own_time, RELEASE, their_time)
        seconds, _ = command(f"predict {folder}/ours {folder}/one.tsv --out {folder}/from_folder")
        print(f"predict, one patient, from the results folder: {seconds:.3g} s")
        for version in ("ours", "released"):
            print(f"results.h5ad, {version}: {(folder / version / 'results.h5ad').stat().st_size / 1e6:.0f} MB")
