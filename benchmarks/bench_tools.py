"""Every tool and command on 20 and on 5,000 simulated samples of 2,000 genes.

Each tool runs in a process of its own, so its first call pays for its imports, for loading its kernels and for starting
R. A peer is the same job in another library, where one does it.
"""

import multiprocessing
import re
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import anndata
import numpy as np
import pandas as pd  # noqa: F401  (for the calls below)

import pyaml_states as aml

from .timing import command, peak_gb, seconds

OS = {"time": "os_months", "event": "os_status"}
SERIES = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high"}
SLOW = 5  # seconds, beyond which a call is not repeated
CAUSES = {"time": "os_months", "event": "first", "event_value": "relapse", "competing": "death"}
# In the calls `a` is the analysed cohort and `t` a time series. All but the treated mice have the same size.
COHORTS = ("a", "t", "cells", "treated", "marrows", "new")
CALLS = {
    "io.read": "(folder / 'counts.tsv', clinical=folder / 'clinical.csv')",
    "io.write": "(a, folder / 'out.h5ad')",
    "io.write_rds": "(a, folder / 'out.rds')",
    "pp.set_scale": "(a, 'counts')",
    "pp.map_genes": "(a, copy=True)",
    "pp.collapse_genes": "(a, by='pair', copy=True)",
    "pp.filter_genes": "(a, copy=True)",
    "pp.normalize": "(a, method='tpm', copy=True)",
    "pp.impute": "(anndata.AnnData(np.where(a.X % 97 == 0, np.nan, np.log2(a.X + 1))))",
    "tl.deconvolve": "(a, signature)",
    "tl.composition": "(marrows)",
    "tl.composition_change": "(marrows, 'visit', subject='patient')",
    "tl.score": "(a, {'SIM0001': 1, 'SIM0002': -1}, key_added='genes')",
    "tl.kaplan_meier": "(a, 'score', **OS)",
    "tl.logrank": "(a, 'score', **OS)",
    "tl.cox": "(a, ['score', 'age'], **OS)",
    "tl.cox_table": "(a, ['score', 'age'], **OS)",
    "tl.proportional_hazards": "(a)",
    "tl.cox_screen": "(a, **OS)",
    "tl.lasso_cox": "(a, **OS, n_repeats=10, n_folds=3, n_outer=3)",
    "tl.added_value": "(a, 'score', 'age', **OS)",
    "tl.survival_model": "(a, 'score', **OS, at=12)",
    "tl.calibration": "(new, **OS)",
    "tl.cumulative_incidence": "(a, 'sex', **CAUSES)",
    "tl.fine_gray": "(a, 'age', **CAUSES)",
    "tl.time_auc": "(a, ['score', 'age'], **OS, at=[12, 24])",
    "tl.concordance": "(a, ['score', 'age'], **OS)",
    "tl.roc": "(a, 'state_x', 'group', 'AML')",
    "tl.survival_groups": "(a, **OS)",
    "tl.compare_groups": "(a, 'group')",
    "tl.agreement": "(a, 'score', 'age')",
    "tl.correlate": "(a, 'score', use='faime')",
    "tl.state_space": "(a, 'group', control='healthy')",
    "tl.pseudotime": "(a, 'SIM0301')",
    "tl.critical_points": "(a)",
    "tl.fit_dynamics": "(t, **SERIES)",
    "tl.time_to_leukemia": "(t)",
    "tl.validate_dynamics": "(t)",
    "tl.compare_schedules": "(treated, {'short': (4, 5), 'long': (4, 10)})",
    "tl.validate_treatment": "(treated)",
    "tl.differential": "(a, 'group', 'AML', control='healthy', method='limma')",
    "tl.state_events": "(a, method='limma')",
    "tl.eigengenes": "(a)",
    "tl.enrich": "(a, a.var_names[300:400], sets)",
    "tl.pathway_vectors": "(a, sets)",
    "tl.surprisal": "(a)",
    "tl.fec_tests": "(a, **OS)",
    "tl.faime": "(a, sets)",
    "tl.ssgsea": "(a, sets)",
    "tl.gsva": "(a, sets)",
    "tl.pool_cohorts": "({'a': a, 'b': a}, sets)",
    "tl.pam": "(a, use='fractions')",
    "tl.dnm": "(a, 'group', control='healthy')",
    "tl.overlap_probability": "(aml.datasets.yang_gene_sets('lsc-'))",
    "tl.rxa_gsp": "(a, list(sets)[:2], list(sets)[2:4], **OS, train=a.copy())",
    "tl.coexpression": "(a, a.var_names[830:860], 'group', 'AML')",
    "tl.go_similarity": "(a, aml.datasets.yang_signature('lsc-'), ontology='CC')",
    "tl.sample_ccc": "(a, a.var_names[::15])",
    "tl.group_ccc": "(a, a.var_names[::15], 'group')",
    "tl.ccc": "(np.abs(np.corrcoef(a.X[:, ::15].T)))",
    "tl.commute_times": "(np.abs(np.corrcoef(a.X[:, ::15].T)))",
    "tl.build_signature": "(cells, 'cell_type', min_cells=1)",
    "tl.pseudobulk_mixtures": "(cells, 'cell_type', min_cells=1)",
    "tl.compare_deconvolution": "(cells, 'cell_type', subject='donor', min_cells=1)",
    "tl.choose_signature": "(a, cells, 'cell_type', **OS, n_outer=3)",
    "tl.cell_type_expression": "(a, signature)",
    "Reference.from_adata": "(a).apply(a.copy(), key_added='new')",
}
NEED_REAL_GENES = ("tl.check_samples", "tl.subtype", "tl.drug_response")  # the part "interfaces" times these
PEERS = {
    "io.read": ("pandas", "pd.read_csv(folder / 'counts.tsv', sep='\\t', index_col=0)"),
    "tl.logrank": ("survival", "aml.tl.logrank(a, 'score', **OS, engine='r')"),
    "tl.cox": ("survival", "aml.tl.cox(a, ['score', 'age'], **OS, engine='r')"),
    "tl.state_space": ("one SVD", "np.linalg.svd(np.log2(a.X + 1), full_matrices=False)"),
    "tl.surprisal": ("one SVD", "np.linalg.svd(np.log2(a.X + 1), full_matrices=False)"),
    "tl.pam": (
        "cluster::pam",
        "__import__('r_shims.twins').twins.run('clusters', 'cluster', values=a.obsm['fractions'], n_clusters=2)",
    ),
}


