"""How a topic says what R repeats: a check takes a :class:`Job`, and yields a :class:`Comparison` per call to R.

A check only says *where* the stored numbers are. The comparison reads them itself, so it knows which were left out.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from anndata import AnnData

from r_shims import twins

from .._core import store
from .._core.provenance import used_rows
from .._core.types import Array
from .._scale import Columns, View
from ..pp import match
from ._units import converted_in_r

Reply = Mapping[str, Any]
EVERY_ROW = slice(None)
OF_TEST = ("statistic", "p_value", "ci_low", "ci_high", "se_adjusted")  # the columns that depend on the choice of test


class NoTwin(Exception):
    """The message says why this call, or the rest of it, cannot be repeated."""


@dataclass(frozen=True)
class Part:
    """Some of a call's stored numbers.

    ``table`` is ``"obs"``, ``"var"``, ``"obsm/name"``, ``"varm/name"``, or an entry of the call: a table, an array or
    one number, with ``/`` between nested names. ``rows`` is a mask or positions, in the order of R's values.
    ``among`` is a mask over the ``rows`` of one column: the others come from a test that R's plain call does not make.
    """

    table: str
    columns: str | Sequence[str] | None = None
    rows: Any = field(default_factory=lambda: EVERY_ROW)
    among: Array | None = None


@dataclass(frozen=True)
class Comparison:
    """The reply of the latest call to R, and for some of its fields the stored numbers that they must equal.

    A field may also be named by an R expression on the reply, which the stand-alone script then evaluates.

    Differences are relative to the value, or to a ``floor`` if that is larger. By default the floor is the column's
    largest value, up to 1; p-values and hazard ratios have none.
    """

    reply: Reply
    parts: Mapping[str, Part]
    tolerance: float = 1e-9
    floor: float | None = None


def same_names(
    reply: Reply,
    table: str = "table",
    rows: Any = EVERY_ROW,
    tolerance: float = 1e-9,
    *,
    textbook: Any = None,
    of_test: Collection[str] = OF_TEST,
) -> Comparison:
    """For a reply whose fields are named as the table's columns.

    ``textbook`` says for each row whether its test is R's. The columns ``of_test`` are compared only in those rows.
    """
    among = None if textbook is None else np.asarray(textbook, dtype=bool)
    parts = {name: Part(table, name, rows, among if name in of_test else None) for name in reply if name != "versions"}
    return Comparison(reply, parts, tolerance)


@dataclass(frozen=True)
class Job:
    adata: AnnData
    call: Mapping[str, Any]
    full: bool

    @property
    def params(self) -> Mapping[str, Any]:
        return self.call["params"]

    @property
    def name(self) -> str:
        return self.call["name"]

    @property
    def has_former_statistics(self) -> bool:
        """Whether an earlier release made its intervals and tests, by formulas that the twins do not repeat."""
        return bool(self.call.get("former_statistics"))

    @property
    def rows(self) -> Array:
        """The samples that the call used."""
        return used_rows(self.adata, self.call)

    def earlier(self, tool: str) -> "Job":
        """The call of ``tool`` that was the latest when this one ran."""
        calls = [call for call in store.results(self.adata, tool).values() if call["order"] < self.call["order"]]
        if not calls:
            raise NoTwin(f"{tool} has been run again since; run this again too")
        store.require_fresh(self.adata, calls[-1])
        return Job(self.adata, calls[-1], self.full)

    def pick(self, usable: Any, n: int) -> Array:
        """For a slow twin: a mask of ``n`` evenly spread items, or of all of them in a full check."""
        usable = np.asarray(usable)
        if self.full or usable.sum() <= n:
            return usable
        positions = np.flatnonzero(usable)
        chosen = positions[np.linspace(0, len(positions) - 1, n).round().astype(int)]
        return np.isin(np.arange(len(usable)), chosen)

    def columns(self, genes: Any, *, aliases: bool = False) -> Columns:
        return match(self.adata, list(genes), what="the stored result", min_share=1, aliases=aliases).columns

    def genes(self, view: View, genes: Any, rows: Array | None = None, *, aliases: bool = False) -> Array:
        """Samples × genes, converted from the stored matrix by R."""
        columns = self.columns(genes, aliases=aliases)
        return converted_in_r(self.adata, self.params.get("layer"), view, columns, rows)

    def q_values(self, table: str = "table", rows: Any = EVERY_ROW) -> Comparison:
        """R's correction of the stored p-values."""
        return same_names(twins.run("adjusted", p=self.call[table]["p_value"].to_numpy()[rows]), table, rows)


Checker = Callable[[Job], Iterator[Comparison]]


@dataclass(frozen=True)
class Check:
    run: Checker
    given: tuple[str, ...]


CHECKS: dict[str, Check] = {}


def twin_of(*tools: str, given: tuple[str, ...] = ()) -> Callable[[Checker], Checker]:
    """Register a check. ``given`` names the call's entries that R starts from, so that a change in them shows."""

    def register(run: Checker) -> Checker:
        CHECKS.update(dict.fromkeys(tools, Check(run, given)))
        return run

    return register
