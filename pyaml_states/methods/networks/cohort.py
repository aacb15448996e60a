"""Every patient's network against the cohort (Eq. 2), without comparing each patient with each other one.

With u and v the difference and the sum of two genes, patient k adds |u_k − u|·|v_k − v| to their link in another
patient's network. Within each quadrant around that patient the signs are fixed, so the link follows from the sums of
1, u, v and uv over the quadrants. A sweep along u with a Fenwick tree over v gives those for all patients at once.
"""

from collections.abc import Iterator

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, fast_kernel, in_threads
from ..ranking import places_from_top
from .hierarchy import cohort_network

MAX_LINKS = 1 << 26  # held at one time: 0.5 GB
SWEEP_FROM = 500  # patients at a time, from which a sweep is faster than the plain sums


def networks(cohort: Array) -> Iterator[Array]:
    """Each patient's adjacency matrix, in order. ``cohort`` is genes × patients."""
    cohort = np.ascontiguousarray(cohort)
    n_genes, n = cohort.shape
    first, second = np.triu_indices(n_genes, 1)
    at_a_time = min(n, MAX_LINKS // len(first))
    if at_a_time < SWEEP_FROM:
        yield from (cohort_network(cohort, sample) for sample in cohort.T)
        return
    for start in range(0, n, at_a_time):
        for own in _links(cohort, first, second, slice(start, start + at_a_time)):
            adjacency = np.zeros((n_genes, n_genes))
            adjacency[first, second] = own
            yield adjacency + adjacency.T


def _links(cohort: Array, first: Array, second: Array, patients: slice) -> Array:
    """These patients × the pairs of genes."""
    centred = cohort - cohort.mean(axis=1, keepdims=True)  # changes no link, and keeps the sums' digits
    links = np.empty((cohort[0, patients].size, len(first)))

    def work(pairs: slice) -> None:
        u = centred[first[pairs]] - centred[second[pairs]]
        v = centred[first[pairs]] + centred[second[pairs]]
        found = np.empty(u.shape)
        _sweep(u, v, places_from_top(u), places_from_top(v), found)
        links[:, pairs] = found[:, patients].T

    in_threads(work, len(first), 32, "Comparing the patients")
    return links


@fast_kernel
def _sweep(u: Array, v: Array, u_places: Array, v_places: Array, links: Array) -> None:
    """All are pairs × patients. Of the signs, (1 − 2a)(1 − 2b) = 1 − 2a − 2b + 4ab, with a and b for "comes before"."""
    n = u.shape[1]
    by_u = np.empty(n, dtype=np.uint32)
    by_v = np.empty(n, dtype=np.uint32)
    for pair in range(len(u)):
        for patient in range(n):
            by_u[u_places[pair, patient]] = patient
            by_v[v_places[pair, patient]] = patient
            links[pair, patient] = 0
        _add_one_side(u[pair], v[pair], by_u, links[pair])
        _add_one_side(u[pair], v[pair], by_v, links[pair])
        _add_both_sides(u[pair], v[pair], by_u, v_places[pair], links[pair])


@fast_helper
def _add_one_side(u: Array, v: Array, order: Array, links: Array) -> None:
    """Half the sum of the products over all patients, less twice that over those who come before. Σu = Σv = 0."""
    total = 0.0
    for patient in range(len(u)):
        total += u[patient] * v[patient]
    count = -len(u) / 4
    sum_u = sum_v = 0.0
    sum_uv = -total / 4
    for patient in order:
        x = u[patient]
        y = v[patient]
        links[patient] -= 2 * (sum_uv - y * sum_u - x * sum_v + count * x * y)
        count += 1
        sum_u += x
        sum_v += y
        sum_uv += x * y


@fast_helper
def _add_both_sides(u: Array, v: Array, by_u: Array, v_places: Array, links: Array) -> None:
    """Four times the sum of the products over those who come before in both orders."""
    tree = np.zeros((len(u) + 1, 4))
    for patient in by_u:
        x = u[patient]
        y = v[patient]
        count = sum_u = sum_v = sum_uv = 0.0
        node = v_places[patient]
        while node > 0:
            count += tree[node, 0]
            sum_u += tree[node, 1]
            sum_v += tree[node, 2]
            sum_uv += tree[node, 3]
            node &= node - 1
        links[patient] = max(0, links[patient] + 4 * (sum_uv - y * sum_u - x * sum_v + count * x * y))
        node = v_places[patient] + 1
        while node < len(tree):
            tree[node, 0] += 1
            tree[node, 1] += x
            tree[node, 2] += y
            tree[node, 3] += x * y
            node += node & -node
