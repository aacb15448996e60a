"""The options that say whose survival is analysed and how, as the tools take them."""

import operator
import re
from typing import Any

import numpy as np
import pandas as pd

from .. import pp
from .._clinical import obs
from .._core.errors import InputError, check_range, format_names, warn
from .._core.labels import is_gene_name
from .._core.types import Array
from .._core.variables import check_variables, names_a_level
from ..tl._shared import check_known, later_columns
from ..tl._survival import causes, onset_times, rivals_text, time_text
from .step import Analysis, SkipStep
from .wording import listed

COLUMN_LISTS = ("time", "covariates", "strata", "known_at_start")
COLUMNS = (
    "event", "group", "batch", "subject", "timepoint", "state", "death_time", "death_event", "marker",
    "treatment_start",
)  # fmt: skip
TAKE_GENES = ("covariates", "strata", "group", "state", "marker")
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==?|<|>)\s*(\S.*?)\s*")
_CORRECTION = re.compile(r"(.+):(kind|role|missing|baseline|event[_-]value|unit)=(.*)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def check(analysis: Analysis) -> None:
    """Cut the cohort down to ``--subset``, and report a slip in the other options before any work is done."""
    options = analysis.options
    if options.subset:
        _take_subset(analysis)
    if options.time is None:
        return
    adata = analysis.adata
    if options.batch and options.batch not in analysis.columns(options.strata):
        options.strata = ",".join([*analysis.columns(options.strata), options.batch])
    baseline_outcome(analysis)
    horizons(analysis)
    if not obs.time_unit(adata, analysis.outcome["time"]):
        advice = obs.advice(analysis.columns(options.time)[0], "unit", "days")
        warn(f"The times’ unit is not known, so the pages give bare numbers. If it is days, say so: {advice}.")
    check_range("--landmark", options.landmark or 0, 0)
    variables = obs.parts(adata, *analysis.columns(options.covariates))
    for name in variables:  # a question about one is asked now
        obs.covariate(adata, name, ~np.isnan(baseline_outcome(analysis)[0]))
    check_known(later(analysis, analysis.columns(options.strata)), options.landmark)
    for name, column in onsets(analysis).items():
        onset_times(adata, name, column, analysis.outcome["time"], obs.mask(adata, None))
    if unknown := set(baselines(analysis)) - set(variables):
        raise InputError(f"--baseline names {format_names(unknown)}, which is not among --covariates.")
    if options.competing:
        causes(adata, analysis.outcome["event"], options.event_value, competing(analysis))


def correct_record(analysis: Analysis) -> None:
    """Apply ``--set-clinical``, ``--endpoint``, and the roles that other options give to columns."""
    adata = analysis.adata
    options = analysis.options
    for role, name in (("patient", options.subject), ("visit", options.timepoint), ("batch", options.batch)):
        if name and obs.is_clinical(adata, name):
            pp.set_clinical(adata, name, role=role)  # type: ignore[arg-type]
    if options.group and names_a_level(options.control, options.disease):
        is_both = obs.is_clinical(adata, options.group) and is_gene_name(adata, options.group)
        if is_both:
            pp.set_clinical(adata, options.group, role="clinical")  # for the steps that name no level
    for correction in options.set_clinical:
        parts = _CORRECTION.fullmatch(correction)
        if parts is None:
            raise InputError(
                "--set-clinical takes the form COL:OPTION=VALUE, such as npm1:missing=9, with the option kind, role, "
                f"missing, baseline, event_value or unit; not {correction!r}."
            )
        name, option, text = parts.groups()
        cells = set(obs.column(adata, name).map(obs.label))
        value: Any = text if option in ("kind", "role", "unit") else list(filter(None, _values(text, cells)))
        pp.set_clinical(adata, name, **{option.replace("-", "_"): value})
    if options.endpoint is not None and options.event:
        pp.set_clinical(adata, options.event, endpoint=options.endpoint, event_value=options.event_value)
    obs.settle(adata)


def columns_in_use(analysis: Analysis) -> list[str]:
    options = analysis.options
    given = [getattr(options, option) for option in (*COLUMN_LISTS, *COLUMNS)]
    given += [parts[1] for parts in map(_CONDITION.fullmatch, options.subset) if parts]
    given += [parts[1] for parts in map(_CORRECTION.fullmatch, options.set_clinical) if parts]
    terms = [name for names in given for name in analysis.columns(names)]
    return obs.parts(analysis.adata, *terms) + list(onsets(analysis).values())


def baseline_outcome(analysis: Analysis) -> tuple[Array, Array]:
    """Times and events, missing for the later samples of a patient."""
    adata = analysis.adata
    rows = obs.baseline_rows(adata, **analysis.outcome, subject=None, rows=obs.mask(adata, None))
    return obs.outcome(adata, **analysis.outcome, rows=rows)


def later(analysis: Analysis, names: list[str]) -> dict[str, str]:
    """Those of the columns that only come about during follow-up, each with what shows it."""
    known_at_start = analysis.columns(analysis.options.known_at_start)
    return later_columns(analysis.adata, names, known_at_start, *baseline_outcome(analysis))


def follow_up(analysis: Analysis) -> dict[str, Any]:
    """The outcome, with the arguments that the tests and the regressions share."""
    options = analysis.options
    return {
        **analysis.outcome,
        "strata": analysis.columns(options.strata),
        "landmark": options.landmark,
        "known_at_start": analysis.columns(options.known_at_start),
    }


def covariates(analysis: Analysis) -> list[str]:
    """Those that are fixed at the start. One that looks like a later event is left out, so that the others stand."""
    options = analysis.options
    names = [name for name in analysis.columns(options.covariates) if name not in onsets(analysis)]
    names = _varying(analysis, names)
    found = later(analysis, names)
    if not found or options.landmark is not None:
        return names
    warn(
        f"{format_names(found)} is left out: it looks like something that happens during follow-up, and counting it "
        "from time 0 would flatter it. Give its times with --onset NAME=COL, start later with --landmark, or name it "
        "in --known-at-start."
    )
    return [name for name in names if found.keys().isdisjoint(obs.parts(analysis.adata, name))]


def _varying(analysis: Analysis, names: list[str]) -> list[str]:
    """A covariate that a subset or the strata hold constant is allowed for already, and would only stop the model."""
    adata = analysis.adata
    followed = ~np.isnan(baseline_outcome(analysis)[0])
    strata = analysis.columns(analysis.options.strata)
    constant = {name for name in obs.parts(adata, *names) if len(obs.factor(adata, name, keep=followed).categories) < 2}
    idle = [name for name in names if name in strata or constant.intersection(obs.parts(adata, name))]
    if idle:
        warn(f"{format_names(idle)} is left out of the covariates: it does not vary among the patients compared.")
    return [name for name in names if name not in idle]


def skip_if_rivals(analysis: Analysis) -> None:
    """For steps that give the chance of an event as if nothing could rule it out."""
    event = analysis.outcome["event"]
    if rivals := obs.censored_rivals(analysis.adata, event, analysis.options.event_value):
        raise SkipStep(rivals_text(rivals, event))


def baselines(analysis: Analysis, among: list[str] | None = None) -> dict[str, str]:
    found = {}
    for name, level in _pairs("--baseline", analysis.options.baseline, "risk=Favorable"):
        column = str(obs.column(analysis.adata, name).name)
        found[column] = obs.level_of(obs.factor(analysis.adata, column).categories, level, column)
    return {name: level for name, level in found.items() if among is None or name in obs.parts(analysis.adata, *among)}


def onsets(analysis: Analysis) -> dict[str, str]:
    pairs = _pairs("--onset", analysis.options.onset, "transplant=days_to_transplant")
    return {name: str(obs.column(analysis.adata, column).name) for name, column in pairs}


def competing(analysis: Analysis) -> str | list[str]:
    given = analysis.options.competing
    status = obs.factor(analysis.adata, analysis.outcome["event"]).categories
    values = [value for item in given for value in _values(item, status)]
    return values[0] if len(values) == 1 else values


def horizons(analysis: Analysis) -> list[float] | None:
    given = analysis.options.horizons
    try:
        return None if given is None else [float(part) for part in given.split(",")]
    except ValueError:
        raise InputError(f"--horizons must be numbers in the unit of --time, such as 365,730; not {given!r}.") from None


def when(analysis: Analysis, time: float) -> str:
    """A time in words."""
    unit = obs.time_unit(analysis.adata, analysis.outcome["time"])
    return time_text(float(f"{time:.4g}"), unit)


def worded(analysis: Analysis, table: pd.DataFrame, column: str = "time") -> pd.DataFrame:
    """The table with a column of times in words, so that each shows its unit. Only a median can be missing."""
    times = ["not reached" if np.isnan(time) else when(analysis, time) for time in table[column]]
    return table.assign(**{column: times})


def _pairs(option: str, given: list[str], example: str) -> list[tuple[str, str]]:
    pairs = [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in given)]
    for item, pair in zip(given, pairs, strict=True):
        if not all(pair):
            raise InputError(f"{option} takes the form {example}, not {item!r}.")
    return pairs


