import numpy as np
import pytest
from scipy.stats import rankdata

from pyaml_states.methods import ranking
from tests.helpers import close


def rows(n_genes):
    rng = np.random.default_rng(n_genes)
    last_digits = rng.integers(0, 200, n_genes) * np.spacing(1.0)
    return np.array([
        rng.normal(size=n_genes),
        rng.choice([-np.inf, -1, -5e-324, -0.0, 0, 5e-324, 2, np.inf], n_genes),
        1 + last_digits,
        -1 - last_digits,
        rng.integers(1, 1 + n_genes, n_genes) // 5 * (1 + last_digits),
        np.where(rng.random(n_genes) < 0.3, np.nan, rng.poisson(2, n_genes)),
    ])  # fmt: skip


@pytest.mark.parametrize("n_genes", [1, 2, 8, 9, 1024, 1025])
def test_ranks_and_places_equal_scipys_to_the_last_digit(n_genes):
    values = rows(n_genes)
    close(ranking.doubled_ranks(values) / 2, np.nan_to_num(rankdata(values, axis=1, nan_policy="omit")), 0)
    close(ranking.places_from_top(values[:-1]), rankdata(-values[:-1], "ordinal", axis=1) - 1, 0)
