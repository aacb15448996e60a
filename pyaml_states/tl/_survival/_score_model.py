"""A weighted sum, and the cut-off that splits it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import ndtr

from ..._clinical import obs
from ..._core import store
from ..._core.labels import original
from ..._core.types import Array
from ...datasets import TITLES
from ...methods.privacy import shortest_between
from .._shared.card import Entry, Risk, Row, Skill
from .._shared.groups import risk_groups
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing
from .._shared.training import ScoreKeys
from .._shared.verdicts import Claim, is_borne_out, stored_finding
from ._endpoint import stored_endpoint

NATURAL_LOG_CPM = {"linclass7"}
LEARNED = ("Trained", "RXA-GSP")  # from the cohort's own outcomes
MAX_TRAINED_GENES = 100
MIN_BATCH = 20
LOPSIDED = 0.85  # by chance, under one batch in 300 has this share in one half
CONFOUNDED = "In the cohort, a batch or a clinical factor may explain some of its effect."
MEANINGS = {
    "LSCA": "Leukaemic stem cell activity, from the estimated mix of five progenitor types.",
    "LSC17": "Stemness, from 17 genes; derived in adults.",
    "pLSC6": "Stemness, from 6 genes; derived in children.",
    "APS": "AML Prognostic Score, from 16 genes; derived in adults.",
    "LinClass-7": "No risk score: 7 genes that are high in primitive AML, and low in mature.",
    "Trained": "Weights that were learned from the cohort’s own outcomes.",
    "RXA-GSP": "A balance of gene sets, learned from the cohort’s own outcomes.",
    "Risk": "A weighted sum, with the weights that were given.",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoreModel(Model, tools=("score",)):
    features: pd.Index
    weights: Array
    use: str | None = None  # the obsm table that is weighted, in place of genes
    offset: float = 0.0
    cutoff: float = 0.0
    title: str = "Risk"
    prognostic: bool = True
    of_risk: bool = True  # False for a score that describes, such as one of maturity
    factor: float = 1.0  # from log2 values to the weights' own base
    left_out: str = ""  # the score's genes that the cohort did not measure
    skill: Skill | None = None

    @property
    def keys(self) -> ScoreKeys:
        return ScoreKeys(self.name)

    @property
    def needs(self) -> tuple[str, ...]:
        return () if self.use is None else (self.use,)

    @property
    def reliable(self) -> str:
        return f"{self.name}_reliable"

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        params = call["params"]
        weights = call["weights"]["weight"]
        genes = None
        if "use" not in params:
            genes = GeneView.find(adata, call, "log2", weights.index, aliases="published" in params)
        return cls(
            name=call["name"],
            genes=genes,
            features=weights.index,
            weights=weights.to_numpy(),
            use=params.get("use"),
            cutoff=call["cutoff"],
            title=TITLES.get(params.get("published"), "Trained" if call.get("trained_here") else "Risk"),
            of_risk=params.get("published") not in NATURAL_LOG_CPM,
            factor=params.get("factor", 1.0),
            left_out=call.get("left_out", ""),
            skill=stored_skill(adata, call["name"]),
        )

    def transform(self, samples: Samples) -> Slots:
        return {"obs": self.columns(self.scores(samples)) | self.reliability(samples.adata)}

    def scores(self, samples: Samples) -> Array:
        if self.use is None:
            return samples.map(self._sum, self.genes, "Scoring")
        table = obs.table(samples.adata, self.use)[self.features]
        values = table.to_numpy(np.float64, na_value=np.nan)
        return samples.masked(self._sum(np.where(np.isinf(values), np.nan, values)))

    def columns(self, scores: Array) -> dict[str, Array | pd.Categorical]:
        return {self.keys.score: scores, self.keys.group: risk_groups(scores, self.cutoff)}

    def reliability(self, adata: AnnData) -> dict[str, Array]:
        """A score is as reliable as the fractions that it weighs, if they say."""
        marks = None if self.use is None else adata.obs.get(f"{self.use}_reliable")
        return {} if marks is None else {self.reliable: marks.eq(True).to_numpy(bool, na_value=False)}

    def _sum(self, values: Array) -> Array:
        return (values * self.weights).sum(axis=1) * self.factor + self.offset

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {name: table[name] for name in (self.keys.score, self.keys.on_cards(table).score)}

    def influence(self) -> Array:
        return np.abs(self.weights)

    def shareable(self, cohort: Sharing) -> Self:
        if self.title == "Trained" and self.use is None and len(self.weights) > MAX_TRAINED_GENES:
            raise CannotFreezeError(
                f"its trained weights cover over {MAX_TRAINED_GENES} genes, and so would show much of an added patient"
            )
        # An added patient pulls the weights towards its own profile if it died, and away if not. Noise that hid
        # this would change the scores.
        if self.title in LEARNED and not cohort.trained_weights:
            raise CannotFreezeError(
                "two versions of weights that were trained on outcomes tell whether an added patient died "
                "(share_weights=True, or --share-weights, keeps them)"
            )
        skill = None if self.skill is None else self.skill.shareable(cohort.noise)
        return replace(self, cutoff=self._round_cutoff(cohort.adata), skill=skill)

    def _round_cutoff(self, cohort: AnnData | None) -> float:
        """A median can be one patient's score. A round number just above it splits the cohort in the same way."""
        gap = 1e-3 * abs(self.cutoff)
        if cohort is not None:
            scores = cohort.obs[self.keys.score]
            if not np.isclose(scores, self.cutoff, rtol=1e-9, atol=0).any():
                return self.cutoff
            above = scores[np.asarray(risk_groups(scores.to_numpy(), self.cutoff) == "high")]
            gap = above.min() - self.cutoff if len(above) else gap
        return shortest_between(self.cutoff, self.cutoff + gap)

    @property
    def label(self) -> str:
        return f"{self.title} score"

    def describe(self, adata: AnnData) -> list[Entry]:
        keys = self.keys.on_cards(adata.obs)
        scores = adata.obs[keys.score].to_numpy()
        meaning = MEANINGS.get(self.title, MEANINGS["Risk"])
        if keys != self.keys:
            meaning += " This value is from a fit that left the patient out."
        reliable = adata.obs.get(self.reliable)
        risk = Risk(self.title, (adata.obs[keys.group] == "high").to_numpy(), self.skill, self.prognostic)
        lacking = f"It lacks genes that the cohort did not measure: {self.left_out}." if self.left_out else ""
        doubt = CONFOUNDED if self.skill and self.skill.confounded else ""
        return [
            Row(
                part="scores" if self.of_risk else "other",
                label=self.label,
                meaning=meaning,
                values=scores,
                column=keys.score,
                doubt="The cell fractions that it weighs fit this sample poorly.",
                doubted=None if reliable is None else ~reliable.to_numpy(bool) & ~np.isnan(scores),
                warning=" ".join(filter(None, [lacking, self._lopsided(adata), doubt])),
                lacks_genes=bool(lacking),
                risk=risk if self.of_risk else None,
                listed=self.of_risk and self.prognostic,
                unproven=self.of_risk and self.skill is not None and not (self.skill.beats_chance or self.skill.adds),
            )
        ]

    def _lopsided(self, adata: AnnData) -> str:
        """New samples that nearly all fall on one side of the cut-off tell of a platform more than of their risk."""
        groups = adata.obs[self.keys.group].dropna()
        if not store.results(adata, "reference") or len(groups) < MIN_BATCH:
            return ""
        counts = groups.value_counts()
        if counts.iloc[0] < LOPSIDED * len(groups):
            return ""
        return (
            f"{counts.iloc[0]} of these {len(groups)} samples score {counts.index[0]}. If they are from another "
            "platform, their halves and percentiles are wrong."
        )


