"""Whole commands beside the last release, which is taken from git. Each version runs once first, to compile."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.cohorts import DATA

from .bench_tools import run_arguments, write_inputs
from .timing import ROOT, command, compare, write_counts

RELEASE = "ec814f2"
TARGET_OPTIONS = (
    "--time os_days --event os_event --covariates 'Risk group,Age at Diagnosis in Days' --group 'Risk group' "
    "--control Low"
)
REPEATS = 3
N_NEW = 5000
N_NEW_IN_RELEASE = 500  # it would take minutes on all of them


def check_out(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "pyaml_states", "r_shims"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def write_target(folder: Path, n_genes: int | None = None) -> None:
    """The patients at diagnosis; one other sample; and many samples, simulated by drawing TARGET's counts again."""
    folder.mkdir()
    clinical = pd.read_csv(DATA / "target_aml/samples.tsv", sep="\t", index_col=0)
    counts = pd.read_csv(DATA / "target_aml/counts.tsv.gz", sep="\t", index_col=0).T
    if n_genes:
        counts = counts[counts.sum().nlargest(n_genes).index.sort_values()]
    first = clinical["first_diagnosis_sample"]
    clinical[first].to_csv(folder / "clinical.tsv", sep="\t")
    for name, samples in {"cohort": clinical.index[first], "1": clinical.index[~first][:1]}.items():
        write_counts(counts.loc[samples].to_numpy(), samples, counts.columns, folder / f"{name}.tsv")
    drawn = np.random.default_rng(0).poisson(counts.to_numpy()[np.arange(N_NEW_IN_RELEASE) % len(counts)])
    for n in (N_NEW_IN_RELEASE, N_NEW):
        names = [f"simulated_{i}" for i in range(n)]
        write_counts(drawn.astype(np.int32)[np.arange(n) % len(drawn)], names, counts.columns, folder / f"{n}.tsv")


def run_on_target(folder: Path) -> str:
    return f"run {folder}/cohort.tsv --clinical {folder}/clinical.tsv {TARGET_OPTIONS} --out {folder}/{{}} --overwrite"


def side_by_side(what: str, arguments: str, sources: dict[str, Path], goal: float, **options: bool) -> None:
    """Prints the pair of runs with the lowest ratio. ``{}`` in the arguments stands for the version."""
    pairs = [
        [command(arguments.replace("{}", name), source, **options)[0] for name, source in sources.items()]
        for _ in range(REPEATS)
    ]
    ours, theirs = min(pairs, key=lambda pair: pair[1] / pair[0])
    compare(what, ours, RELEASE, theirs, goal)


def predict_many(what: str, folder: Path, sources: dict[str, Path]) -> None:
    def predict(name: str, n: int) -> tuple[float, float]:
        arguments = f"predict {folder}/{name}/reference.h5ad {folder}/{n}.tsv --out {folder}/cards_{name} --overwrite"
        return command(arguments, sources[name])

    predict("ours", N_NEW_IN_RELEASE)
    predict("released", 1)
    fixed = predict("released", 1)[0]
    theirs = fixed + (predict("released", N_NEW_IN_RELEASE)[0] - fixed) * N_NEW / N_NEW_IN_RELEASE
    ours, peak = max(predict("ours", N_NEW) for _ in range(REPEATS))
    compare(f"{what}, in {peak:.1f} GB", ours, f"{RELEASE} (from {N_NEW_IN_RELEASE} samples)", theirs, 15)


def on_target(folder: Path, sources: dict[str, Path]) -> None:
    write_target(folder)
    run = run_on_target(folder)
    predict = f"predict {folder}/{{}}/reference.h5ad {folder}/1.tsv --out {folder}/card_{{}} --overwrite"
    for name, source in sources.items():
        command(run.replace("{}", name), source)
        command(predict.replace("{}", name), source)
    ours, theirs = ((folder / name / "results.h5ad").stat().st_size / 1e6 for name in sources)
    print(f"results.h5ad: {ours:.1f} MB; {RELEASE}: {theirs:.1f} MB (goal: a third)")
    side_by_side("run on TARGET's 189 patients, one thread", run, sources, 3)
    side_by_side("the same with the default threads", run, sources, 3, limit_threads=False)
    side_by_side("predict, one patient", predict, sources, 3)
    predict_many(f"predict, {N_NEW:,} samples of TARGET's 58,450 genes", folder, sources)


def on_expressed_genes(folder: Path, sources: dict[str, Path]) -> None:
    write_target(folder, 20_000)
    for name, source in sources.items():
        command(run_on_target(folder).replace("{}", name), source)
    predict_many(f"predict, {N_NEW:,} samples of TARGET's 20,000 most expressed genes", folder, sources)


def on_few_genes(folder: Path, sources: dict[str, Path]) -> None:
    """The simulated cohort of the benchmark of every tool."""
    folder.mkdir()
    write_inputs(folder, N_NEW)
    table = pd.read_csv(folder / "counts.tsv", sep="\t", index_col=0)
    for n in (1, N_NEW_IN_RELEASE, N_NEW):
        table.iloc[:, :n].to_csv(folder / f"{n}.tsv", sep="\t")
    write_inputs(folder, 200)
    for name, source in sources.items():
        command(f"{run_arguments(folder)} --out {folder}/{name}", source)
    predict_many(f"predict, {N_NEW:,} simulated samples of 2,000 genes", folder, sources)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = {"ours": ROOT, "released": check_out(folder / "release")}
        on_target(folder / "target", sources)
        on_expressed_genes(folder / "expressed", sources)
        on_few_genes(folder / "simulated", sources)
