"""Columns of ``obs`` as the terms of a model."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import InputError, format_names
from ..._core.labels import original
from ..._core.text import to_numbers
from ..._core.types import Array

MAX_LEVELS = 50
NEARLY_COMMONEST = 0.7
# Words for risk, from the best outlook to the worst. "No" and "yes" are the two ends of a scale of their own.
_RISK_WORDS = {
    **dict.fromkeys(("favorable", "favourable", "fav", "good", "low", "lower", "lr"), 0),
    **dict.fromkeys(("intermediate", "int", "standard", "medium", "sr", "ir"), 2),
    **dict.fromkeys(("adverse", "adv", "poor", "high", "higher", "unfavorable", "unfavourable", "hr"), 4),
}
_ABSENT = {"no", "false", "0", "none", "absent", "negative", "neg", "wt", "wildtype", "wild type", "unmutated"}
_PRESENT = {"yes", "true", "1", "present", "positive", "pos", "mut", "mutant", "mutated"}


def is_numeric(adata: AnnData, name: str) -> bool:
    """Numbers, also as text beside "N.D."; but a few numbers as text or categories, and booleans, are factors."""
    values = obs.column(adata, name)
    if pd.api.types.is_numeric_dtype(values):
        return not pd.api.types.is_bool_dtype(values)
    numbers, bad = to_numbers(values)
    if len(bad) and numbers.nunique() > max(10, bad.nunique()):
        raise InputError(
            f"Column {name!r} is mostly numbers, but it also has {format_names(bad.unique())}. Correct or empty those "
            "cells."
        )
    if len(bad) or numbers.isna().all():
        return False
    if pd.api.types.infer_dtype(values) == "string" and values.dropna().duplicated().any():
        values = values.astype("category")  # as write_h5ad does, so that saving changes no model
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.categories.dtype.kind not in "fiub" and (
            numbers.nunique() > 10 or numbers.count() < values.count()
        )
    return True


def complete_rows(adata: AnnData, covariates: Sequence[str], rows: Array) -> Array:
    for name in covariates:
        rows = rows & ~(
            np.isnan(obs.numbers(adata, name)) if is_numeric(adata, name) else obs.factor(adata, name).isna()
        )
    return rows


def words(text: str) -> list[str]:
    """The lower-case words of a name, whether spaces, signs or capitals part them."""
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text).casefold())


def risk_rank(level: str) -> float:
    """A level's place from favourable (0) to adverse (4), by its name; NaN if that does not tell."""
    own = words(level)
    if " ".join(own) in _ABSENT | _PRESENT:
        return 4.0 * (" ".join(own) in _PRESENT)
    ranks = [_RISK_WORDS[word] for word in own if word in _RISK_WORDS]
    if not ranks or {"not", "non", "no"} & set(own):
        return np.nan
    rank = float(np.mean(ranks))  # "FavorableOrIntermediate" lies between the two
    second = rank == 2 and own[-1] in ("2", "ii")  # ELN 2010's Intermediate-II
    return rank + 0.5 * second + 0.5 * np.sign(rank - 2) * ("very" in own)


def is_ordered(adata: AnnData, name: str) -> bool:
    return bool(getattr(obs.column(adata, name).dtype, "ordered", False))


def marker_values(adata: AnnData, name: str) -> Array:
    """A score as numbers. Risk groups count by their order: that of an ordered categorical, or else of their names."""
    if is_numeric(adata, name):
        return obs.numbers(adata, name)
    groups = obs.factor(adata, name)
    ranks = np.arange(len(groups.categories), dtype=float)
    if not is_ordered(adata, name):
        ranks = pd.to_numeric(groups.categories, errors="coerce").to_numpy(float)
    if np.isnan(ranks).any():
        ranks = np.array([risk_rank(level) for level in groups.categories])
    if np.isnan(ranks).any():
        raise InputError(
            f"The order of risk among {format_names(groups.categories, 8)} in {name!r} is not known. Give it, best "
            f"first: adata.obs[{name!r}] = pd.Categorical(adata.obs[{name!r}], [...], ordered=True)."
        )
    return np.append(ranks, np.nan)[groups.codes]


def design(
    adata: AnnData,
    covariates: Sequence[str],
    rows: Array,
    baseline: Mapping[str, Any] | None = None,
    events: Array | None = None,
) -> tuple[Array, pd.DataFrame]:
    """The covariates of ``rows`` as numbers, and what each column is.

    A factor is an indicator per level but its baseline. A default baseline has some of the rows' ``events``.
    """
    baseline = {original(name): level for name, level in (baseline or {}).items()}
    if unknown := set(baseline) - set(map(original, covariates)):
        raise InputError(f"baseline names {format_names(unknown)}, which are not among the covariates.")
    columns = []
    terms = {}
    for name in map(original, covariates):
        if name not in baseline and is_numeric(adata, name):
            columns.append(obs.numbers(adata, name)[rows])
            terms[name] = (name, "", "")
            require_variation(name, columns[-1])
            continue
        groups = _levels(adata, name, rows)
        if name in baseline:
            first = obs.level_of(groups.categories, baseline[name], name)
        else:
            first = _default_baseline(groups, is_ordered(adata, name), events)
        for level in groups.categories.drop(first):
            columns.append(np.asarray(groups == level, dtype=float))
            terms[f"{name}[{level}]"] = (name, level, first)
    if len(terms) < len(columns):
        raise InputError(f"A covariate is listed twice in {format_names(covariates, 20)}.")
    table = pd.DataFrame(
        list(terms.values()), index=pd.Index(list(terms), name="term"), columns=["covariate", "level", "baseline"]
    )
    return np.column_stack(columns) if columns else np.empty((rows.sum(), 0)), table


def require_variation(name: str, values: Array) -> None:
    if np.ptp(values) == 0:
        raise InputError(
            f"{name!r} is constant among the {len(values)} usable samples, so its effect cannot be estimated. "
            "Leave it out."
        )


def _levels(adata: AnnData, name: str, rows: Array) -> pd.Categorical:
    groups = obs.factor(adata, name, keep=rows)[rows]
    require_variation(name, groups.codes)
    if len(groups.categories) > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {len(groups.categories)} levels ({format_names(groups.categories)}); the limit is "
            f"{MAX_LEVELS}. Merge some."
        )
    return groups


def _default_baseline(groups: pd.Categorical, ordered: bool, events: Array | None) -> str:
    """The first of ordered levels; else the favourable level, or the one that means "no"; else the commonest."""
    levels = list(groups.categories)
    sizes = np.bincount(groups.codes)
    usable = np.ones(len(levels), dtype=bool) if events is None else np.bincount(groups.codes, events) > 0
    if ordered:
        return str(levels[usable.argmax()])
    favourable = np.array([risk_rank(level) <= 0 for level in levels])
    # Between levels of much the same size, such as the sexes, the first stays, so that cohorts agree on their terms.
    if sizes[0] >= NEARLY_COMMONEST * sizes.max():
        sizes[0] = sizes.max()
    return str(levels[np.lexsort((-sizes, ~favourable, ~usable))[0]])
