import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyaml_states as aml
from tests.helpers import TE, close, matrix, plain_r, samples

PLANTED = {f"SIMULATED_{i + 1}" for i in range(8)}
pytestmark = pytest.mark.filterwarnings("ignore:No three")


def test_a_planted_module_and_its_group_are_found():
    best = [
        aml.tl.dnm(aml.datasets.simulate_modules(rng=seed), "group", control="A", n_perm=0).iloc[0]
        for seed in range(100)
    ]
    assert np.mean([row["group"] == "C" and set(row["members"]) == PLANTED for row in best]) >= 0.95


def test_the_score_follows_its_formula():
    adata = aml.datasets.simulate_modules()
    row, scores = aml.tl.dnm(adata, "group", control="A", n_perm=0).iloc[0], adata.obsm["faime"]
    own, members = scores[60:], row["members"]
    outside = {name for member in members for name in scores[:30].corr()[member].drop(members).abs().nlargest(5).index}
    r = own.corr().abs().loc[members]
    close(
        row["score"],
        own[members].std().mean() * (r[members].sum().sum() - 8) / 56 / r[list(outside)].mean(axis=None),
        rtol=1e-10,
    )


def test_the_permutation_test_holds_its_level():
    def p(seed):
        adata = aml.datasets.simulate_modules((12, 25, 50), 200, n_members=0, shift=1, rng=seed)
        adata.obsm["faime"] += np.random.default_rng(seed).normal(size=(87, 4)) @ np.random.default_rng(0).normal(
            size=(4, 200)
        )
        return aml.tl.dnm(adata, "group", control="A", n_perm=19, rng=seed)["p_value"].to_numpy()[:1].min(initial=1)

    assert np.mean([p(seed) <= 0.05 for seed in range(200)]) <= 0.08


def test_subsampling_genes_and_exclusion():
    adata = aml.datasets.simulate_modules((15, 30, 60))
    assert aml.tl.dnm(adata, "group", control="A", n_samples=15, n_perm=0)["stability"][0] > 0.8
    genes = matrix(
        adata.obsm["faime"].to_numpy(), genes=adata.obsm["faime"].columns, group=adata.obs["group"].to_numpy()
    )
    assert set(
        aml.tl.dnm(genes, "group", control="A", use=None, exclude=["SIMULATED_1"], n_perm=0)["members"][0]
    ) == PLANTED - {"SIMULATED_1"}
    cohort, sets = aml.datasets.simulate_cohort(), aml.datasets.simulate_gene_sets()
    aml.tl.faime(cohort, sets)
    found = [
        aml.tl.dnm(cohort, "group", control="healthy", n_perm=0, exclude=genes)["members"][0]
        for genes in ([], sets["SIMULATED_MODULE_1"])
    ]
    assert set(found[0]) - set(found[1]) == {"SIMULATED_MODULE_1"}
    with pytest.raises(aml.InputError, match="at least 5"):
        aml.tl.dnm(adata[12:].copy(), "group", control="A")


def prognostic(seed, effect=0.6):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(300, 150))).add_prefix("x")
    adata = samples(time=rng.exponential(np.exp(effect * (x["x0"] - x["x5"]))), event=rng.random(300) < 0.8)
    adata.obsm["faime"] = x.set_axis(adata.obs_names)
    return adata


def test_rxa_gsp_chooses_controls_and_validates_elsewhere():
    train, other = prognostic(0), prognostic(1)
    aml.tl.rxa_gsp(other, ["x0", "x1"], ["x5", "x6", "x7"], **TE, select=True, train=train)
    beta = aml.tl.cox_screen(train, **TE, use="faime")["coef"][["x0", "x1", "x5"]]
    close(other.obs["rxa_gsp"], (other.obsm["faime"] - train.obsm["faime"].mean())[beta.index] @ beta, 1e-9)
    row = other.uns["rxa_gsp"]["validation"].iloc[0]
    assert row["empirical_p"] < 0.005
    close(row["p_value"], aml.tl.logrank(other, "rxa_gsp", **TE, split=0)["p_value"], rtol=1e-8)


def test_rxa_gsp_is_not_judged_on_its_training_samples():
    adata = prognostic(0, effect=0)
    aml.tl.rxa_gsp(adata, adata.obsm["faime"].columns, [], **TE)
    with pytest.warns(aml.DataWarning, match="cross-validated"):
        assert aml.tl.logrank(adata, "rxa_gsp_group", **TE)["p_value"].iloc[0] > 0.01
    assert "validation" not in adata.uns["rxa_gsp"]


def test_yang_sets_equal_the_published_ones(data):
    published = aml.io.read_gmt(data / "gene_sets/yang2015_dnm_sets.gmt")
    assert aml.datasets.yang_gene_sets() == {name: sorted(genes) for name, genes in published.items()}


def test_coexpression_correlation_and_agreement():
    adata = aml.datasets.simulate_cohort(80)
    genes, ill = ["SIM0841", "SIM0842", "SIM0001"], (adata.obs["group"] == "AML").to_numpy()
    table = aml.tl.coexpression(adata, genes, "group", "AML", n_perm=99)
    close(
        table["r_group"][0],
        stats.spearmanr(adata[ill, genes[:2]].X / adata.X[ill].sum(axis=1, keepdims=True))[0],
        1e-12,
    )
    assert (
        table["change"].tolist() == ["gained", "none", "none"]
        and adata.uns["coexpression"]["summary"].loc["gained", "p_value"] < 0.1
    )
    close(
        aml.tl.correlate(adata, ["age", "true_x"])[["r", "p_value"]].iloc[0],
        tuple(stats.pearsonr(adata.obs["age"], adata.obs["true_x"])),
        1e-12,
    )
    close(
        aml.tl.agreement(adata, "sex", "group")["p_value"],
        stats.fisher_exact(pd.crosstab(adata.obs["sex"], ill))[1],
        1e-12,
    )


