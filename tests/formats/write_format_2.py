"""Writes the files in format_2/, from simulated data. It runs only on the commit that released format 2, 81c78e2."""

import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from anndata import AnnData

import pyaml_states as aml

OS = {"time": "os_months", "event": "os_status"}
SETS = aml.datasets.simulate_gene_sets(20, 1000)


def cohort():
    adata = aml.datasets.simulate_cohort(48, 1000)
    cells = aml.datasets.simulate_sorted_cells(4, 1000)
    names = list(SETS)
    adata.obs["first"] = ["relapse", "death", "censored"] * 16
    competing = {"time": "os_months", "event": "first", "event_value": "relapse", "competing": "death"}
    aml.tl.choose_signature(adata, cells, "cell_type", **OS, sizes=(10, 20), n_outer=3)
    aml.tl.deconvolve(adata, aml.datasets.simulate_signature(), method="weighted", key_added="weighted")
    aml.tl.deconvolve(adata, aml.datasets.simulate_signature(), n_perm=20, absolute=True)
    aml.tl.score(adata, {"stem": 5, "myeloid": -3}, use="fractions")
    aml.tl.score(adata, {"SIM0001": 1, "SIM0400": -2}, key_added="genes")
    trained = aml.tl.lasso_cox(adata, **OS, n_repeats=3, n_folds=3, n_outer=3)
    aml.tl.score(adata, trained, use="fractions", key_added="trained")
    aml.tl.kaplan_meier(adata, "sex", **OS)
    aml.tl.logrank(adata, "score", **OS)
    aml.tl.cox(adata, ["score", "sex"], **OS)
    aml.tl.proportional_hazards(adata)
    aml.tl.cox_table(adata, ["score", "sex"], **OS, threshold=1)
    aml.tl.cox_screen(adata, **OS, use="fractions")
    aml.tl.added_value(adata, "score", "age", **OS, n_boot=20)
    aml.tl.cumulative_incidence(adata, "sex", **competing, n_perm=99)
    aml.tl.fine_gray(adata, "age", **competing)
    aml.tl.survival_model(adata, "score", **OS, at=[12, 24])
    aml.tl.time_auc(adata, ["score", "genes"], **OS, at=[12, 24])
    aml.tl.concordance(adata, ["score", "genes"], **OS)
    aml.tl.survival_groups(adata, **OS)
    aml.tl.compare_groups(adata, "group")
    aml.tl.differential(adata, "group", "AML", control="healthy", method="limma", use="fractions")
    aml.tl.state_space(adata, "group", control="healthy", select="mi")
    aml.tl.critical_points(adata, n_boot=5)
    aml.tl.pseudotime(adata, "SIM0301")
    aml.tl.pathway_vectors(adata, SETS)
    aml.tl.enrich(adata, SETS[names[0]], SETS)
    aml.tl.surprisal(adata)
    aml.tl.fec_tests(adata, groupby="group")
    for tool in (aml.tl.faime, aml.tl.gsva, aml.tl.ssgsea):
        tool(adata, SETS)
    aml.tl.pam(adata)
    aml.tl.agreement(adata, "pam", "score_group")
    aml.tl.correlate(adata, "score", use="gsva")
    aml.tl.dnm(adata, "group", control="healthy", n_perm=20, top_share=0.5)
    aml.tl.coexpression(adata, SETS[names[5]], "group", "AML", n_perm=20)
    aml.tl.go_similarity(adata, ["CDK1", "CCNB1", "AURKA", "PLK1"], ontology="CC", n_draws=20)
    aml.tl.rxa_gsp(adata, names[:2], names[2:4], **OS, n_draws=50, mask_obs=adata.obs["sex"] == "male")
    tissues = np.log2(aml.datasets.simulate_sorted_cells(1, 1000).to_df().T + 1)
    aml.tl.sample_ccc(adata, adata.var_names[::25], tissues=tissues, allow_scale_mismatch=True)
    aml.tl.sample_ccc(adata, adata.var_names[::25], key_added="cohort_ccc")
    aml.tl.group_ccc(adata, adata.var_names[::25], "group", n_draws=3, n_null=3, n_perm=3)
    aml.tl.roc(adata, "ccc", "group", "AML")
    return adata


