"""A collection of gene sets, ready to score any sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..._core import provenance
from ..._core.errors import InputError
from ..._core.types import Array
from ..._scale import Expression, View
from ...methods.gene_sets import gsva, kcdf, ranks
from ...methods.gene_sets.histograms import Histograms
from ...methods.stats import standardize
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing

SCORERS = ("faime", "gsva", "ssgsea")
TITLES = {"faime": "FAIME", "gsva": "GSVA", "ssgsea": "ssGSEA"}
OPTIONS = ("alpha", "normalize", "kcdf", "tau", "max_diff", "abs_ranking")
MIN_SETS = 3  # to z-score a sample across
MAX_MISSING = 0.25  # of a set's genes; beyond it the set has no score


@dataclass(frozen=True, kw_only=True, eq=False)
class GeneSetModel(Model, tools=SCORERS):
    method: str
    sets: pd.Index
    members: sparse.csr_array  # sets × genes
    options: dict[str, Any]
    spread: float = 1.0  # what ssGSEA's scores are divided by
    # GSVA places a value among the cohort's: by these, by histograms that summarise them, or with neither among the
    # samples that it is given.
    distributions: Array | None = None  # samples × genes, in the cohort's order, which decides how tied sums round
    histograms: Histograms | None = None

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        params = call["params"]
        sets, names, members = stored_members(call)
        genes = GeneView.find(adata, call, view_for(params), names)
        model = cls(
            name=call["name"],
            genes=genes,
            method=call["tool"],
            sets=sets,
            members=members,
            options=options_of(params),
            spread=call["model"]["spread"],
        )
        if model.method != "gsva":
            return model
        rows = provenance.used_rows(adata, call)
        values = Expression(adata, params.get("layer")).values(genes.view, genes.columns, rows)
        return replace(model, distributions=values, trained_on=adata.obs_names[rows])

    def transform(self, samples: Samples) -> Slots:
        height = gsva.SIDE_BY_SIDE if self.method == "gsva" else 1
        scores = self.normalized(samples.map(self.raw_scores, self.genes, "Scoring gene sets", height))
        if self.genes is not None:
            lacking = self.members @ samples.missing(self.genes).astype(float)
            scores[:, lacking > MAX_MISSING * np.diff(self.members.indptr)] = np.nan
        return {"obsm": {self.name: pd.DataFrame(scores, samples.names, self.sets.rename(None))}}

    def raw_scores(self, values: Array) -> Array:
        """From samples × genes to samples × sets, before any normalisation. May overwrite the values."""
        options = self.options
        if self.method != "gsva":
            score = ranks.faime if self.method == "faime" else ranks.ssgsea
            return score(self.members, options["alpha"], values)
        rows = np.ptp(values, axis=1) > 0
        scores = np.full((len(values), len(self.sets)), np.nan)
        if rows.any():
            values = values if rows.all() else values[rows]
            if self.histograms is None:
                statistics = kcdf.transform(values, options["kcdf"], self.distributions)
            else:
                statistics = self.histograms.shares(values)
            walk = (options["tau"], options["max_diff"], options["abs_ranking"])
            scores[rows] = gsva.walk(self.members, *walk, statistics)
        return scores

    def normalized(self, scores: Array) -> Array:
        if not self.options.get("normalize") or np.isnan(scores).all():
            return scores
        if self.method != "ssgsea":
            return across_sets(scores)
        if self.spread == 0:
            raise InputError(
                "ssGSEA's normalisation divides by the range of the scores, and there is only one. Pass "
                "normalize=False."
            )
        return scores / self.spread

    def influence(self) -> Array:
        """The other genes only set the ranks' background, which a reference judges by their reads."""
        return (np.bincount(self.members.indices, minlength=self.members.shape[1]) > 0).astype(float)

    @property
    def label(self) -> str:
        return TITLES[self.method]

    def shareable(self, cohort: Sharing) -> Self:
        if self.method == "gsva":
            raise CannotFreezeError("it needs every gene's distribution, which is the patients' own values")
        return self


def options_of(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: params[name] for name in OPTIONS if name in params}


def view_for(params: Mapping[str, Any]) -> View:
    return "counts" if params.get("kcdf") == "poisson" else "log"


def across_sets(scores: Array) -> Array:
    """Each sample's z-scores over its sets."""
    scored = ~np.isnan(scores).all(axis=0)
    if scored.sum() < MIN_SETS:
        raise InputError(
            f"Normalising compares each set with the others, and there are only {scored.sum()}. Pass normalize=False, "
            "or a larger collection."
        )
    scores[:, scored] = standardize(scores[:, scored])
    return scores


def stored_members(call: Call) -> tuple[pd.Index, pd.Index, sparse.csr_array]:
    """The sets that a stored call used, its genes, and their memberships."""
    model = call["model"]
    names = call["coverage"].index[call["coverage"]["used"]]
    entries = (np.ones(len(model["indices"])), model["indices"], model["indptr"])
    return names, pd.Index(model["genes"]), sparse.csr_array(entries, shape=(len(names), len(model["genes"])))
