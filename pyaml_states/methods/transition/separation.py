"""Whether an axis tells two groups apart: cross-validation, repeated on shuffled labels.

Folds are dealt without regard to the labels. So a fold's components serve every shuffle, and the test is exact
for groups that are alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ..._core.types import Array
from .. import resampling
from ..blas import one_blas_thread
from ..stats import auc, empirical_p, standard_error
from . import axis

LEVEL = 0.05
MIN_GAIN = 0.05  # in cross-validated AUC, for several components to replace the papers' single one
FOLD_BUDGET = 2000  # folds × samples
MIN_FOLDS = 5


@dataclass(frozen=True)
class Separation:
    combine: bool = False  # whether several components make the axis
    auc: float = np.nan
    auc_se: float = np.nan
    accuracy: float = np.nan
    p_value: float = np.nan

    @property
    def verdict(self) -> str:
        if np.isnan(self.p_value):
            return "untested"
        return "separated" if self.p_value < LEVEL else "not separated"


@dataclass(frozen=True)
class Fold:
    train: Array
    test: Array
    variance: Array  # eigenvalues of the training samples' Gram matrix
    vectors: Array  # training samples × components, each of length 1
    projected: Array  # the test samples, on the same scale


def default_folds(n_samples: int) -> int:
    """As many as are cheap: a small cohort leaves out one subject at a time, and so needs no random draw."""
    return max(MIN_FOLDS, FOLD_BUDGET // n_samples)


@one_blas_thread()
def cross_validate(
    values: Array,
    gram: Array | axis.Tall,
    ill: Array,
    subject: Array,
    *,
    component: int | None,
    combine: bool | None,
    tie_order: Array | None,
    n_folds: int,
    n_perm: int,
    rng: np.random.Generator,
) -> Separation:
    """With ``combine=None`` one component and several are both tried, and the test allows for taking the better.

    With ``tie_order``, genes are selected within each fold. That is too slow to repeat on each shuffle, so the
    shuffles use all the genes.
    """
    if n_folds < 2 or min(len(np.unique(subject[side])) for side in (ill, ~ill)) < 2:
        return Separation(combine=bool(combine))
    fold = resampling.folds(subject, np.zeros(len(ill)), n_folds, rng)
    testable = log_labelings(ill, subject) > -np.log(LEVEL) + 1e-9
    labels = shuffles(ill, subject, n_perm * testable, rng)
    one = np.empty(labels.shape)
    several = np.empty(labels.shape)
    for part in _folds(gram, fold, component):
        one[:, part.test], several[:, part.test] = _place(part, labels[:, part.train], component)
    if tie_order is not None:
        by_sample = values @ values.T if isinstance(gram, axis.Tall) else gram
        one[0] = _selected_places(values, by_sample, ill, fold, component, tie_order)
    tried = {None: [one, several], False: [one], True: [several]}[combine]
    agreement = np.max([_agreement(places, labels) for places in tried], axis=0)
    # The groups' difference enters twice, in the axis and in the held-out places, and so does its error.
    observed = agreement[0] / _inflation(values, ill)
    p_value = float(empirical_p(observed - 1e-9, agreement[1:])) if len(labels) > 1 else np.nan
    if combine is None:
        combine = p_value < LEVEL and auc(several[0], ill)[0] > auc(one[0], ill)[0] + MIN_GAIN
    places = several[0] if combine else one[0]
    area, influence = auc(places, ill)
    accuracy = ((places[ill] > 0.5).mean() + (places[~ill] <= 0.5).mean()) / 2
    return Separation(combine, area, standard_error(influence, subject), float(accuracy), p_value)


def shuffles(ill: Array, subject: Array, n_perm: int, rng: np.random.Generator) -> Array:
    """The labels as a first row, then a row for each shuffle of them among the subjects."""
    if len(np.unique(subject)) == len(subject):
        return np.vstack([ill, rng.permuted(np.tile(ill, (n_perm, 1)), axis=1)])
    return np.vstack([ill, *(resampling.permute_labels(ill, subject, rng) for _ in range(n_perm))])


def log_labelings(ill: Array, subject: Array) -> float:
    """The logarithm of how many different splits the shuffles can make."""
    size = np.bincount(subject)
    n_ill = np.bincount(subject, ill)
    mixed = (n_ill > 0) & (n_ill < size)
    # Labels move between the subjects that have one label, and within each subject that has both.
    total = np.append(size[mixed], (~mixed).sum())
    chosen = np.append(n_ill[mixed], (n_ill[~mixed] > 0).sum())
    count = (gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)).sum()
    mirrored = (2 * chosen == total).all()
    return float(count - np.log(2) * mirrored)


def _folds(gram: Array | axis.Tall, fold: Array, component: int | None) -> Iterator[Fold]:
    for left_out in np.unique(fold):
        yield fit_fold(gram, fold == left_out, component)


def fit_fold(gram: Array | axis.Tall, is_test: Array, component: int | None) -> Fold:
    """The components of the training samples, with each gene centred on them."""
    train = np.flatnonzero(~is_test)
    test = np.flatnonzero(is_test)
    wanted = max(axis.N_COMPONENTS, axis.n_combined(len(train)), 1 + (component or 0))
    if isinstance(gram, axis.Tall):
        held_out = gram.values[test]
        mean = -held_out.sum(axis=0) / len(train)  # since all the samples are centred
        product = gram.by_gene - held_out.T @ held_out - len(train) * np.outer(mean, mean)
        variance, loadings = axis.top_eigen(product, wanted)
        places = (gram.values @ loadings - mean @ loadings) / np.sqrt(variance)
        return Fold(train, test, variance, places[train], places[test])
    kernel = gram[:, train]
    kernel -= kernel.mean(axis=1, keepdims=True)
    kernel -= kernel[train].mean(axis=0)
    variance, vectors = axis.top_eigen(kernel[train], wanted)
    return Fold(train, test, variance, vectors, kernel[test] @ vectors / variance)


def _place(fold: Fold, labels: Array, component: int | None) -> tuple[Array, Array]:
    """The test samples on the best component, and on the discriminant of several, for each row of training labels.

    Training controls average 0, and the ill 1. Where training lacks a group, nothing is learnt, and the place is 0.5.
    """
    share = labels.mean(axis=1, keepdims=True)
    shift = labels @ fold.vectors
    position = np.arange(shift.shape[1])
    if component is None:
        chosen = position == axis.best_component(fold.vectors[:, : axis.N_COMPONENTS], labels)[:, None]
    else:
        chosen = position == min(component, position[-1])

    def place(weights: Array) -> Array:
        explained = np.square(weights).sum(axis=1, keepdims=True)
        learnt = explained > 1e-12
        scale = labels.shape[1] * share * (1 - share) / np.where(learnt, explained, 1)
        return np.where(learnt, share + scale * (weights @ fold.projected.T), 0.5)

    return place(shift * chosen), place(shift * (position < axis.n_combined(len(fold.train))))


def _agreement(places: Array, labels: Array) -> Array:
    """How far the held-out ill lie above the held-out controls, in SDs within the groups.

    Unlike an AUC it has no ties at 1, which small groups reach by chance. Clipping keeps a wild sample from deciding.
    """
    places = places.clip(-0.5, 1.5)
    places -= places.mean(axis=1, keepdims=True)
    centred = labels - labels.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(places, axis=1) * np.linalg.norm(centred, axis=1)
    r = (places * centred).sum(axis=1) / np.maximum(lengths, 1e-300)
    return r / np.sqrt(np.maximum(1 - r**2, 1e-12))


def _inflation(values: Array, ill: Array) -> float:
    """By how much the shuffles understate the variance of the groups' difference, if the smaller group varies more."""
    sizes = np.array([ill.sum(), (~ill).sum()])
    lengths = np.einsum("ij,ij->i", values, values)
    squares = np.array([lengths[own].sum() - np.square(own @ values).sum() / own.sum() for own in (ill, ~ill)])
    own_variances = (squares / (sizes - 1) / sizes).sum()
    pooled = squares.sum() / (len(ill) - 2) * (1 / sizes).sum()
    return float(max(1, own_variances / pooled)) if pooled > 0 else 1.0


