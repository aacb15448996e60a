"""A reference's scores and chances of survival, judged against the outcomes of another cohort."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import pl, tl
from .._clinical import obs
from .._core import store
from .._core.errors import InputError
from ..reference import Reference
from ..tl._survival import ScoreModel, SurvivalModel
from . import clinical_options as clinical
from . import outputs, report, tables
from .messages import Tell
from .run import analyse
from .step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from .steps import comparison, survival
from .wording import listed

TITLE = "Outside validation"
_TERMS = (
    ("Brier score", "Brier", "The mean squared error of predicted chances. Lower is better."),
    ("Calibration", "[Cc]alibration", "Whether predicted chances match the shares that were observed."),
)  # fmt: skip


@dataclass
class Pages:
    html: str
    figures: pd.DataFrame
    failed: list[str]

    def write(self, adata: AnnData, folder: Path) -> None:
        (folder / outputs.VALIDATION).write_text(self.html, encoding="utf-8")
        tables.write_tsv(self.figures, folder / outputs.VALIDATION_TABLE, adata)

    def require_complete(self) -> None:
        if self.failed:
            raise InputError(f"The validation is incomplete: {listed(self.failed)} failed. The rest is written.")


def pages(analysis: Analysis, tell: Tell, cohort: str = "") -> Pages:
    """The validation of samples that the reference has been applied to. Its tables are stored with them.

    ``cohort`` says which the reference is.
    """
    reference = _reference(analysis)
    refuse_own_cohort(analysis)
    analysis.markers = {name: title for name, title in _scores(reference).items() if name in analysis.adata.obs}
    if not analysis.markers:
        raise InputError(
            "This reference has no risk score to validate. Make one with run --train, or leave out --time."
        )
    outcomes = analyse(analysis, tell, steps=_steps())
    failed = [outcome.title for outcome in outcomes if outcome.status == "failed"]
    links = [("These samples’ results and cards", "report.html")]
    page = report.render(analysis, outcomes, title=TITLE, reference=cohort, links=links)
    return Pages(page, _figures(analysis), failed)


def refuse_own_cohort(analysis: Analysis) -> None:
    options = analysis.options
    if _reference(analysis).is_own_cohort(analysis.adata, layer=options.layer, align=options.align):
        raise InputError(
            "These are the samples that the reference was made of, so they cannot validate it. Its own report has the "
            "cross-validated figures. Give another cohort, or leave out --time."
        )


def _steps() -> list[Step]:
    return [
        Step("The two cohorts", _describe, "The data"),
        Step("Discrimination", comparison.compare, "Outcome", 10),
        Step("Added value", _add_value, "Outcome", 20),
        Step("Survival", _compare_groups, "Outcome", 40),
        Step("Calibration", _calibrate, "Outcome", 30, terms=_TERMS),
    ]


def _reference(analysis: Analysis) -> Reference:
    if analysis.reference is None:
        raise InputError("Validation needs a reference.")
    return analysis.reference


def _survival_model(analysis: Analysis) -> SurvivalModel | None:
    models = _reference(analysis).models.values()
    given = analysis.adata.obsm
    return next((model for model in models if isinstance(model, SurvivalModel) and model.name in given), None)


def _scores(reference: Reference) -> dict[str, str]:
    """Each risk score's column and title. The one that gives the chances of survival comes first."""
    models = list(reference.models.values())
    main = {model.score for model in models if isinstance(model, SurvivalModel)}
    scores = [model for model in models if isinstance(model, ScoreModel) and model.of_risk]
    scores.sort(key=lambda model: model.name not in main)
    titles = [model.title.lower() if model.title.istitle() else model.title for model in scores]
    return {
        model.name: title if titles.count(title) == 1 else model.name
        for model, title in zip(scores, titles, strict=True)
    }


def _describe(analysis: Analysis) -> Section:
    adata = analysis.adata
    reference = _reference(analysis)
    name = f" ({reference.name})" if reference.name else ""
    n_outside = int(adata.obs["out_of_range"].sum())
    findings = []
    if n_outside:
        text = (
            f"{n_outside} of the {adata.n_obs} samples lie outside the reference's range. They are kept, as they "
            "would be in use. A shift between platforms harms calibration more than discrimination; --align may help."
        )
        findings.append(Finding(text))
    return Section(
        findings,
        [
            f"The reference{name} was made of {reference.n_samples} other samples, and nothing in it is fitted again "
            "here. Whether some of these patients were among its own is not checked: leave out any that were, with "
            "--subset."
        ],
    )


def _compare_groups(analysis: Analysis) -> Section:
    section = survival.compare_groups(analysis)
    column = next(iter(analysis.markers))
    n_high = int((analysis.adata.obs[f"{column}_group"] == "high").sum())
    section.blocks.append(
        f"These halves are split at this cohort's own median. By the reference's cut-off, which the cards use, "
        f"{n_high} of the {analysis.adata.n_obs} samples are high."
    )
    return section


