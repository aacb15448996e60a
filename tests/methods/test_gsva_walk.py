import numpy as np
import pytest
from scipy import sparse

from pyaml_states.methods.gene_sets import gsva
from pyaml_states.methods.gene_sets.histograms import KEEP_FROM, WIDTHS_PER_DOUBLING, Histograms
from tests.helpers import close


def step_by_step(member, tau, statistics):
    inside = member[np.argsort(-statistics, kind="stable")]
    p = len(inside)
    up = inside * np.abs(np.arange(p, 0, -1) - p / 2) ** tau
    path = np.cumsum(up / up.sum() - ~inside / (~inside).sum())
    return max(path.max(), 0) + min(path.min(), 0)


@pytest.mark.parametrize("tau", [1, 0.25])
@pytest.mark.parametrize(("n_samples", "n_genes"), [(1, 71), (9, 71), (130, 71), (2, 2**16), (2, 2**16 + 1)])
def test_the_walk_equals_one_taken_gene_by_gene(n_samples, n_genes, tau):
    rng = np.random.default_rng(n_samples)
    statistics = rng.normal(size=(n_samples, n_genes)).round(1)
    sizes = range(2, 70) if n_samples < 10 and n_genes < 100 else (2, 33, n_genes - 3)
    members = np.array([rng.permutation(n_genes) < size for size in sizes])
    expected = [[step_by_step(member, tau, sample) for member in members] for sample in statistics]
    close(gsva.walk(sparse.csr_array(members), tau, True, False, statistics), np.array(expected), 1e-9)


def test_a_set_of_every_gene_has_no_score():
    assert np.isnan(gsva.walk(sparse.csr_array(np.ones((1, 5))), 1, True, False, np.arange(5.0)[None])).all()


def histograms_of(cohort):
    """As a reference of format 2 holds them, with bins of 1/64."""
    bins = np.rint(cohort * 64).astype(int)
    counts = [np.bincount(column, minlength=bins.max() + 1) for column in bins.T]
    n_genes = cohort.shape[1]
    return Histograms(np.full(n_genes, -6 * WIDTHS_PER_DOUBLING), np.zeros(n_genes, int), sparse.csr_array(counts))


def test_a_sample_is_placed_alone_as_among_many():
    rng = np.random.default_rng(0)
    means = np.geomspace(0.05, 500, 60)
    cohort = np.log2(1 + rng.poisson(means, (200, 60)) * rng.uniform(0.5, 2, (200, 1)))
    histograms = histograms_of(cohort)
    new = np.log2(1 + rng.poisson(means * rng.lognormal(0, 1, (KEEP_FROM, 60))))
    alone = np.concatenate([histograms.shares(sample[None].copy()) for sample in new])
    close(histograms.shares(new), alone, 0)


def test_a_bin_holds_any_number_of_samples():
    """As the zeros of a rare gene in single cells."""
    ordered = np.repeat([0.0, 1.0], [68_000, 2_000])[:, None]
    shares = histograms_of(ordered).shares(np.array([[0.0], [1.0]]))
    close(shares[:, 0], [34_000 / 70_000, 69_000 / 70_000], atol=1e-3)  # the bins move each value a little
