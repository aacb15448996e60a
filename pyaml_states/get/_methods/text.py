from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, format_names, warn
from ..._core.text import listed
from . import comparisons, expression, states, survival  # noqa: F401  (they register their sentences)
from .described import WRITERS, Described
from .sources import cited_in

Calls = list[Mapping[str, Any]]
_SCALES = {
    "counts": "raw counts", "linear": "linear values", "log2": "log2 values", "log2p1": "log2(x + 1) values",
    "log1p": "ln(x + 1) values", "logratio": "log ratios", "log": "logarithms of unknown base",
}  # fmt: skip


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]


@shared_parameters
def methods_text(adata: AnnData) -> str:
    """A methods paragraph for the analyses that are stored in ``adata``, with its references. The report has the same.

    Each sentence is made from what a call recorded: its options, the tests that gave its p-values, and the versions of
    the software. Results that are stale are left out, with a warning. So are steps that store no call, such as
    :func:`pp.filter_genes`, :func:`pp.normalize` and choosing samples: add those yourself.

    Parameters
    ----------
    adata
        {adata}

    Returns
    -------
    The paragraph, then an empty line, "References" and a line for each.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> _ = aml.tl.cox(adata, ["age", "SIM0001"], time="os_months", event="os_status", strata="sex")
    >>> text = aml.get.methods_text(adata)
    >>> "of age and SIM0001 expression was fitted with Efron’s method for ties, stratified by sex" in text
    True
    >>> print(text.splitlines()[-1])
    Cox 1972. J R Stat Soc B. doi:10.1111/j.2517-6161.1972.tb00899.x
    """
    store.check_version(adata)
    calls = store.results(adata)
    if not calls:
        raise InputError("This AnnData holds no result to describe. Run a tool of aml.tl first.")
    if stale := [key for key, call in calls.items() if store.stale_cause(adata, call)]:
        warn(f"The results {format_names(stale)} are stale, and are not described. Run their tools again.")
    found = methods(adata, [call for key, call in calls.items() if key not in stale])
    if not found.references:
        return found.paragraph
    return "\n".join([found.paragraph, "", "References", *found.references])


def methods(adata: AnnData, calls: Calls) -> Methods:
    """The whole paragraph: the data, each call, and the software."""
    parts = [*_data(adata, calls), sentences(adata, calls)]
    if any(map(_has_q_values, calls)):
        parts.append("Within each table of tests, q-values are by the method of Benjamini and Hochberg 1995.")
    paragraph = " ".join(filter(None, [*parts, _software(calls)]))
    return Methods(paragraph, cited_in(paragraph))


def sentences(adata: AnnData, calls: Calls) -> str:
    """What these calls did, in their order, and each thing once."""
    found: list[tuple[str, int]] = []
    outcomes: list[list[Any]] = []
    for call in calls:
        step = Described(adata, call, [other for other in calls if other["tool"] == call["tool"]])
        # A sentence on survival holds for the outcome that was named last, so it is said again after another.
        outcome = [*step.given("time"), *step.given("event"), *step.given("event_value")]
        if outcome and outcomes[-1:] != [outcome]:
            outcomes.append(outcome)
        found += [(sentence, len(outcomes) if outcome else 0) for sentence in WRITERS[call["tool"]](step)]
    return " ".join(sentence for sentence, _ in dict.fromkeys(found))


def values_text(scale: str, unit: str | None) -> str:
    if not unit or scale == "counts":
        return _SCALES[scale]
    return f"{_SCALES[scale]} ({unit if unit in ('counts', 'intensity') else unit.upper()})"


def _data(adata: AnnData, calls: Calls) -> Iterator[str]:
    if store.noted(adata, "simulated"):
        yield "All data were simulated."
    scales = {(call["params"]["scale"], call["params"].get("unit")) for call in calls if "scale" in call["params"]}
    if not scales:
        return
    given = listed(sorted({values_text(*scale) for scale in scales}))
    yield f"Expression of {adata.n_vars:,} genes in {adata.n_obs:,} samples was given as {given}."
    if any(scale == "counts" for scale, _ in scales):
        yield "Counts were converted to counts per million (CPM), and to log2(CPM + 1) where logarithms were needed."


def _has_q_values(call: Mapping[str, Any]) -> bool:
    return isinstance(call.get("table"), pd.DataFrame) and "q_value" in call["table"] and len(call["table"]) > 1


def _software(calls: Iterable[Mapping[str, Any]]) -> str:
    """The versions that the calls ran on, which need not be today's."""
    versions: dict[str, list[str]] = {}
    for own in [call["versions"] for call in calls] or [store.python_versions()]:
        for name, version in own.items():
            versions.setdefault(name.replace("python", "Python"), []).append(str(version))
    named = {name: f"{name} {listed(dict.fromkeys(own))}" for name, own in versions.items()}
    package = named.pop("pyaml_states")
    return f"Analyses used {package}, with {listed(named.values())}."
