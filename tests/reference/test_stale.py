import io

import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import OS, TE, assert_same_results, bare, close, survival_cohort

SIGNATURE = aml.datasets.simulate_signature()


@pytest.fixture
def cohort():
    return aml.datasets.simulate_cohort(40, 1000)


def test_a_score_is_kept_if_its_fractions_are_the_same_and_named_if_not(cohort):
    aml.tl.deconvolve(cohort, SIGNATURE)
    aml.tl.score(cohort, {"stem": 5, "myeloid": -3})
    aml.tl.deconvolve(cohort, SIGNATURE)
    assert "score" in assert_same_results(aml.Reference.from_adata(cohort).apply(bare(cohort), copy=True), cohort)
    aml.tl.deconvolve(cohort, SIGNATURE, method="nnls")
    with pytest.warns(aml.DataWarning, match="'score', since it is stale"):
        assert list(aml.Reference.from_adata(cohort).models) == ["deconvolve"]


def test_gsva_needs_the_samples_that_it_compared(cohort):
    aml.tl.gsva(cohort, aml.datasets.simulate_gene_sets(20, 1000))
    renamed = cohort.copy()
    renamed.obs_names = [*cohort.obs_names[:20], *map(str, range(20))]
    for changed in (cohort[:30].copy(), renamed):
        with pytest.raises(aml.InputError, match="stale"):
            aml.Reference.from_adata(changed)
    reordered = cohort[::-1].copy()
    assert_same_results(aml.Reference.from_adata(reordered, private=True).apply(bare(cohort), copy=True), cohort)


def test_a_matrix_that_has_changed_is_noticed(cohort):
    aml.tl.score(cohort, {"SIM0001": 1, "SIM0400": -2})
    cohort.X[:, 0] *= 8
    with pytest.raises(aml.InputError, match="stale"):
        aml.Reference.from_adata(cohort)


def test_times_are_frozen_with_the_fit_that_gave_them():
    series = aml.datasets.simulate_time_series(30)
    options = {"subject": "subject", "timepoint": "time", "x": "state_x"}
    x = series.obs["x"].to_numpy()
    series = anndata.AnnData(np.column_stack([x + 5, 5 - x]), series.obs)
    aml.pp.set_scale(series, "log2")
    aml.tl.score(series, {"0": 1}, key_added="state_x")
    aml.tl.fit_dynamics(series, **options, disease_side="high")
    aml.tl.time_to_leukemia(series)
    aml.tl.fit_dynamics(series, **options, disease_side="high", method="msd", key_added="msd")
    new = aml.Reference.from_adata(series).apply(series, history=True, key_added="new", copy=True)
    close(new.obs["new_time_to_leukemia"], series.obs["time_to_leukemia"], 1e-8)


def test_curves_of_other_samples_or_outcomes_are_refused(cohort, tmp_path):
    aml.tl.logrank(cohort, "sex", **OS)
    edited, shuffled, renamed = cohort.copy(), cohort.copy(), cohort.copy()
    edited.obs.loc[cohort.obs_names[-1], "os_months"] += 1
    shuffled.obs["sex"] = np.roll(cohort.obs["sex"], 1)
    renamed.obs_names = "new_" + cohort.obs_names
    for changed in (cohort[:30].copy(), edited, shuffled):
        with pytest.raises(aml.InputError, match="stale"):
            aml.pl.kaplan_meier(changed)
    aml.io.write(cohort, tmp_path / "a.h5ad")
    for same in (renamed, cohort[::-1].copy(), aml.io.read(tmp_path / "a.h5ad")):
        assert len(aml.pl.kaplan_meier(same).lines) == 4


def test_free_energy_by_gene_needs_every_gene(cohort):
    aml.tl.surprisal(cohort)
    sample = cohort.obs["fec"].abs().idxmax()
    with pytest.raises(aml.InputError, match="stale"):
        aml.get.fec_by_gene(cohort[:, :800].copy(), sample)


def through_csv(table, **options):
    return pd.read_csv(io.StringIO(table.round(3).to_csv()), **options)


@pytest.mark.r("glmnet")
def test_training_patients_are_known_however_the_weights_and_samples_travel():
    adata, other = survival_cohort(0, 100), survival_cohort(1, 100)
    for seed, cohort in enumerate((adata, other)):
        cohort.obs["time"] += 1
        cohort.obsm["x"] = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 12)), cohort.obs_names)
        cohort.obsm["x"] = cohort.obsm["x"].add_prefix("f").assign(a=cohort.obs["a"])
    table = aml.tl.lasso_cox(adata, **TE, use="x", n_repeats=1, n_folds=3, n_outer=3)
    held_out = adata.uns["lasso_cox"]["held_out"]["score"].to_numpy()
    stored = aml.get.table(adata, "lasso_cox")
    routes = [table.round(2), table["coef"].round(2), stored, stored["coef"], table[table["coef"] != 0]]
    for weights in [*routes, through_csv(table, index_col=0), through_csv(table)]:
        joined = anndata.concat([other, adata], index_unique="-")
        aml.tl.score(joined, weights, key_added="risk")
        assert joined.obs["risk_trained"].tolist() == [False] * 100 + [True] * 100
        close(joined.obs["risk_cv"][100:], held_out, 1e-12)
    adata.obs_names = "new_" + adata.obs_names
    aml.tl.score(adata, table["coef"].round(2).to_dict(), key_added="risk")
    close(adata.obs["risk_cv"], held_out, 1e-12)
    with pytest.warns(aml.DataWarning, match="cross-validated"):
        aml.tl.concordance(anndata.concat([adata[:50], adata[50:]]), "risk", **TE)
    aml.tl.score(other, table, key_added="risk")
    for join in ("inner", "outer"):
        with pytest.raises(aml.InputError, match="lost when the cohorts were joined"):
            aml.tl.concordance(anndata.concat([adata, other], join=join), "risk", **TE)
