import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats

import pyaml_states as aml
from pyaml_states.datasets._marrow_model import PATH
from pyaml_states.methods.deconvolution import marrow
from pyaml_states.workflow import cards
from scripts import marrow_checks as checks
from tests.helpers import close, tsv

pytestmark = pytest.mark.filterwarnings("ignore:The fractions of .* are unreliable")
SUMMARIES = ["composition_leukemic", "composition_maturity"]


def composed(adata, **options):
    return aml.tl.composition(adata, copy=True, **options)


@pytest.fixture(scope="module")
def target(data):
    return composed(aml.io.read(data / "target_aml/counts.tsv.gz"))


@pytest.fixture(scope="module")
def tcga_counts(data):
    return tsv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz").T.astype(float)


def test_the_shipped_model_agrees_with_the_microscope_and_with_zeng(target, data):
    """A guard against regressions: the platform factors have seen these samples. The manual's figures are held out."""
    clinical = checks.target_clinical(data).loc[target.obs_names]
    assert (checks.clinical_checks(target.obsm["composition"].to_numpy(), clinical) >= [0.87, 0.85, 0.35, 0.88]).all()
    assert target.obs["composition_reliable"].mean() > 0.9
    places = target.obs.loc[clinical["counted"], [f"{name}_percentile" for name in SUMMARIES]]
    close(places.quantile([0.1, 0.5, 0.9]).T, [[10, 50, 90]] * 2, 5)
    assert PATH.stat().st_size < 1e6


def test_counts_and_rpkm_agree(target, data):
    rpkm = composed(aml.io.read(data / "target_aml/rpkm_30.tsv.gz"))
    assert (rpkm.obs[SUMMARIES].corrwith(target.obs[SUMMARIES]) > 0.99).all()
    close(rpkm.obs[SUMMARIES], target.obs.loc[rpkm.obs_names, SUMMARIES], 0.06)


def test_one_sample_alone_in_any_form(tcga_counts):
    expected = composed(AnnData(tcga_counts)).obsm["composition"][4:5]
    one = tcga_counts[4:5]
    close(composed(AnnData(one)).obsm["composition"], expected, 1e-9)
    close(composed(aml.pp.map_genes(AnnData(one.iloc[:, ::-1]), copy=True)).obsm["composition"], expected, 1e-9)
    stored = AnnData(sparse.csr_matrix(one, dtype=np.float32), var=one.T[[]])
    close(composed(stored).obsm["composition"], expected, 1e-6)
    logged = AnnData(np.log2(1 + one / one.to_numpy().sum() * 1e6))
    aml.pp.set_scale(logged, "log2p1", unit="cpm")
    close(composed(logged).obsm["composition"], expected, 1e-6)


def test_sorted_cells_come_out_as_their_own_lineage(data):
    adata = composed(aml.datasets.corces2016())
    means = adata.obsm["composition"].groupby(adata.obs_names.str.split("-").str[1]).mean()
    own = {"Mono": ["Monocyte"], "CD4Tcell": ["T"], "CD8Tcell": ["T", "CTL"], "NKcell": ["NK"], "Bcell": ["B"]}
    for cells, types in (own | {"Ery": ["Erythroid"]}).items():
        assert means.loc[cells, types].sum() > 0.5


def test_a_table_without_its_weak_genes_is_not_taken_for_an_array(target):
    counts = target.to_df()[:40]
    cpm = 1e6 * counts.div(counts.sum(axis=1), axis=0)
    filtered = composed(AnnData(counts.loc[:, (cpm > 1).mean() > 0.9]))
    assert filtered.obs["composition_leukemic_low"].notna().all()
    assert ((filtered.obs[SUMMARIES] - target.obs[SUMMARIES][:40]).abs().mean() < 0.04).all()


def test_the_interval_of_a_monocytic_leukaemia_reaches_its_true_share(data):
    """These sorted blasts are taken largely for normal monocytes."""
    blasts = composed(aml.datasets.corces2016()[["SU444-Blast", "SU501-Blast"]].copy())
    assert (blasts.obs["composition_leukemic_high"] > 0.99).all()


def test_too_few_genes_give_no_interval():
    with pytest.warns(aml.DataWarning, match="no intervals"):
        adata = composed(aml.datasets.simulate_marrow(3)[:, ::3].copy())
    assert adata.obs["composition_reliable"].all() and adata.obs.filter(regex="_low|_high").isna().all(axis=None)


def test_a_small_panel_is_refused_for_its_genes_and_not_for_its_scale(data):
    with pytest.raises(aml.InputError, match="genes of the marrow model"):
        aml.tl.composition(aml.io.read(data / "adult_cohorts/beataml_expression.tsv.gz"))


