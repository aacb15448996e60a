"""A stored call, with the words for what it was given."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import labels, store
from ..._core.text import listed
from ...datasets import TITLES

_TABLES = {
    "composition": "cell-type fractions", "deconvolve": "cell-type fractions", "faime": "FAIME scores",
    "gsva": "GSVA scores", "ssgsea": "ssGSEA scores",
}  # fmt: skip
# By the tool that wrote a column, and what follows the call's name in the column's.
_COLUMNS = {
    ("composition", "_maturity"): "maturity", ("composition", "_leukemic"): "the leukaemic share",
    ("state_space", "_x"): "the disease axis", ("critical_points", "_label"): "the nearest state",
    ("sample_ccc", ""): "the network hierarchy", ("pam", ""): "the cluster", ("subtype", ""): "the predicted subtype",
}  # fmt: skip
_SCORE = re.compile(r"the (?!halves)(.+) score")


@dataclass(frozen=True)
class Described:
    adata: AnnData
    call: Mapping[str, Any]
    alike: list[Mapping[str, Any]]  # all the calls of its tool that are being described

    @property
    def params(self) -> Mapping[str, Any]:
        return self.call["params"]  # type: ignore[no-any-return]

    def given(self, parameter: str) -> list[Any]:
        """A parameter's values: none, one or several."""
        value = self.params.get(parameter)
        return [] if value is None or value is False else np.atleast_1d(value).tolist()

    def names(self, parameter: str) -> str:
        names = [self.name(term) for term in self.given(parameter)]
        titles = [_SCORE.fullmatch(name) for name in names]
        if len(names) > 1 and all(titles):
            return f"the {listed(title[1] for title in titles if title)} scores"
        return listed(names)

    def name(self, term: str) -> str:
        """A column, gene or interaction as a reader knows it."""
        parts = labels.parts(self.adata, term)
        if len(parts) > 1:
            return f"the interaction of {listed(map(self.name, parts))}"
        if labels.own_column(self.adata, term) is None and (gene := labels.gene(self.adata, term)) is not None:
            return f"{gene.attrs['gene']} expression"
        source = store.writer(self.adata, "obs", term)
        if source is None:
            return labels.original(term)
        ending = term.removeprefix(source.get("name", ""))
        if source["tool"] not in ("score", "rxa_gsp"):
            return _COLUMNS.get((source["tool"], ending), labels.original(term))
        title = score_title(source)
        if "_cv" in ending:
            title = f"cross-validated {title}"
        return f"the halves of the {title} score" if ending.endswith("_group") else f"the {title} score"

    @property
    def features(self) -> str:
        """What a tool that takes ``columns``, ``use`` or the genes worked on."""
        if self.given("columns"):
            return self._columns()
        use = self.params.get("use")
        return "the genes" if use is None else self._table(use)

    def _columns(self) -> str:
        """A table of which every column was given goes by its own name."""
        columns = self.given("columns")
        whole = []
        for key in dict.fromkeys(name.partition(":")[0] for name in columns):
            own = [f"{key}:{name}" for name in labels.table(self.adata, key)] if key in self.adata.obsm else []
            if own and set(own) <= set(columns):
                columns = [name for name in columns if name not in own]
                whole.append(self._table(key))
        return listed([*map(self.name, columns), *whole]) if whole else self.names("columns")

    def _table(self, use: str) -> str:
        source = store.writer(self.adata, "obsm", use)
        if source is not None and source["tool"] in _TABLES:
            return f"the {_TABLES[source['tool']]}"
        return "the cell-type fractions" if use == "fractions" else f"the columns of {use}"

    def groups(self, parameter: str) -> str:
        name = self.names(parameter)
        return name if name.startswith("the halves") else f"the groups by {name}"

    def clause(self, words: str, parameter: str) -> str:
        """Such as ", adjusted for age"; nothing if the parameter was not given."""
        return f", {words} {self.names(parameter)}" if self.given(parameter) else ""

    def tests(self, table: str = "table") -> str:
        """The tests that gave the p-values, which can differ from row to row."""
        found = self.call.get(table)
        if not isinstance(found, pd.DataFrame) or "test" not in found or "p_value" not in found:
            return ""
        names = found.loc[found["p_value"].notna(), "test"].astype(str).unique()
        return f" ({'tests' if len(names) > 1 else 'test'}: {'; '.join(names)})" if len(names) else ""

    def in_r(self, package: str) -> str:
        return f", with R’s {package} package" if self.call["engine"] == "r" else ""


Writer = Callable[[Described], Iterable[str]]
WRITERS: dict[str, Writer] = {}


def describes(*tools: str) -> Callable[[Writer], Writer]:
    """Register the function that gives the sentences for a call of one of these tools."""

    def register(writer: Writer) -> Writer:
        WRITERS.update(dict.fromkeys(tools, writer))
        return writer

    return register


def score_title(call: Mapping[str, Any]) -> str:
    if call["tool"] == "rxa_gsp":
        return "RXA-GSP"
    title = TITLES.get(call["params"].get("published"), str(call["name"]))
    return "risk" if title == "score" else title
