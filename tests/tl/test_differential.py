"""Wilcoxon's tests of every gene, against SciPy, closed forms and simulations with a known truth."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse, stats

import pyaml_states as aml
from tests.helpers import close

SIDES = {"groupby": "group", "group": "b", "control": "a"}


def study(values, groups, **columns):
    obs = pd.DataFrame({"group": list(groups), **columns}, index=[f"s{i}" for i in range(len(values))])
    return AnnData(obs=obs, obsm={"x": pd.DataFrame(values, obs.index).add_prefix("f")})


def compare(adata, **options):
    return aml.tl.differential(adata, **SIDES, use="x", **options)


def counts(rng, n=20, n_genes=1500):
    """Simulated reads, from faint genes to strong ones, in two groups that do not differ."""
    means = np.exp(rng.normal(4, 2.5, n_genes)) * rng.gamma(10, 0.1, (2 * n, n_genes))
    adata = AnnData(rng.poisson(means).astype(float))
    adata.obs["group"] = ["a"] * n + ["b"] * n
    return adata


def declared(adata):
    aml.pp.set_scale(adata, "counts")
    return adata


@pytest.mark.parametrize(
    ("groups", "subjects"),
    [
        ("a" * 30 + "b" * 7, range(37)),
        ("a" * 55 + "b" * 60, range(115)),
        ("ab" * 14, np.arange(28) // 2),
        ("ab" * 8 + "a" * 9 + "b" * 9, [*np.arange(16) // 2, *range(20, 38)]),
        ("a" * 20 + "b" * 20, np.arange(40) // 2),
    ],
)
def test_each_feature_gets_the_p_of_compare_groups(groups, subjects):
    rng = np.random.default_rng(0)
    in_b = np.array(list(groups))[:, None] == "b"
    values = rng.normal(size=(len(groups), 24)) * (1 + 2 * in_b) + 2 * in_b
    values[:, :8] = values[:, :8].round()
    values[rng.random(values.shape) < np.linspace(-0.1, 0.05, 24)] = np.nan
    adata = study(values, groups, patient=[f"p{i}" for i in subjects])
    table = compare(adata, subject="patient")
    one_by_one = aml.tl.compare_groups(adata, "group", use="x", subject="patient")
    complete = ~np.isnan(values).any(axis=0) | (len(set(subjects)) == len(groups))
    for column in ("p_value", "p_value_textbook", "n"):
        close(table[column].to_numpy()[complete], one_by_one[column].to_numpy()[complete], 1e-9)


def test_with_a_batch_z_has_the_variance_of_every_shuffle_within_batches():
    values = np.random.default_rng(1).normal(size=(8, 3)) + np.repeat([0, 1], 4)[:, None]
    adata = study(values, "abbbaaab", batch=list("xxxxyyyy"))
    ranks = stats.rankdata(values, axis=0)
    sums = np.array([ranks[:4].sum(axis=0) - ranks[out] + ranks[4 + one] for out, one in product(range(4), repeat=2)])
    with pytest.warns(aml.DataWarning, match="too small"):
        table = compare(adata, covariates="batch")
    close(table["statistic"], (ranks[[1, 2, 3, 7]].sum(axis=0) - sums.mean(axis=0)) / sums.std(axis=0), 1e-9)
    terms = np.column_stack([np.ones(8), np.repeat([0, 1], 4), adata.obs["group"] == "b"])
    close(table["log2_fc"], np.linalg.lstsq(terms, values)[0][2], 1e-9)


@pytest.mark.parametrize("paired", [False, True])
def test_a_confounded_batch_gives_no_findings_once_it_is_allowed_for(paired):
    rng = np.random.default_rng(2)
    in_b = np.arange(80) % 2 == 1
    batch = rng.random(80) < np.where(in_b, 0.8, 0.2)
    values = rng.normal(size=(80, 1000)) + 2 * batch[:, None]
    values[:, :200] += 2.5 * in_b[:, None]
    patient = [f"p{i // 2 if paired else i}" for i in range(80)]
    adata = study(values, "ab" * 40, batch=np.where(batch, "late", "early"), patient=patient)
    assert (compare(adata, subject="patient")["q_value"][200:] < 0.05).mean() > 0.5
    table = compare(adata, subject="patient", covariates="batch")
    assert (table["p_value"][200:] < 0.05).mean() < 0.07
    assert (table["q_value"][:200] < 0.05).mean() > 0.7


def test_a_batch_that_is_the_group_is_refused():
    adata = study(np.random.default_rng(0).normal(size=(20, 3)), "ab" * 10, batch=list("xy" * 10))
    with pytest.raises(aml.InputError, match="confounded"):
        compare(adata, covariates="batch")


def test_a_shallow_group_s_zeros_are_no_difference():
    rng = np.random.default_rng(3)
    adata = counts(rng, 40)
    adata.X[40:] = rng.binomial(adata.X[40:].astype(int), 0.05)
    declared(adata)
    assert (aml.tl.differential(adata, **SIDES, filter_genes=False)["q_value"] < 0.05).sum() > 20
    table = aml.tl.differential(adata, **SIDES)
    assert table["p_value"].count() > 300
    assert table["q_value"].min() > 0.05


def test_a_gene_that_takes_half_the_reads_does_not_lower_the_others():
    adata = counts(np.random.default_rng(4))
    adata.X[20:, 0] = adata.X[20:].sum(axis=1)
    declared(adata)
    assert list(aml.tl.differential(adata, **SIDES).query("q_value < 0.05").index) == ["0"]
    assert (aml.tl.differential(adata, **SIDES, normalize="none")["q_value"] < 0.05).sum() > 500


def test_the_table_is_the_same_for_sparse_counts_in_another_order():
    adata = declared(counts(np.random.default_rng(5)))
    other = adata[np.random.default_rng(0).permutation(40)].copy()
    other.X = sparse.csr_matrix(other.X.astype(np.float32))
    pd.testing.assert_frame_equal(aml.tl.differential(adata, **SIDES), aml.tl.differential(declared(other), **SIDES))


@pytest.mark.parametrize(
    ("n", "words"), [(3, r"3 v 3 subjects, p cannot be below 0\.1,"), (5, r"below 0\.0079.*unless")]
)
def test_groups_that_are_too_small_are_named(n, words):
    adata = declared(counts(np.random.default_rng(6), n))
    with pytest.warns(aml.DataWarning, match=f"{words}.*edger"):
        aml.tl.differential(adata, **SIDES)


def test_a_lone_gene_that_is_on_or_off_and_cannot_pass_is_not_missed_in_silence():
    adata = counts(np.random.default_rng(7), 10, 3000)
    adata.X[:, 0] = np.repeat([0, 5000], 10)
    with pytest.warns(aml.DataWarning, match="too small.*all but completely"):
        aml.tl.differential(declared(adata), **SIDES)


@pytest.mark.parametrize("covariates", [None, "sex"])
@pytest.mark.parametrize("n_inside", [3, 5])
def test_a_nearly_silent_gene_in_a_rare_group_gets_no_p_below_the_exact_one(n_inside, covariates):
    """Simulated. Nine of 189 samples have the gene, and some of those are among the five of the group."""
    values = np.random.default_rng(0).normal(8, 1, (189, 2))
    values[:, 0] = 1.5 * np.isin(np.arange(189), [*range(n_inside), *range(50, 59 - n_inside)])
    adata = AnnData(obs=pd.DataFrame(values, [f"s{i}" for i in range(189)]).add_prefix("x"))
    adata.obs["group"] = np.where(np.arange(189) < 5, "rare", "rest")
    adata.obs["sex"] = np.resize(["f", "m"], 189)
    among_many = aml.tl.differential(
        adata, "group", "rare", control="rest", columns=["x0", "x1"], covariates=covariates
    )
    alone = aml.tl.compare_groups(adata, "group", columns="x0", strata=covariates)
    exact = stats.hypergeom.sf(n_inside - 1, 189, 9, 5)
    assert among_many["p_value_textbook"].iloc[0] < exact / 1000
    for table in (among_many, alone):
        assert table["p_value"].iloc[0] > exact
        assert n_inside < 5 or table["p_value"].iloc[0] < 1e-4


def test_samples_that_lack_a_covariate_are_named():
    adata = aml.datasets.simulate_cohort(60)
    adata.obs["weight"] = np.where(np.arange(60) < 57, np.arange(60) % 7 + 60, np.nan)
    with pytest.warns(aml.DataWarning, match=f"3 samples that lack a value of 'weight'.*{adata.obs_names[-1]}"):
        aml.tl.differential(adata, "group", "AML", control="healthy", covariates="weight")
