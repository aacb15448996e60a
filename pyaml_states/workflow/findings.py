"""The headlines of a run: one correction across those that were tested, and the words for each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .step import Finding
from .wording import p_number, p_text

LEVEL = 0.05
N_PERM = 399  # enough for a permutation test to pass the correction among 19 findings
# For a table of tests. The report leaves out the later ones where they say what the first does.
P_VALUES = ["p_value", "p_value_calibrated", "p_value_textbook"]
TEST_COLUMNS = ["test", *P_VALUES]
_COLUMNS = {
    "step": object,
    "text": object,
    "p_value": float,
    "holds": bool,
    "p_uncorrected": float,
    "n": float,
    "n_events": float,
    "confounded": bool,
    "headline": object,  # the text's first sentence, with its evidence
    "caution": object,  # its last ones, on what else may explain it
    "endpoint": object,  # for a finding on survival
    "claim": object,
    "column": object,
    "opposite": bool,
}


def calibrated(tests: pd.DataFrame | pd.Series) -> Any:
    """The p-values that findings rest on. With R's engine, ``p_value`` is the textbook one."""
    return tests.get("p_value_calibrated", tests["p_value"])


def both_p_values(test: pd.Series) -> str:
    """A sentence for a finding whose test does not give the textbook p; else nothing."""
    ours = calibrated(test)
    textbook = test["p_value_textbook"]
    if np.isnan(ours + textbook) or p_number(ours) == p_number(textbook):
        return ""
    return (
        f" Before the correction, the calibrated test gives {p_text(ours)}, and the textbook test {p_text(textbook)}."
    )


def judge(
    stated: list[tuple[str, Finding]], caveat: Callable[[Finding], str] = lambda _: "", endpoint: str = ""
) -> pd.DataFrame:
    """A row per finding, given with its step's title. ``holds`` is true only of a test that passes the correction."""
    findings = [finding for _, finding in stated]
    uncorrected = np.array([finding.p_value for finding in findings], dtype=float)
    weights = np.array([finding.weight for finding in findings], dtype=float)
    corrected = dict(zip(findings, _holm(uncorrected, weights), strict=True))
    rows = []
    for title, finding in stated:
        if _unfounded(finding, corrected):
            continue
        p_value = corrected[finding]
        doubts = caveat(finding) if p_value < LEVEL else ""
        headline = _words(finding, p_value)
        text = " ".join(filter(None, [headline, finding.detail, doubts]))
        evidence = (finding.p_value, finding.n, finding.n_events)
        about = (endpoint if finding.survival else "", finding.claim, finding.column, finding.opposite)
        rows.append((title, text, p_value, p_value < LEVEL, *evidence, bool(doubts), headline, doubts, *about))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _unfounded(finding: Finding, corrected: dict[Finding, float]) -> bool:
    """Whether something that it builds on was tested, and does not hold."""
    given = finding.given
    return given is not None and (corrected.get(given, np.nan) >= LEVEL or _unfounded(given, corrected))


def _holm(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Holm's correction in its weighted form (1979), which holds however the tests depend on each other."""
    rising = np.argsort(p_values / weights)[: np.count_nonzero(~np.isnan(p_values))]
    remaining = np.cumsum(weights[rising][::-1])[::-1]
    corrected = p_values.copy()
    corrected[rising] = np.maximum.accumulate((p_values / weights)[rising] * remaining).clip(max=1)
    return corrected


def _words(finding: Finding, corrected: float) -> str:
    evidence = []
    if finding.n is not None:
        evidence.append(f"n = {finding.n:,.0f}")
    if finding.n_events is not None:
        evidence.append(f"{finding.n_events:,.0f} event{'s' * bool(finding.n_events != 1)}")
    if not np.isnan(corrected):
        evidence.append(f"corrected {p_text(corrected)}")
    elif finding.p_value is not None:
        evidence.append("could not be tested")
    stands = finding.p_value is None or corrected < LEVEL
    sentence = finding.text if stands else finding.otherwise
    if evidence:
        sentence = f"{sentence.removesuffix('.')} ({', '.join(evidence)})."
    return sentence
