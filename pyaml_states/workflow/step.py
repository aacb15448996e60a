"""What a step is, and what it gives to the report."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _scale as scales
from .._clinical import obs
from .._core import labels, store
from .._core.types import Array
from ..io import read_text
from ..pp import common_keys, species, symbol_share
from ..reference import Reference
from ..tl._shared import Claim, as_dict
from .card_content import Cards
from .options import Options
from .variation import Variation

# In the order of a reader's questions, which is not the order in which the steps have to run.
Chapter = Literal[
    "The leukaemia", "Composition", "What differs", "Outcome", "Disease state", "Genes and networks", "Other results",
    "The data",
]  # fmt: skip
Term = tuple[str, str, str]  # the term, a pattern that finds it in a text, and its meaning
SCORE_ENDS = ("_group", "_reliable", "_trained", "_cv", "_cv_group")


class SkipStep(Exception):
    """An input of the step is missing; the message says what would enable it."""


@dataclass
class Figure:
    caption: str
    draw: Callable[..., Any]  # takes ax=
    size: tuple[float, float] = (7.5, 4.2)
    folded: bool = False  # detail, which the report shows on request


@dataclass
class Table:
    caption: str
    frame: pd.DataFrame  # ci_low and ci_high, or X_low and X_high, are shown in one cell with their estimate
    folded: bool = False
    level: float = 0.95  # of those intervals


@dataclass(frozen=True, eq=False)
class Finding:
    """A headline of the report. Its sentences give no p-value and no n: the report adds both."""

    text: str  # one sentence, with its full stop; if it is tested, what to say when it holds
    p_value: float | None = None  # uncorrected; None if the sentence only describes, NaN if it could not be tested
    otherwise: str = ""  # what to say when the test does not hold
    n: int | None = None  # the samples that it rests on
    n_events: int | None = None
    detail: str = ""  # sentences that follow in either case
    # For the check of confounders: the finding ties `values` to the groups of a column, or to survival.
    values: pd.Series | None = None  # numbers or labels from expression, by sample; missing for samples not used
    groupby: str | None = None
    survival: bool = False
    allowed_for: Sequence[str] = ()  # the columns that its test adjusts for, and which therefore cannot explain it
    given: "Finding | None" = None  # a finding that it builds on: if that one's test fails, it is no headline
    weight: float = 1  # its share of the error rate; less for each of several alike tests
    # For a verdict that the cards repeat: what it claims, of which column, and whether the effect runs the wrong way.
    claim: Claim | Literal[""] = ""
    column: str = ""
    opposite: bool = False


@dataclass
class Section:
    findings: list[Finding] = field(default_factory=list)  # for the top of the report
    blocks: list[str | Figure | Table] = field(default_factory=list)
    illustrates: list[tuple[str, str]] = field(default_factory=list)  # other steps' findings, by claim and column


@dataclass
class Step:
    title: str
    run: Callable[["Analysis"], Section]
    chapter: Chapter = "Other results"
    rank: int = 0  # within the chapter, the lowest first
    _: KW_ONLY
    needs_genes: bool = True  # False if a table of states, with no matrix, will do
    needs_healthy: bool = False  # it speaks of disease, and so is left out of a comparison with any other control
    options: tuple[str, ...] = ()  # those that it cannot do without, for --dry-run to say; "a|b" is either
    # A pattern for its columns of samples.tsv, but for those that `Analysis.free` names. A user's are set aside.
    writes: str = ""
    words: Mapping[str, str] = field(default_factory=dict)  # what the pages call its columns
    terms: Sequence[Term] = ()
    after_findings: bool = False  # it needs their verdicts, and so has no findings of its own

    def suits(self, options: Options) -> bool:
        return not self.needs_healthy or options.control is None or options.healthy or options.state is not None


@dataclass
class Outcome:
    """What became of a step."""

    step: Step
    status: str = "done"
    message: str = ""
    stated: list[Finding] = field(default_factory=list)  # as the step gave them
    findings: list[str] = field(default_factory=list)  # as the report words them, after the correction
    blocks: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    methods: str = ""
    illustrates: list[tuple[str, str]] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.step.title

    @property
    def anchor(self) -> str:
        return "step-" + re.sub(r"\W+", "-", self.title.lower())


@dataclass
class Analysis:
    """The cohort and the options, with what several steps derive from them."""

    adata: AnnData
    options: Options
    source: str = ""
    reference: Reference | None = None
    # The risk scores so far, the main one first: column and title.
    markers: dict[str, str] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)  # what the steps call their columns
    tested: set[str] = field(default_factory=set)  # the claims that have been tested of every score
    axis: Finding | None = None  # that the groups separate, for the findings that build on it
    variation: Variation | None = None
    cards: Cards | None = None

    def columns(self, names: str | None) -> list[str]:
        """The columns in a comma-separated option. A name may itself hold a comma; ``a:b`` is an interaction."""
        if not names:
            return []
        parts = [names] if names in self.adata.obs else [part.strip() for part in names.split(",") if part.strip()]
        terms = [obs.parts(self.adata, part) for part in parts]
        return [":".join(self.variable(name) for name in term) for term in terms]

    def variable(self, name: str) -> str:
        """The one spelling of a column or a gene. A gene is read from the run's layer."""
        layer = self.options.layer
        is_bare_gene = ":" not in name and labels.own_column(self.adata, name) is None
        if layer is not None and is_bare_gene and labels.gene(self.adata, f"{layer}:{name}") is not None:
            name = f"{layer}:{name}"
        return labels.full_name(self.adata, name)

    def free(self, name: str, ends: Sequence[str] = SCORE_ENDS) -> str:
        """A name for a result that leaves the user's own columns alone, also with one of the ``ends``."""
        taken = [column for column in self.adata.obs if store.writer(self.adata, "obs", column) is None]
        while any(name + end in taken for end in ("", *ends)):
            name += "_new"
        return name

    def count_measured(self, genes: list[str], *, aliases: bool = False) -> int:
        keys, wanted = common_keys(self.adata, genes, aliases=aliases)
        return len(set(wanted).intersection(keys))

    @cached_property
    def record(self) -> scales.Scale:
        """The scale of the values, which no step changes."""
        return scales.resolve(self.adata, self.options.layer)

    def require_linear(self) -> None:
        scale = self.record.scale
        if scale == "log":
            raise SkipStep(
                "The values look logarithmic, and this needs their base. Pass --scale log2, log2p1 or log1p."
            )
        if scale == "logratio":
            raise SkipStep("This needs amounts, which log ratios do not give. Pass counts, TPM, FPKM or intensities.")

    @cached_property
    def human(self) -> bool:
        return symbol_share(self.adata.var_names.tolist()) > 0.25

    @cached_property
    def gene_sets(self) -> dict[str, list[str]]:
        given = self.options.gene_sets
        if given is None and not self.human and species(self.adata) != "mouse":
            raise SkipStep(
                "The default gene sets, CGP, need human or mouse genes. Pass --gene-sets, or --gene-map to translate "
                "the IDs."
            )
        return as_dict("cgp" if given is None else given)

    @cached_property
    def network_genes(self) -> list[str] | None:
        given = self.options.network_genes
        return (
            given if given is None or isinstance(given, list) else read_text(given).decode().replace(",", " ").split()
        )

    @cached_property
    def outcome(self) -> dict[str, Any]:
        """The survival tools' arguments."""
        if self.options.time is None:
            raise SkipStep("Pass --time and --event, with the clinical table that holds them.")
        time = self.columns(self.options.time)
        return {
            "time": time[0] if len(time) == 1 else time,
            "event": self.options.event,
            "event_value": self.options.event_value,
        }

    @cached_property
    def endpoint(self) -> str:
        """What every page calls the outcome."""
        return obs.endpoint_name(self.adata, **self.outcome)

    @cached_property
    def patients(self) -> Array:
        """Everyone but the healthy controls that have no outcome: risk groups are split at the patients' median."""
        if not self.options.healthy or self.options.group is None:
            return np.ones(self.adata.n_obs, dtype=bool)
        controls = obs.in_levels(obs.factor(self.adata, self.options.group), self.options.control, self.options.group)
        return ~(controls & np.isnan(obs.outcome(self.adata, **self.outcome)[0]) if self.options.time else controls)
