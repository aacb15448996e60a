"""All that a reference holds."""

from collections.abc import Callable
from dataclasses import dataclass

from ._cohort import Cohort
from ._freeze import Parts
from ._percentiles import Points


@dataclass(frozen=True)
class Content:
    parts: Parts
    cohort: Cohort
    percentiles: Points
    simulated: bool
    private: bool = False  # it is exact, and patients' profiles can be rebuilt from it
    from_results: bool = False  # it was read from a cohort's results, and not from a reference's file
    # For an old file that is exact without saying so: the form in which it is saved.
    to_save: Callable[[], "Content"] | None = None
