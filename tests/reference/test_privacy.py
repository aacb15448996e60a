"""Attempts to get patients back from shared files: from one, and from two that differ by a patient."""

import anndata
import h5py
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import pyaml_states as aml
from calibration.topics._mice import AXIS, Genome, mouse_study
from tests.helpers import OS, assert_same_results, bare, close, matrix, tsv

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
MAX_GAIN = 0.25


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item[()]}) if isinstance(item, h5py.Dataset) else None)
    return {name: np.asarray(values) for name, values in found.items() if np.asarray(values).dtype.kind in "fiu"}


def log_cpm(cohort):
    counts = np.asarray(cohort.X, dtype=float)
    return np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1)


def matches(stored, own):
    """How many of the stored numbers equal one of the patients' to twelve digits."""
    own = np.unique(own[np.isfinite(own) & (own != np.rint(own))])
    stored = stored[np.isfinite(stored)]
    nearest = own[np.searchsorted(own, stored - 1e-12 * np.abs(stored)).clip(max=len(own) - 1)]
    return int(np.isclose(stored, nearest, rtol=1e-12, atol=0).sum())


def exact_values(path, cohort):
    log = log_cpm(cohort)
    scores = cohort.obs[["lsca", "lsc17", "plsc6", "aps", "state_x", "fec"]].to_numpy()
    own = [log, np.exp2(log) - 1, log.mean(axis=0), scores, np.abs(scores)]
    stored = np.concatenate([values.ravel() for values in datasets(path).values() if values.dtype.kind == "f"])
    return matches(np.unique(stored), np.concatenate([values.ravel() for values in own]))


def gene_vectors(cohort, path):
    """Genes × every array in the cohort's shared file that has a number per gene, and which genes each model lists."""
    aml.Reference.from_adata(cohort).save(path)
    arrays = datasets(path)
    lists = [genes for name, genes in arrays.items() if name.endswith("columns/source") and len(genes) > 500]
    domains = {len(genes): genes for genes in (np.arange(cohort.n_vars), *lists)}
    vectors = [np.isin(np.arange(cohort.n_vars), genes)[:, None] for genes in domains.values()]
    for values in arrays.values():
        if values.dtype.kind == "f" and values.ndim and len(values) in domains:
            vectors.append(np.zeros((cohort.n_vars, values[0].size)))
            vectors[-1][domains[len(values)]] = np.nan_to_num(values.reshape(len(values), -1))
    return np.hstack(vectors), anndata.read_h5ad(path).var[["mean", "sd"]].fillna(0).to_numpy().T


def explained(deviation, *vectors):
    """By least squares, which knows the best combination although nobody who has only the files does."""
    design = np.column_stack(vectors).astype(float)
    design /= np.linalg.norm(design, axis=0).clip(1e-12)
    residuals = deviation - design @ np.linalg.lstsq(design, deviation, rcond=1e-9)[0]
    return 1 - residuals @ residuals / (deviation @ deviation)


def gain(deviation, without, with_patient):
    (before, (mean, sd)), (after, (new_mean, new_sd)) = without, with_patient
    moved = new_mean - mean
    widened = new_sd**2 - sd**2
    far = np.abs(moved) > 2 * np.median(np.abs(moved / (sd + 0.1))) * (sd + 0.1)
    transforms = [widened, np.sign(moved) * np.sqrt(widened.clip(0)), np.abs(moved), moved * far, moved / (sd + 0.1)]
    return explained(deviation, before, after, *transforms) - explained(deviation, before)


@pytest.fixture(scope="module")
def children(target, data):
    """TARGET on every fourth gene, which leaves less room for noise than all the genes do."""
    cohort = target[:, ::4].copy()
    aml.pp.set_scale(cohort, "counts", library_size="total", check=False)
    code = tsv(data / "target_aml/samples.tsv").loc[cohort.obs_names, "Primary Cytogenetic Code"]
    cohort.obs["cbf"] = np.where(code.isin(["t(8;21)", "inv(16)"]), "yes", "no")
    return cohort[np.random.default_rng(0).permutation(cohort.n_obs)].copy()


def with_axis(cohort):
    cohort = aml.tl.state_space(cohort, "cbf", control="no", n_folds=0, copy=True)
    aml.tl.score(cohort, {cohort.var_names[0]: 1})
    return cohort


