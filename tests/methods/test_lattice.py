"""The walk on a grid that fits and forecasts a time series, against closed forms."""

import numpy as np
import pytest
from scipy import stats

from pyaml_states.methods.transition import baselines, lattice
from pyaml_states.methods.transition.ensemble import Ensemble
from pyaml_states.methods.transition.landscape import Landscape
from pyaml_states.methods.transition.motion import as_parameters
from pyaml_states.methods.transition.shapes import Drift
from pyaml_states.methods.transition.visits import NO_DOSING, Visits
from pyaml_states.methods.transition.warp import Warp
from tests.helpers import close

SPEED = 0.07
DIFFUSION = 0.002
PASSAGE = stats.invgauss(2 * DIFFUSION / SPEED, scale=1 / (2 * DIFFUSION))  # over a distance of 1
GRID = np.linspace(-0.6, 1.6, 441)


def drift(**others):
    values = {"speed": SPEED, "diffusion": DIFFUSION, "noise": 0.03} | others
    return as_parameters({name: np.array([value]) for name, value in values.items()})


def visits(time, y):
    rows = np.zeros(len(time), lattice.ROWS)
    rows["time"] = time
    rows["y"] = y
    rows["end"] = np.nan
    rows["first"][0] = True
    return rows


def test_first_passage_under_drift_is_inverse_gaussian():
    times = np.linspace(0, 40, 81)
    close(lattice.survival_from_nodes(drift(), GRID, 320, times)[120], PASSAGE.sf(times), 3e-3)
    close(Drift([5, 4], speed=SPEED, diffusion=DIFFUSION).survival(5, times), PASSAGE.sf(times), 1e-9)


def test_the_filter_follows_kalman_s_at_uneven_visits():
    rng = np.random.default_rng(0)
    gaps = rng.uniform(0.5, 2, 9)
    y = np.cumsum([0, *rng.normal(SPEED * gaps, np.sqrt(2 * DIFFUSION * gaps))]) + rng.normal(0, 0.03, 10)
    found = lattice.log_likelihoods(
        drift()[:, None], np.ones(1), GRID, y[0], 0.3, NO_DOSING, visits(np.cumsum([0, *gaps]), y)
    )
    noise = 0.03**2 * 31 / 29  # the variance of Student's t
    mean = y[0]
    variance = noise
    expected = []
    for gap, seen in zip(gaps, y[1:], strict=True):
        mean += SPEED * gap
        variance += 2 * DIFFUSION * gap
        expected.append(stats.norm.logpdf(seen, mean, np.sqrt(variance + noise)))
        gain = variance / (variance + noise)
        mean += gain * (seen - mean)
        variance *= 1 - gain
    close(found[0, 1:], expected, 0.04)


@pytest.mark.parametrize(("deaths", "tolerance"), [({"wall": 1.0}, 0.02), ({"softness": 0.01}, 0.1)])
def test_a_death_has_the_density_of_first_passage(deaths, tolerance):
    parameters = drift(c3=1.0, noise=0.005, **deaths)

    def likelihood(end, died):
        rows = visits([0], [0])
        rows["end"] = end
        rows["died"] = died
        return np.exp(lattice.log_likelihoods(parameters[:, None], np.ones(1), GRID, 0, 0.3, NO_DOSING, rows)[0, 0])

    for end in (11, 14, 18):
        close(likelihood(end, False) / likelihood(0, False), PASSAGE.sf(end), rtol=tolerance)
        close(likelihood(end, True) / likelihood(0, False), lattice.DEATH_WINDOW * PASSAGE.pdf(end), rtol=tolerance)


def test_a_subject_of_unknown_pace_has_the_mixture_of_the_densities():
    rows = visits(np.arange(6.0), [0, 0.1, 0.22, 0.3, 0.41, 0.5])
    paces = np.concatenate([drift(pace=0.7), drift(pace=1.5)])
    each = lattice.log_likelihoods(paces[:, None], np.ones(1), GRID, 0, 0.3, NO_DOSING, rows).sum(axis=1)
    mixed = lattice.log_likelihoods(paces[None], np.array([0.3, 0.7]), GRID, 0, 0.3, NO_DOSING, rows).sum()
    close(mixed, np.log(np.exp(each) @ [0.3, 0.7]), 1e-9)
    assert each[1] > each[0]


@pytest.mark.parametrize(
    "landscape",
    [Landscape([2, 2.7, 4], alpha=1, diffusion=0.08), Landscape([-1, 0.2, 1, 2, 3], alpha=0.5, diffusion=0.5)],
)
def test_a_known_landscape_is_forecast_as_its_fokker_planck_equation_says(landscape):
    start = landscape.points[0]
    ensemble = Ensemble.known(landscape, noise=0, start=start, start_sd=0.01, gap=2)
    forecast = ensemble.forecast(Visits(np.zeros(1, int), np.zeros(1), np.array([start])))
    close(forecast.free[0, :140:10], landscape.survival(start, forecast.times[:140:10]), 0.015)


def test_a_drug_pulls_the_mean_exponentially_to_its_target():
    times = np.arange(5.0)
    drug = drift(strength=0.5, target=0.2, half_life=1.0, noise=0.01)
    rows = visits(times, [1, *[np.nan] * 4])
    rows["dosing_to"] = 1
    means = lattice.track(drug, GRID, 1, 0.3, np.array([[0, np.inf]]), rows, 1, 2)[0] @ GRID
    close(means, 0.2 + 0.8 * np.exp(-0.5 * times), 3e-3)


@pytest.mark.parametrize("warp", [Warp(0, np.inf, 0.1), Warp(-np.inf, 100, 3), Warp(0, 100, 0.5)])
def test_a_warp_has_its_inverse_and_slope(warp):
    x = np.random.default_rng(0).uniform(-10, 110, 50)
    close(warp.inverse(warp(x)), x, 1e-8)
    close(warp.slope(x), (warp(x + 1e-6) - warp(x - 1e-6)) / 2e-6, rtol=1e-5)


def test_the_true_median_is_the_best_guess_however_short_the_study():
    waits = stats.expon(scale=20).ppf((np.arange(2000) + 0.5) / 2000)
    for length in (10, 30):
        observed = np.minimum(waits, length)
        errors = [
            baselines.errors_within_study(np.full(2000, guess), observed, waits <= length, length).mean()
            for guess in (np.median(waits), 3, 9, 10, 20, 100)
        ]
        assert errors[0] == min(errors)
