"""What the assays of a Bioconductor object are, as the packages that make them define it. All are samples × genes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._core.blocks import dense
from .._core.errors import warn
from .._core.types import Array
from ._measures import split_measure
from ._stated import COUNTS, FROM_ABUNDANCE, Stated, Statements, counts_from_name, of_measure

OFFSET = "offset"
_LENGTHS = ("length", "lengths", "avgTxLength")
_NOT_EXPRESSION = (*_LENGTHS, OFFSET, "normalizationFactors", "mu", "H", "cooks", "replaceCooks", "weights")
_TCGABIOLINKS = {"unstranded": "counts", "tpm_unstrand": "tpm", "fpkm_unstrand": "fpkm"}
_READ_LENGTH = ("recount_qc.star.average_mapped_length", "avg_read_length")
_TRANSCRIPT = r"ENS[A-Z]*T\d{11}|[NX][MR]_\d+"


def interpret(
    matrices: dict[Any, Any], obs: pd.DataFrame, var: pd.DataFrame, classes: list[str], counts_from: str
) -> tuple[dict[Any, Any], Statements]:
    """The matrices by layer, and what the object says of each. The genes' lengths go to ``var``."""
    matrices = _by_usual_names(matrices)
    _note_lengths(matrices, var)
    layers = {name: values for name, values in matrices.items() if name not in _NOT_EXPRESSION}
    if not layers:
        return {}, {}
    statements: Statements = {name: _of_assay(name) for name in layers}
    main = "counts" if "counts" in layers else next(iter(layers))
    if counts_from and main == "counts":
        statements["counts"] = FROM_ABUNDANCE.get(counts_from, COUNTS)
        if "tpm" in layers:
            statements["tpm"] = Stated("linear", "tpm", certain=True)
    if statements[main] == COUNTS:
        layers[main] = _reads(layers[main], obs)
    if statements[main].scale == "counts":
        offset = _offset(layers[main], obs, matrices)
        if offset is not None:
            _apply_offset(layers, statements, main, offset)
    elif "EList" in classes and "lib.size" in obs:  # voom's
        statements[main] = Stated("log2", "cpm")
    elif "DESeqTransform" in classes:
        statements[main] = Stated("log2")
    if "tpm" in layers and _are_transcripts(var):
        main = "tpm"  # summed counts would lose the lengths of the transcripts that each sample uses
    layers = {None: layers.pop(main)} | layers
    statements[None] = statements.pop(main)
    return layers, statements


def _by_usual_names(matrices: dict[Any, Any]) -> dict[Any, Any]:
    """nf-core names its assays after their files, and tximport calls TPM abundance."""
    renamed = {}
    for name, values in matrices.items():
        usual = re.sub(r"^.*merged\.(gene|transcript)_", "", name)
        if usual == "abundance":
            usual = "tpm"
        renamed[name if usual in matrices or usual in renamed else usual] = values
    return renamed


def _of_assay(name: str) -> Stated:
    if counts_from := counts_from_name(name):
        return FROM_ABUNDANCE[counts_from]
    return of_measure(_TCGABIOLINKS.get(name) or (split_measure(name) or (name, name))[1])


def _note_lengths(matrices: dict[Any, Any], var: pd.DataFrame) -> None:
    """Of the samples' own lengths, the mean: it is also what tximport's lengthScaledTPM were multiplied by."""
    if "length" in var:
        return
    if name := next((name for name in _LENGTHS if name in matrices), None):
        var["length"] = np.asarray(matrices[name].mean(axis=0)).ravel()
    elif "bp_length" in var:  # recount's sum of the exons
        var["length"] = var["bp_length"]


def _are_transcripts(var: pd.DataFrame) -> bool:
    """By their IDs, or by the column that tximeta gives them."""
    return "tx_id" in var or var.index.astype(str).str.match(_TRANSCRIPT).mean() > 0.5


def _reads(values: Any, obs: pd.DataFrame) -> Any:
    """recount sums the coverage of a gene's bases, which is its reads times their length."""
    column = next((name for name in _READ_LENGTH if name in obs), None)
    area = next((name for name in ("recount_qc.bc_auc.all_reads_all_bases", "auc") if name in obs), None)
    if column is None or area is None:
        return values
    totals = np.asarray(values.sum(axis=1)).ravel()
    if not np.nanmedian(totals / obs[area].to_numpy(float)) > 0.1:  # they were converted before they were saved
        return values
    return np.rint(values / obs[column].to_numpy(float)[:, None])


def _offset(counts: Any, obs: pd.DataFrame, matrices: dict[Any, Any]) -> Array | None:
    """The logarithms of the library sizes as edgeR or DESeq2 has normalised them: one column, or one for each gene."""
    if {"lib.size", "norm.factors"} <= set(obs):
        with np.errstate(divide="ignore"):  # an empty library
            plain = np.log((obs["lib.size"] * obs["norm.factors"]).to_numpy(float))[:, None]
        if OFFSET not in matrices:
            return plain
        offset = matrices[OFFSET] + np.zeros_like(plain)  # edgeR keeps one copy of a repeated row or column
        shift = np.median(plain) - np.median(offset)
        # Some packages centre theirs on 0, and leave it to edgeR's scaleOffset to make library sizes of them.
        return offset + plain.mean() - offset.mean() if abs(shift) > np.log(10) else offset
    if "normalizationFactors" in matrices:
        offset = np.log(matrices["normalizationFactors"])
    elif "sizeFactor" in obs:
        offset = np.log(obs["sizeFactor"].to_numpy(float))[:, None]
    else:
        return None
    totals = np.asarray(counts.sum(axis=1), dtype=float).ravel()
    return offset + (np.log(totals[totals > 0]) - offset.mean(axis=1)[totals > 0]).mean()


def _apply_offset(layers: dict[Any, Any], statements: Statements, name: str, offset: Array) -> None:
    """Each sample's mean offset is its library size. What is left differs by gene, so it must go into the counts."""
    by_sample = offset.mean(axis=1, keepdims=True)
    stated = replace(statements[name], library=np.exp(by_sample.ravel()))
    statements[name] = stated
    if offset.shape[1] == 1:
        return
    by_gene = offset - by_sample
    by_gene -= by_gene.mean(axis=0)  # as scaleOffset does, since it tells no sample from another
    if np.abs(by_gene).max() > 1e-9:
        warn(
            "The object's offsets or normalisation factors differ by gene, so its counts were corrected by them. The "
            "layer 'uncorrected' has them as they were."
        )
        layers["uncorrected"] = layers[name]
        statements["uncorrected"] = stated
        layers[name] = dense(layers[name]) / np.exp(by_gene)
        statements[name] = replace(stated, certain=True)