@pytest.mark.parametrize("n", [12, 30, 189])
def test_two_files_that_differ_by_a_patient_do_not_give_that_patient(children, n, tmp_path):
    log = log_cpm(children)
    whole = gene_vectors(with_axis(children[:n]), tmp_path / "r.h5ad")
    gains = []
    for patient in range(20):
        if n == children.n_obs:
            others = np.delete(np.arange(n), patient)
            files = gene_vectors(with_axis(children[others]), tmp_path / "r.h5ad"), whole
        else:
            patient += n
            others = np.arange(n)
            files = whole, gene_vectors(with_axis(children[[*others, patient]]), tmp_path / "r.h5ad")
        gains.append(gain(log[patient] - log[others].mean(axis=0), *files))
    assert max(gains) < MAX_GAIN


def test_the_attempt_succeeds_on_exact_figures(children):
    log = log_cpm(children[:13])
    exact = [np.array([rows.mean(axis=0), rows.std(axis=0)]) for rows in (log[:12], log)]
    assert gain(log[12] - log[:12].mean(axis=0), *((own.T, own) for own in exact)) > 0.7


def test_a_patient_with_many_samples_counts_once(children, tmp_path):
    def visits(rows):
        counts = np.random.default_rng(0).poisson(children.X[rows]).astype(float)
        cohort = matrix(counts, genes=children.var_names, patient=rows, cbf=children.obs["cbf"].to_numpy()[rows])
        aml.pp.set_scale(cohort, "counts", library_size="total", check=False)
        return cohort

    log = log_cpm(children)
    without = gene_vectors(with_axis(visits(list(range(12)))), tmp_path / "r.h5ad")
    for patient in range(12, 16):
        repeated = gene_vectors(with_axis(visits([*range(12), *[patient] * 8])), tmp_path / "r.h5ad")
        assert gain(log[patient] - log[:12].mean(axis=0), without, repeated) < MAX_GAIN
    # The same samples, once with their patients named and once without.
    twice = with_axis(visits([*range(12), 3]))
    named, unnamed = (aml.Reference.from_adata(twice, subject=subject).genes["mean"] for subject in ("patient", False))
    assert explained(log[3] - log[:12].mean(axis=0), named - unnamed) < MAX_GAIN
    one_more = gene_vectors(with_axis(visits([*range(12), 3])), tmp_path / "r.h5ad")
    assert gain(log[3] - log[:12].mean(axis=0), without, one_more) < MAX_GAIN
    for rows, n in (([0] * 12, 1), (list(range(9)) * 2, 9)):
        cohort = aml.tl.score(visits(rows), {children.var_names[0]: 1}, copy=True)
        with pytest.raises(aml.InputError, match=f"at least 10 patients, and this cohort has {n}\\."):
            aml.Reference.from_adata(cohort)
        assert aml.Reference.from_adata(cohort, private=True).n_patients == n


def test_an_axis_that_rests_on_a_few_ill_mice_does_not_give_their_last_visits(tmp_path):
    rng = np.random.default_rng(0)
    mice = mouse_study(Genome.draw(rng, 15_000), rng, n=8)
    mice = mice[~mice.obs["mouse"].isin(["m4", "m5", "m6", "m7"])]
    log = log_cpm(mice)

    def shared_and_exact(rows):
        study = aml.tl.state_space(mice[rows].copy(), **AXIS, n_folds=0, copy=True)
        shared = gene_vectors(study, tmp_path / "r.h5ad")
        assert "state_space" in aml.Reference.load(tmp_path / "r.h5ad").models
        return shared, np.asarray(study.varm["state_loadings"])[:, 1]

    whole, exact = shared_and_exact(mice.obs_names)
    own = (mice.obs["mouse"] == "m0").to_numpy()
    without, exact_without = shared_and_exact(~own)
    last_visit = log[own][-1] - log[~own].mean(axis=0)
    assert explained(last_visit, exact, exact_without) - explained(last_visit, exact_without) > MAX_GAIN
    assert gain(last_visit, without, whole) < MAX_GAIN / 2


def test_genes_that_few_patients_have_are_left_out():
    values = np.random.default_rng(0).normal(8, 1, (12, 300))
    values[1:, :50] = np.nan
    values[9:, 50:100] = np.nan
    values[:, 100:150] = 0
    values[:2, 100:150] = 9
    cohort = matrix(values, "log2p1")
    aml.tl.score(cohort, {"g200": 1})
    genes = aml.Reference.from_adata(cohort).genes
    assert genes[:100].isna().all(axis=None) and genes[100:].notna().all(axis=None)
    assert genes[100:150].max(axis=None) < 0.5 and (genes[100:150] == 0).mean(axis=None) > 0.9


