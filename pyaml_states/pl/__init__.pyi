from ._fractions import fit_quality, fractions, fractions_by_group
from ._survival import forest, kaplan_meier

__all__ = ["fit_quality", "forest", "fractions", "fractions_by_group", "kaplan_meier"]
