"""A fitted cohort, frozen so that new samples can be placed in it."""

from ._apply import ALIGN_ADVICE, could_align, with_reasons
from ._freeze import freeze
from ._percentiles import MIN_SAMPLES, marker_points, place
from ._reference import Reference

__all__ = [
    "ALIGN_ADVICE",
    "MIN_SAMPLES",
    "Reference",
    "could_align",
    "freeze",
    "marker_points",
    "place",
    "with_reasons",
]