def test_a_model_of_few_of_the_patients_is_left_out():
    cohort = aml.datasets.simulate_cohort(40, 1000)
    aml.tl.score(cohort, {"SIM0001": 1})
    few = cohort.obs.groupby("group", observed=True).cumcount() < 4
    aml.tl.state_space(cohort, "group", control="healthy", n_folds=0, mask_obs=few)
    assert "fitted to 8 patients" in aml.Reference.from_adata(cohort).left_out["state_space"]


def test_saving_a_cohort_again_gives_nothing_to_average(children):
    first = aml.Reference.from_adata(with_axis(children[:30]))
    shuffled = children[:30][::-1, ::-1].copy()
    shuffled.obs_names = [f"other_{i}" for i in range(30)]
    shuffled.X = shuffled.X.astype(np.float32)
    again = aml.Reference.from_adata(with_axis(shuffled))
    close(again.genes.loc[first.genes.index], first.genes, 1e-3)
    close(again.models["state_space"].axes[::-1], first.models["state_space"].axes, 1e-6)
    close(again.distributions["state_x"], first.distributions["state_x"], 1e-6)
    # One read more, and the noise has nothing in common with the first file's.
    changed = children[:30].copy()
    changed.X[0] += np.arange(changed.n_vars) % 100 == 0
    aml.pp.set_scale(changed, "counts", library_size="total", check=False)
    other = aml.Reference.from_adata(with_axis(changed))
    used = first.genes["mean"] > 1
    assert ((other.genes["mean"] - first.genes["mean"]) / first.genes["sd"])[used].std() > 0.1


def test_a_component_that_is_shared_in_two_roles_keeps_its_noise():
    cohort = aml.datasets.simulate_cohort(40, 16000)
    aml.tl.state_space(cohort, "group", control="healthy", component=2, n_folds=0, key_added="second")
    exact = cohort.varm["second_loadings"]["other"].to_numpy()
    for control in ("healthy", "AML"):  # the first component, in either direction
        aml.tl.state_space(cohort, "group", control=control, component=1, n_folds=0, key_added=control)
    models = aml.Reference.from_adata(cohort).models
    shared = [models["second"].axes[:, 0], models["healthy"].axes[:, 1], models["AML"].axes[:, 1]]
    assert explained(exact[models["second"].genes.columns.source], *shared) < 0.9


def test_two_files_hardly_tell_an_added_patients_outcome():
    everyone = aml.datasets.simulate_cohort(400, 1000)
    everyone = everyone[everyone.obs["group"] == "AML", :300].copy()

    def figures(rows):
        cohort = aml.tl.score(everyone[rows], {"SIM0001": 1, "SIM0002": 1}, copy=True)
        aml.tl.concordance(cohort, "score", **OS)
        aml.tl.survival_model(cohort, "score", **OS, at=[12, 24])
        found = []
        for private in (True, False):
            models = aml.Reference.from_adata(cohort, private=private).models
            model = models["survival_model" if "survival_model" in models else "survival_probability"]
            assert private or model.n_events is models["score"].skill.n_events is None
            found.append([*model.log_hazard, *-np.log(model.variance), -np.log(model.coef_variance)])
        return np.array(found)

    added = np.arange(100, 220)
    changes = np.diff([figures(np.arange(n)) for n in range(100, 221)], axis=0) * added[:, None, None]
    patients = everyone.obs.iloc[added]
    died = (patients["os_months"] <= 24) & patients["os_status"].astype(str).str.contains("1|dead|deceased", case=False)
    exact, shared = (roc_auc_score(died, (own / own.std(axis=0)).sum(axis=1)) for own in changes.swapaxes(0, 1))
    assert exact > 0.9 and shared < 0.72


def test_trained_weights_tell_an_added_patients_outcome_and_are_shared_only_on_request():
    random = np.random.default_rng(0)
    values = random.normal(size=(120, 8))
    died = np.arange(120) % 2 == 0
    months = np.where(died, random.uniform(1, 30, 120), random.uniform(30, 60, 120))
    everyone = matrix(values + 8, "log2", months=months, died=died)
    everyone.obsm["sets"] = everyone.to_df()

    def trained(rows):
        sets = list(everyone.var_names)
        cohort = aml.tl.rxa_gsp(everyone[rows], sets, [], use="sets", time="months", event="died", n_draws=0, copy=True)
        aml.tl.score(cohort, {"g0": 1})
        return cohort

    def weights(rows):
        return aml.Reference.from_adata(trained(rows), share_weights=True).models["rxa_gsp"].weights

    before = weights(list(range(100)))
    pull = [(weights([*range(100), patient]) - before) @ values[patient] for patient in range(100, 120)]
    assert roc_auc_score(died[100:], pull) > 0.9
    cohort = trained(list(range(100)))
    aml.tl.survival_model(cohort, "rxa_gsp", time="months", event="died", at=[12])
    with pytest.warns(aml.DataWarning, match="'rxa_gsp', since .* died .*share_weights=True"):
        reference = aml.Reference.from_adata(cohort)
    assert list(reference.models) == list(reference.distributions) == ["score"]


