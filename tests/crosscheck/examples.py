"""Simulated data with a result of every tool."""

import numpy as np
import pandas as pd

import pyaml_states as aml
from tests.helpers import OS


def all_results(analysed):
    return {"cohort": cohort(analysed), "states": states(), "marrow": marrow()}


def cohort(adata):
    signature = aml.datasets.simulate_signature()
    for method in ("weighted", "nnls"):
        aml.tl.deconvolve(adata, signature, method=method, key_added=method)
    aml.tl.differential(adata, "group", "AML", control="healthy", method="voom")
    aml.tl.lasso_cox(adata, **OS, n_repeats=2, n_folds=4, n_outer=0)
    adata.obs["site"] = pd.Categorical(np.array(["a", "b", "c"])[np.arange(adata.n_obs) % 3])
    for test in ("rank", "anova"):
        for groupby in ("site", "group"):
            aml.tl.compare_groups(adata, groupby, test=test, key_added=f"{test}_{groupby}")
    aml.tl.agreement(adata, "score", "genes")
    aml.tl.enrich(adata, list(adata.var_names[:100]), aml.datasets.simulate_gene_sets(40, 1000))
    aml.tl.roc(adata, "score", "sex", "male", key_added="roc_sex")
    aml.tl.state_space(adata, "group", control="healthy", combine=True, n_perm=0, key_added="combined")
    adata.obs["block"] = np.arange(adata.n_obs) % (adata.n_obs // 2)
    in_fit = np.arange(adata.n_obs) % 7 > 0
    options = {"subject": "block", "mask_obs": in_fit, "key_added": "by_block"}
    aml.tl.state_space(adata, "group", control="healthy", combine=True, n_perm=0, **options)
    return adata


def states():
    adata = aml.datasets.simulate_cohort(60, 1000)
    sets = aml.datasets.simulate_gene_sets(10, 1000)
    aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
    aml.tl.critical_points(adata, n_boot=0)
    aml.tl.state_events(adata, method="voom")
    aml.tl.pathway_vectors(adata, sets, n_perm=0)
    aml.tl.coexpression(adata, sets["SIMULATED_MODULE_1"][:12], "group", "AML", n_perm=0)
    aml.tl.surprisal(adata)
    aml.tl.fec_tests(adata, **OS)
    aml.tl.cox(adata, ["state_x", "sex"], **OS)
    aml.tl.proportional_hazards(adata)
    aml.tl.state_space(adata, "sex", control="male", n_perm=0, key_added="later")
    return adata


def marrow():
    adata = aml.datasets.simulate_marrow(12)
    adata.obs["patient"] = np.arange(12) // 2
    adata.obs["visit"] = ["diagnosis", "relapse"] * 6
    aml.tl.composition(adata)
    aml.tl.composition_change(adata, "visit", subject="patient")
    return adata