def _selected_places(
    values: Array, gram: Array, ill: Array, fold: Array, component: int | None, tie_order: Array
) -> Array:
    places = np.empty(len(ill))
    for left_out in np.unique(fold):
        part = _select_in_fold(values, gram, ill, fold == left_out, component, tie_order)
        places[part.test] = _place(part, ill[None, part.train], component)[0][0]
    return places


def _select_in_fold(
    values: Array, gram: Array, ill: Array, is_test: Array, component: int | None, tie_order: Array
) -> Fold:
    """The fold on the most top genes that separate its training samples, trying sizes that shrink by 15% a step."""
    watched = axis.watched_components(component)

    def separates(part: Fold) -> bool:
        gaps = axis.gaps(part.vectors[:, watched], ill[part.train])
        return bool(gaps.max(initial=0) > 0)

    whole = fit_fold(gram, is_test, component)
    if np.bincount(ill[whole.train], minlength=2).min() < 2 or separates(whole):
        return whole
    order = axis.rank_genes(values, whole.train, ill[whole.train], tie_order)[1]
    fewest = 1 + (component or 0)
    n = len(order)
    while n > fewest:
        fewer = max(fewest, int(n * 0.85))
        dropped = values[:, np.sort(order[fewer:n])]
        gram = gram - dropped @ dropped.T
        n = fewer
        if separates(part := fit_fold(gram, is_test, component)):
            return part
    return whole
