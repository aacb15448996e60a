"""The composition of a leukaemic marrow, from the built-in model."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_range, warn
from ..._core.types import Array
from ..._scale import Expression
from ...datasets import N_PATIENTS, marrow_model
from ...methods.deconvolution import marrow
from ...pp import is_per_read, match, require_whole_transcripts
from .._shared import inputs
from .._shared.card import Entry, Row, Shares, percent_text
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing
from ._fractions import FractionKeys, percents, poor_fits, report_fits

MIN_MARROW_COVERAGE = 0.2
GOOD_COVERAGE = 0.5
SUMMARIES = ("leukemic", "maturity")
PATIENTS = f"TARGET’s {N_PATIENTS} children with AML"

_POOR_FIT = "The model of a marrow fits this sample poorly."
CELL_TYPES = {
    "LSPC-Quiescent": "stem and progenitor, resting",
    "LSPC-Primed": "stem and progenitor, primed",
    "LSPC-Cycle": "stem and progenitor, dividing",
    "GMP-like": "granulocyte–monocyte progenitor",
    "ProMono-like": "promonocyte",
    "Mono-like": "monocyte",
    "cDC-like": "dendritic cell",
    "cDC": "dendritic cell",
    "T": "lymphocyte",
    "CTL": "cytotoxic T cell",
    "NK": "natural killer cell",
    "B": "lymphocyte",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class CompositionModel(Model, tools=("composition",)):
    figures: marrow.Figures  # on the measured genes
    per_read: bool  # the values are yet to be divided by gene length
    platform: marrow.Platform
    measured: pd.Index = field(default_factory=lambda: pd.Index([]), metadata={"saved": False})  # the genes' names

    @property
    def keys(self) -> FractionKeys:
        return FractionKeys(self.name)

    @classmethod
    def of(cls, name: str, adata: AnnData, source: Expression, min_coverage: float) -> Self:
        genes, figures = marrow_model()
        found = match(adata, genes.tolist(), what="the marrow model", min_share=min_coverage, aliases=True)
        source.require("linear")
        require_whole_transcripts(source)
        if not has_intervals(len(found.found)):
            warn(
                f"Only {len(found.found)} of the marrow model's {len(genes)} genes are measured, so it is less "
                "precise, and there are no intervals. If weak genes were filtered out, give the matrix with them."
            )
        return cls(
            name=name,
            genes=GeneView("linear", found.columns),
            figures=figures.of_genes(found.found),
            # Where the values do not show it, the model's pattern of gene length takes up the difference.
            per_read=bool(is_per_read(source)),
            platform=_platform(source),
            measured=genes[found.found],
        )

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        genes, figures = marrow_model()
        if not np.isclose(call["params"]["model_fingerprint"], _fingerprint(figures), rtol=1e-9):
            raise CannotFreezeError("it comes from another version's model; run aml.tl.composition again")
        used = genes.isin(call["genes"])
        return cls(
            name=call["name"],
            genes=GeneView.find(adata, call, "linear", genes[used], aliases=True),
            figures=figures.of_genes(used),
            per_read=bool(call["params"]["per_read"]),
            platform=call["params"]["platform"],
        )

    def transform(self, samples: Samples) -> Slots:
        # Leaving a gene out is better than putting a usual patient's value in its place.
        measured = ~samples.missing(self.genes) if self.genes else np.empty(0, dtype=bool)
        result = samples.map(partial(self._fit, measured), self.genes, "Estimating the composition")
        rank_correlation, reliable, is_array = result[:, -3:].T
        values = marrow.quantities(result[:, :-3])
        # The widths were measured on sequenced marrows with all the genes, and say nothing of other samples.
        calibrated = (is_array == 0) & (reliable == 1) & has_intervals(measured.sum())
        low, high = marrow.limits(values, np.where(calibrated[:, None], self.figures.widths, np.nan))
        percentiles = marrow.percentiles(values, self.figures.patients)
        percentiles[is_array == 1] = np.nan  # arrays read less leukaemic and more mature than these sequenced patients
        slots: Slots = {"obs": {}, "obsm": {}}
        for suffix, table in {"": values, "_low": low, "_high": high, "_percentile": percentiles}.items():
            types, summaries = np.split(table, [len(marrow.TYPES)], axis=1)
            slots["obsm"][self.name + suffix] = pd.DataFrame(types, samples.names, list(marrow.TYPES))
            for quantity, column in zip(SUMMARIES, summaries.T, strict=True):
                slots["obs"][self.keys.of(quantity) + suffix] = column
        slots["obs"][self.keys.rank_correlation] = rank_correlation
        slots["obs"][self.keys.reliable] = reliable == 1
        return slots

    def _fit(self, measured: Array, values: Array) -> Array:
        figures = self.figures.of_genes(measured)
        values = values[:, measured]
        if self.per_read:
            values = values / figures.lengths
        found = marrow.estimate(figures, values, platform=self.platform)
        return np.column_stack([found.fractions, found.rank_correlation, marrow.reliable(found), found.is_array])

    def influence(self) -> Array:
        return np.sqrt(self.figures.precision)

    def for_unit(self, new: AnnData, source: Expression) -> Self:
        return self.of(self.name, new, source, MIN_MARROW_COVERAGE)

    def shareable(self, cohort: Sharing) -> Self:
        return self  # it is built in, and learns nothing from the cohort

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {self.keys.of(quantity): table[self.keys.of(quantity)] for quantity in SUMMARIES}

    def describe(self, adata: AnnData) -> list[Entry]:
        table, limits = percents(adata, self.keys)
        share = self._summary(adata, "leukemic", 100)
        maturity = self._summary(adata, "maturity", 1)
        return [
            share(
                label="Leukaemic share",
                meaning="The RNA from leukaemic cell types. It is no blast count: normal progenitors count too.",
                style=percent_text,
                unit="%",
            ),
            maturity(
                label="Maturity",
                meaning="The myeloid cells’ mean stage, from 0 (stem and progenitor) to 1 (monocyte).",
                style="{:.2f}".format,
            ),
            Shares(
                label="Cell types",
                meaning="Shares of the sample’s RNA.",
                table=table,
                limits=limits,
                groups={"Leukaemic": marrow.LEUKEMIC, "Normal": marrow.NORMAL},
                meanings=CELL_TYPES,
                doubt=_POOR_FIT,
                doubted=poor_fits(adata, self.keys),
            ),
        ]

    def _summary(self, adata: AnnData, quantity: str, scale: float) -> partial[Row]:
        key = self.keys.of(quantity)
        values, low, high = (scale * adata.obs[key + end].to_numpy() for end in ("", "_low", "_high"))
        return partial(
            Row,
            part="composition",
            values=values,
            column=key,
            scale=scale,
            limits=(low, high),
            remarks=[_standing(place) for place in adata.obs[f"{key}_percentile"]],
            doubt=_POOR_FIT,
            doubted=poor_fits(adata, self.keys),
            listed=True,
        )


def _standing(percentile: float) -> str:
    return "" if np.isnan(percentile) else f"above {percent_text(percentile)} of {PATIENTS}"


def marrow_genes() -> list[str]:
    return marrow_model()[0].tolist()


def has_intervals(n_genes: int) -> bool:
    return n_genes >= GOOD_COVERAGE * len(marrow_model()[0])


def _platform(source: Expression) -> marrow.Platform:
    if source.unit == "intensity":
        return "array"
    if source.linear_unit is not None or is_per_read(source):
        return "sequencing"
    return "unknown"


def _fingerprint(figures: marrow.Figures) -> float:
    return float(np.log(figures.signature * figures.factors[:, None]).sum())


@shared_parameters
def composition(
    adata: AnnData,
    *,
    min_coverage: float = MIN_MARROW_COVERAGE,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "composition",
    copy: bool = False,
) -> AnnData | None:
    """What is in each leukaemic marrow or blood sample: seven leukaemic cell types, and eight normal ones.

    The model is built in, and a sample's result depends on no other sample. It takes human counts, CPM, TPM, FPKM or
    array intensities. Fractions are shares of the RNA. The model has no healthy stem or progenitor cells, and calls
    them leukaemic: it describes a known leukaemia, and can neither diagnose one nor measure residual disease.

    The sample is fitted as a mixture of single-cell profiles, by robust non-negative regression on relative errors. See
    :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        {adata} Keep the weakly expressed genes: they show which cell types are absent.
    min_coverage
        Refuse if a smaller share of the model's genes is measured.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["composition"]``; ``obs["composition_leukemic"]``, the leukaemic types' share; and
    ``obs["composition_maturity"]``, the myeloid cells' mean stage from 0 (stem and progenitor) to 1 (monocyte). Each
    of the three comes with ``_low`` and ``_high``, a 95% interval, and ``_percentile``, its place among 189 children
    with AML at diagnosis. ``obs["composition_reliable"]`` says whether the sample fits the model, and
    ``obs["composition_rank_r"]`` how well. Arrays, unreliable samples and those with under half of the model's genes
    get no intervals. Arrays get no percentiles either: compare them only with arrays of the same kind.

    See Also
    --------
    deconvolve : Fractions for any signature.
    composition_change : Compare two visits of the same patients.
    pl.composition : Plot the result.

    References
    ----------
    - van Galen et al. 2019, Cell. https://doi.org/10.1016/j.cell.2019.01.031
    - Zeng et al. 2022, Nat Med. https://doi.org/10.1038/s41591-022-01819-x
    - Bolouri et al. 2018, Nat Med. https://doi.org/10.1038/nm.4439

    Examples
    --------
    >>> adata = aml.datasets.simulate_marrow(5)
    >>> aml.tl.composition(adata)
    >>> adata.obsm["composition"].shape, bool(adata.obs["composition_reliable"].all())
    ((5, 15), True)
    """
    check_anndata(adata)
    check_range("min_coverage", min_coverage, 0.05, 1)
    adata = store.target(adata, copy)
    rows = obs.mask(adata, mask_obs)
    source = inputs.expression(adata, layer)
    model = CompositionModel.of(key_added, adata, source, min_coverage)
    slots = model.transform(Samples(adata, source, rows))
    report_fits(adata.obs_names, rows, slots, model.keys, "the model of a marrow")
    params = {
        "min_coverage": min_coverage,
        "n_genes": len(model.figures.signature),
        "per_read": model.per_read,
        "platform": model.platform,
        "model_fingerprint": _fingerprint(marrow_model()[1]),
    }
    used = model.measured.tolist()
    inputs.save(adata, source, key_added, "composition", params, **slots, name=key_added, genes=used)
    return adata if copy else None
