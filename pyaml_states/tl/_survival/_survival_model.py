"""From a score to each patient's chance of survival."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, warn
from ..._core.labels import full_name
from ..._core.types import Array
from ...methods.privacy import NOISE
from ...methods.survival import prediction
from .._shared.card import Entry, Row, out_of_reach, percent_text
from .._shared.model import Call, Model
from .._shared.outcome import Outcome
from .._shared.samples import Samples, Slots
from .._shared.sharing import Sharing
from .._shared.training import ScoreKeys, cross_validated_column
from ._cox import fit_model
from ._endpoint import rivals_text
from ._horizons import Horizons, chosen_horizons
from ._regression import Study
from ._time_unit import time_text

MIN_EVENTS = 10
MAX_HORIZONS = 12  # many would trace the patients' own times
TOLERANCE = 0.05  # an error in a chance that is too small to withhold it for
MAX_STEP = 0.1  # in the log hazard: a time with under ten events gets the noise of ten
HAZARD_SHARE = 0.5  # of the usual noise, for the figures that go straight into every chance
SHIFT_Z = 3.3  # one like batch in a thousand lies this many standard errors off


@dataclass(frozen=True, kw_only=True, eq=False)
class SurvivalModel(Model, tools=("survival_model",)):
    """A Cox model of one score. Of its baseline hazard it keeps only the sums up to the stated times."""

    score: str
    centre: float
    coef: float
    coef_variance: float
    horizons: Array
    log_hazard: Array  # cumulative, at the centre; this and the next two have a value per horizon
    variance: Array
    covariance: Array  # with coef
    unit: str
    n: int
    n_events: int | None = None  # a shared file does not say
    spread: float = 0.0  # the SD of the cohort's scores
    endpoint: str = ""

    @property
    def tables(self) -> tuple[str, str, str]:
        return self.name, f"{self.name}_low", f"{self.name}_high"

    @property
    def labels(self) -> list[str]:
        return [time_text(horizon, self.unit) for horizon in self.horizons]

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.score,)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        return cls(**call["model"])

    def chances(self, scores: Array) -> tuple[Array, Array, Array]:
        """Scores × horizons: the chance of survival, and its 95% limits."""
        x = scores - self.centre
        return prediction.survival(x, self.coef, self.log_hazard, self.variance, self.covariance, self.coef_variance)

    def transform(self, samples: Samples) -> Slots:
        found = self.chances(obs.numbers(samples.adata, self.score))
        frames = [pd.DataFrame(samples.masked(values), samples.names, self.labels) for values in found]
        return {"obsm": dict(zip(self.tables, frames, strict=True))}

    def shareable(self, cohort: Sharing) -> Self:
        """Exact figures of two cohorts would tell whether an added patient died, and between which of the times."""
        draws = NOISE * cohort.noise.of(self.log_hazard, self.coef).normal(4, max(len(self.horizons), 4))
        by_time = draws[:3, : len(self.horizons)]
        # The variance is about 1 / the events so far, which is also what one event adds to the log hazard.
        step = np.minimum(self.variance, MAX_STEP)
        last = step[-1]
        error = np.sqrt(self.coef_variance)
        # The intervals' figures count the events too, and can bear more noise.
        variance = self.variance * np.exp(2 * step * by_time[1])
        coef_variance = self.coef_variance * np.exp(2 * last * draws[3, 0])
        correlation = self.covariance / np.sqrt(self.variance * self.coef_variance).clip(1e-300)
        correlation = (correlation + step * by_time[2]).clip(-1, 1)
        return replace(
            self,
            centre=self.centre + self.spread / self.n * draws[3, 1],
            spread=self.spread * np.exp(draws[3, 2] / self.n),
            coef=self.coef and self.coef + error / np.sqrt(self.n) * draws[3, 3] * HAZARD_SHARE,
            coef_variance=coef_variance,
            log_hazard=np.sort(self.log_hazard + step * by_time[0] * HAZARD_SHARE),
            variance=variance,
            covariance=correlation * np.sqrt(variance * coef_variance),
            n_events=None,
        )

    @property
    def label(self) -> str:
        name = self.endpoint or "survival"
        # An endpoint can be named for its event, and "chance of relapse" would say the opposite.
        if name.casefold().endswith("survival") and "/" not in name:
            return f"Chance of {name}"
        return f"Chance of no event ({name})"

    def caution(self, adata: AnnData) -> str:
        """Another platform moves all the scores together, and every chance with them, though each looks ordinary."""
        scores = obs.numbers(adata, self.score)
        scores = scores[~np.isnan(scores)]
        if not len(scores) or not self.spread:
            return ""
        shift = scores.mean() - self.centre
        by_chance = self.spread * np.sqrt(1 / len(scores) + 1 / self.n)
        usual, moved = self.chances(self.centre + np.array([0, shift]))[0]
        gap = np.abs(moved - usual).max()
        if abs(shift) < SHIFT_Z * by_chance or gap < TOLERANCE:
            return ""
        return (
            f"The new samples’ scores lie {abs(shift) / self.spread:.1f} SD {'above' if shift > 0 else 'below'} the "
            f"reference’s, which moves their chances of survival by about {100 * gap:.0f} points. Unless the patients "
            "differ that much, the platform does and the chances are wrong: see align (--align)."
        )

    def doubts(self, adata: AnnData) -> list[str]:
        """For each time, why the chances of a reference's new samples cannot be given, if so."""
        shifted = self.caution(adata) if store.results(adata, "reference") else ""
        return [_doubt(self._checked(adata, time), shifted) for time in self.labels]

    def _checked(self, adata: AnnData, time: str) -> pd.Series | None:
        """How the chances at this time fared against these samples' own outcomes, if they were compared."""
        for call in reversed(store.results(adata, "calibration").values()):
            if call["params"]["use"] == self.name and time in call["table"].index:
                return call["table"].loc[time]
        return None

    def _warning(self, adata: AnnData, time: str) -> str:
        """What the interval of a new sample does not cover."""
        applied = list(store.results(adata, "reference").values())
        if not applied:
            return ""
        if (checked := self._checked(adata, time)) is not None:
            return _comparison(checked)
        text = "These chances are not checked against outcomes here. "
        if applied[-1]["params"].get("align"):
            return text + "Aligning assumes that these patients fare, on average, as the cohort’s did."
        return text + "Another platform or treatment can move them by 20 points, beyond their intervals."

    def withheld(self, adata: AnnData) -> Array:
        """Samples × times: which chances are in doubt."""
        poor = ~adata.obs.get(f"{self.score}_reliable", pd.Series(True, adata.obs_names)).to_numpy(bool)
        return (poor | out_of_reach(adata))[:, None] | (np.array(self.doubts(adata)) != "")

    def describe(self, adata: AnnData) -> list[Entry]:
        unit = "" if self.unit else " (in the unit of the cohort’s times)"
        events = "" if self.n_events is None else f" with {self.n_events} events"
        rows: list[Entry] = []
        score = ScoreKeys(self.score).on_cards(adata.obs).score
        tables = [obs.table(adata, name) for name in self.tables]
        if score != self.score:
            tables = [pd.DataFrame(values, columns=self.labels) for values in self.chances(obs.numbers(adata, score))]
        for time, doubt, doubted in zip(self.labels, self.doubts(adata), self.withheld(adata).T, strict=True):
            # Kept from 0 and 100, which rounding in the model could reach.
            percents = (np.clip(100 * table[time].to_numpy(), 0.1, 99.9) for table in tables)
            chance, low, high = (np.where(doubted, np.nan, values) for values in percents)
            row = Row(
                part="survival",
                label=f"{self.label} to {time}{unit}",
                meaning=f"Counted from the start of follow-up; fitted to {self.n} patients{events}.",
                values=chance,
                style=percent_text,
                unit="%",
                limits=(low, high),
                doubt=doubt or "It needs a reliable score, from a sample that is like the cohort’s.",
                doubted=doubted,
                warning="" if doubt else self._warning(adata, time),
                source=score,
            )
            rows.append(row)
        return rows


