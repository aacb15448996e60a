"""How many of a list's genes a set holds by chance, when genes rise and fall together.

A list that comes from expression takes correlated genes in clumps, so its overlap with a set varies far more than the
hypergeometric law allows. Here lists are made from random contrasts of the samples, and their overlaps are the null.
Only noise is clumped in that way. So where the real contrast is stronger than chance, the random ones get as much true
effect, dealt out to the genes independently.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtrc, ndtr, ndtri, owens_t

from ..._core.types import Array
from .._jit import kernel
from ..resampling import permute_labels

MAX_SAMPLES = 300
BATCH = 250
FLAT = 1e-5
# Quantiles that bound the strata. Finer ones could hold one set alone, which no list could then be enriched in.
MEAN_EDGES = (0.25, 0.5, 0.75)
SPREAD_EDGES = (0.5, 0.8)
COHERENCE_GENES = 100
BEYOND_CHANCE = 0.99  # the quantile of random lists or contrasts that the real one must pass
FACTOR = np.linspace(-6, 12, 145)


def independent_p(overlap: Array, size: Array, n_listed: int, n_genes: int) -> Array:
    """The hypergeometric upper tail. SciPy's takes a hundred times as long, and a run needs it for every set."""
    tails = np.empty(len(overlap))
    _upper_tails(overlap.astype(np.int64), size.astype(np.int64), int(n_listed), int(n_genes), tails)
    return tails


@kernel
def _upper_tails(overlap: Array, size: Array, n_listed: int, n_genes: int, tails: Array) -> None:
    """Each probability follows from its neighbour's, outwards from the likeliest overlap."""
    for i in range(len(tails)):
        own = size[i]
        neither = n_genes - own - n_listed
        mode = (own + 1) * (n_listed + 1) // (n_genes + 2)
        total = term = 1.0
        tail = term * (mode >= overlap[i])
        for k in range(mode, min(own, n_listed)):
            term *= (own - k) * (n_listed - k) / ((k + 1) * (neither + k + 1))
            total += term
            tail += term * (k + 1 >= overlap[i])
            if term <= 1e-17 * tail or term < 1e-307:
                break
        term = 1.0
        for k in range(mode, max(0, -neither), -1):
            term *= k * (neither + k) / ((own - k + 1) * (n_listed - k + 1))
            total += term
            tail += term * (k - 1 >= overlap[i])
            if term < 1e-17:
                break
        tails[i] = tail / total


class Origin(NamedTuple):
    """What is known of how a list was made. Each array has a row per sample."""

    design: Array | None = None  # the terms of the contrast
    fixed: Array | None = None  # those of the covariates
    subject: Array | None = None


def correlated_p(
    members: sparse.csr_array,
    chosen: Array,
    values: Array,
    origin: Origin,
    n_draws: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Each set's expected overlap and upper tail. ``values`` is samples × genes, on a log scale.

    The contrast that made the list is no part of the noise. Where it is not known, a list that is more coherent than
    chance makes them stands for its own contrast.
    """
    rows = rng.permutation(len(values))[:MAX_SAMPLES]
    centred, strata = _centre_and_stratify(values[rows], chosen)
    design, fixed, subject = (None if part is None else part[rows] for part in origin)
    if fixed is not None and fixed.size:
        centred = _without(centred, fixed)
    unit = _unit_rows(centred)
    signal = 0.0
    if design is not None:
        signal = _signal(unit[np.concatenate(strata)], design, fixed, subject, rng)
        unit = _unit_rows(_without(unit, design if fixed is None else np.hstack([design, fixed])))
    elif _is_coherent(unit, chosen, strata, rng):
        # Found in these same values, so its strength is no evidence of a true effect.
        axis = np.linalg.svd(unit[chosen], full_matrices=False)[2][0]
        unit = _unit_rows(_without(unit, axis[:, None]))
    mean, variance = _moments(members, unit, chosen, strata, signal, n_draws, rng)
    return mean, _tail(members @ chosen.astype(float), np.diff(members.indptr), mean, variance)


def _centre_and_stratify(values: Array, chosen: Array) -> tuple[Array, list[Array]]:
    """Genes × samples about each gene's mean; and the bins of mean and SD that hold a listed gene."""
    known = ~np.isnan(values)
    mean = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - mean, 0).T.astype(np.float32, order="C")
    spread = np.linalg.norm(centred, axis=1)
    varies = spread > FLAT
    strata = [np.flatnonzero(~varies)]
    for level in _split(np.flatnonzero(varies), mean, MEAN_EDGES):
        strata += _split(level, spread, SPREAD_EDGES)
    return centred, [genes for genes in strata if chosen[genes].any()]


def _split(genes: Array, values: Array, quantiles: tuple[float, ...]) -> list[Array]:
    if not len(genes):
        return []
    bins = np.searchsorted(np.quantile(values[genes], quantiles), values[genes])
    return [genes[bins == number] for number in range(len(quantiles) + 1)]


def _without(centred: Array, design: Array) -> Array:
    terms = (design - design.mean(axis=0)).astype(np.float32)
    return centred - (centred @ terms) @ np.linalg.pinv(terms, rtol=1e-5)


def _unit_rows(centred: Array) -> Array:
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(length > FLAT, length, np.inf)


