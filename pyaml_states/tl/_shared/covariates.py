"""Columns of ``obs`` as the terms of a model, and whether they were known at its start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list
from ..._core.errors import InputError, format_names, warn
from ..._core.labels import original
from ..._core.types import Array
from ...methods.survival.risk_sets import RiskSets, events_expected_before_first

MAX_LEVELS = 50
NEARLY_COMMONEST = 0.7
# Under proportional hazards, the events expected of a group before its first are exponential with mean 1.
MAX_MISSING_EVENTS = 8
MIN_MISSING_SHARE = 0.05  # of the group's events; less is no bias to speak of, however large the cohort
LATER_ADVICE = (
    "Patients must survive to reach it, so counting it from time 0 would flatter it. Give its times to aml.tl.cox, as "
    "onset={'name': 'column'} (--onset NAME=COL); or start at a time by which it is settled, with landmark "
    "(--landmark); or, if it was known at time 0, name it in known_at_start (--known-at-start)."
)


def complete_rows(adata: AnnData, covariates: Sequence[str], rows: Array) -> Array:
    for name in obs.parts(adata, *covariates):
        rows = rows & ~pd.isna(obs.covariate(adata, name, rows))
    return rows


def is_ordered(adata: AnnData, name: str) -> bool:
    return bool(getattr(obs.column(adata, name).dtype, "ordered", False))


def marker_values(adata: AnnData, name: str, rows: Array) -> Array:
    """A score as numbers. Risk groups count by their order: that of an ordered categorical, or else of their names."""
    groups = obs.covariate(adata, name, rows)
    if not isinstance(groups, pd.Categorical):
        return groups
    ranks = np.arange(len(groups.categories), dtype=float)
    if not is_ordered(adata, name):
        ranks = pd.to_numeric(groups.categories, errors="coerce").to_numpy(float)
    if np.isnan(ranks).any():
        ranks = np.array([obs.risk_rank(level) for level in groups.categories])
    if np.isnan(ranks).any():
        raise InputError(
            f"The order of risk among {format_names(groups.categories, 8)} in {name!r} is not known. Give it, best "
            f"first: adata.obs[{name!r}] = pd.Categorical(adata.obs[{name!r}], [...], ordered=True)."
        )
    return np.append(ranks, np.nan)[groups.codes]


class Term(NamedTuple):
    """One column of a model. A number has no level and no baseline."""

    covariate: str
    level: str = ""
    baseline: str = ""


def design(
    adata: AnnData,
    covariates: Sequence[str],
    rows: Array,
    baseline: Mapping[str, Any] | None = None,
    events: Array | None = None,
) -> tuple[Array, dict[str, Term]]:
    """The covariates of ``rows`` as numbers, and each column's label with what it is.

    A factor is an indicator per level but its baseline. A default baseline has some of the rows' ``events``.
    ``"a:b"`` is every product of a column of ``a`` and one of ``b``, as in R's ``model.matrix``.
    """
    baseline = {original(name): level for name, level in (baseline or {}).items()}
    parts = {name: obs.parts(adata, name) for name in map(original, covariates)}
    if len({frozenset(own) for own in parts.values()}) < len(covariates):
        raise InputError(f"A covariate is listed twice in {format_names(covariates, 20)}.")
    variables = {name: _variable(adata, name, rows, baseline, events) for name in obs.parts(adata, *parts)}
    if unknown := set(baseline) - set(variables):
        raise InputError(f"baseline names {format_names(unknown)}, which are not among the covariates.")
    columns: list[Array] = []
    terms: dict[str, Term] = {}
    by_order = dict(sorted(parts.items(), key=lambda term: len(term[1])))
    for name, own in parts.items():
        if len(own) > 1:
            earlier = list(by_order.values())[: list(by_order).index(name)]
            margins = [{variables[part].column for part in term} for term in earlier]
            products, baselines = _interaction(name, [variables[part] for part in own], margins)
            columns += products.values()
            terms |= dict.fromkeys(products, Term(name, "", baselines))
            continue
        variable = variables[own[0]]
        for level, values in variable.contrasts.items():
            columns.append(values)
            terms[variable.label(level)] = Term(name, level, variable.baseline)
    return np.column_stack(columns) if columns else np.empty((rows.sum(), 0)), terms


@dataclass(frozen=True)
class _Variable:
    """A factor's indicator for each level. A number is one column, whose level is empty."""

    name: str
    column: str  # however the name was spelled
    columns: dict[str, Array]
    baseline: str = ""

    @property
    def contrasts(self) -> dict[str, Array]:
        return {level: values for level, values in self.columns.items() if not level or level != self.baseline}

    def label(self, level: str) -> str:
        return f"{self.name}[{level}]" if level else self.name


def _variable(adata: AnnData, name: str, rows: Array, baseline: Mapping[str, Any], events: Array | None) -> _Variable:
    groups = obs.covariate(adata, name, rows, as_factor=name in baseline)[rows]
    column = str(obs.column(adata, name).name)
    if not isinstance(groups, pd.Categorical):
        require_variation(name, groups)
        return _Variable(name, column, {"": groups})
    _check_levels(name, groups)
    if name in baseline:
        first = obs.level_of(groups.categories, baseline[name], name)
    else:
        first = _default_baseline(groups, is_ordered(adata, name), events)
    indicators = {level: 1.0 * inside for level, inside in _indicators(groups).items()}
    return _Variable(name, column, indicators, first)


