"""A signature, ready to give any sample its fractions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core.labels import original, restored
from ..._core.types import Array
from ..._scale import Expression
from ...datasets import HEMLIN9_FINGERPRINT
from ...io import with_unit
from ...methods.deconvolution import cibersort, intervals, quality
from ...methods.stats import empirical_p
from .._shared.card import Entry, Shares
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing
from ._fractions import FractionKeys, percents, poor_fits
from ._mixtures import checked_signature, fingerprint, share_genes

MIN_COVERAGE = 0.75  # of the genes that the cohort had, in samples of another unit
OPTIONS = ("method", "solver", "absolute", "signature_fingerprint")


def is_hemlin9(signature: pd.DataFrame) -> bool:
    return _of_hemlin9(fingerprint(checked_signature(signature)))


def _of_hemlin9(signature_fingerprint: float) -> bool:
    return bool(np.isclose(signature_fingerprint, HEMLIN9_FINGERPRINT, rtol=2e-6))


@dataclass(frozen=True, kw_only=True, eq=False)
class FractionModel(Model, tools=("deconvolve",)):
    signature: pd.DataFrame  # on the measured genes
    factors: Array  # bring each gene to the signature's unit and platform
    null: Array  # the fit's correlations for random mixtures
    method: str
    solver: str
    absolute: bool
    signature_fingerprint: float
    calibration: intervals.Calibration | None = None
    batch_corrected: bool = False  # the factors were fitted to the cohort
    signature_facts: dict[str, Any] | None = None  # its unit, and whether its genes are matched through aliases

    @property
    def keys(self) -> FractionKeys:
        return FractionKeys(self.name)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        genes = call["model"].index
        aliases = bool(call["params"].get("aliases"))
        return cls(
            name=call["name"],
            genes=GeneView.find(adata, call, "linear", genes, aliases=aliases),
            signature=restored(call["signature"].loc[genes]),
            factors=call["model"]["factor"].to_numpy(),
            null=call["null"],
            batch_corrected=bool(call["params"].get("batch_correction")),
            signature_facts={"unit": call["params"].get("signature_unit"), "aliases": aliases},
            calibration=intervals.Calibration(**call["calibration"]) if "calibration" in call else None,
            **{name: call["params"][name] for name in OPTIONS},
        )

    def transform(self, samples: Samples) -> Slots:
        result = samples.map(self._fit, self.genes, "Deconvolving")
        fractions, measures = np.split(result, [self.signature.shape[1]], axis=1)
        r, rmse, rank_correlation, amount, misfit = measures.T
        keys = self.keys
        columns = {
            keys.of("r"): r,
            keys.of("rmse"): rmse,
            keys.rank_correlation: rank_correlation,
            keys.reliable: rank_correlation >= quality.least_rank_correlation(*self.signature.shape),
        }
        tables = {keys.fractions: fractions}
        if len(self.null):
            columns[keys.of("p")] = empirical_p(r, self.null)
        if self.absolute:
            tables[keys.of("absolute")] = fractions * amount[:, None]
        if self.calibration is not None:
            widths = self.calibration.widths_at(misfit)
            tables[keys.of("low")], tables[keys.of("high")] = intervals.bounds(fractions, widths)
        types = [original(name) for name in self.signature.columns]
        frames = {key: pd.DataFrame(values, samples.names, types) for key, values in tables.items()}
        return {"obs": columns, "obsm": frames}

    def _fit(self, values: Array) -> Array:
        """A row per sample: the fractions, then the correlation, RMSE, rank correlation, content and misfit."""
        signature = self.signature.to_numpy()
        mixtures = values * self.factors
        result = cibersort.deconvolve(signature, mixtures, method=self.method, solver=self.solver)
        fit = (signature, mixtures, result[:, :-2])
        unused = np.full(len(result), np.nan)
        amount = cibersort.content(*fit) if self.absolute else unused
        misfit = unused if self.calibration is None else quality.misfit(*fit)
        return np.column_stack([result, quality.rank_correlation(*fit), amount, misfit])

    def influence(self) -> Array:
        return self.signature.to_numpy().std(axis=1)

    def for_unit(self, new: AnnData, source: Expression) -> Self:
        if self.batch_corrected or self.signature_facts is None:
            return super().for_unit(new, source)
        signature = with_unit(self.signature, self.signature_facts.get("unit"))
        signature.attrs["aliases"] = self.signature_facts["aliases"]
        shared = share_genes(new, source, signature, MIN_COVERAGE)
        genes = GeneView("linear", shared.columns)
        # The null correlations and the intervals were measured in the cohort's unit.
        return replace(
            self, genes=genes, signature=shared.signature, factors=shared.factors, null=np.empty(0), calibration=None
        )

    def shareable(self, cohort: Sharing) -> Self:
        if self.batch_corrected:
            raise CannotFreezeError("its batch correction holds the cohort's exact mean of each of its genes")
        return self

    @property
    def label(self) -> str:
        return "Cell fractions behind LSCA" if _of_hemlin9(self.signature_fingerprint) else "Cell-type fractions"

    def describe(self, adata: AnnData) -> list[Entry]:
        if _of_hemlin9(self.signature_fingerprint):
            return []  # they are LSCA's input, and say little of what is in a sample
        table, limits = percents(adata, self.keys)
        return [
            Shares(
                label=self.label,
                meaning="Shares among the cell types of the given signature.",
                table=table,
                limits=limits,
                doubt="The signature fits this sample poorly.",
                doubted=poor_fits(adata, self.keys),
                listed=True,
            )
        ]