def _signal(unit: Array, design: Array, fixed: Array | None, subject: Array | None, rng: np.random.Generator) -> float:
    """The SD of the genes' true effects, in units of the noise: from their mean z² beyond that of shuffled labels."""
    gram = unit.T @ unit
    gram *= (len(gram) - 1) / max(np.trace(gram), FLAT)
    kinds, labels = np.unique(design, axis=0, return_inverse=True)

    def mean_square(labels: Array) -> float:
        terms = kinds[labels] - kinds[labels].mean(axis=0)
        if fixed is not None and fixed.size:
            terms = _without(terms.T, fixed).T
        left, singular, _ = np.linalg.svd(terms, full_matrices=False)
        basis = left[:, singular > FLAT * max(singular[0], 1)]
        return float(np.sum(basis * (gram @ basis))) / max(basis.shape[1], 1)

    shuffled = [mean_square(permute_labels(labels.ravel(), subject, rng)) for _ in range(BATCH)]
    return float(np.sqrt(max(mean_square(labels.ravel()) - np.quantile(shuffled, BEYOND_CHANCE), 0)))


def _random_lists(
    unit: Array, chosen: Array, strata: list[Array], signal: float, n_draws: int, rng: np.random.Generator
) -> Array:
    """Draws × genes: the genes that follow random contrasts most closely.

    Each list takes as many genes from each stratum as the real one. That may be of genes that rise, or of genes that
    change either way, so every second list ignores the sign.
    """
    contrasts = rng.standard_normal((n_draws, unit.shape[1]), dtype=np.float32)
    parts = []
    for genes in strata:
        count = chosen[genes].sum()
        scores = contrasts @ unit[genes].T
        flat = ~unit[genes].any(axis=1)
        scores[:, flat] = rng.standard_normal((n_draws, flat.sum()), dtype=np.float32)
        if signal:
            scores += signal * rng.standard_normal(scores.shape, dtype=np.float32)
        np.abs(scores[1::2], out=scores[1::2])
        parts.append(genes[np.argpartition(scores, -count, axis=1)[:, -count:]])
    return np.hstack(parts)


def _is_coherent(unit: Array, chosen: Array, strata: list[Array], rng: np.random.Generator) -> bool:
    """Whether the listed genes' squared correlations are higher than in nearly all random lists."""
    if chosen.sum() < 3:
        return False
    listed = np.concatenate([genes[chosen[genes]] for genes in strata])
    lists = np.vstack([listed, _random_lists(unit, chosen, strata, 0, BATCH, rng)])
    sampled = lists[:, rng.permutation(len(listed))[:COHERENCE_GENES]]
    coherence = np.array([np.linalg.norm(part @ part.T) for part in map(unit.__getitem__, sampled)])
    return bool(coherence[0] > np.quantile(coherence[1:], BEYOND_CHANCE))


def _moments(
    members: sparse.csr_array,
    unit: Array,
    chosen: Array,
    strata: list[Array],
    signal: float,
    n_draws: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The mean and variance of each set's overlap with random lists."""
    by_gene = members.T.tocsr()
    total = np.zeros(members.shape[0])
    squares = np.zeros_like(total)
    for start in range(0, n_draws, BATCH):
        lists = _random_lists(unit, chosen, strata, signal, min(BATCH, n_draws - start), rng)
        starts = np.arange(len(lists) + 1) * lists.shape[1]
        listed = sparse.csr_array((np.ones(lists.size), lists.ravel(), starts), shape=(len(lists), len(chosen)))
        overlaps = (listed @ by_gene).toarray()
        total += overlaps.sum(axis=0)
        squares += np.square(overlaps).sum(axis=0)
    # Half a gene more, so that an overlap that no draw had is not taken for impossible.
    mean = (total + 0.5) / (n_draws + 1)
    return mean, (squares + 0.5) / (n_draws + 1) - mean**2


def _tail(overlap: Array, size: Array, mean: Array, variance: Array) -> Array:
    """P(overlap or more), if a set's genes are listed when they pass a threshold and share one normal factor.

    Threshold and correlation are set to give this mean and variance. That reaches p-values far below 1 / draws.
    """
    p = np.ones(len(overlap))
    rows = overlap > 0
    overlap, size, mean, variance = (part[rows] for part in (overlap, size, mean, variance))
    share = np.minimum(mean / size, 1 - 1e-9)
    threshold = -ndtri(share)
    pair = (variance + mean**2 - mean) / np.maximum(size * (size - 1), 1)
    correlation = _correlation(threshold, pair)[:, None]
    chance = ndtr((np.sqrt(correlation) * FACTOR - threshold[:, None]) / np.sqrt(1 - correlation))
    density = np.exp(-(FACTOR**2) / 2)
    p[rows] = bdtrc(overlap[:, None] - 1, size[:, None], chance) @ density / density.sum()
    return p.clip(max=1)


def _correlation(threshold: Array, pair: Array) -> Array:
    """The correlation at which two normal variables both pass ``threshold`` with the chance ``pair``, by bisection."""
    found = np.zeros(len(threshold))
    for step in 0.5 ** np.arange(1, 13):
        trial = found + step
        both = ndtr(-threshold) - 2 * owens_t(threshold, np.sqrt((1 - trial) / (1 + trial)))
        found = np.where(both <= pair, trial, found)
    return found