def write_inputs(folder: Path, n: int) -> anndata.AnnData:
    a = aml.datasets.simulate_cohort(n, rng=1)
    sets = aml.datasets.simulate_gene_sets()
    a.to_df().div(a.var["length"] / 1000).T.round(2).to_csv(folder / "counts.tsv", sep="\t")
    a.obs.to_csv(folder / "clinical.csv")
    aml.datasets.simulate_signature().to_csv(folder / "signature.csv")
    (folder / "sets.gmt").write_text("\n".join("\t".join([name, "", *genes]) for name, genes in sets.items()))
    (folder / "weights.csv").write_text("type,weight\nstem,5\nmyeloid,-3\n")
    return a


def run_arguments(folder: Path) -> str:
    return (
        f"run {folder}/counts.tsv --scale linear --clinical {folder}/clinical.csv --signature {folder}/signature.csv "
        f"--gene-sets {folder}/sets.gmt --weights {folder}/weights.csv --time os_months --event os_status "
        "--group group --control healthy"
    )


def prepare(folder: Path, n: int) -> None:
    a = write_inputs(folder, n)
    sets = aml.datasets.simulate_gene_sets()
    a.obs["first"] = np.resize(["relapse", "death", "censored"], n)
    a.var["pair"] = [f"pair{i // 2}" for i in range(a.n_vars)]
    aml.tl.deconvolve(a, aml.datasets.simulate_signature())
    aml.tl.score(a, {"stem": 5, "myeloid": -3})
    aml.tl.cox(a, ["score", "age"], **OS)
    aml.tl.state_space(a, "group", control="healthy")
    aml.tl.critical_points(a, method="kde", n_boot=0)
    aml.tl.surprisal(a)
    aml.tl.faime(a, sets)
    visits = 20 if n > 100 else 10
    t = aml.datasets.simulate_time_series(
        n // visits, visits, landscape=aml.Landscape([0, 0.2, 1], alpha=4, diffusion=0.02)
    )
    aml.tl.fit_dynamics(t, **SERIES, mask_obs=np.arange(n) < max(20, n // 2))
    cells = aml.datasets.simulate_sorted_cells(max(3, n // 6))
    cells.obs["donor"] = [f"D{i // 6 % 4}" for i in range(cells.n_obs)]
    with suppress(aml.InputError):  # 20 samples have too few events
        aml.tl.survival_model(a, "score", **OS, at=12)
    new = aml.Reference.from_adata(a).apply(aml.datasets.simulate_cohort(n, rng=2), copy=True)
    treated = aml.datasets.simulate_time_series(max(8, n // 50), dosing=(8, 11))
    aml.tl.fit_dynamics(treated, **SERIES, dosing=(8, 11))
    marrows = aml.datasets.simulate_marrow(n)
    marrows.obs["patient"] = np.arange(n) // 2
    marrows.obs["visit"] = np.resize(["diagnosis", "relapse"], n)
    aml.tl.composition(marrows)
    for name, data in zip(COHORTS, (a, t, cells, treated, marrows, new), strict=True):
        aml.io.write(data, folder / f"{name}.h5ad")


def measure(folder: Path, name: str) -> str:
    warnings.simplefilter("ignore")
    space = {
        **globals(),
        "folder": folder,
        "signature": aml.datasets.simulate_signature(),
        "sets": aml.datasets.simulate_gene_sets(),
    }
    words = re.findall(r"\w+", CALLS[name])
    space |= {key: anndata.read_h5ad(folder / f"{key}.h5ad") for key in COHORTS if key in words}
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, code = peak_gb(), f"aml.{name}{CALLS[name]}"
    try:
        first = seconds(lambda: eval(code, space), 1)
    except aml.InputError as error:
        print(f"{name} on {folder.name} samples: {error}", file=sys.stderr)
        return "refused | | |"
    memory = 1000 * (peak_gb() - before)
    warm = f"{seconds(lambda: eval(code, space), 1 if first > 1 else 3):.2g}" if first < SLOW else ""
    peer = (
        f"{seconds(lambda: eval(PEERS[name][1], space), 1 if first > 1 else 2):.2g} ({PEERS[name][0]})"
        if name in PEERS
        else ""
    )
    return f"{first:.3g} | {warm} | {memory:.0f} | {peer}"


def commands(folder: Path) -> dict[str, str]:
    run = f"{run_arguments(folder)} --out {folder}/out"
    predict = f"predict {folder}/out/reference.h5ad {folder}/counts.tsv --out {folder}/cards"
    timed = {"run": run, "predict": predict} | (
        {"crosscheck": f"crosscheck {folder}/out", "demo": f"demo --out {folder}/demo", "doctor": "doctor"}
        if folder.name == "20"
        else {}
    )
    return {
        name: "{:.3g} | | {:.0f} |".format(*np.multiply(command(arguments), [1, 1000]))
        for name, arguments in timed.items()
    }


def main() -> None:
    assert {f"tl.{name}" for name in aml.tl.__all__} <= {*CALLS, *NEED_REAL_GENES}
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["anndata", __name__])
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root) / str(n) for n in (20, 5000)]
        for folder in folders:
            folder.mkdir()
            prepare(folder, int(folder.name))
        print(
            "| Call | 20: first, s | warm, s | MB | peer, s | 5,000: first, s | warm, s | MB | peer, s |\n"
            + "|---" * 9
            + "|"
        )
        with context.Pool(1, maxtasksperchild=1) as pool:
            for name in CALLS:
                print(
                    f"| `{name}` | {' | '.join(pool.apply(measure, (folder, name)) for folder in folders)} |",
                    flush=True,
                )
        small, large = (commands(folder) for folder in folders)
        for name, cells in small.items():
            print(f"| `pyaml-states {name}` | {cells} | {large.get(name, '| | |')} |")