def marrows():
    adata = aml.datasets.simulate_marrow(12)
    adata.obs["patient"] = list("abcdefghij") + list("ab")
    adata.obs["pair"] = list("abcdef") * 2
    adata.obs["visit"] = ["diagnosis"] * 6 + ["relapse"] * 6
    aml.tl.composition(adata)
    aml.tl.composition_change(adata, "visit", subject="pair")
    return adata


def sorted_cells():
    cells = aml.datasets.simulate_sorted_cells(3, 1000)[:, :400].copy()
    aml.tl.build_signature(cells, "cell_type", n_genes=10, subject="donor")
    aml.tl.compare_deconvolution(cells, "cell_type", subject="donor", n_mixtures=5, methods="nnls", max_q=0.2)
    return cells


def series():
    mice = aml.datasets.simulate_mice(10, 6, n_genes=1000, rng=2)[:, :400].copy()
    aml.tl.state_space(mice, "group", control="control", subject="mouse")
    aml.tl.score(mice, {"SIM0001": 1, "SIM0300": -2})
    aml.tl.fit_dynamics(mice, subject="mouse", timepoint="month")
    aml.tl.time_to_leukemia(mice)
    aml.tl.validate_dynamics(mice)
    aml.tl.state_events(mice)
    return mice


def treated():
    mice = aml.datasets.simulate_time_series(8, dosing=(8, 11))
    aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", dosing=(8, 11))
    aml.tl.validate_treatment(mice)
    aml.tl.compare_schedules(mice, {"short": (4, 5), "long": (4, 10)})
    return mice


def pack(name, path):
    target = Path(__file__).with_name("format_2") / f"simulated_{name}.h5ad.xz"
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(lzma.compress(path.read_bytes()))


def keep(name, write):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.h5ad"
        write(path)
        pack(name, path)


def keep_reference(name, reference, new):
    """A reference, and what it gave for new samples."""
    applied = reference.apply(AnnData(new.to_df()), copy=True)
    keep(f"{name}_reference", reference.save)
    keep(f"{name}_applied", lambda path: aml.io.write(applied, path))
    return applied


def keep_study(name, fitted, new):
    keep(f"{name}_results", lambda path: aml.io.write(fitted, path))
    keep_reference(f"{name}_shared", aml.Reference.from_adata(fitted), new)
    keep_reference(f"{name}_private", aml.Reference.from_adata(fitted, private=True), new)


def keep_calibration(fitted):
    new = aml.datasets.simulate_cohort(60, 1000, rng=2)
    aml.Reference.from_adata(fitted).apply(new)
    aml.tl.calibration(new, **OS)
    keep("validation_results", lambda path: aml.io.write(new, path))


def keep_commands():
    """What ``run`` and then ``predict`` write."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        aml.io.write(aml.datasets.simulate_cohort(40, 1000, rng=3), folder / "cohort.h5ad")
        aml.io.write(aml.datasets.simulate_cohort(3, 1000, rng=4), folder / "new.h5ad")
        aml.datasets.simulate_signature().to_csv(folder / "signature.csv")
        (folder / "weights.csv").write_text("gene,weight\nstem,5\nmyeloid,-3\n")
        (folder / "sets.gmt").write_text("".join("\t".join([key, "", *genes]) + "\n" for key, genes in SETS.items()))
        for command in (
            "run cohort.h5ad --out run --time os_months --event os_status --covariates age --group group "
            "--control healthy --signature signature.csv --weights weights.csv --gene-sets sets.gmt",
            "predict run/reference.h5ad new.h5ad --out predict",
        ):
            subprocess.run([sys.executable, "-m", "pyaml_states", *command.split()], cwd=folder, check=True)
        pack("run_results", folder / "run" / "results.h5ad")
        pack("run_shared_reference", folder / "run" / "reference.h5ad")
        pack("run_shared_applied", folder / "predict" / "results.h5ad")


if __name__ == "__main__":
    patients = cohort()
    keep_study("cohort", patients, aml.datasets.simulate_cohort(8, 1000, rng=1))
    keep_calibration(patients)
    keep_study("series", series(), aml.datasets.simulate_mice(1, 1, 5, n_genes=1000, rng=1)[:, :400])
    keep_study("marrow", marrows(), aml.datasets.simulate_marrow(2, rng=1))
    keep("treated_results", lambda path: aml.io.write(treated(), path))
    keep("cells_results", lambda path: aml.io.write(sorted_cells(), path))
    keep_commands()
