"""Who is at risk at each event, as a linear map from samples to events, and its transpose.

Cox's model, its counting-process form and Fine and Gray's model differ only in this map. Each takes linear time.
"""

import numpy as np

from ..._core.errors import check_choice
from ..._core.types import Array
from .._jit import fast_kernel, inline_kernel


def distinct_times(time: Array) -> tuple[Array, Array]:
    """The distinct times, and each time's place among them. Those that differ only by rounding are one, as in R."""
    distinct, position = np.unique(time, return_inverse=True)
    new = distinct[1:] - distinct[:-1] > 1.5e-8 * max(1.0, float(np.abs(distinct).mean()))
    if new.all():
        return distinct, position
    new = np.append(True, new)
    return distinct[new], (np.cumsum(new) - 1)[position]


def merge_close_times(time: Array) -> Array:
    distinct, position = distinct_times(time)
    return distinct[position]


def time_ranks(time: Array) -> Array:
    return distinct_times(time)[1]


def _changes(values: Array) -> Array:
    """Which values differ from the one before, as the first does."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def running_sum(values: Array) -> Array:
    """Row i is the sum of the rows before i, so there is one row more."""
    out = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=out[1:])
    return out


class RiskSets:
    """The samples in order of stratum and falling time. A sample is at risk up to its own time."""

    def __init__(self, time: Array, event: Array, stratum: Array | None = None, ties: str = "efron") -> None:
        check_choice("ties", ties, ("efron", "breslow"))
        time = merge_close_times(time)
        stratum = np.zeros(len(time), dtype=int) if stratum is None else stratum
        self.order = np.lexsort((event, -time, stratum))
        self.time = time[self.order]
        self.stratum = stratum[self.order]
        self.died = event[self.order] > 0
        self.n_events = int(np.count_nonzero(self.died))
        new_stratum = _changes(self.stratum)
        starts = np.flatnonzero(new_stratum | _changes(self.time))
        self.deaths = np.add.reduceat(self.died.astype(np.int64), starts)
        # A row per distinct time: its samples' span, how many of them (the last ones) died, and whether a stratum
        # opens.
        self.times = np.column_stack([starts, np.append(starts[1:], len(time)), self.deaths, new_stratum[starts]])
        self.efron = float(ties == "efron")

    def sum_at_risk(self, values: Array) -> Array:
        """From a row per sample to a row per event: the sum over those at risk, with Efron's discount for ties."""
        out = np.empty((self.n_events, *values.shape[1:]))
        _sum_at_risk(values.reshape(len(values), -1), self.times, self.efron, out.reshape(len(out), -1))
        return out

    def sum_exposed(self, values: Array) -> Array:
        """The transpose: from a row per event to a row per sample, the sum over the events it was at risk for."""
        out = np.empty((len(self.died), *values.shape[1:]))
        _sum_exposed(values.reshape(len(values), -1), self.times, self.efron, out.reshape(len(out), -1))
        return out


class WeightedRiskSets(RiskSets):
    """Risk sets with a further part: sample i counts at each event e after ``since[i]``, by ``weight[i] * scale[e]``.

    ``since`` and ``time`` are ranks on one scale, as from :func:`time_ranks`. ``scale`` has a value per sample, of
    which those with an event are used.
    """

    def __init__(
        self, time: Array, event: Array, stratum: Array, ties: str, since: Array, weight: Array, scale: Array
    ) -> None:
        super().__init__(time.astype(float), event, stratum, ties)
        self.weight = weight[self.order]
        self.scale = scale[self.order][self.died]
        # One key sorts by stratum and then by falling time, so that those who count are one span.
        width = max(time.max(), since.max()) + 1
        first = self.stratum.astype(np.int64) * width
        sample_key = first + width - 1 - since[self.order]
        event_key = (first + width - 1 - time[self.order])[self.died]
        self.by_key = np.argsort(sample_key, kind="stable")
        sorted_key = sample_key[self.by_key]
        self.first_sample = np.searchsorted(sorted_key, event_key, "right")
        self.last_sample = np.searchsorted(sorted_key, first[self.died] + width)
        self.first_event = np.searchsorted(event_key, first)
        self.last_event = np.searchsorted(event_key, sample_key)

    def sum_at_risk(self, values: Array) -> Array:
        sums = running_sum(_by_row(self.weight, values)[self.by_key])
        return super().sum_at_risk(values) + _by_row(self.scale, sums[self.last_sample] - sums[self.first_sample])

    def sum_exposed(self, values: Array) -> Array:
        sums = running_sum(_by_row(self.scale, values))
        return super().sum_exposed(values) + _by_row(self.weight, sums[self.last_event] - sums[self.first_event])


