"""All that the built-in models know, and the first steps that they share."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self, get_type_hints

import numpy as np

from ..._core.types import Array
from . import levels, lineage
from .checks import CheckGenes
from .drugs import Ridge
from .levels import Baseline
from .lineage import Markers
from .subtype import Discriminant


@dataclass(frozen=True)
class Figures:
    baseline: Baseline
    markers: Markers
    checks: CheckGenes
    subtype: Discriminant
    drugs: Ridge

    def to_arrays(self) -> dict[str, Array]:
        return {f"{part}.{name}": value for part, own in vars(self).items() for name, value in vars(own).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        parts = {}
        for part, kind in get_type_hints(cls).items():
            parts[part] = kind(**{field.name: arrays[f"{part}.{field.name}"] for field in fields(kind)})
        return cls(**parts)


class Profile(NamedTuple):
    """A block of samples, ready for the models."""

    levels: Array
    programmes: Array
    is_array: Array
    is_unlike: Array  # any transcriptome, though its genes are measured
    is_other_base: bool = False  # the matrix holds logarithms that were read as base 2, and do not look it


def profile(figures: Figures, linear: Array, *, sequenced: bool) -> Profile:
    """``sequenced`` says that the values are known to be reads, in which a silent gene is 0."""
    is_array = np.zeros(len(linear), dtype=bool)
    if not sequenced:
        floor, is_array = levels.background(figures.baseline, linear)
        linear = linear - floor[:, None]
    normalised = levels.normalise(figures.baseline, linear)
    is_unlike = ~levels.is_transcriptome(figures.baseline, normalised) & ~np.isnan(normalised).all(axis=1)
    normalised[is_unlike] = np.nan
    return Profile(normalised, lineage.programme_levels(figures.markers, normalised), is_array, is_unlike)
