"""Which cells a sample's RNA comes from, by textbook markers.

Markers are used, and no fitted classifier, because they hold for diseases that the training data lack: CLL, T-ALL and
solid tumours.
"""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array
from .levels import quantile

LINEAGES = ("myeloid", "B-lymphoid", "T-lymphoid", "not blood", "unclear")
NOT_AML = ("B-lymphoid", "T-lymphoid", "not blood")
# Each programme is read at this quantile of its markers. An AML expresses only a part of the myeloid ones.
PROGRAMMES = {"myeloid": 0.75, "erythroid": 0.5, "B": 0.5, "T": 0.5, "granulocyte": 0.5, "blood": 0.5, "tissue": 0.5}
MIN_MARKERS = 5
LEAST_SHARE = 0.25  # of a pure sample's level, for a programme to name the lineage
# The myeloid programme reads about 2 in AML, and up to 1 in ALL, from the normal cells beside the blasts.
MYELOID_WEIGHT = 1 / 3


@dataclass(frozen=True)
class Markers:
    genes: Array  # positions among the model's genes
    programme: Array  # of each marker
    pure: Array  # its CPM in a sample that consists of such cells


def programme_levels(markers: Markers, levels: Array) -> Array:
    """Samples × ``PROGRAMMES``: how strongly each is expressed, where 1 is as in a pure sample."""
    ratios = (np.exp2(levels[:, markers.genes]) - 1) / markers.pure
    found = [quantile(ratios[:, markers.programme == name], at, MIN_MARKERS) for name, at in PROGRAMMES.items()]
    return np.column_stack(found)


def lineages(programmes: Array) -> Array:
    """Each sample's position in ``LINEAGES``. A programme that is not measured counts as absent."""
    myeloid, erythroid, b, t, granulocyte, blood, tissue = np.nan_to_num(programmes).T
    # A lymphoid sample is named only against measured myeloid markers.
    is_judged = ~np.isnan(programmes[:, 0])
    rules = {
        "not blood": (tissue > LEAST_SHARE / 2) & (tissue > blood) & (tissue > erythroid),
        "B-lymphoid": is_judged & (b >= LEAST_SHARE) & (b > MYELOID_WEIGHT * myeloid) & (b >= t),
        "T-lymphoid": is_judged & (t >= LEAST_SHARE) & (t > MYELOID_WEIGHT * myeloid),
        "myeloid": np.maximum.reduce([myeloid, erythroid, granulocyte]) >= LEAST_SHARE,
    }
    return np.select(list(rules.values()), [LINEAGES.index(name) for name in rules], LINEAGES.index("unclear"))


def is_mostly_normal(programmes: Array) -> Array:
    """Whether T cells and maturing granulocytes are as prominent as in healthy blood or marrow.

    B cells are left out, since AML with RUNX1::RUNX1T1 expresses their markers.
    """
    _, _, _, t, granulocyte, _, _ = np.nan_to_num(programmes).T
    return t + granulocyte >= LEAST_SHARE
