import lzma
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states._scale import expression
from pyaml_states.crosscheck._run import check_step
from pyaml_states.crosscheck._twin import Job
from r_shims.install import rscript
from tests.helpers import matrix, plain_r


@pytest.mark.r
def test_a_changed_result_differs():
    adata = aml.tl.score(aml.datasets.simulate_cohort(8), {"SIM0001": 1}, copy=True)
    adata.obs["score"] += 1e-5
    assert aml.crosscheck(adata)["verdict"].tolist() == ["differs"]


@pytest.mark.r
def test_where_we_depart_from_the_textbook_r_checks_the_textbook():
    rng = np.random.default_rng(0)
    adata = matrix(rng.normal(6, 1, (22, 10)), "log2", group=["a"] * 16 + ["b"] * 6)
    adata.obsm["amounts"] = rng.lognormal(size=(22, 8)) * np.repeat([[1], [5]], [16, 6], axis=0)
    table = aml.tl.compare_groups(adata, "group", use="amounts", test="anova")
    assert set(table["test"]) == {"Student t", "Welch t of log means"}
    aml.tl.group_ccc(adata, adata.var_names, "group", n_draws=40, n_null=3, n_perm=0)
    assert aml.crosscheck(adata)["verdict"].tolist() == ["agrees in part", "agrees in part"]
    adata.uns["compare_groups"]["table"]["p_value_textbook"] *= 1.01
    assert aml.crosscheck(adata).loc["compare_groups", "note"] == "Different: table: p_value_textbook."


@pytest.mark.r
def test_pairs_and_levels_agree():
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(12), 3)
    adata = matrix(np.ones((36, 1)), patient=patient, visit=np.repeat(list("abc"), 12), y=rng.normal(size=36))
    adata.obs["flag"] = rng.random(36) < 0.5
    for test in ("rank", "anova"):
        aml.tl.compare_groups(adata, "visit", "y", test=test, subject="patient", key_added=test)
    aml.tl.compare_groups(adata, "visit", ["y", "flag"], subject="patient", mask_obs=np.arange(36) < 24)
    aml.tl.compare_groups(adata, "visit", "flag", subject=False, key_added="unpaired")
    aml.tl.compare_groups(adata, "visit", "y", subject="patient", mask_obs=np.arange(36) % 5 > 0, key_added="gaps")
    assert aml.crosscheck(adata)["verdict"].tolist() == ["agrees"] * 4 + ["agrees in part"]


@pytest.mark.r
def test_the_column_that_differs_is_named_here_and_in_the_script(tmp_path):
    adata = aml.tl.faime(aml.datasets.simulate_cohort(8, 1000), aml.datasets.simulate_gene_sets(10, 1000), copy=True)
    name = adata.obsm["faime"].columns[7]
    adata.obsm["faime"][name] *= 1.01
    row = aml.crosscheck(adata, script=tmp_path / "script").loc["faime"]
    assert row["note"] == f"Different: obsm/faime: {name}."
    done = subprocess.run([rscript(), "crosscheck.R"], cwd=tmp_path / "script", capture_output=True, text=True)
    assert done.stdout.strip().endswith(f"DIFFERS in obsm/faime: {name}"), done.stderr
    assert "# Step 01_faime, from aml.tl.faime ----" in (tmp_path / "script/crosscheck.R").read_text(encoding="utf-8")


@pytest.mark.r("e1071")
@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_r_reaches_the_optimum_where_libsvm_stops_short(data):
    adata = aml.io.read(data / "published" / "gse74246_counts.tsv.gz")
    aml.tl.deconvolve(adata, aml.datasets.hemlin9())
    row = aml.crosscheck(adata, full=True).loc["deconvolve"]
    assert row["verdict"].startswith("agrees")
    assert row["max_difference"] < 1e-4


@pytest.mark.filterwarnings("ignore:The fractions of .* are unreliable")
@pytest.mark.parametrize(("solver", "verdict"), [("libsvm", "agrees"), ("exact", "differs")])
def test_against_cibersortx(data, solver, verdict):
    folder = data / "deconvolution"
    adata = aml.io.read(folder / "omnideconv_mixture.csv.gz")
    aml.tl.deconvolve(adata, aml.io.read_signature(folder / "omnideconv_signature.tsv.gz"), solver=solver)
    row = aml.crosscheck(adata, against=folder / "omnideconv_cibersortx_result.tsv.gz").iloc[0]
    assert (row["verdict"], row["n"]) == (verdict, 40)


@pytest.mark.r("survival")
def test_against_tables_from_r(analysed):
    theirs = plain_r(
        'library(survival); coef(summary(coxph(Surv(os_months, os_status == "dead") ~ score + sex, d)))', d=analysed.obs
    )
    assert aml.crosscheck(analysed, against=theirs).loc["cox", ["verdict", "n"]].tolist() == ["agrees", 8]
    assert aml.crosscheck(analysed, against=analysed.obsm["gsva"].T.round(4))["verdict"].to_dict()["gsva"] == "agrees"
    with pytest.raises(aml.InputError, match="No stored result"):
        aml.crosscheck(analysed, against=theirs.set_axis(["x", "y"]))


