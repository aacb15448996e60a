"""What else goes with expression: depth, and the columns of the clinical table. Could one explain a finding?"""

import numpy as np
import pandas as pd

from .._clinical import obs
from .._core import store
from .._core.labels import original
from .._core.types import Array
from .._scale import Expression
from ..methods import association as measure
from ..methods.association import association
from ..methods.compare.textbook import spearman
from ..methods.stats import q_values
from ..methods.transition.axis import top_eigen
from .step import Analysis, Finding
from .variation import DEPTH, DETECTED, LEVEL, Candidate, Variation
from .wording import listed

LINK_LEVEL = 0.1  # a batch can bias a finding well before its own link with the outcome is significant
N_AXES = 5
MAX_SAMPLES = 1000  # plenty to see an association that matters
MAX_LEVELS = 30
MAX_NAMED = 3


def survey(analysis: Analysis) -> Variation:
    source = Expression(analysis.adata, analysis.options.layer, analysis.record)
    rows = _independent_rows(analysis, source.record.totals > 0)
    values = source.values("log", rows=rows)
    depth = _depth(source, values, rows)
    values -= values.mean(axis=0)
    values[:, np.isnan(values[0])] = 0
    gram = values @ values.T
    variance, axes = top_eigen(gram, N_AXES)
    candidates = [*depth, *_clinical_columns(analysis, rows)]
    records = []
    for index, axis in enumerate(axes.T):
        ranked = measure.ranks(axis)
        for candidate in candidates:
            found = association(ranked, candidate.design)
            test = _named(ranked, candidate.design, found.p_value)
            records.append((candidate.name, index + 1, found.share, *test, candidate.technical))
    columns = ["column", "component", "share", "test", "p_value", "p_value_textbook", "technical"]
    table = pd.DataFrame(records, columns=columns)
    table.insert(len(columns) - 1, "q_value", q_values(table["p_value"].to_numpy(float)))
    return Variation(rows, axes, variance / np.trace(gram), candidates, table)


def _named(ranks: Array, design: Array, p_value: float) -> tuple[str, float, float]:
    """The test of an axis against labels or against a number, its p, and R's."""
    if design.shape[1] > 1:
        return "Kruskal–Wallis", p_value, p_value
    known = ~np.isnan(ranks + design)
    return "Spearman, χ² approximation", p_value, spearman(ranks[known], design[known]).p_value_textbook


def _independent_rows(analysis: Analysis, usable: Array) -> Array:
    """One sample of each subject in each group, drawn at random but whatever the samples' order."""
    adata = analysis.adata
    options = analysis.options
    keys = pd.DataFrame({"subject": np.arange(adata.n_obs)})
    subject = options.subject or store.noted(adata, "subject")
    if subject is not None and subject in adata.obs:
        keys["subject"] = obs.subjects(adata, subject, np.ones(adata.n_obs, dtype=bool))[1]
    if options.group:
        keys["group"] = obs.factor(adata, options.group).codes
    order = np.random.default_rng(0).permutation(np.argsort(adata.obs_names.to_numpy(str), kind="stable"))
    chosen = keys.iloc[order[usable[order]]].drop_duplicates().index[:MAX_SAMPLES]
    return np.isin(np.arange(adata.n_obs), chosen)


def _depth(source: Expression, values: Array, rows: Array) -> list[Candidate]:
    if source.scale == "counts":
        return [Candidate(DEPTH, measure.ranks(source.record.library[rows]), technical=True)]
    # Normalising loses the depth, but a shallow sample still has more zeros.
    undetected = (values == 0).sum(axis=1)
    if np.median(undetected) < 0.01 * values.shape[1]:
        return []
    return [Candidate(DETECTED, measure.ranks(undetected), technical=True)]


def _clinical_columns(analysis: Analysis, rows: Array) -> list[Candidate]:
    adata = analysis.adata
    options = analysis.options
    not_covariates = {
        *analysis.columns(options.time),
        *analysis.columns(options.event),
        *analysis.columns(options.subject),
    }
    candidates = []
    # The role only says whether to call a column a batch. Whether it matters is judged from the data.
    for name, (_, entry) in obs.record(adata).items():
        design = None if name in not_covariates or entry.question else _column_design(analysis, name, rows)
        if design is not None:
            is_batch = entry.role == "batch"
            candidates.append(Candidate(original(name), design, is_batch, obs.names_outcome(name) and not is_batch))
    return candidates