def _indicators(groups: pd.Categorical) -> dict[str, Array]:
    return {level: groups.codes == code for code, level in enumerate(groups.categories)}


def _interaction(name: str, variables: list[_Variable], earlier: list[set[str]]) -> tuple[dict[str, Array], str]:
    """The products by their labels, and the baselines that they are compared with.

    ``earlier`` has the columns of each term that R would fit before this one.
    """
    products: dict[str, Any] = {"": 1.0}
    baselines = []
    for variable in variables:
        rest = {other.column for other in variables if other is not variable}
        columns = variable.columns
        # R's rule: a factor loses its baseline only if the model has the rest of this term, which then stands for it.
        if variable.baseline and any(rest <= term for term in earlier):
            columns = variable.contrasts
            baselines.append(variable.baseline)
        products = {
            f"{label}:{variable.label(level)}".removeprefix(":"): so_far * values
            for level, values in columns.items()
            for label, so_far in products.items()
        }
    if not baselines and all(variable.baseline for variable in variables):
        raise InputError(f"{name!r} has no baseline on its own. List each of its factors as a covariate too.")
    if empty := [label for label, values in products.items() if not values.any()]:
        raise InputError(f"No sample has {format_names(empty)}, so {name!r} cannot be estimated. Merge rare levels.")
    return products, ", ".join(baselines)


def require_variation(name: str, values: Array) -> None:
    if np.ptp(values) == 0:
        raise InputError(
            f"{name!r} is constant among the {len(values)} usable samples, so its effect cannot be estimated. "
            "If its empty cells mean no, fill them in. Otherwise leave it out."
        )


def _check_levels(name: str, groups: pd.Categorical) -> None:
    require_variation(name, groups.codes)
    if len(groups.categories) > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {len(groups.categories)} levels ({format_names(groups.categories)}); the limit is "
            f"{MAX_LEVELS}. Merge some."
        )


def _default_baseline(groups: pd.Categorical, ordered: bool, events: Array | None) -> str:
    """The first of ordered levels; else the favourable level, or the one that means "no"; else the commonest."""
    levels = list(groups.categories)
    sizes = np.bincount(groups.codes)
    usable = np.ones(len(levels), dtype=bool) if events is None else np.bincount(groups.codes, events) > 0
    if ordered:
        return str(levels[usable.argmax()])
    favourable = np.array([obs.risk_rank(level) <= 0 for level in levels])
    # Between levels of much the same size, such as the sexes, the first stays, so that cohorts agree on their terms.
    if sizes[0] >= NEARLY_COMMONEST * sizes.max():
        sizes[0] = sizes.max()
    return str(levels[np.lexsort((-sizes, ~favourable, ~usable))[0]])


def later_columns(
    adata: AnnData, names: Sequence[str], known_at_start: str | Sequence[str] | None, times: Array, events: Array
) -> dict[str, str]:
    """The columns that only come about during follow-up, each with what shows it. Samples not in use have no time."""
    vouched = {obs.column(adata, name).name for name in as_list(known_at_start)}
    in_use = ~np.isnan(times)
    found = {}
    for name in obs.parts(adata, *names):
        if (vouched and obs.column(adata, name).name in vouched) or not obs.is_clinical(adata, name):
            continue
        if obs.named_as_later(name):
            found[name] = f"{name!r} looks like something that happens during follow-up."
            continue
        if obs.is_continuous(adata, name, in_use):
            continue
        groups = obs.factor(adata, name, keep=in_use)
        rows = groups.codes >= 0
        if 2 <= len(groups.categories) <= MAX_LEVELS and events[rows].any():
            members = {f"{name}[{level}]": inside[rows] for level, inside in _indicators(groups).items()}
            if cause := lacks_early_events(RiskSets(times[rows], events[rows]), events[rows], members):
                found[name] = f"{cause} So {name!r} looks like something that happens during follow-up."
    return found


def lacks_early_events(risk: RiskSets, events: Array, members: Mapping[str, Array]) -> str:
    """Whatever it is called, a group that one must survive to join has no early events. A sentence on that, or none."""
    if len(members) > 2:  # the rest together, too: each kind of transplant may be too rare to show it
        members = {**members, **{f"all but {name}": ~inside for name, inside in members.items()}}
    inside = np.column_stack(list(members.values()))
    missing = events_expected_before_first(risk, inside)
    missing[missing < MIN_MISSING_SHARE * (events @ inside)] = 0
    if missing.max() <= MAX_MISSING_EVENTS + np.log(len(members) / 2):  # more groups have more chances
        return ""
    return (
        f"{list(members)[missing.argmax()]!r} has no early events: at its own rate, {missing.max():.0f} were expected "
        "before its first."
    )


def check_known(later: Mapping[str, str], landmark: float | None) -> None:
    if later and landmark is None:
        raise InputError(f"{' '.join(later.values())} {LATER_ADVICE}")
    if later:
        warn(
            f"{format_names(later)} is taken as settled by the landmark, {landmark:g}. If it can change after that, "
            "it still takes the credit for the time that patients had to survive: give its times as onset."
        )