def _values(text: str, levels: Any) -> list[str]:
    """The values in a comma-separated list. A level may itself hold a comma."""
    return [text] if text in levels else [part.strip() for part in text.split(",")]


def _take_subset(analysis: Analysis) -> None:
    adata = analysis.adata
    options = analysis.options
    keep = np.all([_meets(analysis, condition) for condition in options.subset], axis=0)
    if not keep.any():
        raise InputError(f"No sample meets --subset {listed(options.subset)}.")
    warn(f"Only the {keep.sum()} of {adata.n_obs} samples that meet --subset {listed(options.subset)} are analysed.")
    if options.competing and options.time:
        _drop_absent_rivals(analysis, keep)
    analysis.adata = adata[keep].to_memory(copy=True) if adata.isbacked else adata[keep].copy()
    obs.settle(analysis.adata)


def _drop_absent_rivals(analysis: Analysis, keep: Array) -> None:
    """A competing event that the cohort has, and the subset lacks, is no slip."""
    event = analysis.outcome["event"]
    values = competing(analysis)
    if isinstance(values, list):
        status = obs.factor(analysis.adata, event)
        present = [value for value in values if obs.in_levels(status, value, event)[keep].any()]
        analysis.options.competing = present or values


def _meets(analysis: Analysis, condition: str) -> Array:
    """A sample without a value meets no condition."""
    adata = analysis.adata
    parts = _CONDITION.fullmatch(condition)
    if parts is None:
        raise InputError(f"--subset takes the form fab=M4,M5 or age<60, not {condition!r}.")
    column, sign, value = parts.groups()
    check_variables(adata, column)
    column = analysis.variable(column)
    if sign in _COMPARISONS:
        try:
            limit = float(value)
        except ValueError:
            raise InputError(f"--subset {column}{sign} needs a number, not {value!r}.") from None
        return _COMPARISONS[sign](obs.numbers(adata, column), limit)
    groups = obs.factor(adata, column)
    inside = obs.in_levels(groups, _values(value, groups.categories), column)
    return ~inside & groups.notna() if sign == "!=" else inside
