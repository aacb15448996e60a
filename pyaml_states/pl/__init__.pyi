from ._composition import composition, composition_change, maturity
from ._differential import differential_heatmap, volcano
from ._dynamics import density, potentials, predicted_survival, schedules, simulated_paths, trajectories, treated_paths
from ._fractions import fit_quality, fractions, fractions_by_group, fractions_vs_truth, signature
from ._genes import eigengene_heatmap, eigengenes, loading_angles, pathway_vectors
from ._heatmap import score_heatmap
from ._hierarchy import dendrogram, gene_network, group_ccc
from ._markers import auc_by_time, distribution, lasso_path, roc, score_correlations
from ._modules import empirical_p, module_network, module_scores
from ._patients import patient_network, patient_pair, patient_processes
from ._prognosis import added_value, calibration, survival_probabilities
from ._relevance import coexpression_network, coexpression_volcano, go_network
from ._samples import sample_checks
from ._states import gene, marker, potential, state_space
from ._surprisal import amplitudes, barcodes, fec, fec_landscape, process_network, reconstruction, steady_state
from ._survival import cumulative_incidence, forest, kaplan_meier

__all__ = [
    "added_value",
    "amplitudes",
    "auc_by_time",
    "barcodes",
    "calibration",
    "coexpression_network",
    "coexpression_volcano",
    "composition",
    "composition_change",
    "cumulative_incidence",
    "dendrogram",
    "density",
    "differential_heatmap",
    "distribution",
    "eigengene_heatmap",
    "eigengenes",
    "empirical_p",
    "fec",
    "fec_landscape",
    "fit_quality",
    "forest",
    "fractions",
    "fractions_by_group",
    "fractions_vs_truth",
    "gene",
    "gene_network",
    "go_network",
    "group_ccc",
    "kaplan_meier",
    "lasso_path",
    "loading_angles",
    "marker",
    "maturity",
    "module_network",
    "module_scores",
    "pathway_vectors",
    "patient_network",
    "patient_pair",
    "patient_processes",
    "potential",
    "potentials",
    "predicted_survival",
    "process_network",
    "reconstruction",
    "roc",
    "sample_checks",
    "schedules",
    "score_correlations",
    "score_heatmap",
    "signature",
    "simulated_paths",
    "state_space",
    "steady_state",
    "survival_probabilities",
    "trajectories",
    "treated_paths",
    "volcano",
]
