import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import hypergeom

from pyaml_states.methods.gene_sets import dnm, dnm_loops, overlap
from tests.helpers import close


@pytest.mark.parametrize("seed", range(20))
def test_clusters_equal_scipys(seed):
    rng = np.random.default_rng(seed)
    likeness = np.abs(np.corrcoef(rng.normal(size=(60, 4)) @ rng.normal(size=(4, 9)) + rng.normal(size=(60, 9))))
    likeness = np.minimum(likeness, likeness.T)
    least = rng.random()
    expected = fcluster(linkage(squareform(1 - likeness, checks=False), "complete"), 1 - least, "distance")
    labels = np.arange(60)
    dnm_loops.complete_linkage(likeness, least, labels)
    assert (np.equal.outer(labels, labels) == np.equal.outer(expected, expected)).all()


def closest(r, members, count):
    """For one module, whose members have the rows of ``r``."""
    outside = np.empty(count * len(r), dtype=np.int64)
    ends = np.zeros(2, dtype=np.int64)
    dnm_loops.closest_outside(r, np.arange(len(r)), members, np.array([0, len(r)]), count, outside, ends)
    return np.sort(outside[: ends[1]])


@pytest.mark.parametrize(("n_features", "count"), [(8, 5), (40, 5), (64, 1), (70, 60), (1000, 20), (1000, 200)])
def test_the_closest_features_are_those_of_a_plain_sort(n_features, count):
    r = np.random.default_rng(0).uniform(-1, 1, (3, n_features))
    members = np.array([1, 4, 6])
    found = closest(r, members, count)
    r[:, members] = 0
    assert found.tolist() == np.unique(np.argsort(-np.abs(r))[:, :count]).tolist()


@pytest.mark.parametrize("n_levels", [1, 2, 5, 100])
def test_ties_neither_add_a_feature_nor_hide_a_closer_one(n_levels):
    r = np.random.default_rng(0).integers(n_levels, size=(1, 500)) / n_levels
    found = closest(r, np.array([0]), 20)
    assert 0 not in found
    assert np.sort(r[0, found]).tolist() == np.sort(r[0, 1:])[-20:].tolist()


def test_a_modules_parts_are_plain_means_of_correlations():
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(size=(150, 3)) @ rng.normal(size=(3, 47)) + rng.normal(size=(150, 47))
    labels = np.repeat([0, 1, 2], [17, 21, 9])
    values[np.argsort(values.std(axis=1))[-20:, None], labels == 2] = 100.1  # these are constant in one group
    modules = dnm.search(values, labels, dnm.Settings(0.3, 0.01, 5), rng)
    assert len(modules) > 3
    for group in range(3):
        own = values[:, labels == group]
        varies = np.ptp(own, axis=1) > 0
        r = np.zeros((150, 150))
        r[np.ix_(varies, varies)] = np.abs(np.corrcoef(own[varies]))
        for module in modules:
            inside = squareform(r[np.ix_(module.members, module.members)], checks=False)
            across = r[np.ix_(module.members, module.outside)]
            spread = own[module.members].std(axis=1, ddof=1)
            close(module.parts[group], [spread.mean(), inside.mean(), across.mean()], 1e-12)


@pytest.mark.parametrize(("n_listed", "n_genes"), [(0, 30), (7, 30), (25, 30), (30, 30), (40, 5000), (900, 20_000)])
def test_the_hypergeometric_tail_equals_scipys(n_listed, n_genes):
    rng = np.random.default_rng(0)
    size = rng.integers(1, min(n_genes, 2000) + 1, 300)
    hits = rng.integers(0, 1 + np.minimum(size, n_listed))
    expected = hypergeom.sf(hits - 1, n_genes, size, n_listed)
    close(overlap.independent_p(hits, size, n_listed, n_genes), expected, 1e-300, 1e-9)
