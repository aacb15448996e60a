from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _scale as scales
from .._clinical.obs import find
from .._core.arguments import check_anndata, check_flags
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range
from .._core.types import Array
from ._match import check_orientation

ScaleName = Literal["counts", "linear", "log2", "log2p1", "log1p", "logratio", "log"]
UnitName = Literal["tpm", "fpkm", "rpkm", "cpm", "rpm", "intensity", "counts", "umi", "reads"]


@shared_parameters
def set_scale(
    adata: AnnData,
    scale: ScaleName | None = None,
    *,
    unit: UnitName | None = None,
    layer: str | None = None,
    pseudocount: float | None = None,
    library_size: str | float | pd.Series | Array | None = None,
    check: bool = True,
) -> None:
    """Declare what the expression values are, so that each tool can convert them exactly.

    Logarithms that you declare reach limma, the gene-set scores, the state space and the comparisons as they are. To
    have logarithms of raw counts normalised, declare ``unit="counts"``.

    Parameters
    ----------
    adata
        {adata}
    scale
        ``"counts"``, ``"linear"``, ``"log2"``, ``"log2p1"`` (log2 of x + 1), ``"log1p"`` (natural log of x + 1),
        ``"logratio"``, or ``"log"`` for normalised logarithms of any other base. By default, it is inferred.
    unit
        ``"tpm"``, ``"fpkm"``, ``"cpm"``, ``"intensity"`` or ``"counts"``: what the values were before any logarithm.
        Counts and CPM may instead be declared ``"umi"`` (UMIs, 3′ tags or NanoString's molecules, which are never
        divided by gene length) or ``"reads"`` (from whole transcripts).
    layer
        The layer that is meant, by default ``X``.
    pseudocount
        What was added before ``"log2"``, such as Xena's 0.001. By default, the value that the zeros show.
    library_size
        What each sample added up to with all its genes: a column of ``obs``, a value per sample, or one number, such
        as ``normalize_total``'s 1e4. For a panel of genes, or to use normalisation factors of your own. ``"total"``
        accepts the totals of the genes that are there.
    check
        Refuse a declaration that the values contradict, and samples that are unlike the rest.

    Returns
    -------
    Writes ``uns["expression_scale"]``, and arrays whose names start so in ``obsm`` (each sample's scale, unit and
    library size) and ``varm`` (each gene's range, which shows later whether the values have changed).

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.pp.set_scale(adata, "counts")
    >>> adata.uns["expression_scale"]["X"]["scale"]
    'counts'
    """
    check_anndata(adata)
    check_flags(check=check)
    if scale in ("tpm", "fpkm", "rpkm", "cpm"):
        raise InputError(f"scale={scale!r} names a unit. Pass scale='linear', unit={scale!r}.")
    if pseudocount is not None:
        check_range("pseudocount", pseudocount, 0)
        scale = scale or "log2"
        if scale != "log2":
            raise InputError(f"A pseudocount goes with the scale 'log2', not {scale!r}.")
    check_orientation(adata)
    named = scale or _scale_shown(adata, layer, unit, declares_nothing=unit is None and library_size is None)
    library = None
    if library_size is not None:
        unit = unit or _recorded_unit(adata, layer, named)
        library = _library(adata, layer, library_size, named, unit, pseudocount)
    record = scales.declare(adata, layer, named, unit, pseudocount=pseudocount, library=library, check=check)
    if scale is None and unit is None:  # the logarithm, if any, was only inferred
        record = replace(record, own_logs=False)
    scales.save(adata, layer, record)


def _scale_shown(adata: AnnData, layer: str | None, unit: str | None, *, declares_nothing: bool) -> str:
    values = scales.values_of(adata, layer)
    if values.could_be_log:
        proven = scales.proven_logarithm(values)
        scale = proven.scale if proven else scales.resolve(adata, layer).scale
    elif declares_nothing:
        scale = scales.resolve(adata, layer).scale
    elif unit in scales.COUNTED and values.summary.integer:
        scale = "counts"
    else:
        scale = "linear"
        with suppress(InputError):  # a question about the unit or the total, which this call answers
            scale = scales.resolve(adata, layer).scale
    if scale == scales.UNKNOWN_LOG:
        raise InputError(f"{values.where} looks logarithmic, and its base is not known. {scales.HOW}")
    if scale == "counts" and unit not in (None, *scales.COUNTED):
        return "linear"
    return scale


def _recorded_unit(adata: AnnData, layer: str | None, scale: str) -> Any:
    """Giving library sizes does not withdraw a unit that was declared before."""
    record = scales.stored(adata, layer)
    if record is None or not record.declared or record.scale != scale:
        return None
    if record.umi or record.reads:
        return "umi" if record.umi else "reads"
    return "counts" if record.raw else record.unit


def _library(
    adata: AnnData, layer: str | None, given: Any, scale: str, unit: str | None, pseudocount: float | None
) -> Array:
    record = scales.declare(adata, layer, scale, unit, pseudocount=pseudocount, check=False)
    if record.scale in scales.NO_LINEAR_FORM:
        raise InputError(f"Values on the scale {scale!r} have no library size.")
    if isinstance(given, str):
        if given == "total" and given not in adata.obs:
            return scales.values_of(adata, layer).read_as(record.scale, record.pseudocount).sizes.totals
        try:
            given = adata.obs[given] if given in adata.obs else float(given)  # the command line's numbers are text
        except ValueError:
            given = adata.obs[find(given, adata.obs.columns, "column of library sizes")]
    elif isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.reindex(adata.obs_names)
    if np.size(given) not in (1, adata.n_obs):
        raise InputError(f"library_size has {np.size(given)} values, and there are {adata.n_obs} samples.")
    return np.array(pd.to_numeric(np.resize(np.asarray(given, dtype=object), adata.n_obs), errors="coerce"), float)
