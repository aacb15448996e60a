import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import pyaml_states as aml
from tests.helpers import close, matrix, samples, two_clusters

X = {"x": "x", "disease_side": "high"}


def fitted(x, group=None, **options):
    adata = samples(x=x) if group is None else samples(x=x, group=group)
    if group is not None:
        options |= {"groupby": "group", "control": group[0]}
    aml.tl.critical_points(adata, **X, n_boot=0, **options)
    return adata.uns["critical_points"]


def points(x, **options):
    return fitted(x, **options)["points"]


def axis_of(values, ill, **options):
    adata = matrix(values, "log2")
    adata.obs["ill"] = ill
    adata.obs["mouse"] = options.pop("mouse", np.arange(len(ill)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", aml.DataWarning)
        aml.tl.state_space(adata, "ill", control=False, subject="mouse", **options)
    return adata


def verdict(adata):
    return adata.uns["state_space"]["table"].iloc[0]


@pytest.fixture(scope="module")
def gse33223(data):
    adata = aml.io.read(data / "normal_vs_aml/GSE33223_log2_kegg_genes.tsv.gz", scale="log2")
    adata.obs["group"] = pd.read_csv(data / "normal_vs_aml/GSE33223_groups.tsv.gz", sep="\t", index_col=0)["group"]
    return adata


def test_axis_equals_a_plain_svd_and_projects_the_rest():
    adata = aml.datasets.simulate_mice(6, 6)
    train = (adata.obs["month"] % 2 == 0).to_numpy()
    aml.tl.state_space(adata, "group", control="control", component=2, mask_obs=train, n_folds=0, subject="mouse")
    log = np.log2(adata.X / adata.X.sum(axis=1, keepdims=True) * 1e6 + 1)
    log -= log[train].mean(axis=0)
    x = log @ np.linalg.svd(log[train], full_matrices=False)[2][1]
    x -= x[train & (adata.obs["group"] == "control")].mean()
    close(adata.obs["state_x"], x * np.sign(x[train].sum()), 1e-8)


def test_bad_axes():
    adata = aml.datasets.simulate_cohort(60)
    with pytest.raises(aml.InputError, match="only one group"):
        aml.tl.state_space(adata[:15].copy(), "group", control="healthy")
    with pytest.warns(aml.DataWarning, match="No separation"):
        aml.tl.state_space(adata, "sex", control="male")
    with pytest.raises(aml.InputError, match="No separation"):
        aml.tl.critical_points(adata)
    with pytest.raises(aml.InputError, match="direction"):
        aml.tl.critical_points(adata, x="true_x")


def test_the_barrier_is_recovered():
    def draws(rng):
        x = rng.uniform(-0.6, 1.6, 20_000)
        u = 120 * (x**4 / 4 - 1.42 * x**3 / 3 + 0.21 * x**2)
        return x[rng.random(len(x)) < np.exp(u.min() - u)][:400]

    found = [fitted(draws(np.random.default_rng(seed))) for seed in range(20)]
    assert sum(call["barrier"] == "supported" and abs(call["points"][1] - 0.42) < 0.05 for call in found) >= 17


@pytest.mark.filterwarnings("ignore:.*far beyond")
@pytest.mark.parametrize(
    ("shape", "arguments"), [("normal", (0, 1)), ("uniform", (0, 1)), ("gamma", (2, 1)), ("standard_t", (3,))]
)
def test_one_mode_gets_landmarks_but_no_barrier(shape, arguments):
    rng = np.random.default_rng(0)
    found = [fitted(getattr(rng, shape)(*arguments, 300)) for _ in range(25)]
    assert np.mean([call["barrier"] == "supported" for call in found]) <= 0.08
    assert all((np.diff(call["points"]) > 0).all() and call["table"]["n"].sum() == 300 for call in found)


@pytest.mark.parametrize(("method", "n_wells"), [("likelihood", 2), ("likelihood", 3), ("boltzmann", 2), ("kde", 2)])
def test_without_wells_the_landmarks_are_centroids(method, n_wells):
    adata = samples(x=stats.norm.ppf(np.linspace(0.001, 0.999, 500)))
    aml.tl.critical_points(adata, **X, method=method, n_wells=n_wells, n_boot=4)
    call = adata.uns["critical_points"]
    close(call["points"][::2], {2: [-0.798, 0.798], 3: [-1.224, 0, 1.224]}[n_wells], 0.05)  # Lloyd and Max's levels
    assert call["barrier"] == "not supported"


def test_a_gap_between_recruited_groups_is_no_barrier():
    rng = np.random.default_rng(0)
    drift = np.r_[rng.uniform(0, 0.3, 60), rng.uniform(0.7, 1, 60)]
    call = fitted(drift, ["early"] * 60 + ["late"] * 60)
    assert call["barrier"] == "not testable"
    close(call["points"], [0.15, 0.5, 0.85], 0.05)
    three = fitted(np.r_[rng.uniform(0, 0.3, 30), drift], ["none"] * 30 + ["early"] * 60 + ["late"] * 60)
    assert three["barrier"] == "not testable"
    controls = rng.normal(0, 0.1, 30)
    groups = ["control"] * 30 + ["case"] * 150
    assert fitted(np.r_[controls, two_clusters()], groups)["barrier"] == "supported"
    assert fitted(np.r_[controls, np.linspace(0, 1, 150)], groups)["barrier"] == "not supported"


def test_three_wells_intervals_and_the_low_side():
    adata = aml.datasets.simulate_states(1500, points=[0, -0.21, -0.5, -0.79, -1], steepness=8000)
    aml.tl.critical_points(adata, x="x", disease_side="low", n_wells=3, n_boot=50)
    table = adata.uns["critical_points"]["table"]
    close(table["x"], [0, -0.21, -0.5, -0.79, -1], 0.03)
    assert ((table["ci_low"] < table["x"]) & (table["x"] < table["ci_high"])).all()


def test_boltzmann_matches_the_count_ratio():
    x = np.r_[np.random.default_rng(0).normal(0, 0.1, 60), np.random.default_rng(1).normal(1, 0.1, 140)]
    landscape = aml.Landscape(points(x, method="boltzmann", steepness=80), alpha=80, diffusion=1)
    close(np.exp(-landscape.potential(landscape.points[2])), 140 / 60, 1e-9)


def test_few_tight_controls_still_make_a_well():
    rng = np.random.default_rng(0)
    adata = samples(x=np.r_[rng.normal(0, 0.05, 70), rng.normal(1, 0.3, 430)], group=["n"] * 70 + ["aml"] * 430)
    aml.tl.critical_points(adata, **X, groupby="group", control="n", n_boot=0)
    close(adata.uns["critical_points"]["control_point"], 0, 0.02)
    close(adata.uns["critical_points"]["points"][0], 0, 0.15)


def test_selection_on_real_cells_and_on_permuted_labels(data):
    adata = aml.datasets.corces2016()
    adata = adata[adata.obs["group"].isin(["progenitor", "leukemic"])].copy()
    aml.tl.state_space(adata, "group", control="progenitor", select="mi", subject="donor")
    x, ill = adata.obs["state_x"], adata.obs["group"] == "leukemic"
    assert x[ill].min() > x[~ill].max() and adata.uns["state_space"]["table"]["cv_auc"].iloc[0] > 0.9
    adata = adata[:, ::10].copy()
    areas = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", aml.DataWarning)
        for seed in range(10):
            adata.obs["shuffled"] = np.random.default_rng(seed).permutation(ill.to_numpy())
            aml.tl.state_space(adata, "shuffled", control=False, select="mi", subject=False)
            areas.append(adata.uns["state_space"]["table"]["cv_auc"].iloc[0])
    close(np.mean(areas), 0.5, 0.1)


def test_pathway_sums():
    adata = aml.datasets.simulate_cohort(40)
    names = adata.var_names.tolist()
    sets = {"a": [*names[:40], names[0], "unmeasured"]}
    aml.tl.state_space(adata, "group", control="healthy")
    row = aml.tl.pathway_vectors(adata, sets, genes=names[30:130]).iloc[0]
    loading = adata.varm["state_loadings"]["disease"]
    close(row[["disease", "differential_disease"]], [loading[:40].sum(), loading[30:40].sum()], 1e-12)


@pytest.mark.parametrize("method", ["likelihood", "boltzmann", "kde"])
@pytest.mark.parametrize("wild", [(2.5,), (-1,), (-30, 4, 40)])
def test_a_wild_sample_neither_hides_nor_moves_the_barrier(method, wild):
    with pytest.warns(aml.DataWarning, match="far beyond"):
        close(points(two_clusters(*wild), method=method), points(two_clusters(), method=method), 1e-9)


def test_masked_controls_do_not_move_the_control_point():
    adata = samples(x=two_clusters(), healthy=np.arange(150) < 60)
    kept = np.arange(150) // 10 != 5
    aml.tl.critical_points(adata, **X, groupby="healthy", control=True, mask_obs=kept, n_boot=0)
    close(adata.uns["critical_points"]["control_point"], two_clusters()[:50].mean(), 1e-12)


def test_arguments_that_cannot_be_used_are_refused():
    adata, landscape = samples(x=two_clusters()), aml.Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
    for call, cause in (
        (lambda: aml.tl.critical_points(adata, **X, control="healthy"), "control needs groupby"),
        (lambda: aml.tl.critical_points(adata, **X, method="boltzmann", steepness=-1), "positive"),
        (lambda: aml.tl.validate_dynamics(adata, time="x"), "both time and event"),
        (lambda: landscape.treat(landscape, (1, 2, 3)), "start, stop"),
        (lambda: landscape.simulate([0, 1], 2, n_paths=5), "one per path"),
    ):
        with pytest.raises(aml.InputError, match=cause):
            call()


@pytest.mark.filterwarnings("ignore:.*far beyond")
@pytest.mark.parametrize("seed", range(5))
def test_wells_of_unequal_width_are_placed_at_their_centres(seed):
    rng = np.random.default_rng(seed)
    call = fitted(np.r_[rng.normal(0, 0.04, 70), rng.normal(1, 0.3, 430)], ["control"] * 70 + ["case"] * 430)
    assert call["fit"] == "two widths"
    close(call["points"][::2], [0, 1], 0.05)


def test_gse33223_separates_on_several_components_and_gets_labels(gse33223):
    adata = aml.tl.state_space(gse33223, "group", control="normal", copy=True)
    assert verdict(adata)["cv_auc"] > 0.95 and verdict(adata)["n_components"] > 1 and verdict(adata)["separated"]
    scores = PCA(verdict(adata)["n_components"], svd_solver="full").fit_transform(adata.X.astype(float))
    plain = LinearDiscriminantAnalysis().fit_transform(scores, adata.obs["group"])[:, 0]
    close(abs(np.corrcoef(plain, adata.obs["state_x"] + adata.obs["state_optimism"])[0, 1]), 1, 1e-9)
    loadings = adata.varm["state_loadings"].to_numpy()
    close(loadings.T @ loadings, np.eye(2), 1e-9)
    aml.tl.critical_points(adata, n_boot=20)
    assert adata.uns["critical_points"]["barrier"] == "not testable"
    wrong_end = np.where(adata.obs["group"] == "normal", "c3", "c1")
    assert (adata.obs["state_label"] == wrong_end).sum() <= 1
    close(verdict(adata)["auc"], verdict(adata)["cv_auc"], 1e-12)
    single = aml.tl.state_space(gse33223, "group", control="normal", combine=False, n_perm=0, copy=True)
    assert verdict(single)["n_components"] == 1 and verdict(single)["auc"] < 0.9


def faint_disease(n, n_genes, rng):
    """Simulated: a disease that is weaker than each of twelve other factors, so no single component shows it."""
    ill = np.arange(n) % 2 == 1
    factors = rng.normal(size=(n, 12)) @ rng.normal(0, 0.4, (12, n_genes))
    return rng.normal(8, 1, (n, n_genes)) + factors + np.outer(ill, rng.normal(0, 0.35, n_genes)), ill


def test_new_samples_are_placed_and_labelled_like_the_cohort():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(5):
        values, ill = faint_disease(240, 500, rng)
        cohort = axis_of(values[:40], ill[:40], combine=True, n_folds=0)
        aml.tl.critical_points(cohort, n_boot=0)
        new = aml.Reference.from_adata(cohort, private=True).apply(matrix(values[40:], "log2"), copy=True)
        for adata, sick in ((cohort, ill[:40]), (new, ill[40:])):
            x = adata.obs["state_x"]
            found.append([(adata.obs["state_label"] == "c2").mean(), x[~sick].mean(), x[sick].mean(), x[sick].std()])
    own, new = np.reshape(found, (5, 2, 4)).mean(axis=0)
    assert abs(new[0] - own[0]) < 0.1
    assert np.abs(new[1:] - own[1:]).max() < 0.1 * own[2]


@pytest.mark.parametrize("n_genes", [12, 200])
def test_every_sample_of_a_subject_is_placed_by_a_refit_without_it(n_genes):
    values, ill = faint_disease(36, n_genes, np.random.default_rng(0))
    mouse = np.arange(36) % 12
    mouse[-2:] = 12  # never in the fit
    in_fit = np.arange(36) < 24
    adata = axis_of(values, ill, mouse=mouse, mask_obs=in_fit, combine=True, n_folds=0)

    def fit(train):
        pca = PCA(min(n_genes, 2 * (train.sum() - 1) // 3), svd_solver="full")
        x = make_pipeline(pca, LinearRegression()).fit(values[train], ill[train]).predict(values)
        x -= x[train & ~ill].mean()
        return x / x[train & ill].mean()

    expected = np.array([fit(in_fit & (mouse != mouse[i]))[i] for i in range(36)])
    expected -= expected[in_fit & ~ill].mean()
    x = adata.obs["state_x"].to_numpy()
    close(x / x[in_fit & ill].mean(), expected / expected[in_fit & ill].mean(), 1e-8)
    close(adata.obsm["X_state"][:, 1], x, 1e-12)
    close(verdict(adata)["auc"], roc_auc_score(ill[in_fit], x[in_fit]), 1e-12)
    assert (adata.obs["state_optimism"][-2:] == 0).all()


def test_held_out_places_depend_on_neither_the_seed_nor_the_order_of_samples():
    rng = np.random.default_rng(0)
    adata = axis_of(*faint_disease(90, 100, rng), combine=True, n_perm=0)
    other = aml.tl.state_space(
        adata[rng.permutation(90)], "ill", control=False, combine=True, n_perm=0, rng=1, copy=True
    )
    close(other.obs["state_x"][adata.obs_names], adata.obs["state_x"], 1e-8)


def test_a_group_of_one_subject_is_left_out_a_sample_at_a_time():
    values, ill = faint_disease(20, 100, np.random.default_rng(0))
    lone = axis_of(values, ill, mouse=np.where(ill, np.arange(20), 0), combine=True)
    close(lone.obs["state_x"], axis_of(values, ill, combine=True, n_folds=0).obs["state_x"], 1e-8)


def test_a_reference_still_sees_changes_behind_held_out_places():
    adata = axis_of(*faint_disease(30, 200, np.random.default_rng(0)), combine=True, n_folds=0)
    again = aml.Reference.from_adata(adata, private=True).apply(matrix(adata.X, "log2"), copy=True)
    close(again.obs["state_x"], adata.obs["state_x"], 1e-8)
    moved = adata.copy()
    moved.obs["state_x"] *= 2
    changed = adata.copy()
    changed.X = adata.X[::-1].copy()
    del adata.obs["state_optimism"]
    for stale in (moved, changed, adata):
        with pytest.raises(aml.InputError, match="stale"):
            aml.Reference.from_adata(stale)


def test_the_cross_validation_equals_a_refit_without_each_sample(gse33223):
    values = gse33223.X[:, ::10].astype(float)
    ill = (gse33223.obs["group"] != "normal").to_numpy()
    places = []
    for left_out in range(30):
        train = np.arange(30) != left_out
        model = make_pipeline(PCA(18, svd_solver="full"), LinearRegression()).fit(values[train], ill[train])
        x = model.predict(values)
        origin = x[train & ~ill].mean()
        places.append((x[left_out] - origin) / (x[train & ill].mean() - origin))
    close(verdict(axis_of(values, ill, combine=True))["cv_auc"], roc_auc_score(ill, places), 1e-12)


@pytest.mark.parametrize("n_controls", [2, 3, 10])
def test_shuffled_groups_of_real_samples_do_not_separate(gse33223, n_controls):
    rng = np.random.default_rng(0)
    found = [axis_of(gse33223.X[:, ::20], rng.permutation(30) >= n_controls, n_perm=99) for _ in range(25)]
    assert sum(verdict(adata)["separated"] for adata in found) <= 3


def test_too_few_subjects_leave_the_axis_untested():
    rng = np.random.default_rng(0)
    mouse = np.repeat(np.arange(6), 5)
    values = rng.normal(8, 1, (6, 50))[mouse] + rng.normal(0, 0.1, (30, 50))
    adata = axis_of(values, mouse < 3, mouse=mouse)
    assert verdict(adata)["separation"] == "untested" and not verdict(adata)["separated"]
    aml.tl.critical_points(adata, n_boot=0)
    assert adata.obs["state_label"].notna().all()


def test_only_the_sets_that_were_planted_point_along_the_axis():
    adata = aml.datasets.simulate_cohort(80)
    aml.tl.state_space(adata, "group", control="healthy")
    table = aml.tl.pathway_vectors(adata, aml.datasets.simulate_gene_sets())
    clear = set(table.index[table["q_value"] < 0.05])
    assert {"SIMULATED_DISEASE_UP", "SIMULATED_DISEASE_DOWN"} <= clear
    assert not [name for name in clear if "RANDOM" in name]


@pytest.mark.r("limma")
def test_events_along_an_untested_axis_need_groups_that_differ():
    rng = np.random.default_rng(0)
    values = rng.normal(8, 0.3, (6, 200))
    values[[2, 3], :50] += 3  # two of the four cases are of another subtype
    adata = axis_of(values, np.arange(6) >= 2)
    aml.tl.critical_points(adata, n_boot=0)
    with pytest.raises(aml.InputError, match="no gene differs"):
        aml.tl.state_events(adata)


def test_events_along_an_axis_that_does_not_separate_are_refused():
    adata = aml.datasets.simulate_cohort(40)
    with pytest.warns(aml.DataWarning, match="No separation"):
        aml.tl.state_space(adata, "sex", control="male")
    adata.obs["own"] = adata.obs["true_x"]
    aml.tl.critical_points(adata, x="own", disease_side="high", n_boot=0)
    with pytest.raises(aml.InputError, match="No separation"):
        aml.tl.state_events(adata)


@pytest.mark.parametrize("n_genes", [4, 300])
def test_a_large_cohort_gives_the_svd_component(n_genes):
    rng, ill = np.random.default_rng(0), np.arange(1300) % 2 == 1
    values = rng.normal(8, 1, (1300, n_genes)) + 3 * np.outer(ill, rng.random(n_genes))
    adata = matrix(values, "log2")
    adata.obs["group"] = np.where(ill, "AML", "healthy")
    aml.tl.state_space(adata, "group", control="healthy")
    u, s, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    close(np.abs(adata.obs["state_x"] - adata.obs["state_x"].mean()), np.abs(u[:, 0] * s[0]), 1e-9)