@pytest.mark.r
@pytest.mark.parametrize("k", [2, 4])
def test_pam_equals_r(k):
    adata = prognostic(k)
    aml.tl.pam(adata, use="faime", features=["x0", "x1", "x2"], n_clusters=k)
    expected = plain_r(f"cluster::pam(x, {k})$medoids", x=adata.obsm["faime"].iloc[:, :3])
    assert set(adata.uns["pam"]["medoids"]) == set(expected.index)


@pytest.mark.r("GOSemSim", "org.Hs.eg.db")
def test_cell_cycle_genes_share_function():
    adata = samples(a=[1])
    row = aml.tl.go_similarity(
        adata, ["CDK1", "CCNB1", "AURKA", "PLK1", "CDC20", "BUB1", "NDC80", "CENPA"], ontology="CC"
    ).iloc[0]
    assert row["n_genes"] == 8 and row["mean_p_value"] < 0.05
    close(np.diag(adata.uns["go_similarity"]["similarity"]), 1)


def test_rxa_gsp_knows_its_training_samples_in_another_object():
    masked, whole = prognostic(0), prognostic(0)
    first = np.arange(whole.n_obs) < 100
    aml.tl.rxa_gsp(masked, ["x0", "x1"], ["x5"], **TE, mask_obs=first, n_draws=20)
    aml.tl.rxa_gsp(whole, ["x0", "x1"], ["x5"], **TE, train=whole[first].copy(), n_draws=20)
    assert whole.uns["rxa_gsp"]["validation"]["n"].iloc[0] == (~first).sum()
    pd.testing.assert_frame_equal(whole.obs, masked.obs)
    with pytest.warns(aml.DataWarning, match="cross-validated values"):
        aml.tl.logrank(whole, "rxa_gsp", **TE)


def test_rxa_gsp_validates_on_other_patients_in_any_order():
    adata = prognostic(0)
    adata.obs["who"], adata.obs["seen"] = np.arange(adata.n_obs) // 2, np.isin(np.arange(adata.n_obs), range(0, 100, 2))
    rows = []
    for own in (adata, adata[::-1].copy()):
        aml.tl.rxa_gsp(own, ["x0", "x1"], ["x5"], **TE, mask_obs="seen", subject="who", n_draws=20)
        rows.append(own.uns["rxa_gsp"]["validation"].iloc[0])
    assert rows[0]["n"] == adata.n_obs // 2 - 50
    close(rows[0]["statistic"], rows[1]["statistic"], 1e-9)


@pytest.mark.parametrize("key", ["risk", "risk_group", "risk_cv"])
def test_a_trained_score_is_recognised_under_any_name(key):
    adata = prognostic(0)
    aml.tl.rxa_gsp(adata, ["x0", "x1"], ["x5"], **TE, key_added=key)
    with pytest.warns(aml.DataWarning, match="cross-validated values"):
        assert aml.tl.logrank(adata, key.upper(), **TE).index[0] == f"{key}_cv"
    for tool in (aml.tl.cox, aml.tl.cox_table):
        with pytest.warns(aml.DataWarning, match="cross-validated values"):
            assert tool(adata, [f"{key}_group"], baseline={f"{key}_group": "high"}, **TE)["level"].iloc[0] == "low"


@pytest.mark.r("survival")
def test_agreement_of_small_groups_is_fishers():
    adata = samples(first=["a"] * 3 + ["b"] * 20 + ["c"] * 17, second=["x"] * 2 + ["y"] * 35 + ["x"] * 3)
    expected = plain_r("fisher.test(table(d$first, d$second))$p.value", d=adata.obs)
    close(aml.tl.agreement(adata, "first", "second")["p_value"], expected.iloc[0], rtol=0.1)


def test_one_feature_or_a_set_of_genes_needs_no_list():
    adata = aml.datasets.simulate_cohort(40)
    assert aml.tl.correlate(adata, "age", use="true_fractions", features="stem")["feature"].tolist() == ["stem"]
    assert len(aml.tl.coexpression(adata, set(adata.var_names[:3]), "group", "AML", n_perm=0)) == 3


def test_dnm_excludes_symbols_from_ensembl_genes():
    genes = ["ENSG00000229807.9", *(f"ENSG{number:011d}" for number in range(1, 40))]  # XIST comes first
    rng = np.random.default_rng(0)
    values = rng.normal(8, 1, (40, 40))
    values[20:, :5] += rng.normal(0, 4, (20, 1))
    adata = matrix(values, "log2", genes, group=["a"] * 20 + ["b"] * 20)
    table = aml.tl.dnm(adata, "group", control="a", use=None, exclude="XIST", n_perm=0)
    assert table.loc[0, "members"] == genes[1:5]
    with pytest.raises(aml.InputError, match="NOT_A_GENE"):
        aml.tl.dnm(adata, "group", control="a", use=None, exclude="NOT_A_GENE", n_perm=0)
