"""Summaries of a cohort with noise that is larger than what one patient adds to them.

The exact means of n and of n + 1 patients give the added patient back, and so do loadings and percentiles. One patient
moves a mean by about SD/n, so noise of a few times that hides the patient, and stays small beside the SD itself.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._core.types import Array

MIN_PATIENTS = 10  # behind any figure that is shared
NOISE = 4.0  # in units of what a usual patient adds to a figure
TILT = 0.3  # of the patients' weights, which adds that share of a mean's standard error to it
N_EXTREME = 2  # patients at each end of a distribution, who count as no more extreme than the next
MIN_SD = 0.1  # in log2, so that a gene that does not vary has noise too
GROUP_SIZE = 5  # the fewest patients behind a point of a distribution
AXIS_ERRORS = (0.05, 0.1)  # in SDs, what the noise in loadings may add to a projection: always, and where it helps
FULL_AXIS_NOISE = 3.0  # times the loadings' norm: an axis that is one patient's profile then shows a tenth of it


@dataclass(frozen=True)
class Noise:
    """Normal draws that follow from exact figures, which the shared file does not hold.

    The same cohort gets the same noise, so saving it many times gives nothing to average. The draws come from a
    cryptographic hash, since an ordinary generator's state can be worked out from some of its output.
    """

    key: bytes = b""

    def of(self, *figures: Array | float) -> "Noise":
        """Noise of its own for these figures. Their order and their rounding errors do not change it."""
        digest = hashlib.sha256(self.key)
        for figure in figures:
            rounded = np.round(np.nan_to_num(np.ravel(figure)).astype(np.float64), 4) + 0.0  # −0 becomes 0
            digest.update(np.sort(rounded).astype("<f8").tobytes())
        return Noise(digest.digest())

    def normal(self, *shape: int) -> Array:
        bits = np.frombuffer(hashlib.shake_256(self.key).digest(4 * int(np.prod(shape))), dtype="<u4")
        return ndtri((bits + 0.5) / 2**32).reshape(shape)


def shortest_between(low: float, high: float) -> float:
    """A number with few digits, well inside the interval."""
    if not high > low:
        return low
    step = 10.0 ** np.floor(np.log10((high - low) / 2))
    return float(np.rint((low + high) / 2 / step) * step)


def significant(values: Array | float, digits: int) -> Array:
    """Rounded to so many significant digits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        step = 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)
        return np.where(step > 0, np.rint(values / step) * step, values)


def patient_weights(patient: Array, draws: Array) -> Array:
    """A weight for each sample. A patient's add up to about 1, more or less by the sign of that patient's draw.

    Noise that is independent between genes averages out of a sum over many, such as a subtype's signature. Unequal
    weights add noise that does not.
    """
    tilt = TILT * np.sign(draws)
    return (1 + tilt[patient]) / np.bincount(patient)[patient]


def winsorized_moments(values: Array, patient: Array, weights: Array) -> Array:
    """For each gene of samples × genes: the mean, the SD, and the number of patients in whom it is measured.

    Noise of a usual patient's size would not hide an extreme one. The values are overwritten.
    """
    highest = np.full((N_EXTREME + 1, values.shape[1]), -np.inf)
    lowest = highest.copy()  # negated
    n_patients = np.zeros(values.shape[1])
    for own in np.split(np.argsort(patient, kind="stable"), np.cumsum(np.bincount(patient))[:-1]):
        rows = values[own]
        top = np.fmax.reduce(rows, initial=-np.inf)
        n_patients += top > -np.inf
        _keep_largest(highest, top)
        _keep_largest(lowest, -np.fmin.reduce(rows, initial=np.inf))
    enough = n_patients >= MIN_PATIENTS
    low = np.where(enough, -lowest[-1], 0)
    values -= low
    np.clip(values, 0, np.where(enough, highest[-1], 0) - low, out=values)
    gaps = np.isnan(values)
    values[gaps] = 0
    total = np.where(enough, weights @ ~gaps if gaps.any() else weights.sum(), np.nan)
    mean = weights @ values / total
    variance = weights @ np.square(values, out=values) / total - np.square(mean)
    return np.array([low + mean, np.sqrt(variance.clip(0)), n_patients])


