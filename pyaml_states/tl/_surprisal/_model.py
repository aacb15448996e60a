"""The steady state and its processes, ready to place any sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import provenance, store
from ..._core.errors import InputError, format_names
from ..._core.types import Array
from ..._scale import Columns
from ...methods.surprisal import decomposition, support
from .._shared.card import Entry, Row
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing


@dataclass(frozen=True)
class SurprisalKeys:
    name: str  # of λ in obsm, and of G in varm

    @property
    def fec(self) -> str:
        return "fec" if self.name == "surprisal" else f"{self.name}_fec"

    @property
    def divergence(self) -> str:
        return f"{self.fec}_divergence"

    @property
    def barcode(self) -> str:
        return f"{self.name}_barcode"

    @property
    def n_processes(self) -> str:
        return f"{self.name}_n_processes"

    @property
    def support(self) -> str:
        """In obsm for each call, and in obs for the whole barcode."""
        return f"{self.name}_support"

    @property
    def stable_barcode(self) -> str:
        return f"{self.name}_stable_barcode"

    @property
    def limits(self) -> str:
        return f"{self.name}_limits"

    @property
    def fec_by_process(self) -> str:
        return f"{self.name}_fec"


@dataclass(frozen=True, kw_only=True, eq=False)
class SurprisalModel(Model, tools=("surprisal",)):
    weights: Array  # G: genes × the steady state and each process
    noise: float
    pseudocount: float
    matches: Array | None = None  # each process in each bootstrap draw, as a mixture of the cohort's
    stable: Array | None = None  # by process

    @property
    def keys(self) -> SurprisalKeys:
        return SurprisalKeys(self.name)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        params = call["params"]
        weights = adata.varm[call["name"]].to_numpy()
        used = np.flatnonzero(~np.isnan(weights[:, 0]))
        if len(used) != params["n_genes"]:
            raise provenance.stale(call, "genes have been dropped")
        return cls(
            name=call["name"],
            genes=GeneView("linear", Columns.of(used)),
            trained_on=pd.Index(params["rows"]),
            weights=weights[used],
            noise=call["noise"],
            pseudocount=params["pseudocount"],
            matches=call.get("matches"),
            stable=call["table"]["stable"].to_numpy(bool)[1:] if "matches" in call else None,
        )

    def transform(self, samples: Samples) -> Slots:
        result = samples.map(self._project, self.genes, "Projecting")
        return self.slots(result, samples.names)

    def _project(self, linear: Array) -> Array:
        log = logarithm(linear, self.pseudocount, None)
        return self.profile(linear, log, log @ self.weights)

    def profile(self, linear: Array, log: Array, amplitudes: Array) -> Array:
        """A row per sample. The tool calls this with the logarithms and amplitudes that it already holds."""
        found = decomposition.profile(linear, log, amplitudes, self.weights, self.noise)
        return np.column_stack([found.amplitudes, found.limits, found.barcode, found.free_energy, found.divergence])

    def slots(self, result: Array, samples: pd.Index) -> Slots:
        """The ``obs`` and ``obsm`` entries, from the rows of :meth:`profile`."""
        keys = self.keys
        width = self.weights.shape[1]
        processes = [f"process_{alpha}" for alpha in range(width)]
        limits, barcode, energy = np.split(result[:, width:-1], 3, axis=1)
        missing = np.where(np.isnan(result[:, 0]), np.nan, 0)
        codes = pd.Series([_barcode_text(row) for row in barcode])
        active = np.abs(barcode).sum(axis=1) + missing
        slots: Slots = {
            "obs": {
                keys.fec: energy.sum(axis=1) + missing,
                keys.divergence: result[:, -1],
                keys.barcode: pd.Categorical(codes.where(missing == 0)),
                keys.n_processes: active if np.isnan(missing).any() else active.astype(int),
            },
            "obsm": {
                keys.name: pd.DataFrame(result[:, :width], samples, processes),
                keys.limits: pd.DataFrame(limits, samples, processes[1:]),
                keys.barcode: pd.DataFrame(barcode, samples, processes[1:]),
                keys.fec_by_process: pd.DataFrame(energy, samples, processes[1:]),
            },
        }
        if self.matches is not None and self.stable is not None:
            by_call, whole = support.of_calls(self.matches, result[:, :width], limits)
            firm = barcode * (self.stable & (by_call >= support.STABLE))
            firm_codes = pd.Series([_barcode_text(row) for row in firm])
            slots["obs"][keys.stable_barcode] = pd.Categorical(firm_codes.where(missing == 0))
            slots["obs"][keys.support] = whole + missing
            slots["obsm"][keys.support] = pd.DataFrame(by_call, samples, processes[1:])
        return slots

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {self.keys.fec: table[self.keys.fec].abs()}

    def influence(self) -> Array:
        return np.linalg.norm(self.weights, axis=1)

    def shareable(self, cohort: Sharing) -> Self:
        # The free energy rests on a few strong genes, so noise in the weights would not average out of it.
        raise CannotFreezeError("its processes together describe much of each patient's profile")

    def describe(self, adata: AnnData) -> list[Entry]:
        keys = self.keys
        barcodes = adata.obs[keys.barcode]
        stable = adata.obs.get(keys.stable_barcode, barcodes)
        return [
            Row(
                part="other",
                label="Barcode",
                meaning="The cohort’s gene programmes (P1, P2, …) that are active here, up (+) or down (−). A ? marks "
                "a call that another draw of the cohort would often not make.",
                values=np.array([_with_doubts(*pair) for pair in zip(barcodes, stable, strict=True)], dtype=object),
                column=keys.barcode,
            ),
            Row(
                part="other",
                label="Free energy change (|FEC|)",
                meaning="How far those programmes take the sample from the cohort’s common profile; 0 if none is.",
                values=adata.obs[keys.fec].abs().to_numpy(),
                column=keys.fec,
            ),
        ]


def stored_keys(adata: AnnData, key: str | None) -> SurprisalKeys:
    return SurprisalKeys(store.result(adata, "surprisal", key)["name"])


def logarithm(linear: Array, pseudocount: float, genes: pd.Index | None) -> Array:
    """Adds the pseudocount in place."""
    linear += pseudocount
    if pseudocount == 0 and (zero := (linear == 0).any(axis=0)).any():
        which = "" if genes is None else f" ({format_names(genes[zero])})"
        raise InputError(f"{zero.sum()} genes have zeros{which}, which have no logarithm. Use a pseudocount.")
    return np.log(linear)


def _barcode_text(signs: Array) -> str:
    return " ".join(f"P{alpha + 1}{'+-'[int(signs[alpha] < 0)]}" for alpha in np.flatnonzero(signs)) or "none"


def _with_doubts(barcode: str, stable: str) -> str | None:
    if pd.isna(barcode):
        return None
    firm = {*stable.split(), "none"}
    return " ".join(call if call in firm else f"{call}?" for call in barcode.split())