def _doubt(checked: pd.Series | None, shifted: str) -> str:
    """Outcomes outrank a shift: they show whether it came from the patients or from the platform."""
    if checked is None:
        return shifted
    if abs(checked["predicted"] - checked["observed"]) < TOLERANCE:
        return ""
    if checked["observed_low"] <= checked["predicted"] <= checked["observed_high"]:
        return shifted
    return _comparison(checked)


def _comparison(checked: pd.Series) -> str:
    return (
        f"In these {checked['n']:.0f} samples the model predicted {checked['predicted']:.0%} on average, and "
        f"{checked['observed']:.0%} was observed ({checked['observed_low']:.0%} to {checked['observed_high']:.0%})."
    )


@shared_parameters
def survival_model(
    adata: AnnData,
    score: str,
    *,
    time: obs.Time,
    event: str,
    at: Horizons = None,
    event_value: Any = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "survival_probability",
    copy: bool = False,
) -> AnnData | None:
    r"""Turn a score into each sample's chance of surviving to stated times, by a Cox model that a Reference can freeze.

    A score that was trained on these samples is fitted by its cross-validated values, so that the chances do not spread
    more widely than they would in new patients. The intervals cover the fit of this model, and not a difference between
    cohorts or platforms: :func:`calibration` measures that.

    With :math:`H_0` the cumulative baseline hazard, a sample with the score :math:`x` has the chance

    .. math:: S(t) = \exp(-H_0(t) \exp(\beta x))

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    score
        A column of ``obs``, a gene, or ``"table:column"`` from ``obsm``.
    time
        {time}
    event
        {event}
    at
        Up to 12 times. By default, up to three round ones: whole years, if the name of ``time`` gives its unit.
    event_value
        {event_value}
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["survival_probability"]``, with a column per time, and the 95% limits in ``..._low`` and ``..._high``.

    See Also
    --------
    calibration : Check the chances in another cohort.
    pl.survival_probabilities : Plot them.

    References
    ----------
    - Cox 1972, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1972.tb00899.x

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> aml.tl.survival_model(adata, "true_risk", time="os_months", event="os_status", at=[12, 24])
    >>> list(adata.obsm["survival_probability"])
    ['12 months', '24 months']
    """
    check_anndata(adata)
    adata = store.target(adata, copy)
    rows = obs.mask(adata, mask_obs)
    values = obs.numbers(adata, score, rows)
    if rivals := obs.censored_rivals(adata, event, event_value):
        raise InputError(rivals_text(rivals, event))
    column = cross_validated_column(adata, score, rows)
    known = Study(time, event, event_value, subject).outcome(adata, [column], rows)
    if known.event.sum() < MIN_EVENTS:
        raise InputError(f"Survival probabilities need {MIN_EVENTS} events, and there are {known.event.sum():.0f}.")
    horizons = chosen_horizons(known, at)
    check_range("The number of times (at) with events before and patients after them", len(horizons), 1, MAX_HORIZONS)
    table = fit_model(adata, [column], known, {}, "efron", "native")[0]
    centre = float(values[known.rows].mean())
    fields = {
        "name": key_added,
        "score": full_name(adata, score),
        "centre": centre,
        "spread": float(values[known.rows].std()),
        "endpoint": obs.endpoint_name(adata, time, event, event_value),
        "horizons": horizons,
        "unit": obs.time_unit(adata, time),
        **known.counts,
        **_fit(
            obs.numbers(adata, column, known.rows)[known.rows] - centre, known, table.iloc[0], horizons, column != score
        ),
    }
    slots = SurvivalModel(**fields).transform(Samples(adata))
    params = {**known.params, "scores": [score], "covariates": [column], "at": horizons}
    store.save(adata, key_added, "survival_model", params, obsm=slots["obsm"], table=table, model=fields)
    return adata if copy else None


def _fit(x: Array, known: Outcome, term: pd.Series, horizons: Array, held_out: bool) -> dict[str, Any]:
    coef = float(term["coef"])
    if np.isnan(coef):
        raise InputError(f"{term['covariate']!r} is {term['note']}, so it gives no probabilities.")
    if held_out and coef < 0:
        warn("The score does not predict survival in held-out patients, so everyone is given the cohort's own chances.")
        coef = 0.0
    log_hazard, variance, covariance, coef_variance = prediction.baseline(
        x, coef, known.risk_sets(), horizons, known.cluster
    )
    return {
        "coef": coef,
        "coef_variance": coef_variance,
        "log_hazard": log_hazard,
        "variance": variance,
        "covariance": covariance,
    }
