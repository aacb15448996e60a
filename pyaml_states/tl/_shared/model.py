"""A fitted model: a result that can be applied to a new sample."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core.errors import InputError
from ..._core.types import Array
from ..._scale import Expression
from .card import Entry
from .samples import GeneView, Samples, Slots
from .sharing import Sharing

Call = Mapping[str, Any]
_TYPES: dict[str, type["Model"]] = {}


class CannotFreezeError(Exception):
    """The message says why a result cannot be applied to other samples, or cannot be shared."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(ABC):
    """Subclass it with ``tools=`` naming the tools whose stored calls it loads. A reference then freezes them.

    A reference saves the fields, which may be numbers, text, arrays, indexes, tables, sparse matrices, plain dicts and
    dataclasses of those. Give a new field a default, so that stored references still open.
    """

    name: str  # from which the names of its columns are built
    genes: GeneView | None = None  # what it reads of the matrix
    # Never saved: a reference names no sample.
    trained_on: pd.Index = field(default_factory=lambda: pd.Index([]), metadata={"saved": False})
    # False if the tool gives the cohort's samples more than a lone sample can get, such as a subject's history.
    reproduces_cohort: ClassVar[bool] = True

    def __init_subclass__(cls, tools: tuple[str, ...] = ()) -> None:
        _TYPES.update(dict.fromkeys(tools, cls))

    @classmethod
    @abstractmethod
    def load(cls, adata: AnnData, call: Call) -> Self | None:
        """The model of a stored call, or None if another call's model stands for it."""

    @abstractmethod
    def transform(self, samples: Samples) -> Slots:
        """Each sample's results, under the names that the tool writes."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The columns and tables of other models that it is computed from."""
        return ()

    @property
    def facts(self) -> dict[str, Any]:
        """What a later tool must know of results that came from a reference, where there is no stored call."""
        return {}

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """The numbers in ``obs`` whose percentile in the cohort is given."""
        return {}

    def caution(self, adata: AnnData) -> str:
        """What is amiss with the results of new samples taken together, though each alone may look ordinary."""
        return ""

    def describe(self, adata: AnnData) -> list[Entry]:
        """What the samples' cards say of its results."""
        return []

    @property
    def label(self) -> str:
        """What a card calls it, when it has to be left out."""
        return self.name.replace("_", " ").capitalize()

    def influence(self) -> Array:
        """How much each gene's log value bears on the result, in any unit. It decides whether one can be missing."""
        return np.ones(self.genes.columns.size if self.genes else 0)

    def for_unit(self, new: AnnData, source: Expression) -> Self:
        """The model for the genes of samples in another unit than the cohort's, if it does not depend on the unit."""
        raise InputError("the result depends on the unit")

    def shareable(self, cohort: Sharing) -> Self:
        """The model for a file that others get, or a :class:`CannotFreezeError` that says why there is none.

        Whatever was learned from the cohort gene by gene needs noise that hides one patient's part in it.
        """
        raise CannotFreezeError("it has no form that hides the cohort's patients")


def model_type(tool: str) -> type[Model] | None:
    getattr(import_module("pyaml_states.tl"), tool, None)  # tools load on first use, and their models with them
    return _TYPES.get(tool)