class LateEntry(RiskSets):
    """Rows that are at risk after ``start`` and up to ``time``: the counting-process form."""

    def __init__(self, start: Array, time: Array, event: Array, stratum: Array, ties: str = "efron") -> None:
        entry, leaving = np.split(time_ranks(np.concatenate([start, time])).astype(float), 2)
        super().__init__(leaving, event, stratum, ties)
        # Those who have yet to enter would be at risk if each were censored at its start. They are taken off again.
        self.waiting = RiskSets(
            np.concatenate([entry[self.order], self.time[self.died]]),
            np.repeat([0, 1], [len(time), self.died.sum()]),
            np.concatenate([self.stratum, self.stratum[self.died]]),
            "breslow",
        )

    def sum_at_risk(self, values: Array) -> Array:
        padded = np.concatenate([values, np.zeros_like(values[self.died])])
        return super().sum_at_risk(values) - self.waiting.sum_at_risk(padded[self.waiting.order])

    def sum_exposed(self, values: Array) -> Array:
        early = self.waiting.sum_exposed(values)[np.argsort(self.waiting.order)]
        return super().sum_exposed(values) - early[: len(self.died)]


def _by_row(factor: Array, values: Array) -> Array:
    return (values.T * factor).T


@inline_kernel
def _add_rows(values: Array, start: int, stop: int, total: Array, afresh: bool) -> None:
    if afresh:
        for m in range(len(total)):
            total[m] = 0
    for i in range(start, stop):
        for m in range(len(total)):
            total[m] += values[i, m]


@fast_kernel
def _sum_at_risk(values: Array, times: Array, efron: float, out: Array) -> None:
    width, event = values.shape[1], 0
    total, tied = np.zeros(width), np.zeros(width)
    for t in range(len(times)):
        start, stop, deaths, opens = times[t, 0], times[t, 1], times[t, 2], times[t, 3]
        _add_rows(values, start, stop, total, opens > 0)
        if deaths > 1:
            _add_rows(values, stop - deaths, stop, tied, True)
        for d in range(deaths):
            share = efron * d / deaths
            for m in range(width):
                out[event, m] = total[m] - share * tied[m]
            event += 1


@fast_kernel
def _sum_exposed(values: Array, times: Array, efron: float, out: Array) -> None:
    width, event = values.shape[1], len(values)
    total, discount = np.zeros(width), np.zeros(width)
    for t in range(len(times) - 1, -1, -1):
        start, stop, deaths, opens = times[t, 0], times[t, 1], times[t, 2], times[t, 3]
        event -= deaths
        for d in range(deaths):
            share, earlier = efron * d / deaths, 1.0 * (d > 0)
            for m in range(width):
                total[m] += values[event + d, m]
                discount[m] = earlier * discount[m] + share * values[event + d, m]
        for i in range(start, stop):
            died = 1.0 * (i >= stop - deaths)
            for m in range(width):
                out[i, m] = total[m] - died * discount[m]
        if opens:
            for m in range(width):
                total[m] = 0


def events_expected_before_first(risk: RiskSets, members: Array) -> Array:
    """For each group (samples × groups), the events that its overall rate predicts before the first that it has."""
    members = 1.0 * members[risk.order]
    share = risk.sum_at_risk(members) / risk.sum_at_risk(np.ones((len(members), 1)))
    own = members[risk.died] > 0
    time = risk.time[risk.died, None]
    early = time < np.where(own, time, np.inf).min(axis=0)
    return own.sum(axis=0) * (share * early).sum(axis=0) / share.sum(axis=0).clip(1e-300)