def _calibrate(analysis: Analysis) -> Section:
    adata = analysis.adata
    model = _survival_model(analysis)
    if model is None:
        raise SkipStep(
            "The reference gives no chances. Those need run --train or --horizons, and a score that predicts."
        )
    clinical.skip_if_rivals(analysis)
    if obs.are_other_endpoints(model.endpoint, analysis.endpoint):
        raise SkipStep(
            f"The reference's chances are for {model.endpoint}, and this outcome is {analysis.endpoint}. If the two "
            "are one endpoint, give it the reference's name with --endpoint."
        )
    table = tl.calibration(adata, model.name, **analysis.outcome)
    row = table.loc[(table["predicted"] - table["observed"]).abs().idxmax()]  # a good time must not hide a bad one
    when = row.name if model.unit else f"time {row.name}"
    verdict = "a gap that chance could give"
    if not row["observed_low"] <= row["predicted"] <= row["observed_high"]:
        verdict = (
            f"so the chances are too {'hopeful' if row['predicted'] > row['observed'] else 'gloomy'} for this cohort"
        )
    text = (
        f"At {when}, {row['predicted']:.0%} were predicted to have had no event, and {row['observed']:.0%} had none "
        f"(95% interval {row['observed_low']:.0%} to {row['observed_high']:.0%}), {verdict}."
    )
    detail = (
        f"The calibration slope is {row['slope']:.2f} ({row['slope_low']:.2f} to {row['slope_high']:.2f}), where 1 is "
        f"ideal. The Brier score is {row['brier']:.3f}, against {row['brier_null']:.3f} for giving everyone the same "
        "chance; lower is better."
    )
    if row["slope_low"] > 1 or row["slope_high"] < 1:
        detail += f" The chances differ too {'little' if row['slope'] > 1 else 'much'} between patients."
    if not (model.unit and obs.time_unit(adata, analysis.outcome["time"])):
        detail += " The two cohorts' times are taken to be in one unit, as their columns' names do not both give it."
    fit = ["predicted", "observed", "ratio", "ratio_low", "ratio_high", "slope", "slope_low", "slope_high"]
    return Section(
        [Finding(text, n=row["n"], n_events=row["n_events"], detail=detail)],
        [
            Figure("Observed against predicted survival, in groups of patients.", partial(pl.calibration, adata)),
            Table("Calibration. The ratio is of observed to expected events", table[fit]),
            Table("Brier score", table[["brier", "ci_low", "ci_high", "brier_null", "skill", "n", "n_events"]]),
        ],
    )


def _add_value(analysis: Analysis) -> Section:
    covariates = clinical.covariates(analysis)
    section = comparison.added_section(analysis, analysis.markers, covariates)
    if not covariates:
        section.blocks.insert(0, "To ask whether a score adds to age and ELN risk, name them with --covariates.")
    return section


def _figures(analysis: Analysis) -> pd.DataFrame:
    """Every figure as a row: what it measures, of which score, at what time, and its value with the 95% limits."""
    calls = store.results(analysis.adata)
    model = _survival_model(analysis)
    parts = []
    for key, measure, low, high in _MEASURES:
        table = calls[key]["table"].reset_index() if key in calls else pd.DataFrame()
        if measure not in table:
            continue
        columns = {
            "measure": _NAMES.get(measure, measure),
            "score": table.get("score", model and model.score),
            "time": np.nan if measure in ("concordance", "hr", "concordance_gain") else table["time"],
            "value": table[measure],
            "ci_low": table.get(low, np.nan),
            "ci_high": table.get(high, np.nan),
            **{name: table[name] if measure == "hr" else np.nan for name in ("test", "p_value", "p_value_textbook")},
            "n": table["n"],
            "n_events": table["n_events"],
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts).set_index("measure") if parts else pd.DataFrame(columns=["value"])


# The stored call, its column, and the columns of the limits.
_MEASURES = (
    ("concordance", "concordance", "ci_low", "ci_high"),
    ("time_auc", "auc", "ci_low", "ci_high"),
    ("calibration", "predicted", "", ""),
    ("calibration", "observed", "observed_low", "observed_high"),
    ("calibration", "ratio", "ratio_low", "ratio_high"),
    ("calibration", "slope", "slope_low", "slope_high"),
    ("calibration", "brier", "ci_low", "ci_high"),
    ("calibration", "brier_null", "", ""),
    ("added_value", "hr", "ci_low", "ci_high"),
    ("added_value", "concordance_gain", "concordance_gain_low", "concordance_gain_high"),
    ("added_value", "auc_gain", "auc_gain_low", "auc_gain_high"),
)
_NAMES = {
    "predicted": "predicted_survival",
    "observed": "observed_survival",
    "ratio": "observed_over_expected",
    "slope": "calibration_slope",
    "hr": "added_value_hr",
}
