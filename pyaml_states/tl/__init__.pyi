from ._compare_groups import compare_groups, fec_tests
from ._cox import cox, cox_table, proportional_hazards
from ._cox_screen import cox_screen
from ._critical_points import critical_points
from ._deconvolve import deconvolve
from ._differential import differential
from ._fit_dynamics import fit_dynamics
from ._lasso_cox import lasso_cox
from ._logrank import kaplan_meier, logrank
from ._pathways import eigengenes, enrich, pathway_vectors
from ._score import score
from ._state_events import state_events
from ._state_space import pseudotime, state_space
from ._surprisal import surprisal
from ._time_to_leukemia import time_to_leukemia, validate_dynamics

__all__ = [
    "compare_groups",
    "cox",
    "cox_screen",
    "cox_table",
    "critical_points",
    "deconvolve",
    "differential",
    "eigengenes",
    "enrich",
    "fec_tests",
    "fit_dynamics",
    "kaplan_meier",
    "lasso_cox",
    "logrank",
    "pathway_vectors",
    "proportional_hazards",
    "pseudotime",
    "score",
    "state_events",
    "state_space",
    "surprisal",
    "time_to_leukemia",
    "validate_dynamics",
]
