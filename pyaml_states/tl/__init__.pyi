from ._cox import cox, cox_table, proportional_hazards
from ._cox_screen import cox_screen
from ._deconvolve import deconvolve
from ._lasso_cox import lasso_cox
from ._logrank import kaplan_meier, logrank
from ._score import score

__all__ = [
    "cox",
    "cox_screen",
    "cox_table",
    "deconvolve",
    "kaplan_meier",
    "lasso_cox",
    "logrank",
    "proportional_hazards",
    "score",
]