def test_arrays_and_solid_tissues(data):
    atlas = AnnData(aml.datasets.tissue_atlas().T)
    aml.pp.set_scale(atlas, "linear")  # an undeclared array is known by its background
    with pytest.warns(aml.DataWarning, match="unreliable"):
        aml.tl.composition(atlas)
        aml.tl.deconvolve(atlas, aml.datasets.hemlin9())
    solid = ~atlas.obs_names.str.contains(checks.HAEMATOPOIETIC)
    assert atlas.obs.loc[solid, ["composition_reliable", "fractions_reliable"]].mean().max() <= 0.1
    cells = ["CD4+_Tcells", "CD56+_NKCells", "CD19+_BCells(neg._sel.)", "CD71+_EarlyErythroid"]
    assert atlas.obsm["composition"].loc[cells].idxmax(axis=1).tolist() == ["T", "NK", "B", "Erythroid"]
    assert atlas.obs.loc[cells, "composition_reliable"].all() and atlas.obsm["composition_low"].isna().all(axis=None)
    assert atlas.obs.filter(like="percentile").isna().all(axis=None)


def test_bad_samples_are_named_and_leave_the_others_alone():
    adata = aml.datasets.simulate_marrow(6)
    expected = composed(adata)
    close(expected.obsm["composition"], adata.obsm["true_fractions"], 0.1)
    adata.X[0] = 0
    adata.X[1] = np.random.default_rng(0).permutation(adata.X[1])
    with pytest.warns(aml.DataWarning) as caught:
        aml.tl.composition(adata, mask_obs=np.arange(6) < 5)
    assert ["simulated_001" in str(caught[0].message), "simulated_002" in str(caught[1].message)] == [True, True]
    assert adata.obs["composition_reliable"].tolist() == [False, False, True, True, True, False]
    assert adata.obs.filter(regex="leukemic|maturity").iloc[[0, 5]].isna().all(axis=None)
    assert adata.obs["composition_leukemic_low"].notna().tolist() == adata.obs["composition_reliable"].tolist()
    close(adata.obsm["composition"][2:5], expected.obsm["composition"][2:5], 1e-9)
    with pytest.raises(aml.InputError, match="genes of the marrow model"):
        aml.tl.composition(aml.datasets.simulate_cohort(4))


def test_a_reference_gives_the_same_and_the_cards_lead_with_it(tmp_path):
    cohort = aml.datasets.simulate_marrow(20)
    aml.tl.score(cohort, {cohort.var_names[0]: 1.0})
    aml.tl.composition(cohort)
    aml.Reference.from_adata(cohort).save(tmp_path / "reference.h5ad")
    reference = aml.Reference.load(tmp_path / "reference.h5ad")
    new = aml.datasets.simulate_marrow(20)[:2].copy()
    reference.apply(new)
    columns = cohort.obs.filter(like="composition").columns
    close(new.obs[columns], cohort.obs[columns][:2], 1e-9)
    made = cards.make(new, reference.models, reference.distributions, reference.n_samples)
    assert [line.row.label for line in next(iter(made.parts.values()))] == ["Leukaemic share", "Maturity"]
    assert made.charts[0].shares.table.shape == (2, 15)


def test_change_is_paired_by_patient_whatever_the_order():
    adata = composed(aml.datasets.simulate_marrow(21))
    adata.obs["patient"] = [*"abcdefghij", *"jihgfedcba", "k"]
    adata.obs["visit"] = ["Diagnosis"] * 10 + ["Relapse"] * 11
    table = aml.tl.composition_change(adata, "visit", subject="patient")
    maturity = adata.obs["composition_maturity"].to_numpy()
    change = maturity[19:9:-1] - maturity[:10]
    close(table.loc["maturity", ["change", "p_value", "n"]], [change.mean(), stats.wilcoxon(change).pvalue, 10], 1e-12)
    adata.obs.loc["simulated_001", "composition_reliable"] = False
    with pytest.warns(aml.DataWarning, match="simulated_001"):
        assert aml.tl.composition_change(adata, "visit", subject="patient")["n"].max() == 9
    adata.obs["patient"] = adata.obs_names
    with pytest.raises(aml.InputError, match="at both"), pytest.warns(aml.DataWarning):
        aml.tl.composition_change(adata, "visit", subject="patient")


def test_linclass7_has_its_published_weights(data):
    published = pd.read_csv(data / "gene_sets/linclass7.tsv", sep="\t")
    weights = published.set_index(published["alias"].fillna(published["feature"]))["weight"]
    assert aml.datasets.score_weights("linclass7").to_dict() == weights.to_dict()


def test_a_marrow_without_normal_cells_is_exactly_all_leukaemic():
    """Else the last bit of a sum decides whether its card says 100% or >99%."""
    fractions = np.zeros((100, len(marrow.TYPES)))
    fractions[:, : len(marrow.LEUKEMIC)] = np.random.default_rng(0).dirichlet(np.ones(len(marrow.LEUKEMIC)), 100)
    assert (marrow.quantities(fractions)[:, marrow.SHARE] == 1).all()
