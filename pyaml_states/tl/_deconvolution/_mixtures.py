"""Bringing a signature and the samples to the same genes and the same unit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from ..._core.errors import InputError, format_names, warn
from ..._core.labels import restored
from ..._core.types import Array
from ..._scale import Columns, Expression
from ...io import signature_unit, with_unit
from ...methods.deconvolution.cibersort import deconvolve
from ...pp import gene_lengths, match, require_per_read, require_whole_transcripts, unclear_unit

MIXTURE_FIT = 0.87  # of log values: mixtures made from a signature reach it, and measured samples do not


@dataclass(frozen=True)
class Shared:
    """The signature on the genes that the samples have, sorted by name."""

    signature: pd.DataFrame
    columns: Columns
    factors: Array  # what each gene's linear values are multiplied by, to be in the signature's unit
    conversion: str
    missing: list[str]

    def fractions(self, source: Expression) -> Array:
        mixtures = source.values("linear", self.columns) * self.factors
        return deconvolve(self.signature.to_numpy(), mixtures)[:, :-2]


def checked_signature(signature: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(signature, pd.DataFrame):
        raise InputError("The signature must be a genes × cell types DataFrame, such as aml.io.read_signature returns.")
    unit = signature_unit(signature)
    if text := [name for name, dtype in signature.dtypes.items() if dtype.kind not in "fiu"]:
        raise InputError(
            f"The signature's columns {format_names(text)} are not numbers. Gene names belong in its index."
        )
    table = restored(signature).astype(float).set_axis(signature.index.astype(str))
    if table.shape[1] < 2 or not table.columns.is_unique:
        raise InputError(
            f"The signature needs two or more cell types with distinct names; it has {format_names(table.columns)}."
        )
    if table.shape[1] >= table.shape[0]:
        raise InputError(
            f"The signature has {table.shape[0]} genes and {table.shape[1]} cell types; it needs more genes than "
            "types. Is it transposed?"
        )
    values = table.to_numpy()
    if (bad := ~(np.isfinite(values) & (values >= 0)).all(axis=1)).any():
        raise InputError(
            f"The signature must be linear and complete, but {format_names(table.index[bad])} have negative or "
            "missing values."
        )
    top = values.max()
    if 3 < top <= 25 and top < 5 * values.mean() and unit is None:
        raise InputError(
            f"The signature reaches only {top:.3g}, so it looks logarithmic. Pass linear values; if they are, name "
            "their unit in signature.attrs['unit']."
        )
    if not table.index.is_unique:
        warn(
            f"The signature lists {format_names(table.index[table.index.duplicated()].unique())} more than once; "
            "their rows are averaged."
        )
        table = table.groupby(level=0).mean()
    table.attrs = dict(signature.attrs)
    return with_unit(table, unit)


def fingerprint(signature: pd.DataFrame) -> float:
    """A number that depends on every value, but not on the order of rows and columns or on the genes' names."""
    return float(
        np.square(np.log1p(signature.sort_index(axis=1).to_numpy()) @ np.arange(1, signature.shape[1] + 1)).sum()
    )


def share_genes(adata: AnnData, source: Expression, signature: pd.DataFrame, min_coverage: float) -> Shared:
    source.require("linear")
    signature = signature.sort_index()
    aliases = bool(signature.attrs.get("aliases"))
    found = match(adata, signature.index.tolist(), what="the signature", min_share=min_coverage, aliases=aliases)
    per_read = source.linear_unit == "cpm" and not source.record.umi
    wants_reads = signature_unit(signature) == "cpm"
    if wants_reads and source.record.umi:
        raise InputError(
            "The samples are UMIs, and the signature is in CPM. If it is made of UMIs too, declare its cells so, or "
            "set signature.attrs['unit'] = 'tpm' (--signature-unit tpm); if of reads, make it from their TPM."
        )
    factors = np.ones(len(found.found))
    conversion = "none"
    if source.linear_unit is None:
        require_per_read(source, wants_reads, "the signature")
        if signature_unit(signature) is not None:
            _check_panel(source, signature.iloc[found.found], found.columns)
    elif per_read != wants_reads and source.unit != "intensity":
        kilobases = _kilobases(adata, source, signature, found.columns, min_coverage)
        if per_read:
            require_whole_transcripts(source)
        factors = 1 / kilobases if per_read else kilobases
        conversion = "divided by gene length" if per_read else "multiplied by gene length"
    kept = ~np.isnan(factors)
    shared = signature.iloc[found.found[kept]]
    if len(shared) <= signature.shape[1]:
        raise InputError(f"{len(shared)} shared genes cannot tell {signature.shape[1]} cell types apart.")
    _check_rank(shared)
    columns = found.columns.subset(kept)
    return Shared(shared, columns, factors[kept], conversion, signature.index.difference(shared.index).tolist())


def _kilobases(
    adata: AnnData, source: Expression, signature: pd.DataFrame, columns: Columns, min_coverage: float
) -> Array:
    """Each shared gene's length, or NaN."""
    lengths = pd.Series(gene_lengths(adata)[columns.source]).groupby(columns.target).median().to_numpy()
    known = lengths > 0
    if known.sum() < min_coverage * len(signature) or not known.any():
        raise InputError(
            f"The samples are {source.unit or 'counts'} and the signature is "
            f"{signature_unit(signature) or 'taken to be length-normalised'}, "
            f"so gene lengths are needed, but only {known.sum()} of its genes have one. Pass lengths= or gtf= to "
            "aml.pp.map_genes (--gtf); or, if the signature is made of counts or CPM, set signature.attrs['unit'] = "
            "'cpm' (--signature-unit cpm)."
        )
    return np.where(known, lengths / 1000, np.nan)


def _check_panel(source: Expression, signature: pd.DataFrame, columns: Columns) -> None:
    """Refuse a measured panel of unknown unit, unless it fits the signature so well that it must share its unit."""
    seen = source.evidence
    if seen.per_read is not None or not seen.real or (seen.values.genome_wide and not seen.has_zeros):
        return
    profiles = signature.to_numpy()
    fits = []
    for sample in np.nan_to_num(columns.merge(seen.probe[:, columns.source], add=False)):
        fitted = profiles @ scipy.optimize.nnls(profiles, sample)[0]
        floor = 0.01 * sample.mean()
        with np.errstate(invalid="ignore", divide="ignore"):
            fits.append(np.corrcoef(np.log(sample + floor), np.log(fitted + floor))[0, 1])
    if not np.median(fits) > MIXTURE_FIT:
        raise unclear_unit("the signature")


def _check_rank(signature: pd.DataFrame) -> None:
    norms = np.linalg.norm(signature, axis=0)
    if (norms == 0).any():
        raise InputError(
            f"Cell types {format_names(signature.columns[norms == 0])} express none of the measured signature genes."
        )
    _, singular, directions = np.linalg.svd(signature.to_numpy() / norms, full_matrices=False)
    if singular[-1] < 1e-6 * singular[0]:
        raise InputError(
            f"Cell types {format_names(signature.columns[np.abs(directions[-1]) > 0.01])} are collinear in the "
            "signature, so no data can tell them apart. Merge them or drop one."
        )
