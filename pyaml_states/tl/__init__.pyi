from ._associations import agreement, correlate, pam
from ._compare_groups import compare_groups, fec_tests
from ._cox import cox, cox_table, proportional_hazards
from ._cox_screen import cox_screen
from ._critical_points import critical_points
from ._deconvolve import deconvolve
from ._differential import differential
from ._dnm import dnm, overlap_probability
from ._fit_dynamics import fit_dynamics
from ._lasso_cox import lasso_cox
from ._logrank import kaplan_meier, logrank
from ._pathways import eigengenes, enrich, pathway_vectors
from ._relevance import coexpression, go_similarity
from ._rxa_gsp import rxa_gsp
from ._score import score
from ._set_scores import faime, gsva, pool_cohorts, ssgsea
from ._state_events import state_events
from ._state_space import pseudotime, state_space
from ._surprisal import surprisal
from ._time_to_leukemia import time_to_leukemia, validate_dynamics

__all__ = [
    "agreement",
    "coexpression",
    "compare_groups",
    "correlate",
    "cox",
    "cox_screen",
    "cox_table",
    "critical_points",
    "deconvolve",
    "differential",
    "dnm",
    "eigengenes",
    "enrich",
    "faime",
    "fec_tests",
    "fit_dynamics",
    "go_similarity",
    "gsva",
    "kaplan_meier",
    "lasso_cox",
    "logrank",
    "overlap_probability",
    "pam",
    "pathway_vectors",
    "pool_cohorts",
    "proportional_hazards",
    "pseudotime",
    "rxa_gsp",
    "score",
    "ssgsea",
    "state_events",
    "state_space",
    "surprisal",
    "time_to_leukemia",
    "validate_dynamics",
]