def test_percentiles_do_not_add_up_to_an_added_patients_score():
    values = np.random.default_rng(0).normal(8, 1, (260, 20))

    def total(rows):
        cohort = aml.tl.score(matrix(values[rows], "log2"), {"g0": 1}, copy=True)
        return len(rows) * aml.Reference.from_adata(cohort).distributions["score"]["value"][1:-1].mean()

    totals = [total([*range(60), patient]) for patient in range(60, 260)]
    assert np.corrcoef(totals, values[60:, 0])[0, 1] ** 2 < MAX_GAIN


@pytest.mark.parametrize("n", [15, 60, 189])
def test_the_file_holds_no_patients_value_and_gives_the_cohorts_results(frozen, target, n):
    cohort, path = frozen(n)
    assert exact_values(path, cohort) == 0
    assert not any(name in str(anndata.read_h5ad(path).uns) for name in cohort.obs_names[:3])
    reference = aml.Reference.load(path)
    assert list(reference.left_out) == ["surprisal", "gsva"]
    new = reference.apply(target, copy=True)
    exact = aml.Reference.from_adata(cohort, private=True).apply(target, copy=True)
    assert {"lsca", "lsca_group", "aps", "faime"} <= assert_same_results(new[:n], cohort, skip=["state_x", "X_state"])
    for name in ("lsca", "lsc17", "plsc6", "aps"):
        close(new.obs[name], exact.obs[name], 1e-8)
    whole_axis = exact.obs["state_x"].add(cohort.obs.get("state_optimism", 0), fill_value=0)
    r = new.obs["state_x"].corr(whole_axis)
    gaps = (new.obsm["percentiles"] - exact.obsm["percentiles"])[["lsca", "lsc17", "plsc6", "aps"]].abs().to_numpy()
    assert r > 0.99 and np.median(gaps) < 200 / n + 1


def test_the_attempts_succeed_on_a_private_file(frozen, tmp_path):
    cohort = frozen(15)[0]
    aml.Reference.from_adata(cohort, private=True).save(tmp_path / "r.h5ad")
    assert exact_values(tmp_path / "r.h5ad", cohort) > 100_000


def test_what_is_left_out_is_named_in_a_warning(frozen):
    with pytest.warns(aml.DataWarning, match="leaves out 'surprisal', since .*; 'gsva', since"):
        aml.Reference.from_adata(frozen(15)[0])


def test_loadings_of_samples_that_are_gone_are_not_shared(frozen):
    cohort = frozen(60)[0][:50].copy()
    del cohort.uns["gsva"]
    with pytest.warns(aml.DataWarning, match="'state_space', since the noise for its loadings is set by the samples"):
        assert "lsca" in aml.Reference.from_adata(cohort).models


def test_an_axis_of_a_few_genes_that_one_patient_drives_is_left_out():
    values = np.random.default_rng(0).normal(8, 0.3, (12, 40))
    values[0] += np.random.default_rng(1).normal(0, 3, 40)
    cohort = matrix(values, "log2", group=["ill"] * 2 + ["well"] * 10)
    aml.tl.state_space(cohort, "group", control="well", component=1, n_folds=0)
    aml.tl.score(cohort, {"g0": 1})
    assert list(aml.Reference.from_adata(cohort).left_out) == ["state_space"]


def test_other_figures_that_were_fitted_gene_by_gene_are_left_out():
    cohort = aml.datasets.simulate_cohort(40, 1000)
    aml.tl.score(cohort, {"SIM0001": 1})
    aml.tl.deconvolve(cohort, aml.datasets.simulate_signature(), batch_correction=True)
    assert "batch correction" in aml.Reference.from_adata(cohort).left_out["deconvolve"]
    assert "fractions" in aml.Reference.from_adata(cohort, private=True).apply(bare(cohort), copy=True).obsm