def _column_design(analysis: Analysis, name: str, rows: Array) -> Array | None:
    """Ranks of a measurement, or indicators of levels. None for a constant, or for identifiers."""
    levels = obs.factor(analysis.adata, name, keep=rows)[rows]
    n_levels = len(levels.categories)
    if n_levels < 2:
        return None
    n_known = int(levels.notna().sum())
    numeric = obs.is_numeric(analysis.adata, name)
    if numeric and n_levels > min(8, n_known / 3):  # a few numbers, such as batches 1 to 4, have no order
        return measure.ranks(obs.numbers(analysis.adata, name)[rows])
    return measure.indicators(levels.codes) if n_levels <= min(MAX_LEVELS, n_known / 2) else None


def targets(analysis: Analysis, variation: Variation, groupby: str | None, survival: bool) -> dict[str, Array]:
    """What a finding is about, by the words for it."""
    found = {}
    if survival:
        time, event = obs.outcome(analysis.adata, **analysis.outcome)
        found["survival"] = measure.logrank_scores(time[variation.rows], event[variation.rows])
    if groupby is not None:
        column = original(obs.column(analysis.adata, groupby).name)
        found[column] = measure.indicators(obs.factor(analysis.adata, groupby).codes[variation.rows])
    return found


def caveat(analysis: Analysis, finding: Finding) -> str:
    """Sentences that name what else could explain a finding, or none."""
    variation = analysis.variation
    if variation is None or (finding.survival and finding.values is None):
        return ""
    sentences = []
    for about, target in targets(analysis, variation, finding.groupby, finding.survival).items():
        values = None if finding.values is None else _values_design(analysis, finding.values, variation.rows)
        linked = [
            candidate
            for candidate in variation.candidates
            if candidate.name not in (about, *finding.allowed_for)
            and association(candidate.design, target).p_value < LINK_LEVEL
        ]
        for candidate in [one for one in linked if one.technical][:MAX_NAMED]:
            sentences.append(_technical_caveat(candidate, about, target, values))
        others = [one.name for one in linked if _explains_away(variation, one, target, values)][:MAX_NAMED]
        if others and values is None:  # only a main axis was tested, and the finding may rest on other genes
            sentences.append(
                f"Caution: a main axis of expression differs with {about}, but not once {listed(others, 'or')} is "
                "allowed for. This test does not allow for that; --covariates would."
            )
        elif others:
            sentences.append(f"It fades when {listed(others, 'or')} is allowed for, which may explain it.")
    return " ".join(filter(None, sentences))


def _values_design(analysis: Analysis, values: pd.Series, rows: Array) -> Array:
    if not values.index.equals(analysis.adata.obs_names):
        values = values.reindex(analysis.adata.obs_names)
    if pd.api.types.is_float_dtype(values):
        return measure.ranks(values.to_numpy(float)[rows])
    return measure.indicators(pd.factorize(values)[0][rows])


def _technical_caveat(candidate: Candidate, about: str, target: Array, values: Array | None) -> str:
    if values is None:
        return f"Caution: {candidate.described} appears to go with {about}, and may explain some of this."
    if association(candidate.design, values).p_value >= LEVEL:
        return ""
    adjusted = association(values, target, candidate.design).p_value
    opening = f"Caution: {candidate.described} goes with both this measure and {about}"
    if adjusted < LEVEL:
        return f"{opening}, and may explain part of this, though an association is left after allowing for it."
    return f"{opening}, and may explain this: allowing for it, no clear association is left."


def _explains_away(variation: Variation, candidate: Candidate, target: Array, values: Array | None) -> bool:
    """Whether a column that drives a main axis takes most of the association, whatever it is called."""
    driven = variation.drivers.loc[variation.drivers["column"] == candidate.name, "component"]
    if candidate.technical or candidate.is_outcome or driven.empty:
        return False
    if association(candidate.design, target).share > 0.95:  # the groups under another name
        return False
    if values is None:
        values = measure.ranks(variation.axes[:, driven.iloc[0] - 1])
    values = np.where(np.isnan(candidate.design[:, :1]), np.nan, values)
    plain = association(values, target)
    adjusted = association(values, target, candidate.design)
    return plain.p_value < LEVEL <= adjusted.p_value and adjusted.share < plain.share / 2
