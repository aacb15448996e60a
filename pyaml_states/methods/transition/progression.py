"""The disease axis of a time series: the direction in which diseased animals leave controls of the same age.

Most of an induced animal's samples are still healthy, so the component that best parts the arms can be age, or the
animals' own levels. Here both are taken off first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.types import Array
from ..blas import one_blas_thread
from ..stats import auc, empirical_p, standard_error
from . import axis
from .separation import LEVEL, Separation, log_labelings, shuffles

MIN_ANIMALS = 2  # in each group, with repeated visits
MAX_KNOTS = 12
SAMPLES_PER_KNOT = 4
ROUNDS = 2
N_CHANGES = 5
MAX_NUISANCES = 100
AXIS_RIDGE = 0.1  # the controls hold no disease, so nearly all that varies in them is taken out
TEST_RIDGE = 5  # the scatter around all animals' courses holds some, so only its strong components are
DAMPING = 9  # of the median square: a gene that departs by 2 SDs of noise keeps half its weight


@dataclass(frozen=True)
class Animals:
    """For each sample: its animal's code from 0 up, the time, and whether the animal is of the disease group."""

    subject: Array
    time: Array
    ill: Array

    def some(self, rows: Array) -> "Animals":
        return Animals(np.unique(self.subject[rows], return_inverse=True)[1], self.time[rows], self.ill[rows])

    @cached_property
    def rows(self) -> list[Array]:
        """Each animal's, in order of time."""
        order = np.lexsort((self.time, self.subject))
        return np.split(order, np.cumsum(np.bincount(self.subject))[:-1])

    @cached_property
    def followed(self) -> list[Array]:
        """The rows of those that are seen at several times."""
        return [own for own in self.rows if self.time[own[-1]] > self.time[own[0]]]

    @property
    def are_enough(self) -> bool:
        groups = np.array([self.ill[own[0]] for own in self.followed], dtype=int)
        return bool(np.bincount(groups, minlength=2).min() >= MIN_ANIMALS)

    def changes(self, values: Array) -> Array:
        """Less each animal's own mean."""
        return values - np.array([values[own].mean(axis=0) for own in self.rows])[self.subject]

    def less_ageing(self, values: Array, fitted: Array) -> Array:
        """Less the course with age within the ``fitted`` samples' animals: a broken line, level beyond their ages."""
        ages = np.unique(self.time[fitted])
        n_knots = np.clip(fitted.sum() // SAMPLES_PER_KNOT, 2, MAX_KNOTS)
        knots = ages if len(ages) <= n_knots else np.quantile(ages, np.linspace(0, 1, n_knots))
        basis = np.column_stack([np.interp(self.time, knots, unit) for unit in np.eye(len(knots))])
        course = np.linalg.pinv(self.changes(basis)[fitted], rcond=1e-6) @ values[fitted]
        values = values - basis @ course
        return values - values[fitted].mean(axis=0)


def _scatter(values: Array, animals: Animals) -> Array:
    """Each gene's SD from visit to visit, moderated towards the typical gene's so that a quiet one cannot dominate."""
    squares = sum(np.square(np.diff(values[own], axis=0)).sum(axis=0) for own in animals.rows)
    return np.sqrt(squares + np.median(squares) + 1e-6 * np.mean(squares) + 1e-300)


def _nuisances(centred: Array, ridge: float) -> Array:
    """The samples' components as rows. Those with far more than ``ridge`` times the median variance have length 1."""
    variance, vectors = axis.top_eigen(axis.gram_of(centred), min(MAX_NUISANCES, *centred.shape))
    if not len(variance):
        return centred[:0]
    return vectors.T @ centred / np.sqrt(variance + ridge * np.median(variance))[:, None]


def direction(values: Array, animals: Animals) -> Array:
    """Loadings of length 1, with disease upwards."""
    scatter = _scatter(values, animals)
    values = values / scatter
    nuisances = _nuisances(values[~animals.ill] - values[~animals.ill].mean(axis=0), AXIS_RIDGE)

    def loadings(departure: Array) -> Array:
        """Genes that may be noise are damped. So are the directions in which controls vary, age among them."""
        squares = departure**2
        departure = departure * squares / (squares + DAMPING * np.median(squares) + 1e-300)
        return departure - (nuisances @ departure) @ nuisances

    departures = animals.less_ageing(values, ~animals.ill)
    paths = [departures[own] for own in animals.rows if animals.ill[own[0]]]
    worst = np.array([path[-1] + path.mean(axis=0) for path in paths])
    # A treated animal's last visit may be in remission, so each one's worst is found on the others' direction.
    for _ in range(ROUNDS if len(paths) > 1 else 0):
        others = worst.sum(axis=0) - worst
        worst = np.array([path[np.argmax(path @ loadings(rest))] for path, rest in zip(paths, others, strict=True)])
    # No animal counts for more than the median one, so that a wild sample cannot make the axis.
    lengths = np.linalg.norm(worst, axis=1).clip(1e-150)
    found = loadings(np.minimum(1, np.median(lengths) / lengths) @ worst) / scatter
    return found / (np.linalg.norm(found) + 1e-300)


@dataclass(frozen=True)
class Progression:
    plane: axis.Plane
    refits: Array  # genes × folds: the axis without each fold
    origins: Array  # the mean of each fold's own controls on it

    def place(self, centred: Array, fold: Array) -> Array:
        """Each sample on the axis that left its fold out."""
        return (centred @ self.refits - self.origins)[np.arange(len(fold)), fold]


@one_blas_thread()
def fit(values: Array, animals: Animals, fold: Array) -> Progression:
    """``values`` are centred."""
    disease = direction(values, animals)
    refits = []
    origins = []
    for left_out in range(fold.max() + 1):
        kept = fold != left_out
        refits.append(direction(values[kept], animals.some(kept)))
        origins.append((values @ refits[-1])[kept & ~animals.ill].mean())
    across = values - np.outer(values @ disease, disease)
    variance, vectors = axis.top_eigen(axis.gram_of(across), 1)
    other = across.T @ vectors[:, 0] / np.sqrt(variance[0])
    if animals.ill @ vectors[:, 0] < 0:
        other = -other
    plane = axis.Plane(np.column_stack([other, disease]), 0, min(len(values) - 1, values.shape[1]))
    return Progression(plane, np.column_stack(refits), np.array(origins))


@one_blas_thread()
def progress(values: Array, x: Array, animals: Animals, n_perm: int, rng: np.random.Generator) -> Separation:
    """Whether diseased animals change unlike controls, and rise further on the places ``x``. Both tests must pass.

    The second alone would be too bold, since the axes that place the animals share their samples.
    """
    ill = np.array([animals.ill[own[0]] for own in animals.followed])
    rises = np.array([np.max(x[own] - np.minimum.accumulate(x[own])) for own in animals.followed])
    area, influence = auc(rises, ill)
    cut = (rises[ill].mean() + rises[~ill].mean()) / 2
    accuracy = ((rises[ill] > cut).mean() + (rises[~ill] <= cut).mean()) / 2
    each = np.arange(len(ill))
    p_value = np.nan
    if n_perm and log_labelings(ill, each) > -np.log(LEVEL) + 1e-9:
        # In an order that the rows' own does not affect.
        order = np.lexsort((rises, ill))
        labels = shuffles(ill[order], each, n_perm, rng)
        contrasts = labels - labels.mean(axis=1, keepdims=True)
        likeness, movement = _courses(values, animals)
        alike = np.einsum("pa,pa->p", contrasts @ likeness[np.ix_(order, order)], contrasts)
        # A shared course shows in the first statistic, and falls at scattered times in the others. The largest counts.
        unlike_controls = np.column_stack([alike, contrasts @ movement[order]])
        unlike_controls = (unlike_controls / unlike_controls.std(axis=0).clip(1e-300)).max(axis=1)
        further = contrasts @ rises[order] / max(np.ptp(rises), 1e-300)
        p_value = max(float(empirical_p(found[0] - 1e-9, found[1:])) for found in (unlike_controls, further))
    return Separation(False, area, standard_error(influence, each), float(accuracy), p_value)


def _courses(values: Array, animals: Animals) -> tuple[Array, Array]:
    """How alike each two animals' slopes and curvatures are, and how much each moves on the main axes of change.

    Neither uses their groups.
    """
    departures = animals.less_ageing(values / _scatter(values, animals), np.ones(len(values), dtype=bool))
    changes = animals.changes(departures)
    vectors = axis.top_eigen(axis.gram_of(changes), min(N_CHANGES, *changes.shape))[1]
    movement = np.array([vectors[own].std(axis=0, ddof=1) for own in animals.followed])
    courses = np.zeros((2, len(animals.followed), values.shape[1]))
    for index, own in enumerate(animals.followed):
        time = animals.time[own] - animals.time[own].mean()
        powers = np.vander(time, min(3, len(np.unique(time))), increasing=True)
        basis, triangle = np.linalg.qr(powers)
        basis *= np.sign(np.diag(triangle))
        fitted = basis.T @ departures[own]
        courses[: len(fitted) - 1, index] = fitted[1:]
        departures[own] -= basis @ fitted
    nuisances = _nuisances(departures[np.concatenate(animals.followed)].round(10), TEST_RIDGE)
    slopes, curvatures = courses - courses @ nuisances.T @ nuisances
    likeness = slopes @ slopes.T + curvatures @ curvatures.T / 2
    # As cosines, so that an animal with a wild sample counts no more than another.
    lengths = np.sqrt(np.diag(likeness)).clip(1e-150)
    likeness /= np.outer(lengths, lengths)
    np.fill_diagonal(likeness, 0)
    return likeness, movement
