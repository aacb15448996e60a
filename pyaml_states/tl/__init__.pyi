from ._associations import agreement, correlate, pam
from ._ccc import ccc, commute_times, sample_ccc
from ._cell_type_expression import cell_type_expression
from ._compare_groups import compare_groups, fec_tests
from ._cox import cox, cox_table, proportional_hazards
from ._cox_screen import cox_screen
from ._critical_points import critical_points
from ._deconvolve import deconvolve
from ._differential import differential
from ._dnm import dnm, overlap_probability
from ._evaluate import concordance, roc, survival_groups, time_auc
from ._fit_dynamics import fit_dynamics
from ._group_ccc import group_ccc
from ._known_mixtures import compare_deconvolution, pseudobulk_mixtures
from ._lasso_cox import lasso_cox
from ._logrank import kaplan_meier, logrank
from ._pathways import eigengenes, enrich, pathway_vectors
from ._relevance import coexpression, go_similarity
from ._rxa_gsp import rxa_gsp
from ._score import score
from ._set_scores import faime, gsva, pool_cohorts, ssgsea
from ._signature import build_signature
from ._signature_size import choose_signature
from ._state_events import state_events
from ._state_space import pseudotime, state_space
from ._surprisal import surprisal
from ._time_to_leukemia import time_to_leukemia, validate_dynamics

__all__ = [
    "agreement",
    "build_signature",
    "ccc",
    "cell_type_expression",
    "choose_signature",
    "coexpression",
    "commute_times",
    "compare_deconvolution",
    "compare_groups",
    "concordance",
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
    "group_ccc",
    "gsva",
    "kaplan_meier",
    "lasso_cox",
    "logrank",
    "overlap_probability",
    "pam",
    "pathway_vectors",
    "pool_cohorts",
    "proportional_hazards",
    "pseudobulk_mixtures",
    "pseudotime",
    "roc",
    "rxa_gsp",
    "sample_ccc",
    "score",
    "ssgsea",
    "state_events",
    "state_space",
    "surprisal",
    "survival_groups",
    "time_auc",
    "time_to_leukemia",
    "validate_dynamics",
]
