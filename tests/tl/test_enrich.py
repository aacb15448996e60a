"""Gene sets in a comparison of two groups: on simulated genes with a known truth, and on TARGET's fusions."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

import pyaml_states as aml
from calibration import cohorts
from pyaml_states.methods.gene_sets import ranked
from tests.helpers import close

SIDES = {"groupby": "group", "group": "b", "control": "a"}
GENES = [f"g{i}" for i in range(2000)]
SETS = {f"set{i}": GENES[40 * i : 40 * i + 40] for i in range(50)}
ETO, MYH11 = "ROSS_AML_WITH_AML1_ETO_FUSION", "ROSS_AML_WITH_CBFB_MYH11_FUSION"


def cohort(seed, effect=0, **columns):
    """Each set's genes share a factor. ``effect`` is samples × genes."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(40, 2000)) + 0.5 * np.repeat(rng.normal(size=(40, 50)), 40, axis=1) + effect
    adata = AnnData(pd.DataFrame(values, [f"s{i}" for i in range(40)], GENES))
    adata.obs = adata.obs.assign(group=list("ab" * 20), **columns)
    aml.pp.set_scale(adata, "logratio")
    return adata


def in_b(by_gene):
    return np.outer(np.arange(40) % 2, by_gene)


def sets_of(adata, **options):
    return aml.tl.enrich(adata, aml.tl.differential(adata, **SIDES, **options), SETS)


def test_sets_get_their_direction_and_their_leading_genes():
    effect = np.zeros(2000)
    effect[:30] = 2
    effect[7] = 6
    effect[40:80] = -1.5
    adata = cohort(0, in_b(effect))
    table = sets_of(adata)
    assert table.query("q_value < 0.05")["direction"].to_dict() == {"set0": "up", "set1": "down"}
    leading = table.loc["set0", "leading_genes"]
    assert leading[0] == "g7" and len(leading) == 20 and set(leading) <= set(GENES[:30])
    t = stats.ttest_ind(adata.X[1::2], adata.X[::2]).statistic
    close(table.loc["set2", "mean_t"], t[80:120].mean(), 1e-9)
    close(table.loc["set2", "p_value_textbook"], stats.ttest_ind(t[80:120], np.delete(t, np.s_[80:120])).pvalue, 1e-9)


def test_neither_correlation_nor_effects_that_ignore_the_sets_make_a_finding():
    for spread in (0, 1.5):
        tables = pd.concat(
            [sets_of(cohort(seed, in_b(np.random.default_rng(seed + 99).normal(0, spread, 2000)))) for seed in range(8)]
        )
        assert 0.02 < (tables["p_value"] < 0.05).mean() < 0.08
        assert spread or (tables["p_value_textbook"] < 0.05).mean() > 0.3


def test_one_extreme_gene_does_not_carry_its_set():
    adata = cohort(5, in_b(40.0 * (np.arange(2000) == 0)))
    table = aml.tl.enrich(adata, aml.tl.differential(adata, **SIDES), {**SETS, "small": GENES[::400]})
    assert table.loc["small", "mean_t"] > 10 and table["q_value"].min() > 0.05


def test_the_table_s_covariates_and_pairs_are_allowed_for():
    rng = np.random.default_rng(1)
    batch = np.arange(40) % 2 ^ (np.arange(40) < 8)
    first_set = np.arange(2000) < 40
    adata = cohort(1, 3 * np.outer(batch, first_set), batch=np.where(batch, "late", "early"))
    assert sets_of(adata).loc["set0", "q_value"] < 0.05 < sets_of(adata, covariates="batch").loc["set0", "p_value"]
    own_level = np.outer(np.repeat(rng.normal(0, 6, 20), 2), first_set)
    adata = cohort(2, own_level + in_b(first_set), patient=[f"p{i // 2}" for i in range(40)])
    assert sets_of(adata, subject="patient").loc["set0", "q_value"] < 0.05
    assert sets_of(adata, subject=False).loc["set0", "p_value"] > 0.05


def test_a_table_must_be_whole_and_of_these_samples():
    adata = cohort(3)
    table = aml.tl.differential(adata, **SIDES)
    whole = aml.tl.enrich(adata, table, SETS)
    pd.testing.assert_frame_equal(whole, aml.tl.enrich(adata, table.sort_values("p_value"), SETS))
    with pytest.raises(aml.InputError, match="Pass it whole"):
        aml.tl.enrich(adata, table.query("p_value < 0.05"), SETS)
    with pytest.raises(aml.InputError, match=r"not a result of aml\.tl\.differential"):
        aml.tl.enrich(cohort(4), table, SETS)
    with pytest.raises(aml.InputError, match="brings its own"):
        aml.tl.enrich(adata, table, SETS, groupby="group")


