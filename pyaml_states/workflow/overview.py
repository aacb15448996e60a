"""The report's first screen: what was analysed, and whether these are the right samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from .._clinical import obs
from .._core import store
from ..reference import ALIGN_ADVICE, could_align
from . import clinical_options as clinical
from . import diagnosis
from .card_content import RELIABLE, UNCHECKED, Cards
from .cards import ALIGNED, MAX_CARDS
from .sample_table import identity
from .step import Analysis, Outcome
from .steps import inputs, survival, variation
from .steps.diagnosis import CHECKS, SUBTYPE, disagreement_text
from .wording import count, listed

MAX_NOTE_LENGTH = 160
UNRELIABLE = "unreliable"  # the anchor that filters the table of samples
Status = Literal["sound", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    status: Status
    text: str
    anchor: str


def facts(analysis: Analysis) -> list[tuple[str, str]]:
    """Each a number, and what it counts."""
    adata = analysis.adata
    found = [(f"{adata.n_obs:,}", "sample" if adata.n_obs == 1 else "samples")]
    subject = identity(analysis).get("Subject")
    if subject and adata.obs[subject].dropna().duplicated().any():
        found.append((f"{adata.obs[subject].nunique():,}", "subjects"))
    if adata.n_vars:
        found.append((f"{adata.n_vars:,}", "genes"))
    if analysis.options.time:
        times, events = clinical.baseline_outcome(analysis)
        # Samples of one patient that nothing tells apart are all used, but count once.
        patient = obs.subjects(adata, None, obs.mask(adata, None))[1]
        if patient is not None:
            again = pd.DataFrame({"patient": patient, "time": times}).duplicated().to_numpy()
            times, events = np.where(again, np.nan, [times, events])
        if np.isnan(times).any():
            found.append((f"{(~np.isnan(times)).sum():,}", "with outcomes"))
        found.append((f"{np.nansum(events):,.0f}", f"events ({analysis.endpoint})"))
        if (events == 0).any():
            median = np.median(times[events == 0])
            follow_up = clinical.when(analysis, median.round() if median >= 20 else median.round(2))
            found.append((follow_up, "median follow-up, if no event"))
    return found


def checks(analysis: Analysis, outcomes: list[Outcome]) -> list[Check]:
    """The worst first."""
    found = [Check("failed", f"{one.title} failed.", one.anchor) for one in outcomes if one.status == "failed"]
    for outcome in outcomes:
        if outcome.status == "done" and outcome.title == inputs.STEP.title:
            found += _of_inputs(analysis, outcome)
        if outcome.status == "done" and outcome.title == variation.STEP.title:
            found.append(_of_variation(analysis, outcome))
    found += _of_sample_checks(analysis, outcomes)
    found += _of_covariates(analysis, outcomes)
    found += _of_samples(analysis)
    found += _of_results(analysis.cards, bool(outcomes)) if analysis.cards else []
    return sorted(found, key=lambda check: ("failed", "warning", "sound").index(check.status))


def _of_inputs(analysis: Analysis, outcome: Outcome) -> Iterator[Check]:
    adata = analysis.adata
    if adata.n_vars:
        yield Check("sound", f"The values were read as {inputs.values_text(analysis)}.", outcome.anchor)
    if join := store.noted(adata, "join"):
        lacking = int(adata.obs_names.isin(join["samples_without_row"]).sum())
        if lacking:
            yield Check("warning", f"There are no clinical data for {count(lacking, 'sample')}.", outcome.anchor)
        else:
            yield Check("sound", "Every sample has its row in the clinical table.", outcome.anchor)
    if len(outcome.notes) == 1 and len(outcome.notes[0]) <= MAX_NOTE_LENGTH:
        yield Check("warning", outcome.notes[0], outcome.anchor)
    elif outcome.notes:
        yield Check("warning", f"Reading the files gave {count(len(outcome.notes), 'note')}.", outcome.anchor)


def _of_sample_checks(analysis: Analysis, outcomes: list[Outcome]) -> Iterator[Check]:
    adata = analysis.adata
    if not diagnosis.has_run(adata, "check_samples"):
        return
    anchors = {outcome.title: outcome.anchor for outcome in outcomes if outcome.status == "done"}
    anchor = anchors.get(CHECKS.title, "samples")
    checks = adata.uns["check_samples"]["checks"]
    passed = checks.index[(checks["n"] > 0) & (checks["n_flagged"] == 0)].tolist()

    not_aml = diagnosis.not_aml(adata)
    n_unclear = int(np.sum(adata.obs["lineage"] == "unclear"))
    if not_aml.any():
        text = f"There is no AML result for {diagnosis.named(adata, not_aml)}."
        if outcomes and not not_aml.all():
            text += " Such samples still count in the cohort’s statistics. --subset 'COLUMN!=VALUE' leaves some out."
        yield Check("warning", text, anchor)
    elif n_unclear < adata.n_obs:
        passed.insert(0, f"lineage (unclear in {n_unclear:,})" if n_unclear else "lineage")
    if any(diagnosis.flags(adata)):
        yield Check("warning", diagnosis.flagged(adata), anchor)
    if passed:
        yield Check("sound", f"Checked, with nothing found: {listed(passed)}.", anchor)
    if diagnosis.has_run(adata, "subtype") and adata.uns["subtype"]["n_compared"]:
        status: Status = "warning" if len(adata.uns["subtype"]["disagreements"]) else "sound"
        yield Check(status, disagreement_text(adata), anchors.get(SUBTYPE.title, "samples"))


def _of_covariates(analysis: Analysis, outcomes: list[Outcome]) -> Iterator[Check]:
    """From the stored model, since a value such as "Unknown" is a gap too."""
    call = store.results(analysis.adata, "cox").get("cox")
    step = next((outcome for outcome in outcomes if outcome.step is survival.HAZARDS), None)
    if call is None or step is None:
        return
    lost = survival.n_possible(analysis) - len(call["params"]["rows"])
    if lost > 0:
        text = f"The hazard ratios leave out {count(lost, 'sample')} with no value of a covariate or score."
        yield Check("warning", text, step.anchor)


def _of_variation(analysis: Analysis, outcome: Outcome) -> Check:
    if analysis.variation is None or not outcome.stated:
        return Check("sound", "No known technical factor drives the main axes of expression.", outcome.anchor)
    driving = set(analysis.variation.drivers["column"])
    causes = [one.described for one in analysis.variation.candidates if one.technical and one.name in driving]
    text = f"Expression varies with {listed(causes)}."
    if any(finding.detail for finding in outcome.stated):
        text += " That may explain findings."
    return Check("warning", text, outcome.anchor)


def _of_results(cards: Cards, has_findings: bool) -> Iterator[Check]:
    rows = [line.row for line in cards.lines if not line.row.source]
    if rough := [row.label for row in rows if row.lacks_genes]:
        yield Check("warning", f"Approximate, as genes are missing: {listed(rough)}.", "samples")
    for row in rows:
        # How well a time series was predicted is among its findings.
        if row.warning and not row.lacks_genes and not (has_findings and row.part == "state"):
            yield Check("warning", f"{row.label}: {row.warning}", "samples")
    for text in cards.left_out:
        yield Check("warning", text, "samples")


def _of_samples(analysis: Analysis) -> Iterator[Check]:
    adata = analysis.adata
    cards = analysis.cards
    n = adata.n_obs
    if n > MAX_CARDS:
        yield Check("warning", f"Over {MAX_CARDS:,} samples get no table or cards; see samples.tsv.", "summary")
    if analysis.options.align:
        yield Check("warning", ALIGNED, "samples" if cards else "step-the-two-cohorts")
    outside = int(adata.obs["out_of_range"].sum()) if store.results(adata, "reference") else 0
    if outside:
        text = f"Out of the reference’s range: {outside:,} of {count(n, 'sample')}."
        if not analysis.options.align and could_align(adata.obs["out_of_range"].to_numpy()):
            text += f" {ALIGN_ADVICE}"
        yield Check("warning", text, UNRELIABLE if cards else "step-the-two-cohorts")
    if cards is None or UNCHECKED in cards.reliability:
        return
    if unplaced := sum(map(bool, cards.unplaced)):
        text = f"No percentiles for {unplaced:,} of {count(n, 'sample')}, which may be unlike the reference’s."
        yield Check("warning", text, UNRELIABLE)
    doubted = sum(text.startswith("unreliable") for text in cards.reliability)
    if doubted:
        yield Check("warning", f"A result is unreliable in {doubted:,} of {count(n, 'sample')}.", UNRELIABLE)
    elif set(cards.reliability) == {RELIABLE}:
        yield Check("sound", "No sample’s results are marked unreliable.", "samples")