def stored_skill(adata: AnnData, score: str) -> Skill | None:
    """From the latest evaluation of the score, which for a trained one is of its held-out values."""
    call, row = _latest(adata, "concordance", score)
    if row is None:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.abs(row["concordance"] - 0.5) / np.float64(row["se"])
    alone = stored_finding(adata, call, "alone", score)
    skill = Skill(
        concordance=row[["concordance", "ci_low", "ci_high"]].to_numpy(float),
        p_value=float(np.fmin(2 * ndtr(-z) * len(call["table"]), 1)),
        n=int(row["n"]),
        n_events=int(row["n_events"]),
        endpoint=stored_endpoint(adata, call["params"]),
        predicts=_verdict(adata, call, "alone", score),
        confounded=alone is not None and bool(alone["confounded"]),
    )
    call, row = _latest(adata, "added_value", score)
    if row is None or not len(call["params"]["covariates"]) or stored_endpoint(adata, call["params"]) != skill.endpoint:
        return skill
    return replace(
        skill,
        gain=row[["concordance_gain", "concordance_gain_low", "concordance_gain_high"]].to_numpy(float),
        factors=tuple(map(original, call["params"]["covariates"])),
        adds=_verdict(adata, call, "beyond", score),
    )


def _verdict(adata: AnnData, call: Call, claim: Claim, score: str) -> bool | None:
    finding = stored_finding(adata, call, claim, score)
    return None if finding is None else is_borne_out(finding)


def _latest(adata: AnnData, tool: str, score: str) -> tuple[Call, pd.Series | None]:
    """The latest call of the tool that has a row for the score, and that row."""
    for call in reversed(store.results(adata, tool).values()):
        names = [name for name in (ScoreKeys(score).twin.score, score) if name in call["table"].index]
        if names and not store.stale_cause(adata, call):
            return call, call["table"].loc[names[0]]
    return {}, None