@pytest.fixture
def fusions(data):
    adata = cohorts.target(None)
    clinical = pd.read_csv(data / "target_aml" / "samples.tsv", sep="\t", index_col=0)
    adata.obs["fusion"] = clinical["Primary Cytogenetic Code"]
    return adata[adata.obs["fusion"].isin(["t(8;21)", "inv(16)"])].copy()


def test_the_fusions_genes_and_published_sets_are_found_in_target(fusions):
    sets = aml.datasets.cgp()
    rng = np.random.default_rng(0)
    sides = fusions.obs.groupby("fusion").indices.values()
    twelves = [np.concatenate([rng.choice(rows, 12, replace=False) for rows in sides]) for _ in range(5)]
    found = []
    for rows in (np.arange(fusions.n_obs), *twelves):
        adata = fusions[rows].copy()
        genes = aml.tl.differential(adata, "fusion", "t(8;21)", control="inv(16)")
        side = np.sign(genes.query("q_value < 0.05")["log2_fc"]).reindex(["RUNX1T1", "MYH11"])
        best = aml.tl.enrich(adata, genes, sets).query("q_value < 0.05").groupby("direction").head(10)
        found.append([*side, *best["direction"].reindex([ETO, MYH11])] == [1, -1, "up", "down"])
    assert found[0] and sum(found[1:]) >= 4


def test_a_list_of_the_fusions_genes_holds_their_published_sets(fusions):
    bare = fusions.copy()
    genes = aml.tl.differential(fusions, "fusion", "t(8;21)", control="inv(16)").query(
        "q_value < 0.05 & abs(log2_fc) > 1"
    )
    sets = aml.datasets.cgp()
    assert aml.tl.enrich(fusions, genes.index, sets, n_draws=200).loc[[ETO, MYH11], "q_value"].max() < 0.05
    with pytest.warns(aml.DataWarning, match="name their column in groupby"):
        aml.tl.enrich(bare, genes.index, sets, n_draws=200)
    assert (
        aml.tl.enrich(bare, genes.index, sets, groupby="fusion", n_draws=200).loc[[ETO, MYH11], "q_value"].max() < 0.05
    )


def small_study(rng, n):
    """Simulated: twenty sets, each of whose genes share a factor of their own strength, and groups that are alike."""
    factors = (rng.normal(size=(2 * n, 20)) * rng.uniform(0, 1, 20)).repeat(30, axis=1)
    adata = AnnData(pd.DataFrame(8 + factors + rng.normal(size=factors.shape)).rename(index=str).add_prefix("g"))
    aml.pp.set_scale(adata, "log2", check=False)
    adata.obs["arm"] = np.repeat(["a", "b"], n)
    adata.obs["donor"] = np.tile([f"d{i}" for i in range(n)], 2)
    return adata, {f"set{i}": list(adata.var_names[30 * i : 30 * i + 30]) for i in range(20)}


@pytest.mark.filterwarnings("ignore:The groups are too small")
@pytest.mark.parametrize("subject", [False, "donor"])
def test_three_against_three_find_few_sets_by_chance(subject):
    """Over 600 runs of this simulation, the rate is 7% for groups and 8% for pairs."""
    rng = np.random.default_rng(0)
    lowest = []
    for _ in range(100):
        adata, sets = small_study(rng, 3)
        table = aml.tl.differential(adata, "arm", "a", control="b", subject=subject)
        lowest.append(aml.tl.enrich(adata, table, sets)["q_value"].min())
    assert np.sum(np.array(lowest) < 0.05) <= stats.binom.ppf(0.99, 100, 0.075)  # Bradley's limit for a level of 5%


@pytest.mark.filterwarnings("ignore:The groups are too small")
def test_a_table_keeps_its_direction_beside_the_opposite_contrast_and_after_a_file(tmp_path):
    adata, sets = small_study(np.random.default_rng(0), 8)
    table = aml.tl.differential(adata, "arm", "a", control="b", subject=False)
    expected = aml.tl.enrich(adata, table, sets)["statistic"]
    aml.tl.differential(adata, "arm", "b", control="a", subject=False, key_added="opposite")
    table.to_csv(tmp_path / "genes.csv")
    close(aml.tl.enrich(adata, pd.read_csv(tmp_path / "genes.csv", index_col=0), sets)["statistic"], expected)


def test_the_sets_p_value_reduces_to_students_and_to_the_normal_one():
    excess = np.array([0.1, 2.0, 6.0, 25.0])
    none, one = np.zeros(4), np.ones(4)
    for df in (2, 20):
        close(ranked._banerjee_p(excess, none, [(one, df)]), 2 * stats.t.sf(excess, df), rtol=1e-4)
        close(ranked._banerjee_p(excess, one, [(none, df)]), 2 * stats.norm.sf(excess), rtol=1e-4)
