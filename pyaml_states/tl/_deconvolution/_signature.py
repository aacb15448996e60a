"""A signature from sorted cells or single cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.spatial import distance

from ..._clinical import obs
from ..._core.arguments import check_anndata, check_counts, check_numbers
from ..._core.blocks import check_size, map_blocks
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, format_names, warn
from ..._core.log import track
from ..._core.types import Array
from ..._scale import Expression
from ...io import with_unit
from ...pp import looks_like_tags, require_whole_transcripts
from .._compare import contrast
from .._shared import inputs
from . import _donors

ALIKE = 0.98  # the cosine above which two profiles cannot be told apart
MAX_TYPES = 100
MAX_SORTED_SAMPLES = 1000

Unit = Literal["cpm", "tpm", "fpkm", "intensity"]


@dataclass(frozen=True)
class Profiles:
    """A linear and a log profile per sample, or per donor and cell type."""

    linear: pd.DataFrame
    log: Array
    types: pd.Categorical
    donors: Array
    unit: str | None

    def subset(self, keep: Array) -> "Profiles":
        return Profiles(
            self.linear[keep], self.log[keep], self.types[keep].remove_unused_categories(), self.donors[keep], self.unit
        )


@shared_parameters
def build_signature(
    adata: AnnData,
    groupby: str,
    *,
    n_genes: int = 50,
    max_q: float | Mapping[str, float] = 0.05,
    min_log2_fc: float = 1,
    subject: obs.Subject = None,
    min_cells: int = 10,
    unit: Unit | None = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "build_signature",
) -> pd.DataFrame:
    """Build a signature as Han et al. built HemLin9. Needs R's limma.

    Each cell type is tested against the rest. Its markers are the ``n_genes`` significant genes with the largest fold
    change, and the signature is each type's mean linear expression of all the markers.

    See :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        Sorted samples or single cells as rows, genes as columns.
    groupby
        The column of ``obs`` that holds the cell types.
    n_genes
        The most markers that a cell type gets.
    max_q
        The largest q-value of a marker: one threshold, or a dict with a looser one for the types that need it.
    min_log2_fc
        The least log2 fold change of a marker over the other types.
    subject, min_cells
        The donor's column. A donor's samples of one type are pooled first. Over 1,000 rows are taken to be single
        cells, for which this is required, and pools of under ``min_cells`` cells are dropped. The matrix stays sparse.
    unit
        The signature's unit, by default ``"cpm"`` for reads and ``"tpm"`` for UMIs, which have no length bias. Single
        cells' UMIs are recognised where the genes are known; others must be declared with :func:`pp.set_scale`.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    Genes × cell types. ``attrs`` and ``uns["build_signature"]`` have the ``condition_number`` and the pairs of types
    that are ``indistinguishable``; ``uns`` also has the ``markers``. ``attrs`` also keeps each donor's values of these
    genes, from which :func:`deconvolve` gets its intervals; a CSV file or a reference does not.

    See Also
    --------
    deconvolve : Apply the signature.
    choose_signature : Choose its size by survival.
    compare_deconvolution : Measure its errors.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660
    - Ritchie et al. 2015, Nucleic Acids Res. https://doi.org/10.1093/nar/gkv007
    """
    check_anndata(adata)
    check_choice("unit", unit, ("cpm", "tpm", "fpkm", "intensity", None))
    check_counts(n_genes=n_genes, min_cells=min_cells)
    check_numbers(min_log2_fc=min_log2_fc)
    check_range("n_genes", n_genes, 1)
    source = inputs.expression(adata, layer)
    profiles = read_profiles(adata, source, groupby, subject, min_cells, obs.mask(adata, mask_obs))
    if unit is None and profiles.unit == "cpm":
        require_whole_transcripts(source)
    markers, versions = find_markers(profiles, max_q, min_log2_fc)
    signature = assemble(profiles, markers, n_genes, unit)
    pairs = _pairs(signature)
    alike = [f"{row.first} and {row.second}" for row in pairs[pairs["cosine"] > ALIKE].itertuples()]
    if alike:
        warn(
            f"The signature is nearly collinear and can hardly tell apart {format_names(alike)}. Merge them, or read "
            "their fractions as a sum."
        )
    signature.attrs |= {"condition_number": float(np.linalg.cond(signature)), "indistinguishable": alike}
    params = {
        "groupby": groupby,
        "n_genes": n_genes,
        "max_q": str(max_q),
        "min_log2_fc": min_log2_fc,
        "subject": subject,
        "signature_unit": signature.attrs["unit"],
    }
    inputs.save(
        adata,
        source,
        key_added,
        "build_signature",
        params,
        r_versions=versions,
        table=signature,
        markers=markers[markers["rank"] < n_genes].reset_index(drop=True),
        pairs=pairs.sort_values("cosine", ascending=False, ignore_index=True),
        condition_number=signature.attrs["condition_number"],
        indistinguishable=alike,
    )
    return signature


def _pairs(signature: pd.DataFrame) -> pd.DataFrame:
    first, second = np.triu_indices(signature.shape[1], 1)
    cosine = 1 - distance.pdist(signature.T, "cosine")
    return pd.DataFrame({"first": signature.columns[first], "second": signature.columns[second], "cosine": cosine})


def read_profiles(
    adata: AnnData, source: Expression, groupby: str, subject: obs.Subject, min_cells: int, rows: Array
) -> Profiles:
    source.require("linear")
    types = obs.factor(adata, groupby, keep=rows & (source.record.totals > 0))
    check_range(f"The number of cell types in {groupby!r}", len(types.categories), 2, MAX_TYPES)
    rows = types.notna()
    single_cells = adata.n_obs > MAX_SORTED_SAMPLES
    if subject is None:
        subject = obs.with_role(adata, "patient")
    if single_cells and not subject:
        raise InputError(
            f"{adata.n_obs:,} rows look like single cells, which are pooled by donor, since cells are not replicates. "
            "Pass subject=, the donor's column."
        )
    donors = obs.factor(adata, subject).codes if subject else np.arange(adata.n_obs)
    rows = rows & (donors >= 0)
    pools, position, sizes = np.unique(
        np.column_stack([types.codes, donors])[rows], axis=0, return_inverse=True, return_counts=True
    )
    check_size(len(pools), adata.n_vars)
    members = sparse.csc_array(
        (np.ones(rows.sum()), (position.ravel(), np.flatnonzero(rows))), shape=(len(pools), adata.n_obs)
    )
    names, columns = inputs.distinct_genes(adata.var_names.tolist())
    if source.scale == "counts":
        stored = max(1, source.matrix.nnz // adata.n_obs // 16) if sparse.issparse(source.matrix) else None
        sums = sum(
            map_blocks(source.matrix, partial(_pool, members), width=stored),
            sparse.csr_array((len(pools), adata.n_vars)),
        ).toarray()
        linear = (columns.merge(sums, add=True) if columns else sums) / (members @ source.record.library)[:, None] * 1e6
    else:
        linear = source.total(members, "linear", columns) / sizes[:, None]
    log = np.log2(linear + (source.scale != "log2"))
    keep = sizes >= (min_cells if single_cells else 1)
    if lost := sorted(set(types.categories) - set(types.categories[pools[keep, 0]])):
        raise InputError(
            f"No donor has {min_cells} cells of {format_names(lost)}. Lower min_cells, or leave those out with "
            "mask_obs."
        )
    umis = source.record.umi or (single_cells and not source.record.reads and looks_like_tags(source))
    unit = "tpm" if umis else source.linear_unit
    return Profiles(
        pd.DataFrame(linear, columns=names),
        log,
        pd.Categorical.from_codes(pools[:, 0], types.categories),
        pools[:, 1],
        unit,
    ).subset(keep)


def _pool(members: Any, block: Any, rows: slice) -> Any:
    return sparse.csr_array(members[:, rows].tocsr() @ block)


def find_markers(
    profiles: Profiles, max_q: float | Mapping[str, float], min_log2_fc: float
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Every significant gene of each type, ranked by fold change."""
    counts = profiles.types.value_counts()
    if counts.min() < 2:
        raise InputError(
            f"Cell types {format_names(counts.index[counts < 2])} have only one sample or donor, so their markers "
            "cannot be tested. Leave them out with mask_obs."
        )
    if isinstance(max_q, Mapping):
        max_q = {obs.label(name): limit for name, limit in max_q.items()}
        if unknown := set(max_q) - set(counts.index):
            raise InputError(f"max_q names {format_names(unknown)}, which are not cell types here.")
    usable = inputs.varying_genes(profiles.log, profiles.linear.columns)
    tables = []
    versions: dict[str, str] = {}
    for name in track(counts.index, "Finding markers"):
        limit = max_q.get(name, 0.05) if isinstance(max_q, Mapping) else max_q
        table, versions = contrast(
            profiles.log[:, usable],
            profiles.linear.index,
            np.asarray(profiles.types == name),
            np.empty((len(profiles.log), 0)),
            None,
            method="limma",
        )
        table = table.assign(cell_type=name, gene=profiles.linear.columns[usable])[
            ["cell_type", "gene", "log2_fc", "q_value"]
        ]
        table = table[(table["q_value"] <= limit) & (table["log2_fc"] >= min_log2_fc)].sort_values(
            ["log2_fc", "gene"], ascending=[False, True]
        )
        tables.append(table.assign(rank=np.arange(len(table))))
    if none := [name for name, table in zip(counts.index, tables, strict=True) if table.empty]:
        raise InputError(
            f"Cell types {format_names(none)} have no markers. Loosen their threshold, as in "
            f"max_q={{{none[0]!r}: 0.2}}, or merge them with a similar type."
        )
    return pd.concat(tables, ignore_index=True), versions


def assemble(profiles: Profiles, markers: pd.DataFrame, n_genes: int, unit: str | None = None) -> pd.DataFrame:
    genes = markers["gene"][markers["rank"] < n_genes].unique()
    means = profiles.linear[genes].groupby(profiles.types, observed=True).mean().T
    signature = with_unit(means.set_axis(means.columns.tolist(), axis=1), unit or profiles.unit)
    _donors.attach(signature, profiles.linear, profiles.types, profiles.donors)
    return signature
