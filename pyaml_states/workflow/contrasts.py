"""The comparisons that ``--group`` and ``--control`` ask for: each other level against the control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import tl
from .._clinical import obs
from .._core.errors import InputError, format_names, warn
from .._core.labels import original, storable
from .._core.types import Array
from ..tl._compare import TwoGroups
from .messages import for_commands
from .names import in_prose
from .step import Analysis, Section, SkipStep
from .wording import listed

MAX_LEVELS = 20
MAX_OPEN = 2  # comparisons whose figures and tables the report shows unfolded


@dataclass(frozen=True)
class Contrast:
    groupby: str
    level: str
    control: str
    sides: tuple[str, str]  # what the pages call those two
    rows: Array
    covariates: list[str]
    lacking: list[str]  # the covariates that one side has no values of
    place: int  # among the comparisons, of which the largest is first
    n_contrasts: int

    @property
    def title(self) -> str:
        return " against ".join(self.sides)

    @property
    def folded(self) -> bool:
        return self.place >= MAX_OPEN

    def key(self, name: str) -> str:
        """Where a result is stored."""
        if self.n_contrasts == 1:
            return name
        return storable(f"{name}_{self.level}", always=True)

    def differential(self, analysis: Analysis, key: str, among: Any = True, **options: Any) -> pd.DataFrame:
        return tl.differential(
            analysis.adata,
            self.groupby,
            self.level,
            control=self.control,
            covariates=self.covariates,
            subject=analysis.options.subject,
            mask_obs=self.rows & among,
            key_added=self.key(key),
            **options,
        )

    def groups(self, analysis: Analysis, key: str) -> TwoGroups:
        return TwoGroups.of_call(analysis.adata, analysis.adata.uns[self.key(key)])

    def design_text(self, groups: TwoGroups) -> str:
        """Sentences on who was compared, and on what was allowed for."""
        text = f"This compares {groups.sizes_text}"
        if self.covariates:
            text += f", allowing for {listed(map(in_prose, self.covariates))}"
        if self.lacking:
            text += f". It does not allow for {listed(map(original, self.lacking))}, which one group lacks"
        return f"{text}."

    def about(self, groups: TwoGroups) -> dict[str, Any]:
        """What its findings share. The comparisons divide one finding's share of the error rate among them."""
        return {
            "n": sum(part.members.nnz for part in groups.parts),
            "groupby": self.groupby,
            "allowed_for": [original(name) for name in self.covariates],
            "weight": 1 / self.n_contrasts,
        }


def for_each(analysis: Analysis, compare: Callable[[Analysis, Contrast], Section]) -> Section:
    """One section of every comparison's. One that its samples do not allow is named, and costs the others nothing."""
    whole = Section()
    reasons = []
    contrasts = _contrasts(analysis)
    for contrast in contrasts:
        try:
            section = compare(analysis, contrast)
        except InputError as cause:
            reasons.append(f"{contrast.level} was not compared with {contrast.control}. {for_commands(cause)}")
            continue
        whole.findings += section.findings
        whole.blocks += section.blocks
    if len(reasons) == len(contrasts):
        raise SkipStep(" ".join(reasons))
    for reason in reasons:
        warn(reason)
    return whole


def _contrasts(analysis: Analysis) -> list[Contrast]:
    adata = analysis.adata
    options = analysis.options
    if options.group is None or options.control is None:
        raise SkipStep("Pass --group and --control, to name the groups and the one that the others are compared with.")
    if options.is_time_series:
        raise SkipStep("A time series is compared along its axis. For one visit, use --subset without --timepoint.")
    groups = obs.factor(adata, options.group, keep=analysis.record.totals != 0)
    sizes = groups.value_counts().sort_values(ascending=False, kind="stable")
    others = [options.disease] if options.disease else [level for level in sizes.index if level != options.control]
    levels = [level for level in others if sizes.get(level, 0) > 1]
    if not levels or sizes.get(options.control, 0) < 2:
        raise SkipStep(f"This needs two or more samples in {options.control}, and in another group of {options.group}.")
    if len(levels) > MAX_LEVELS:
        raise SkipStep(f"{options.group} has over {MAX_LEVELS} groups. Choose some with --subset.")
    if len(levels) < len(others):
        warn(f"Groups of one sample are not compared: {format_names([own for own in others if own not in levels])}.")
    found = []
    for place, level in enumerate(levels):
        sides = [np.asarray(groups == own) for own in (options.control, level)]
        rows = sides[0] | sides[1]
        covariates, lacking = _covariates(analysis, sides)
        pair = (level, options.control)
        names = _side_names(analysis, options.group, *pair)
        found.append(Contrast(options.group, *pair, names, rows, covariates, lacking, place, len(levels)))
    return found


def _side_names(analysis: Analysis, column: str, level: str, control: str) -> tuple[str, str]:
    """A level such as 1 or yes says nothing without its column."""
    entry = obs.record(analysis.adata).get(column)
    if level.isdecimal() or (entry is not None and entry[1].kind == "yes/no"):
        return f"{original(column)} = {level}", f"{original(column)} = {control}"
    return level, control


def _covariates(analysis: Analysis, sides: list[Array]) -> tuple[list[str], list[str]]:
    """Those to allow for, and those that a side lacks, as normal donors lack a risk group.

    ``--covariates`` serves the survival models too, so it may name the groups' column, or one that is constant here.
    """
    adata = analysis.adata
    rows = sides[0] | sides[1]
    patient = obs.subjects(adata, analysis.options.subject, rows)[1]
    all_paired = patient is not None and (pd.Series(sides[0][rows]).groupby(patient).nunique() == 2).all()
    usable = []
    lacking = []
    terms = analysis.columns(analysis.options.covariates) + analysis.columns(analysis.options.batch)
    for term in dict.fromkeys(terms):
        names = obs.parts(adata, term)
        if analysis.options.group in names:
            continue
        values = [obs.covariate(adata, name, rows) for name in names]
        if all_paired and all(pd.Series(own[rows]).groupby(patient).nunique().max() <= 1 for own in values):
            continue  # it cancels, and its gaps would only cost pairs
        known = np.all([~pd.isna(own) for own in values], axis=0)
        if not all(known[side].any() for side in sides):
            lacking.append(term)
        elif all(len(set(own[known])) > 1 for own in values):
            usable.append(term)
    return usable, lacking