@pytest.mark.r("survival")
def test_against_the_intervals_of_coxph(analysed):
    model = 'coxph(Surv(os_months, os_status == "dead") ~ score + sex, d)'
    theirs = plain_r(f"library(survival); summary({model})$conf.int", d=analysed.obs)
    assert aml.crosscheck(analysed, against=theirs).loc["cox", "verdict"] == "agrees"
    theirs = theirs.assign(**{"upper .95": theirs["upper .95"] * 1.01})
    assert aml.crosscheck(analysed, against=theirs).loc["cox", "verdict"] == "differs"


def test_against_a_table_with_shorter_barcodes(tmp_path):
    adata = aml.tl.score(aml.datasets.simulate_cohort(8), {"SIM0001": 1}, copy=True)
    adata.obs_names = [f"TCGA-AB-280{i}-03A" for i in range(8)]
    theirs = adata.obs[["score"]].set_axis(adata.obs_names.str[:12]).iloc[::-1]
    assert aml.crosscheck(adata, against=theirs).loc["score", ["verdict", "n"]].tolist() == ["agrees", 8]
    with pytest.raises(aml.InputError, match="one at a time"):
        aml.crosscheck(adata, against=theirs, script=tmp_path)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda p: p, "agrees"),
        (lambda p: p.map(lambda value: float(f"{value:.2e}")), "agrees"),
        (lambda p: p.round(4), "agrees"),
        (lambda p: p.where(p > p.min(), p / 100), "differs"),
        (lambda p: p.where(p > p.min(), np.inf), "differs"),
        (lambda p: p.where(p > p.min()), "differs"),
    ],
)
def test_small_p_values_count_and_infinity_agrees_with_nothing(change, verdict):
    adata = aml.datasets.simulate_cohort(60, 1000)
    adata.obsm["genes"] = np.log1p(adata.to_df())
    table = aml.tl.correlate(adata, "true_x", use="genes")
    assert table["p_value"].min() < 1e-9
    theirs = pd.DataFrame({"P.Value": change(table["p_value"])})
    assert aml.crosscheck(adata, against=theirs).loc["correlate", "verdict"] == verdict


@pytest.mark.r
def test_a_subset_is_called_one_and_a_full_check_sees_the_rest():
    adata = aml.tl.faime(aml.datasets.simulate_cohort(60, 1000), aml.datasets.simulate_gene_sets(10, 1000), copy=True)
    row = aml.crosscheck(adata).loc["faime"]
    assert row["verdict"] == "agrees on a subset"
    assert "25 of 60" in row["note"]
    assert aml.crosscheck(adata, full=True).loc["faime", "verdict"] == "agrees"
    adata.obsm["faime"].iloc[1, 0] *= 1.01
    assert aml.crosscheck(adata, full=True).loc["faime", "verdict"] == "differs"


@pytest.mark.r
def test_a_fault_in_the_unit_conversion_differs(monkeypatch):
    adata = aml.datasets.simulate_cohort(20, 1000)
    right = expression._as_log2
    monkeypatch.setattr(expression, "_as_log2", lambda values, scale: 1.01 * right(values, scale))
    aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
    assert aml.crosscheck(adata).loc["state_space", "verdict"] == "differs"


@pytest.mark.r
def test_a_step_whose_main_numbers_were_not_repeated_agrees_only_in_part(tmp_path):
    adata = aml.datasets.simulate_cohort(40, 1000)
    aml.tl.group_ccc(adata, adata.var_names[:100], "group", n_samples=5, n_draws=21, n_null=20, n_perm=0)
    row = aml.crosscheck(adata, script=tmp_path / "script").loc["group_ccc"]
    assert row["verdict"] == "agrees in part"
    assert "ccc_norm" in row["not_checked"]
    assert '"agrees in part"' in (tmp_path / "script" / "crosscheck.R").read_text(encoding="utf-8")


@pytest.mark.r("survival", "riskRegression")
def test_the_intervals_of_format_1_are_named_and_not_called_wrong(tmp_path):
    packed = Path(__file__).parents[1] / "formats" / "format_1" / "simulated_cohort_results.h5ad.xz"
    (tmp_path / "old.h5ad").write_bytes(lzma.decompress(packed.read_bytes()))
    adata = aml.io.read(tmp_path / "old.h5ad")
    for key in ("time_auc", "concordance", "group_ccc"):
        row = check_step(Job(adata, adata.uns[key], False))[0]
        assert row["verdict"] == "agrees in part"
        assert "ci_low" in row["not_checked"]


@pytest.mark.r
def test_ranks_agree_where_logged_genes_are_merged(data):
    counts = pd.read_csv(data / "tcga_laml" / "tcga20_htseq_counts.tsv.gz", sep="\t", index_col=0).iloc[:, :6]
    adata = aml.io.read(np.log2(counts / counts.sum() * 1e6 + 1), scale="log2p1")
    aml.tl.faime(adata, dict(list(aml.datasets.hallmark().items())[:8]))
    assert aml.crosscheck(adata).loc["faime", "verdict"] == "agrees"
