import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import pyaml_states as aml
from pyaml_states._core import store
from tests.helpers import close, matrix, tsv

SETS = aml.datasets.simulate_gene_sets()
TOOLS = [aml.tl.faime, aml.tl.gsva, aml.tl.ssgsea]


def scores(tool, adata, sets=SETS, **options):
    return tool(adata, sets, copy=True, **options).obsm[tool.__name__]


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
@pytest.mark.parametrize("alpha", [1, 5])
@pytest.mark.parametrize("normalize", [False, True])
def test_faime_equals_the_authors(data, alpha, normalize):
    adata = aml.io.read(data / "faime/input.tsv", samples=tsv(data / "faime/input.tsv").columns)
    options = {"alpha": alpha, "normalize": normalize, "min_size": 1}
    expected = tsv(data / f"faime/expected_alpha{alpha}{'_zscore' * normalize}.tsv").T
    close(
        scores(aml.tl.faime, adata, data / "faime/sets.gmt", **options).reindex(columns=expected.columns),
        expected,
        1e-12,
    )
    whole = AnnData((adata.to_df()[:3] * 10).round().astype(np.int32))
    close(
        scores(aml.tl.faime, whole, data / "faime/sets.gmt", **options).reindex(columns=expected.columns),
        expected[:3],
        1e-12,
    )


@pytest.mark.parametrize("tool", TOOLS)
def test_storage_repeats_and_a_bad_sample(tool):
    adata = aml.datasets.simulate_cohort(20)
    expected = scores(tool, adata)
    values = sparse.csr_matrix(np.vstack([adata.X, np.zeros(2000)]).astype(np.float32))
    untidy = {name: [*genes, genes[0], "absent"] for name, genes in SETS.items()} | {"empty": []}
    with pytest.warns(aml.DataWarning, match="1 of 21 samples.*s20"):
        result = tool(matrix(values, genes=adata.var_names), untidy, copy=True)
    close(result.obsm[tool.__name__][:20], expected, 1e-12)
    assert result.uns[tool.__name__]["coverage"].loc["SIMULATED_DISEASE_UP", ["size", "n_genes"]].tolist() == [41, 40]
    assert aml.get.gene_sets(result, tool.__name__)["SIMULATED_DISEASE_UP"] == SETS["SIMULATED_DISEASE_UP"]


def test_refusals():
    adata = aml.datasets.simulate_cohort(8)
    with pytest.raises(aml.InputError, match="Only 0 of.*KIT.*SIM0001"):
        aml.tl.faime(adata, {"a": ["KIT", "WT1"]})
    with pytest.raises(aml.InputError, match="at least 3"):
        aml.tl.gsva(adata[:1].copy(), SETS)
    with pytest.raises(aml.InputError, match="letter case"):
        aml.tl.ssgsea(AnnData(adata.to_df().rename(columns=str.title)), SETS)


def test_ensembl_ids_score_like_symbols(data):
    adata, sets = aml.io.read(data / "tcga_laml/tcga20_htseq_counts.tsv.gz"), aml.datasets.hallmark()
    close(scores(aml.tl.faime, adata, sets), scores(aml.tl.faime, aml.pp.map_genes(adata, copy=True), sets), 1e-12)


@pytest.mark.parametrize("tool", TOOLS)
def test_the_planted_gene_drives_the_score(tool):
    values = np.random.default_rng(0).normal(5, 1, (30, 300))
    values[:, 3] = np.linspace(0, 10, 30)
    adata = tool(matrix(values), {f"set{i}": [f"g{5 * i + j}" for j in range(5)] for i in range(40)}, copy=True)
    table = aml.get.score_drivers(adata, "set0", "s29", use=tool.__name__)
    assert table["correlation"].idxmax() == "g3" and table.loc["g3", "contribution"] > 0


def test_pooling_across_platforms():
    reads = aml.datasets.simulate_cohort(12)
    log = np.log2(reads.X + 1)
    array = matrix(np.hstack([log * 0.6 + 3, log[:, :500] * 0.1]), "log2")
    array.var["gene"] = [*reads.var_names, *reads.var_names[:500]]
    pooled = aml.tl.pool_cohorts({"reads": reads, "array": array}, SETS, by="gene")
    close(pooled.obsm["faime"][:12], pooled.obsm["faime"][12:], 1e-12)
    assert pd.Series(pooled.obs["cohort"]).value_counts().tolist() == [12, 12] and array.n_vars == 2500


def test_pooling_too_few_sets_gives_advice_that_helps():
    cohorts = {"a": aml.datasets.simulate_cohort(8), "b": aml.datasets.simulate_cohort(8, rng=1)}
    with pytest.raises(aml.InputError, match="could score only 2. Pass a larger collection"):
        aml.tl.pool_cohorts(cohorts, dict(list(SETS.items())[:2]))


def test_excluded_genes_are_stored_as_a_list(tmp_path):
    adata = aml.datasets.simulate_cohort(8)
    for exclude in ("SIM0001", pd.Series(["SIM0001"]), pd.Series(adata.var_names == "SIM0001", adata.var_names)):
        aml.tl.faime(adata, SETS, exclude=exclude)
        assert list(adata.uns["faime"]["params"]["exclude"]) == ["SIM0001"]
        adata.write_h5ad(tmp_path / "saved.h5ad")


def test_pooling_keeps_each_cohorts_patients():
    cohorts = {"a": aml.datasets.simulate_cohort(40), "b": aml.datasets.simulate_cohort(40, rng=1)}
    for name, cohort in cohorts.items():
        cohort.obs[f"{name}_id"] = np.arange(40) // 2
        store.note(cohort, subject=f"{name}_id")
    pooled = aml.tl.pool_cohorts(cohorts, SETS)
    assert aml.tl.correlate(pooled, ["age", "true_x"])["n"].iloc[0] == 40
    with pytest.raises(aml.InputError, match="no cohort"):
        aml.tl.pool_cohorts(cohorts, SETS, by="symbl")


def binned_error(adata, sets):
    exact, binned = (aml.tl.gsva(adata, sets, kcdf=kcdf, copy=True).obsm["gsva"] for kcdf in ("gaussian", "binned"))
    return np.abs(exact - binned).to_numpy().max()


@pytest.mark.parametrize("n_samples", [3, 12, 150])
def test_binned_gsva_is_near_the_exact_one_where_thousands_of_genes_tie(n_samples):
    rng = np.random.default_rng(0)
    adata = matrix(rng.poisson(rng.lognormal(0, 4, 14_000) * rng.gamma(2, 0.5, (n_samples, 14_000))).astype(float))
    sets = {f"set {i}": rng.choice(adata.var_names, 15 + i, replace=False) for i in range(60)}
    assert binned_error(adata, sets) < 1e-3


def test_binned_gsva_is_near_the_exact_one_on_real_counts(data):
    assert 0 < binned_error(aml.datasets.corces2016(), aml.datasets.hallmark()) < 1e-3


def test_binned_gsva_is_frozen_as_the_exact_one_is():
    cohort = aml.datasets.simulate_cohort(40)
    new = aml.datasets.simulate_cohort(3, rng=5)
    fitted = (aml.tl.gsva(cohort, SETS, kcdf=kcdf, copy=True) for kcdf in ("gaussian", "binned"))
    close(*(aml.Reference.from_adata(own, private=True).apply(new, copy=True).obsm["gsva"] for own in fitted), 0)