def _keep_largest(ranked: Array, new: Array) -> None:
    """``ranked`` has the largest values so far in falling order, a row each."""
    for row in ranked:
        displaced = np.minimum(row, new)
        np.maximum(row, new, out=row)
        new = displaced


def noisy_moments(mean: Array, sd: Array, n_patients: Array, draws: Array, *, from_zero: bool) -> tuple[Array, Array]:
    """``draws`` is 2 × genes. ``from_zero`` says that the values start at 0, which means not expressed."""
    share = NOISE / np.maximum(n_patients, 1)
    mean = mean + share * (sd + MIN_SD) * draws[0]
    sd = ((sd + MIN_SD) * np.exp(share * draws[1]) - MIN_SD).clip(0)
    if from_zero:  # what noise alone could give is taken as 0, so that silent genes still tie
        silent = mean < 3 * share * MIN_SD
        mean[silent] = 0
        sd[silent] = 0
    return mean, sd


def axis_noise(axis: Array, spread: Array, x: Array, lengths: Array, patient: Array) -> float:
    """The norm of the noise for an axis, as a multiple of its own. Each gene's share of it goes by its ``spread``.

    Noise averages out of a projection over many genes, so there is as much as the projections bear, and at least enough
    to hide each patient's own term in the axis. ``x`` is the centred projection of each sample that it was fitted to,
    and ``lengths`` the norm of its deviation from the mean profile.
    """
    # A principal axis is Σ x d / Σ x², over the samples' deviations d.
    norm = np.linalg.norm(axis)
    largest_term = norm * np.bincount(patient, np.abs(x) * lengths).max() / (x @ x)
    error_per_norm = norm * np.sqrt(np.sum(spread**4) / np.sum(spread**2)) / x[all_but_furthest(x, patient)].std()
    free = min(AXIS_ERRORS[0] / error_per_norm, FULL_AXIS_NOISE)
    # Another cohort's file may have another axis, so an axis that describes much of a patient gets more.
    most_described = np.max(np.abs(x) / (norm * lengths))
    wanted = min(AXIS_ERRORS[1] / error_per_norm, FULL_AXIS_NOISE * most_described)
    return float(max(FULL_AXIS_NOISE * largest_term, free, wanted))


def all_but_furthest(x: Array, patient: Array) -> Array:
    """The samples by which an axis is judged: one patient far out would make any projection look right."""
    return patient != patient[np.argmax(np.abs(x))]


def percentile_points(values: Array, patient: Array, noise: Noise) -> tuple[Array, Array]:
    """Points of the distribution function, as values and percentiles: means of five or more patients, with noise."""
    known = np.flatnonzero(np.isfinite(values))
    known = known[np.argsort(values[known], kind="stable")]
    _, patient, visits = np.unique(patient[known], return_inverse=True, return_counts=True)
    n = len(visits)
    if n < MIN_PATIENTS:
        return np.empty(0), np.empty(0)
    # Each patient takes up one rank, however many samples there are.
    ordered = values[known]
    ranks = np.r_[0, np.cumsum(1 / visits[patient])]
    low, high = ordered[np.searchsorted(ranks, [N_EXTREME + 1e-6, n - N_EXTREME - 1e-6]) - 1]
    sums = np.r_[0, np.cumsum(ordered.clip(low, high) / visits[patient])]
    n_groups = min(n // GROUP_SIZE, int(np.sqrt(n)))
    edges = np.linspace(0, n, n_groups + 1)
    means = np.diff(np.interp(edges, ranks, sums)) / np.diff(edges)
    # A patient moves every point by about half a rank, so more points need more noise.
    per_rank = np.gradient(means, n / n_groups)
    means = np.sort(means + 0.6 * np.sqrt(n_groups) * per_rank * noise.of(means).normal(n_groups))
    # The ends continue the outer segments: the lowest and highest values are single patients'.
    first = means[0] - (means[1] - means[0]) / 2
    last = means[-1] + (means[-1] - means[-2]) / 2
    points = np.r_[first, means, last]
    if low >= 0:  # an amount stays one, and so does a share
        points = points.clip(0, 1 if high <= 1 else None)
    return points, np.r_[0, 50 * (edges[1:] + edges[:-1]) / n, 100]
