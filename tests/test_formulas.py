"""The formulas of the methods pages, written out in NumPy, give what the tools give."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.svm import NuSVR

import pyaml_states as aml
from tests.helpers import close, matrix, samples

OUTCOME = {"time": "months", "event": "died"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def patients(rng):
    x = rng.normal(size=60)
    death = rng.exponential(np.exp(-x))
    end = rng.exponential(2, 60)
    return samples(x=x, months=np.minimum(death, end), died=(death < end).astype(int))


def columns(patients):
    return patients.obs[["x", "months", "died"]].to_numpy().T


def product_limit(time, event, at):
    return np.prod([1 - 1 / np.sum(time >= t) for t in time[(event == 1) & (time <= at)]])


def test_support_vector_fractions(rng):
    signature = rng.gamma(1, 100, (40, 3))
    y = signature @ [0.6, 0.3, 0.1] * rng.lognormal(0, 0.2, 40)
    adata = matrix(y[None], "linear", unit="tpm")
    aml.tl.deconvolve(adata, pd.DataFrame(signature, adata.var_names, list("abc")))

    s = stats.zscore(signature, axis=None, ddof=1)
    z = stats.zscore(y, ddof=1)
    fits = [NuSVR(kernel="linear", nu=nu, C=1, tol=1e-9).fit(s, z).coef_[0].clip(0) for nu in (0.25, 0.5, 0.75)]
    best = min((w / w.sum() for w in fits), key=lambda f: np.sum((s @ f - z) ** 2))
    close(adata.obsm["fractions"].iloc[0], best, atol=1e-4)


def test_leukaemic_share_and_maturity():
    adata = aml.datasets.simulate_marrow(3)
    aml.tl.composition(adata)
    f = adata.obsm["composition"]
    stem = f.filter(like="LSPC").sum(axis=1)
    mature = f[["Mono-like", "cDC-like", "Monocyte", "cDC"]].sum(axis=1)
    myeloid = stem + f["GMP-like"] + f["ProMono-like"] + mature
    close(adata.obs["composition_leukemic"], stem + f.filter(like="-like").sum(axis=1), atol=1e-9)
    maturity = (f["GMP-like"] / 3 + 2 * f["ProMono-like"] / 3 + mature) / myeloid
    close(adata.obs["composition_maturity"], maturity, atol=1e-9)


def test_lsca(rng):
    adata = samples(age=range(5))
    f = rng.dirichlet(np.ones(6), 5)
    adata.obsm["fractions"] = pd.DataFrame(f, adata.obs_names, ["GMP", "CMP", "RApos", "MEP", "MPP", "HSC"])
    aml.tl.score(adata, "lsca")
    close(adata.obs["lsca"], f @ [-2.148, -1.635, 0.373, 0.494, 4.520, 0], atol=5e-4)


def test_kaplan_meier_and_logrank(patients):
    x, time, died = columns(patients)
    curve = aml.tl.kaplan_meier(patients, **OUTCOME)
    close(curve["survival"], [product_limit(time, died, t) for t in curve["time"]], atol=1e-12)

    high = x > np.median(x)
    share = np.array([high[time >= t].mean() for t in time[died == 1]])
    statistic = (died[high].sum() - share.sum()) ** 2 / np.sum(share * (1 - share))
    close(aml.tl.logrank(patients, "x", **OUTCOME)["statistic"], statistic, rtol=1e-9)


def test_cox_model_and_its_chances(patients):
    x, time, died = columns(patients)
    at_risk = time >= time[died == 1, None]

    def loglik(beta):
        return np.sum(beta * x[died == 1] - np.log(at_risk @ np.exp(beta * x)))

    beta = optimize.minimize_scalar(lambda beta: -loglik(beta)).x
    close(aml.tl.cox(patients, "x", **OUTCOME)["coef"], beta, atol=1e-5)
    added = aml.tl.added_value(patients, "x", None, **OUTCOME, n_boot=0)
    close(added["statistic"], 2 * (loglik(beta) - loglik(0)), atol=1e-6)

    aml.tl.survival_model(patients, "x", **OUTCOME, at=0.5)
    hazard = np.sum((time[died == 1] <= 0.5) / (at_risk @ np.exp(beta * x)))
    close(patients.obsm["survival_probability"].iloc[:, 0], np.exp(-hazard * np.exp(beta * x)), atol=1e-5)


def test_concordance_auc_and_brier_score(patients):
    x, time, died = columns(patients)
    higher = x[:, None] > x
    comparable = (time[:, None] < time) & (died[:, None] == 1)
    close(aml.tl.concordance(patients, "x", **OUTCOME)["concordance"], higher[comparable].mean(), atol=1e-12)

    cases = died * (time <= 0.5) / [product_limit(time, 1 - died, t - 1e-12) for t in time]
    controls = (time > 0.5) / product_limit(time, 1 - died, 0.5)
    auc = cases @ higher @ controls / (cases.sum() * controls.sum())
    close(aml.tl.time_auc(patients, "x", **OUTCOME, at=0.5)["auc"], auc, atol=1e-12)

    chance = stats.norm.sf(x)
    patients.obsm["survival_probability"] = pd.DataFrame({"0.5 months": chance}, patients.obs_names)
    brier = np.mean(cases * chance**2 + controls * (1 - chance) ** 2)
    close(aml.tl.calibration(patients, **OUTCOME)["brier"], brier, atol=1e-12)


def test_cumulative_incidence(patients):
    _, time, died = columns(patients)
    relapsed = (died == 1) & (np.arange(60) % 3 > 0)
    patients.obs["first"] = np.select([relapsed, died == 1], ["relapse", "death"], "censored")
    steps = [product_limit(time, died, t - 1e-12) / np.sum(time >= t) for t in time[relapsed & (time <= 1)]]
    options = {"time": "months", "event": "first", "event_value": "relapse", "competing": "death", "at": 1}
    close(aml.tl.cumulative_incidence(patients, **options)["incidence"], sum(steps), atol=1e-12)


@pytest.mark.parametrize("combine", [False, True])
def test_disease_axis_and_pathway_vectors(rng, combine):
    ill = np.arange(16) >= 8
    values = rng.normal(8, 1, (16, 30)) + np.outer(ill, rng.normal(0, 3, 30))
    adata = matrix(values, "log2", group=np.where(ill, "AML", "healthy"))
    aml.tl.state_space(adata, "group", control="healthy", combine=combine, n_perm=0)

    left, singular, right = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    k = 10 if combine else 1
    scores = left[:, :k] * singular[:k]
    w = right[:k].T @ ((scores[ill].mean(axis=0) - scores[~ill].mean(axis=0)) / singular[:k] ** 2)
    w /= np.linalg.norm(w)
    close(adata.varm["state_loadings"]["disease"], w, atol=1e-9)
    if not combine:
        close(adata.obs["state_x"], (values - values[~ill].mean(axis=0)) @ w, atol=1e-9)

    pathway = aml.tl.pathway_vectors(adata, {"set": list(adata.var_names[:6])}, n_perm=0).iloc[0]
    close(pathway["disease"], w[:6].sum(), atol=1e-9)
    close(pathway["angle"], np.degrees(np.arctan2(abs(pathway["other"]), pathway["disease"])), atol=1e-9)


def test_boltzmann_barrier(rng):
    low = rng.normal(0, 0.1, 30)
    high = rng.normal(1, 0.1, 50)
    adata = samples(x=np.append(low, high))
    aml.tl.critical_points(adata, x="x", disease_side="high", method="boltzmann", n_boot=0)
    found = adata.uns["critical_points"]
    c1, c2, c3 = found["points"]
    close([c1, c3], [low.mean(), high.mean()], atol=1e-12)
    close(found["steepness"], (1 / low.var(ddof=1) + 1 / high.var(ddof=1)) / (c3 - c1) ** 2, rtol=1e-9)
    close(c2, (c1 + c3) / 2 - 6 * np.log(50 / 30) / (found["steepness"] * (c3 - c1) ** 3), atol=1e-12)
    rise = integrate.quad(lambda x: found["steepness"] * (x - c1) * (x - c2) * (x - c3), c1, c3)[0]
    close(np.exp(-rise), 50 / 30, rtol=1e-9)


def test_fokker_planck_equation_and_first_passage():
    landscape = aml.Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
    density = landscape.density(0.3, [0.999, 1, 1.001])
    x = density.columns.to_numpy()
    before, p, after = density.to_numpy()
    slope = 4 * x * (x - 0.35) * (x - 1)
    change = np.gradient(slope * p, x) + 0.02 * np.gradient(np.gradient(p, x), x)
    close((after - before) / 0.002, change, atol=0.01 * np.abs(change).max())

    t = np.linspace(0, 400, 2001)
    close(integrate.trapezoid(landscape.survival(0, t), t), landscape.mean_passage_time(0), rtol=0.01)


def test_diffusion_from_the_squared_displacement():
    mice = aml.datasets.simulate_time_series(30)
    aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", method="msd")
    slopes = []
    for _, visits in mice.obs.sort_values("time").groupby("subject", observed=True):
        time, x = visits[["time", "x"]].to_numpy().T
        if len(x) >= 3:
            slopes.append(np.polyfit(time[1:], (x[1:] - x[0]) ** 2, 1)[0])
    close(mice.uns["fit_dynamics"]["table"]["diffusion"], np.mean(slopes) / 2, rtol=1e-9)


def test_surprisal(rng):
    values = np.exp(rng.normal(4, 0.1, (12, 300)) + np.outer(rng.normal(size=12), rng.normal(0, 0.3, 300)))
    adata = matrix(values, "linear", unit="tpm")
    aml.tl.surprisal(adata, n_processes=2, n_boot=0)

    x = values + 1
    g = np.linalg.svd(np.log(x), full_matrices=False)[2][:3].T
    g *= np.sign(g[np.abs(g).argmax(axis=0), range(3)])
    amplitudes = np.log(x) @ g
    noise = np.sort(np.log(x).std(axis=0, ddof=1))[:3].mean()
    limits = noise * np.sqrt(x.sum(axis=1, keepdims=True) / (x @ g[:, 1:] ** 2))
    active = np.abs(amplitudes[:, 1:]) > limits
    steady = np.exp(np.outer(amplitudes[:, 0], g[:, 0]))
    assert 0 < active.mean() < 1
    close(adata.obsm["surprisal"], amplitudes, atol=1e-6)
    close(adata.obsm["surprisal_limits"], limits, rtol=1e-6)
    close(adata.obs["fec"], np.sum(x * ((active * amplitudes[:, 1:]) @ g[:, 1:].T), axis=1), rtol=1e-6)
    close(adata.obs["fec_divergence"], np.sum(x * np.log(x / steady) - x + steady, axis=1), rtol=1e-6)


def test_gene_set_scores(rng):
    values = rng.uniform(4, 12, (30, 40))
    adata = matrix(values, "log2")
    inside = np.arange(40) < 7
    sets = {"set": list(adata.var_names[inside])}
    aml.tl.faime(adata, sets, normalize=False)
    aml.tl.ssgsea(adata, sets, normalize=False)
    aml.tl.gsva(adata, sets)

    def walk(statistic, weights):
        order = np.argsort(-statistic)
        up = (weights * inside)[order]
        return np.cumsum(up / up.sum() - ~inside[order] / 33)

    ranks = stats.rankdata(values, axis=1)
    weights = ranks * np.exp(5 * (ranks / 40 - 1))
    close(adata.obsm["faime"]["set"], weights[:, inside].mean(axis=1) - weights[:, ~inside].mean(axis=1), atol=1e-9)
    close(adata.obsm["ssgsea"]["set"], [walk(r, r**0.25).sum() for r in ranks], atol=1e-9)

    distances = (values[:, None] - values) / (values.std(axis=0, ddof=1) / 4)
    share = stats.norm.cdf(np.trunc(1000 * distances) / 1000).mean(axis=1)  # R's table has three decimals
    walks = np.array([walk(r, np.abs(r - 20)) for r in stats.rankdata(share, axis=1)])
    close(adata.obsm["gsva"]["set"], walks.max(axis=1) + walks.min(axis=1), atol=1e-9)


def test_module_score():
    adata = aml.datasets.simulate_modules()
    best = aml.tl.dnm(adata, "group", control="A", n_perm=0).iloc[0]
    scores = {}
    relative = {}
    for group, table in adata.obsm["faime"].groupby(adata.obs["group"], observed=True):
        r = table.corr().abs()
        inside = squareform(r.loc[best["members"], best["members"]], checks=False).mean()
        outside = r.loc[best["members"], best["outside"]].to_numpy().mean()
        scores[group] = table[best["members"]].std().mean() * inside / outside
        relative[group] = scores[group] / table.std().median()
    close(best["score"], scores[best["group"]], rtol=1e-6)
    own = relative.pop(best["group"])
    close(best["statistic"], own / max(relative.values()), rtol=1e-6)


def test_rxa_gsp(patients, rng):
    y = pd.DataFrame({"a": patients.obs["x"] + 3, "b": rng.normal(size=60)})
    patients.obsm["sets"] = y
    aml.tl.rxa_gsp(patients, ["a"], ["b"], use="sets", **OUTCOME)
    beta = [aml.tl.cox(patients, f"sets:{name}", **OUTCOME)["coef"].iloc[0] for name in y]
    close(patients.obs["rxa_gsp"], (y - y.mean()) @ beta, atol=1e-6)


def test_hierarchy_of_each_network(rng):
    def ccc(links, degree_only=False):
        links = links - np.diag(np.diag(links))
        degree = links.sum(axis=1)
        inverse = np.linalg.pinv(np.diag(degree) - links)
        resistance = np.add.outer(np.diag(inverse), np.diag(inverse)) - 2 * inverse
        if degree_only:
            resistance = np.add.outer(1 / degree, 1 / degree)
        distances = np.sqrt(degree.sum() * squareform(resistance, checks=False))
        return hierarchy.cophenet(hierarchy.average(distances), distances)[0]

    values = rng.normal(8, 1, (10, 8))
    adata = matrix(values, "log2", group=["all"] * 10)
    genes = list(adata.var_names)
    table = aml.tl.group_ccc(adata, genes, "group", n_samples=10, n_draws=1, n_null=5, n_perm=0)
    row = table.iloc[0]
    links = np.abs(np.corrcoef(values.T))
    close([row["ccc"], row["ccc_degree_only"]], [ccc(links), ccc(links, True)], atol=1e-9)
    close(row["ccc_norm"], (row["ccc"] - row["ccc_null"]) / (1 - row["ccc_null"]), atol=1e-9)

    aml.tl.sample_ccc(adata, genes)
    squares = (values - values[0]) ** 2
    close(adata.obs["ccc"].iloc[0], ccc(np.abs(squares[:, :, None] - squares[:, None]).sum(axis=0)), atol=1e-9)

    tissues = rng.normal(8, 1, (8, 5))
    aml.tl.sample_ccc(adata, genes, tissues=pd.DataFrame(tissues, genes))
    squares = (tissues.T - values[0]) ** 2
    close(adata.obs["ccc"].iloc[0], ccc(squares.T @ squares), atol=1e-9)
