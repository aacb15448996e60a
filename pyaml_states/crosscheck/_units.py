"""The expression values that a twin starts from. R converts them, so that the conversion is checked too."""

from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from r_shims import twins

from .._core.blocks import dense, map_blocks
from .._core.types import Array
from .._scale import Columns, Expression, View, is_additive, is_as_given

ROUNDING = 1e-13


def converted_in_r(adata: AnnData, layer: str | None, view: View, columns: Columns, rows: Array | None) -> Array:
    source = Expression(adata, layer)
    source.require(view)
    record = source.record
    if rows is None:
        rows = np.ones(adata.n_obs, dtype=bool)
    blocks = map_blocks(source.matrix, partial(_stored, columns.source, rows), width=len(columns.source))
    has_library = not np.isnan(record.library).all()
    reply = twins.run(
        "converted",
        values=np.concatenate(blocks),
        gene=columns.target + 1,
        scale=record.scale,
        pseudocount=record.pseudocount,
        add=bool(is_additive(record)),
        library=record.library[rows] if has_library else None,
        view=view,
        as_given=is_as_given(record, view),
    )
    if columns.size == len(columns.source):
        return reply["values"]
    # The last digit of a sum decides whether it ties with other genes, and so moves their ranks. Where the two programs
    # differ in no more than that, ours is taken.
    ours = source.values(view, columns, rows)
    return np.where(np.isclose(ours, reply["values"], rtol=ROUNDING, atol=ROUNDING), ours, reply["values"])


def _stored(columns: Array, rows: Array, block: Any, span: slice) -> Array:
    return dense(block, columns)[rows[span]]
