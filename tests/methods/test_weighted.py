import numba
import numpy as np
import pytest
from scipy.optimize import minimize

from pyaml_states.methods.deconvolution import weighted
from tests.helpers import close


def problem(seed, noise, n_genes=300, n_types=6):
    rng = np.random.default_rng(seed)
    signature = rng.lognormal(3, 1, (n_genes, 1)) * rng.lognormal(0, 1.2, (n_genes, n_types))
    truth = rng.dirichlet(np.full(n_types, 0.5), 8) * (rng.random((8, n_types)) > 0.2) + np.eye(8, n_types) * 0.1
    return signature, truth, truth @ signature.T * rng.lognormal(0, noise, (8, n_genes))


@pytest.mark.parametrize("seed", range(3))
def test_noise_free_mixtures_come_back_at_any_level(seed):
    signature, truth, mixtures = problem(seed, 0)
    close(weighted.solve(signature, mixtures), truth, 1e-5)
    close(weighted.solve(signature * 1e-3, mixtures * 1e4) / 1e7, truth, 1e-5)


def test_the_even_prior_spares_exact_mixtures_and_steadies_look_alike_types():
    signature, truth, mixtures = problem(0, 0)
    close(weighted.solve_with_even_prior(signature, mixtures), truth, 1e-5)
    rng = np.random.default_rng(0)
    alike = signature[:, :1] * rng.lognormal(0, 0.15, signature.shape)
    truth = rng.dirichlet(np.ones(6), 50)
    noisy = truth @ alike.T * rng.lognormal(0, 0.5, (50, 300))
    plain, steadied = (solve(alike, noisy) for solve in (weighted.solve, weighted.solve_with_even_prior))
    assert np.abs(steadied - truth).mean() < 0.9 * np.abs(plain - truth).mean()


def test_reaches_the_optimum_of_a_general_optimiser():
    signature, _, mixtures = problem(0, 0.5)
    converged = weighted.solve(signature, mixtures[:3], steps=60)
    close(weighted.solve(signature, mixtures[:3]), converged, 1e-3)
    for y, ours in zip(mixtures[:3], converged, strict=True):
        floor = weighted.typical_level(signature) * ours.sum()

        def loss(x, y=y, floor=floor):
            errors = np.log((y + floor) / (signature @ x[1:] + floor))
            return len(y) * x[0] + 2.5 * np.log1p(np.square(errors / np.exp(x[0])) / 4).sum()

        best = minimize(loss, [0, *np.full(6, 0.2)], bounds=[(None, None)] + [(0, None)] * 6, tol=1e-12)
        close(ours, best.x[1:], 2e-5)


def test_a_few_wild_genes_and_a_known_pattern_do_no_harm():
    signature, truth, mixtures = problem(1, 0.05)
    wild = mixtures.copy()
    wild[:, :10] *= 1000
    close(weighted.solve(signature, wild), truth, 0.03)
    pattern = np.log(signature[:, :1] / signature[:, 1:2]) + np.random.default_rng(0).normal(size=(300, 1))
    strayed = mixtures * np.exp(0.3 * pattern.T)
    close(weighted.solve(signature, strayed, floor=0.1, patterns=pattern), truth, 0.02)
    assert np.abs(weighted.solve(signature, strayed, floor=0.1) - truth).max() > 0.05


def test_the_solvers_own_logarithm_equals_numpys():
    x = np.concatenate([np.logspace(-300, 300, 601), np.linspace(0.5, 2, 601), 1 + np.logspace(-15, -1, 15)])
    log = numba.njit(lambda value: weighted._log(value))  # only compiled code can call it
    close([log(value) for value in x], np.log(x), 0, 2e-15)
