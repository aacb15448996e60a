import numpy as np
import pytest
from scipy.integrate import quad

import pyaml_states as aml
from tests.helpers import close

UNTREATED = aml.Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
HEALTHY = aml.Landscape([0, 0.9, 1], alpha=4, diffusion=0.02)
DOSED = UNTREATED.treat(HEALTHY, (6, 9), half_life=1)


@pytest.mark.parametrize("landscape", [UNTREATED, DOSED, aml.Landscape([3, 2, 1, 0.2, -1], alpha=0.5, diffusion=0.2)])
def test_density_is_conserved_non_negative_and_settles(landscape):
    table = landscape.density(landscape.points[0], [0, 1e-3, 0.5, 7, 30, 1e7])
    x = table.columns.to_numpy()
    close(table.sum(axis=1) * (x[1] - x[0]), 1, 1e-9)
    assert (table >= 0).all(axis=None)
    boltzmann = np.exp(-landscape.potential(x) / landscape.diffusion)
    close(table.iloc[-1], boltzmann / np.trapezoid(boltzmann, x), 1e-8)
    close(landscape.stationary(x), table.iloc[-1], 1e-8)


def test_one_well_is_an_ornstein_uhlenbeck_process():
    density = aml.Landscape([0], alpha=2, diffusion=0.1).density(0.5, 0.3)
    mean, variance = 0.5 * np.exp(-0.6), 0.05 * (1 - np.exp(-1.2))
    close(density, np.exp(-((density.index - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance), 2e-3)


@pytest.mark.parametrize("barrier", [0.5, 2, 6, 15])
@pytest.mark.parametrize("x0", [0, 0.6])
def test_mean_time_equals_the_double_integral(barrier, x0):
    def u(x):
        return x**4 / 4 - 1.4 * x**3 / 3 + 0.2 * x**2

    d = u(0.4) / barrier
    expected = quad(lambda y: quad(lambda z: np.exp((u(y) - u(z)) / d), -2, y, points=[0])[0], x0, 1)[0] / d
    landscape = aml.Landscape([0, 0.4, 1], alpha=1, diffusion=d)
    close(landscape.mean_passage_time(x0), expected, rtol=1e-3)
    close(aml.Landscape([5, 4.6, 4], alpha=1, diffusion=d).mean_passage_time(5 - x0), expected, rtol=1e-3)
    if x0 == 0:
        times = np.linspace(0, 25 * expected, 2000)
        close(np.trapezoid(landscape.survival(0, times), times), expected, rtol=1e-3)


@pytest.mark.parametrize("landscape", [UNTREATED, DOSED])
def test_langevin_paths_follow_the_survival_curve(landscape):
    times = [2, 5, 8, 12, 20]
    paths = landscape.simulate(0, times, n_paths=10_000, absorb=True)
    close((paths < 1).mean(axis=1), landscape.survival(0, times), 0.015)
    close(landscape.simulate(0, 1, rng=3), landscape.simulate(0, 1, rng=3))


def test_treatment_limits():
    times = [0, 3, 6, 9, 40]
    close(UNTREATED.treat(HEALTHY, (6, 9), strength=0).survival(0, times), UNTREATED.survival(0, times), 5e-4)
    close(UNTREATED.treat(HEALTHY, (0, 40)).survival(0, times), HEALTHY.survival(0, times), 5e-4)
    close(DOSED.survival(0, 6), UNTREATED.survival(0, 6), 5e-4)
    t = np.linspace(0, 250, 1000)
    close(DOSED.mean_passage_time(0), np.trapezoid(DOSED.survival(0, t), t), rtol=2e-3)


@pytest.mark.parametrize("arguments", [([0, 1], 1, 1), ([0, 2, 1], 1, 1), ([0, 1, 2], -1, 1), ([0, 1, 2], 1, 0)])
def test_bad_landscapes(arguments):
    with pytest.raises(aml.InputError):
        aml.Landscape(arguments[0], alpha=arguments[1], diffusion=arguments[2])
