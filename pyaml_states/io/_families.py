"""Tables that give each sample several columns, such as ``P1_signal`` and ``P1_error``.

The names show the families, but ``P1_dx`` and ``P1_relapse`` are named alike, so the values must decide.
"""

import re
from itertools import combinations, permutations

import numpy as np

from .._core.errors import InputError, format_names
from .._core.types import Array
from .._scale import is_integer
from ._measures import MAX_MEASURES
from ._samples import ENOUGH_TO_RANK, distribution_gap

COMPARED = 6  # of each family's columns
OTHER_KIND = 0.5  # the largest gap between two cumulative distributions
_PARTING = re.compile(r"[\W_]")


def families(names: list[str]) -> Array | None:
    """Positions, as families × samples, if nearly every name is a sample's with one of a few endings or beginnings."""
    for spelled in (names, [name[::-1] for name in names]):
        position = {name: i for i, name in enumerate(spelled)}
        first = spelled[len(spelled) // 2]
        for cut in [*(found.start() for found in _PARTING.finditer(first, 1)), len(first)]:
            rests = [name[cut:] for name in spelled if name.startswith(first[:cut])]
            endings = [rest for rest in rests if not rest or _PARTING.match(rest)]
            if not 2 <= len(endings) <= MAX_MEASURES:
                continue
            stems = [name.removesuffix(endings[0]) for name in spelled if name.endswith(endings[0])]
            stems = [stem for stem in stems if all(stem + ending in position for ending in endings)]
            if len(stems) >= 2 and len(stems) * len(endings) >= 0.8 * len(names):
                return np.array([[position[stem + ending] for stem in stems] for ending in endings])
    return None


def not_samples_by_family(names: list[str], values: Array, found: dict[int, str]) -> dict[int, str]:
    """A family is what most of its columns were ``found`` to be, or else perhaps a third one's confidence limits."""
    table = families(names)
    if table is None or len(values) < ENOUGH_TO_RANK:
        return {}
    others: dict[int, str] = {}
    left = []
    for family in table.tolist():
        kinds = [found[i] for i in family if i in found]
        if 2 * len(kinds) > len(family):
            others |= dict.fromkeys(family, kinds[0])
        else:
            left.append(family)
    for low, middle, high in permutations(left, 3):
        if _enclose(*(values[:, family[:COMPARED]] for family in (low, middle, high))):
            others |= dict.fromkeys(low + high, "confidence limits")
    return others


def _enclose(low: Array, middle: Array, high: Array) -> bool:
    """Counts at three depths come near to this, so they are exempt."""
    return not ((low > middle) | (middle > high)).any() and (low < high).mean() > 0.3 and not is_integer(high)


def check_one_kind(names: list[str], values: Array, where: str) -> None:
    """Refuse families that cannot all be samples in one unit."""
    table = families(names)
    if table is None or len(values) < ENOUGH_TO_RANK:
        return
    for first, second in combinations(table[:, :COMPARED].tolist(), 2):
        if all(_differ_in_kind(values[:, a], values[:, b]) for a, b in zip(first, second, strict=True)):
            raise InputError(
                f"Columns {format_names((names[i] for i in second), 3)} of {where} hold another kind of number than "
                f"{format_names((names[i] for i in first), 3)}, so they look like another measure of the same samples. "
                "Name the columns of expression in one unit with samples= (--samples)."
            )


def _differ_in_kind(a: Array, b: Array) -> bool:
    a = a[np.isfinite(a) & (a != 0)]
    b = b[np.isfinite(b) & (b != 0)]
    if min(len(a), len(b)) < ENOUGH_TO_RANK / 2:
        return False
    if is_integer(a) != is_integer(b):
        return True
    # Counts, whole or estimated, may differ in depth by any factor.
    counted = all(np.mean(own == np.rint(own)) > 0.15 for own in (a, b))
    return not counted and distribution_gap(a, b) > OTHER_KIND
