"""Documented options, each against plain NumPy, plain R, or the same call on data that were cut by hand."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats
from scipy.signal import argrelextrema

import pyaml_states as aml
from calibration.topics._mice import CHEMO, chemotherapy, cycles
from calibration.topics._series import DEATHS
from tests.helpers import OS, TE, close, matrix, plain_ccc, plain_r, samples, survival_cohort, two_clusters
from tests.pl.artists import draw, texts

SIDES = {"groupby": "group", "group": "AML", "control": "healthy"}


@pytest.fixture
def cohort():
    return aml.datasets.simulate_cohort(40, 1000)


@pytest.fixture
def patients():
    cohort = aml.datasets.simulate_cohort(100, 1000)
    return cohort[cohort.obs["group"] == "AML"].copy()


def log_cpm(adata):
    counts = adata.to_df()
    return np.log2(1e6 * counts.div(counts.sum(axis=1), axis=0) + 1)


# Reading and preparing


def test_check_scale_lets_a_declaration_stand(cohort):
    logs = log_cpm(cohort).T
    with pytest.raises(aml.InputError, match="check=False"):
        aml.io.read(logs, scale="linear")
    adata = aml.io.read(logs, scale="linear", check_scale=False)
    aml.tl.score(adata, {"SIM0001": 1})
    close(adata.obs["score"], np.log2(logs.loc["SIM0001"] + 1), atol=1e-5)


@pytest.mark.parametrize(("given", "meant"), [("rpkm", "fpkm"), ("rpm", "cpm")])
def test_a_unit_s_other_name(cohort, given, meant):
    adata = aml.io.read((2 ** log_cpm(cohort) - 1).T, scale="linear", unit=given, check_scale=False)
    assert adata.uns["expression_scale"]["X"]["unit"] == meant


@pytest.mark.parametrize("whole", [1000, 1])
@pytest.mark.parametrize("least", [0, 0.4, 0.7, 0.9])
def test_min_score_keeps_a_link_that_just_reaches_it(tmp_path, whole, least):
    scores = np.array([150, 400, 699, 700, 900])
    lines = [f"KIT GENE{number} {score * whole / 1000:g}" for number, score in enumerate(scores)]
    (tmp_path / "links.txt").write_text("\n".join(["protein1 protein2 combined_score", *lines]))
    links = aml.io.read_string(tmp_path / "links.txt", min_score=least)
    close(links["score"], scores[scores >= round(1000 * least)] / 1000, atol=1e-12)


def test_a_signature_s_sheet_unit_and_decimal_comma(tmp_path):
    signature = aml.datasets.simulate_signature().round(2)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        signature.to_excel(book, sheet_name="old")
        (2 * signature).to_excel(book, sheet_name="new")
    signature.to_csv(tmp_path / "comma.csv", sep=";", decimal=",")
    found = aml.io.read_signature(tmp_path / "two.xlsx", sheet="new", unit="cpm")
    close(found, 2 * signature, rtol=1e-12)
    assert found.attrs["unit"] == "cpm"
    close(aml.io.read_signature(tmp_path / "comma.csv", decimal=","), signature, rtol=1e-12)


def test_id_column_chooses_between_two_columns_of_names(tmp_path, cohort):
    table = pd.DataFrame({"sample": cohort.obs_names, "partner": cohort.obs_names[::-1], "dose": np.arange(40) + 0.5})
    table.to_csv(tmp_path / "clinical.csv", index=False, sep=";", decimal=",")
    aml.io.join_clinical(cohort, tmp_path / "clinical.csv", id_column="partner", decimal=",")
    close(cohort.obs["dose"], table["dose"][::-1])


def test_filter_genes_counts_gaps_and_expression():
    values = np.full((10, 4), 50.0) + np.arange(10)[:, None] / 7
    values[:2, 1] = values[:3, 2] = np.nan
    values[3:, 3] = 0.5

    def kept(**options):
        return aml.pp.filter_genes(matrix(values, "linear"), **options, copy=True).var_names.tolist()

    assert kept(max_missing=0) == ["g0", "g3"]
    assert kept(max_missing=0.2) == ["g0", "g1", "g3"]
    assert kept(max_missing=0.3, min_share=0.3) == ["g0", "g1", "g2", "g3"]
    assert kept(min_share=0.4) == ["g0", "g1", "g2"]


@pytest.mark.r("edgeR")
def test_tmm_is_edger_s(cohort):
    expected = plain_r("edgeR::cpm(edgeR::calcNormFactors(edgeR::DGEList(as.matrix(x))))", x=cohort.to_df().T)
    aml.pp.normalize(cohort, method="tmm", key_added="tmm")
    close(cohort.layers["tmm"], expected.T, rtol=1e-5)


def test_declared_kinds():
    adata = survival_cohort(0)
    adata.obs["code"] = np.where(adata.obs["a"] > 0, 5, 2)
    per_step = aml.tl.cox(adata, "code", **TE)["coef"].iloc[0]
    aml.pp.set_clinical(adata, "code", kind="yes/no")
    close(aml.tl.cox(adata, "code", baseline={"code": 2}, **TE).loc["code[5]", "coef"], 3 * per_step, rtol=1e-6)
    aml.pp.set_clinical(adata, "code", kind="ID")
    assert aml.get.clinical(adata).loc["code", "kind"] == "ID"


def test_bullinger_s_gaps(data):
    gaps = aml.datasets.bullinger2004(imputed=False).X
    filled = aml.datasets.bullinger2004().X
    assert round(100 * np.isnan(gaps).mean()) == 11
    close(filled[~np.isnan(gaps)], gaps[~np.isnan(gaps)])


# Deconvolution and scores


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
@pytest.mark.parametrize("tool", ["score", "deconvolve", "composition"])
def test_min_coverage_is_the_share_of_the_model_s_genes(tool, cohort):
    if tool == "composition":
        adata, model = aml.datasets.simulate_marrow(2), ()
        genes = adata.var_names
    elif tool == "deconvolve":
        adata, model = cohort[:2].copy(), (aml.datasets.simulate_signature(),)
        genes = model[0].index
    else:
        genes = cohort.var_names[:10]
        adata, model = cohort, (dict.fromkeys(genes, 1.0),)
    adata = adata[:, ~adata.var_names.isin(genes[np.arange(len(genes)) % 10 < 3])].copy()
    with pytest.raises(aml.InputError, match="71% are needed"):
        getattr(aml.tl, tool)(adata, *model, min_coverage=0.71)
    getattr(aml.tl, tool)(adata, *model, min_coverage=0.7)
    if tool == "score":
        close(adata.obs["score"], log_cpm(cohort)[genes[3:]].sum(axis=1), rtol=1e-5)


@pytest.fixture(scope="module")
def cells():
    """Simulated single cells, in which the first donor has only 12 of each type."""
    donors = aml.datasets.simulate_sorted_cells(4, 1000)
    source = np.repeat(np.arange(donors.n_obs), np.where(donors.obs["donor"] == donors.obs["donor"].iloc[0], 12, 56))
    shares = donors.X / donors.X.sum(axis=1, keepdims=True)
    counts = np.random.default_rng(0).poisson(3000 * shares[source])
    return matrix(counts, "counts", donors.var_names, **donors.obs.iloc[source].to_dict("list"))


@pytest.mark.r("limma")
@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
@pytest.mark.parametrize("tool", ["build_signature", "pseudobulk_mixtures", "compare_deconvolution"])
def test_min_cells_drops_the_small_pools(cells, tool):
    def call(adata, **options):
        if tool == "build_signature":
            return aml.tl.build_signature(adata, "cell_type", n_genes=10, **options)
        if tool == "pseudobulk_mixtures":
            return aml.tl.pseudobulk_mixtures(adata, "cell_type", n_mixtures=3, **options).X
        return aml.tl.compare_deconvolution(adata, "cell_type", methods="nnls", n_mixtures=3, **options)["mae"]

    without = cells[cells.obs["donor"] != cells.obs["donor"].iloc[0]].copy()
    expected = call(without, subject="donor")
    close(call(cells.copy(), subject="donor", min_cells=13), expected, rtol=1e-6)
    kept = call(cells.copy(), subject="donor", min_cells=12)
    assert np.shape(kept) != np.shape(expected) or not np.allclose(kept, expected)


@pytest.mark.r("limma")
def test_markers_reach_min_log2_fc():
    cells = aml.datasets.simulate_sorted_cells(4, 1000)
    logs = log_cpm(cells)
    counts = []
    for least in (1, 4.5):
        aml.tl.build_signature(cells, "cell_type", n_genes=500, min_log2_fc=least, subject=False)
        markers = cells.uns["build_signature"]["markers"]
        for kind, genes in markers.groupby("cell_type", observed=True)["gene"]:
            inside = cells.obs["cell_type"] == kind
            assert (logs.loc[inside, genes].mean() - logs.loc[~inside, genes].mean()).min() >= least
        counts.append(len(markers))
    assert counts[1] < counts[0]


# Gene sets and networks


@pytest.mark.parametrize("tool", ["faime", "gsva", "ssgsea", "enrich"])
def test_the_sizes_of_sets_count_measured_genes_and_include_the_limits(cohort, tool):
    genes = cohort.var_names.tolist()
    sets = {f"of {size}": [*genes[20 * size : 21 * size], "NOT_MEASURED"] for size in (7, 8, 10, 12, 13)}
    if tool == "enrich":
        names = aml.tl.enrich(cohort, genes[150:250], sets, min_size=8, max_size=12, n_draws=0).index
    else:
        getattr(aml.tl, tool)(cohort, sets, min_size=8, max_size=12)
        names = cohort.obsm[tool].columns
    assert set(names) == {"of 8", "of 10", "of 12"}


def test_center_cohorts():
    sets = aml.datasets.simulate_gene_sets(10, 1000)
    cohorts = {name: aml.datasets.simulate_cohort(n, 1000, rng=n) for name, n in (("a", 12), ("b", 20))}
    plain = aml.tl.pool_cohorts(cohorts, sets)
    centred = aml.tl.pool_cohorts(cohorts, sets, center_cohorts=True)
    for name in cohorts:
        rows = (plain.obs["cohort"] == name).to_numpy()
        close(centred.obsm["faime"][rows], stats.zscore(plain.obsm["faime"][rows].to_numpy(), ddof=1), atol=1e-5)


@pytest.mark.parametrize("max_p", [0.01, 0.2])
def test_coexpression_s_max_p(cohort, max_p):
    genes = cohort.var_names[::50]
    table = aml.tl.coexpression(cohort, genes, **SIDES, min_r=0.1, max_p=max_p, n_perm=0)
    logs = log_cpm(cohort)[genes]
    linked = []
    for level in ("AML", "healthy"):
        rho, p = stats.spearmanr(logs[cohort.obs["group"] == level])
        linked.append(((np.abs(rho) > 0.1) & (p < max_p))[np.triu_indices(len(genes), 1)])
    assert (table["change"] == "gained").sum() == (linked[0] & ~linked[1]).sum() > 0
    assert (table["change"] == "lost").sum() == (~linked[0] & linked[1]).sum()


def test_a_module_s_pairs_reach_max_p_and_its_outside_has_n_outside_for_each_member():
    rng = np.random.default_rng(0)
    values = rng.normal(8, 1, (40, 60))
    values[20:, :8] += rng.normal(0, 3, (20, 1))
    values[20:, 4:8] += rng.normal(0, 2.5, (20, 4))  # these follow the module less closely
    adata = matrix(values, "log2", group=["a"] * 20 + ["b"] * 20)
    frame = adata.to_df()
    sizes = []
    for max_p, n_outside in ((1e-5, 1), (0.05, 3)):
        options = {"max_p": max_p, "n_outside": n_outside, "use": None, "n_perm": 0}
        module = aml.tl.dnm(adata, "group", control="a", **options).query("group == 'b'").iloc[0]
        members = module["members"]
        own = frame[members][20:]
        assert max(stats.pearsonr(own[a], own[b]).pvalue for a in members for b in members) <= max_p
        closeness = frame[:20].corr().abs().drop(index=members)
        assert set(module["outside"]) == {name for a in members for name in closeness[a].nlargest(n_outside).index}
        sizes.append(len(members))
    assert sizes[0] < sizes[1]


def test_tissue_scale_says_whether_to_take_logarithms():
    rng = np.random.default_rng(0)
    adata = matrix(rng.uniform(1, 400, (3, 12)), "linear")
    tissues = pd.DataFrame(rng.uniform(1, 60, (12, 6)), adata.var_names)  # low enough to pass for logarithms
    with pytest.raises(aml.InputError, match="Scale mismatch"):
        aml.tl.sample_ccc(adata, adata.var_names, tissues=tissues)
    aml.tl.sample_ccc(adata, adata.var_names, tissues=tissues, tissue_scale="linear")
    squares = (np.log2(adata.X[0] + 1)[:, None] - np.log2(tissues.to_numpy() + 1)) ** 2
    close(adata.obs["ccc"].iloc[0], plain_ccc(squares @ squares.T), rtol=1e-6)


@pytest.mark.r("GOSemSim", "org.Hs.eg.db")
def test_go_similarity_combines_the_terms_as_asked():
    found = {}
    for combine in ("max", "BMA", "rcmax", "avg"):
        adata = samples(a=[1])
        row = aml.tl.go_similarity(
            adata, ["CDK1", "KIT", "MPO"], ontology="CC", combine=combine, threshold=0.6, n_draws=0
        )
        found[combine] = np.asarray(adata.uns["go_similarity"]["similarity"])[np.triu_indices(3, 1)]
        assert row["n_pairs"].iloc[0] == (found[combine] >= 0.6).sum()
    # Of any matrix of terms: the largest, the better side's mean best match, both sides' mean, and the mean of all.
    assert (np.diff([found[name] for name in ("max", "rcmax", "BMA", "avg")], axis=0) < 0).all()


# Comparisons


@pytest.mark.r("edgeR", "limma")
def test_differential_s_filter_normalisation_and_trend(cohort):
    counts = cohort.to_df().T
    expected = plain_r(
        """library(edgeR)
        design <- model.matrix(~ I(d$group == "AML"))
        fold <- function(method) {
          y <- calcNormFactors(DGEList(as.matrix(x)), method = method)
          eBayes(lmFit(voom(y, design), design))$coefficients[, 2]
        }
        found <- sapply(c("TMM", "TMMwsp", "RLE", "upperquartile", "none"), fold)
        cbind(found, trend = eBayes(lmFit(log2(cpm(as.matrix(x)) + 1), design), trend = TRUE)$t[, 2])""",
        x=counts,
        d=cohort.obs[["group"]],
    )
    for method in expected.columns[:-1]:
        table = aml.tl.differential(cohort, **SIDES, method="voom", normalize=method, filter_genes=False)
        close(table["log2_fc"], expected[method], atol=1e-8)
    close(aml.tl.differential(cohort, **SIDES, method="limma", trend=True)["statistic"], expected["trend"], atol=1e-6)


def test_the_volcano_s_limits(cohort):
    table = aml.tl.differential(cohort, **SIDES)
    ax = draw(aml.pl.volcano, cohort, max_q=0.01, min_log2_fc=0.3, n_labels=2)
    passed = table.loc[table["q_value"] < 0.01, "log2_fc"]
    assert f"{(passed > 0.3).sum()} up, {(passed < -0.3).sum()} down" in ax.get_title("left") + ax.get_title()
    named = set(texts(ax)) & set(table.index)
    assert 1 <= len(named) <= 2  # a name that would hide another is left out
    assert (passed[list(named)].abs() > 0.3).all()
    assert not set(texts(draw(aml.pl.volcano, cohort, n_labels=0))) & set(table.index)


def test_kendall_s_correlations(patients):
    ax = draw(aml.pl.score_correlations, patients, ["age", "true_risk"], method="kendall", marks=None)
    tau = stats.kendalltau(patients.obs["age"], patients.obs["true_risk"]).statistic
    assert f"{tau:.2f}" in [text.replace("−", "-") for text in texts(ax)]


# States


@pytest.mark.parametrize("bandwidth", [0.05, 0.25])
def test_bandwidth_is_the_kernel_s_sd(bandwidth):
    x = two_clusters()
    adata = samples(x=x)
    aml.tl.critical_points(adata, x="x", disease_side="high", method="kde", n_wells=2, bandwidth=bandwidth, n_boot=0)
    grid = np.linspace(-0.2, 1.2, 5001)
    density = stats.norm.pdf(grid[:, None], x, bandwidth).sum(axis=1)
    turns = np.sort(np.r_[argrelextrema(density, np.greater)[0], argrelextrema(density, np.less)[0]])
    close(adata.uns["critical_points"]["points"], grid[turns], atol=1e-3)


@pytest.mark.r("limma", "edgeR")
@pytest.mark.filterwarnings("ignore:The state c1")
def test_state_events_limits():
    adata = aml.datasets.simulate_cohort(60, 1000)
    aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
    aml.tl.critical_points(adata, n_boot=0)
    loose = aml.tl.state_events(adata, method="voom", min_log2_fc=0.2, max_q=0.2)
    counts = adata.uns["state_events"]["counts"]
    for contrast in counts.index:
        change = loose[f"log2_fc_{contrast}"][loose[f"q_value_{contrast}"] < 0.2]
        assert counts.loc[contrast, ["down", "up"]].tolist() == [(change < -0.2).sum(), (change > 0.2).sum()]


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_leave_one_out_predicts_from_a_fit_to_the_others():
    mice = aml.datasets.simulate_time_series(6)
    series = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high", "model": "drift"}
    aml.tl.fit_dynamics(mice, **series, threshold=0.8)
    with pytest.raises(aml.InputError, match="leave_one_out=True"):
        aml.tl.validate_dynamics(mice, leave_one_out=False)
    table = aml.tl.validate_dynamics(mice, leave_one_out=True)
    first = table.index[0]
    aml.tl.fit_dynamics(mice, **series, threshold=0.8, mask_obs=mice.obs["subject"] != first)
    alone = aml.tl.validate_dynamics(mice, leave_one_out=False)
    assert list(alone.index) == [first]
    close(alone["predicted"], table["predicted"].iloc[0], rtol=0.05)


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_the_endpoint_of_a_treated_arm():
    mice = AnnData(obs=chemotherapy(6, 1, np.random.default_rng(1), relapse_at=0.55))
    study = {**CHEMO, **DEATHS, "dosing": cycles(1), "treatment_start": "treated", "threshold": 0.3, "model": "drift"}
    training = mice.obs["mouse"] < 4
    found = {}
    for endpoint in ("leukemia", "relapse"):
        aml.tl.fit_dynamics(mice, **study, endpoint=endpoint, mask_obs=training)
        found[endpoint] = aml.tl.validate_dynamics(mice)
        assert (found[endpoint]["endpoint"] == endpoint).all()
    # The mice pass this threshold before their treatment, and again after it has worked.
    first_passage = mice.obs[~training].query("x > 0.3").groupby("mouse")["week"].min()
    close(found["leukemia"]["observed"], first_passage, atol=1.5)
    assert not np.allclose(found["relapse"]["observed"], first_passage, atol=1.5)


# Survival


@pytest.mark.parametrize("events_only", [True, False])
def test_survival_groups_are_quantiles(patients, events_only):
    aml.tl.survival_groups(patients, **OS, n_groups=3, events_only=events_only)
    times = patients.obs["os_months"]
    if events_only:
        times = times[patients.obs["os_status"] == "dead"]
    expected = pd.qcut(times, 3, labels=["Q1", "Q2", "Q3"])
    assert patients.obs["survival_group"].dropna().astype(str).to_dict() == expected.astype(str).to_dict()


@pytest.mark.r("glmnet")
@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_n_top_takes_the_most_variable(patients):
    options = {"n_repeats": 1, "n_folds": 4, "n_outer": 0, **OS}
    table = aml.tl.lasso_cox(patients, use=None, n_top=12, **options)
    logs = log_cpm(patients)
    top = logs.columns.isin(logs.var().nlargest(12).index)
    patients.obsm["top"] = logs.loc[:, top]
    expected = aml.tl.lasso_cox(patients, use="top", **options)["coef"]
    assert set(table.index) == set(expected.index)
    close(table["coef"][expected.index], expected, atol=1e-5)


RIVAL = {"time": "time", "event": "first", "event_value": "relapse", "competing": "death"}
AT_A_LANDMARK = {
    "logrank": ({"by": "level", **TE}, "statistic"),
    "kaplan_meier": (TE, "survival"),
    "concordance": ({"scores": "a", **TE}, "concordance"),
    "time_auc": ({"scores": "a", "at": 10, **TE}, "auc"),
    "cox_screen": ({"use": "table", **TE}, "coef"),
    "cox_table": ({"covariates": ["a", "level"], **TE}, "coef"),
    "added_value": ({"scores": "a", "covariates": "b", "n_boot": 0, "at": 10, **TE}, "hr"),
    "cumulative_incidence": ({"by": "level", "at": 10, **RIVAL}, "incidence"),
}


@pytest.fixture
def followed():
    adata = survival_cohort(0)
    adata.obs = adata.obs.drop(columns="who")
    adata.obs["first"] = np.where(adata.obs["event"] == 0, "none", np.resize(["relapse", "relapse", "death"], 150))
    adata.obsm["table"] = adata.obs[["a", "b"]].rename(columns=str.upper)
    return adata


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
@pytest.mark.parametrize("tool", AT_A_LANDMARK)
def test_a_landmark_keeps_those_who_are_followed_beyond_it(followed, tool):
    arguments, column = AT_A_LANDMARK[tool]
    found = getattr(aml.tl, tool)(followed, **arguments, landmark=3)
    expected = getattr(aml.tl, tool)(followed[followed.obs["time"] > 3].copy(), **arguments)
    close(found[column], expected[column], rtol=1e-9)


@pytest.mark.parametrize("tool", [name for name in AT_A_LANDMARK if name != "cox_screen"])
def test_known_at_start_vouches_for_a_column(followed, tool):
    arguments, column = AT_A_LANDMARK[tool]
    parameter = next((name for name in ("by", "covariates", "scores") if name in arguments), "by")
    followed.obs["transplant"] = followed.obs["plain"] = np.arange(150) % 2

    def call(name, **options):
        return getattr(aml.tl, tool)(followed, **arguments | {parameter: name}, **options)[column]

    with pytest.raises(aml.InputError, match="known_at_start"):
        call("transplant")
    close(call("transplant", known_at_start="transplant"), call("plain"))


@pytest.mark.r("survival")
def test_ties_and_strata_reach_every_cox_model(followed):
    expected = plain_r(
        """library(survival)
        coef(coxph(Surv(time, event) ~ a + b + strata(centre), d, ties = "breslow"))""",
        d=followed.obs,
    ).loc["a"]
    options = {"strata": "centre", "ties": "breslow", **TE}
    followed.obsm["table"] = followed.obsm["table"][["A"]]
    close(aml.tl.cox_screen(followed, use="table", covariates="b", **options)["coef"], expected, rtol=1e-6)
    close(np.log(aml.tl.added_value(followed, "a", "b", n_boot=0, **options)["hr"]), expected, rtol=1e-6)
    table = aml.tl.cox_table(followed, ["a", "b"], threshold=1, **options)
    close(table.loc[table["covariate"] == "a", "coef"].iloc[-1], expected, rtol=1e-6)


@pytest.mark.parametrize("tool", ["kaplan_meier", "cumulative_incidence"])
def test_the_risk_table_can_be_left_out(followed, tool):
    getattr(aml.tl, tool)(followed, **AT_A_LANDMARK[tool][0] | {"by": "centre"})
    sizes = {str(size) for size in followed.obs["centre"].value_counts()}
    for shown in (True, False):
        words = set(texts(draw(getattr(aml.pl, tool), followed, risk_table=shown)))
        assert (sizes <= words) == shown
