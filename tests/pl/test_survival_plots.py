import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, survdiff

import pyaml_states as aml
from tests.helpers import TE, samples, survival_cohort
from tests.pl.artists import band, draw, footnote, legend, points, same, segments, texts, ticks, xy


@pytest.fixture
def cohort():
    return survival_cohort(0, 90)


def product_limit(rows):
    return stats.ecdf(stats.CensoredData.right_censored(rows["time"], rows["event"] == 0)).sf


def curves(ax):
    """The solid step curves, by the legend's label for their colour."""
    names = {shade: name for name, shade in legend(ax).items()}
    steps = [line for line in ax.lines if line.get_drawstyle() == "steps-post" and line.get_linestyle() == "-"]
    return {names[to_hex(line.get_color())]: line.get_xydata() for line in steps}


def test_kaplan_meier_draws_scipy_s_curves_intervals_and_the_censored(cohort):
    aml.tl.logrank(cohort, "centre", **TE)
    ax = draw(aml.pl.kaplan_meier, cohort)
    assert set(curves(ax)) == {"p", "q"}
    for i, (name, line) in enumerate(curves(ax).items()):
        rows = cohort.obs[cohort.obs["centre"] == name]
        expected = product_limit(rows)
        same(line, np.vstack([(0, 1), xy(expected.quantiles, expected.probabilities)]))
        censored = np.unique(rows["time"][rows["event"] == 0])
        same(ax.lines[2 * i + 1].get_xydata(), xy(censored, expected.evaluate(censored)))
        low, high = band(ax.collections[i], line[5, 0])
        assert line[5, 1] - 0.3 < low < line[5, 1] < line[4, 1] < high < line[4, 1] + 0.3
    p = survdiff(cohort.obs["time"], cohort.obs["event"], cohort.obs["centre"].to_numpy(str))[1]
    assert ax.get_title("left") == f"Log-rank p = {p:.2g} (uncorrected)"
    assert footnote(ax) == f"n = {cohort.n_obs}, {cohort.obs['event'].sum():.0f} events; endpoint: time/event"
    aml.pp.set_clinical(cohort, "event", endpoint="freedom from $relapse$")
    assert footnote(draw(aml.pl.kaplan_meier, cohort)).endswith(r"endpoint: freedom from \$relapse\$")


def test_several_cohorts_share_one_plot_but_only_on_one_clock(cohort):
    other = survival_cohort(1, 40)
    aml.tl.kaplan_meier(cohort, **TE)
    aml.tl.logrank(other, "centre", **TE)
    drawn = curves(draw(aml.pl.kaplan_meier, {"first": cohort, "second": other}))
    expected = {"first": cohort.obs} | {f"second: {name}": rows for name, rows in other.obs.groupby("centre")}
    assert set(drawn) == set(expected)
    for name, rows in expected.items():
        same(drawn[name][1:, 1], product_limit(rows).probabilities)
    other.obs["os_days"] = other.obs["time"] * 30
    cohort.obs["os_months"] = cohort.obs["time"]
    aml.tl.kaplan_meier(other, time="os_days", event="event")
    aml.tl.kaplan_meier(cohort, time="os_months", event="event")
    with pytest.raises(aml.InputError, match="one unit of time.*days.*months"):
        aml.pl.kaplan_meier({"first": cohort, "second": other})


def test_cumulative_incidence_draws_statsmodels_curves(cohort):
    cause = cohort.obs["event"].to_numpy() * np.resize([1, 1, 2], 90)
    cohort.obs["first"] = np.array(["censored", "relapse", "death"])[cause]
    aml.tl.cumulative_incidence(cohort, time="time", event="first", event_value="relapse", competing="death")
    own, competing = draw(aml.pl.cumulative_incidence, cohort).lines
    with np.errstate(divide="ignore", invalid="ignore"):  # in its standard error at the last time
        expected = CumIncidenceRight(cohort.obs["time"].to_numpy(), cause)
    for line, incidence in zip((own, competing), expected.cinc, strict=True):
        time, height = line.get_data()
        same(height[np.searchsorted(time, expected.times, side="right") - 1], incidence)
    assert (own.get_linestyle(), competing.get_linestyle()) == ("-", "--")


def test_forest_draws_statsmodels_hazard_ratios(cohort):
    aml.tl.cox(cohort, ["a", "b"], **TE)
    fit = PHReg(cohort.obs["time"], cohort.obs[["a", "b"]], cohort.obs["event"].to_numpy(), ties="efron").fit()
    ax = draw(aml.pl.forest, cohort)
    assert ticks(ax.yaxis) == ["a", "b"]
    same(points(ax), xy(np.exp(fit.params), [0, 1]), 1e-5)
    same(segments(ax)[:, :, 0], np.exp(fit.conf_int()), 1e-5)
    assert texts(ax)[0].startswith(f"{np.exp(fit.params[0]):#.3g} (")
    ax = draw(aml.pl.forest, cohort, per_sd="b")
    assert ticks(ax.yaxis) == ["a", "b, per SD"]
    same(points(ax), xy(np.exp(fit.params * [1, cohort.obs["b"].std()]), [0, 1]), 1e-5)


def test_added_value_draws_each_gain_with_its_interval(cohort):
    table = aml.tl.added_value(cohort, ["a", "who"], "b", **TE, at=8, n_boot=20, subject=False)
    ax = draw(aml.pl.added_value, cohort)
    assert ticks(ax.yaxis) == ["a", "who"]
    assert table.loc["a", "concordance_gain"] > 0.05  # a is the true risk
    for i, name in enumerate(("concordance", "auc")):
        same(points(ax, i)[:, 0], table[f"{name}_gain"])
        same(points(ax, i)[:, 1].round(), [0, 1])
        same(segments(ax, i)[:, :, 0], table[[f"{name}_gain_low", f"{name}_gain_high"]])


def test_survival_probabilities_pass_through_each_patient_s_own(cohort):
    aml.tl.survival_model(cohort, "a", **TE, at=[5, 15])
    ax = draw(aml.pl.survival_probabilities, cohort)
    for line, (_, chances) in zip(ax.lines, cohort.obsm["survival_probability"].items(), strict=False):
        same(np.interp(cohort.obs["a"], *line.get_data()), chances, 1e-3)
        assert (np.diff(line.get_ydata()) < 0).all()
    same(ax.lines[2].get_xdata(), cohort.obs["a"])


def test_calibration_draws_the_share_alive_against_the_prediction():
    """Nobody is censored, so the observed survival is a plain share."""
    rng = np.random.default_rng(0)
    cohorts = [aml.datasets.simulate_cohort(120, 1000, rng=seed) for seed in (0, 1)]
    for adata in cohorts:
        aml.tl.score(adata, {"SIM0001": 1})
        adata.obs["time"] = rng.exponential(40 * np.exp(-stats.zscore(adata.obs["score"])))
        adata.obs["event"] = 1
    aml.tl.survival_model(cohorts[0], "score", **TE, at=12)
    new = aml.Reference.from_adata(cohorts[0]).apply(aml.datasets.simulate_cohort(120, 1000, rng=1), copy=True)
    new.obs[["time", "event"]] = cohorts[1].obs[["time", "event"]]
    aml.tl.calibration(new, **TE)
    line = draw(aml.pl.calibration, new).lines[0].get_xydata()
    table = pd.DataFrame({"predicted": new.obsm["survival_probability"].iloc[:, 0], "alive": new.obs["time"] > 12})
    assert len(line) > 1
    same(line, table.groupby(pd.qcut(table["predicted"], len(line)), observed=True).mean())


def test_roc_and_auc_by_time_agree_with_counting_pairs():
    """Nobody is censored, so the AUC at a horizon is Mann and Whitney's."""
    rng = np.random.default_rng(0)
    score = rng.normal(size=60)
    adata = samples(score=score, time=rng.exponential(10 * np.exp(-score)), event=1)
    aml.tl.time_auc(adata, "score", **TE, at=[4, 12])
    dead = [adata.obs["time"].to_numpy() <= horizon for horizon in (4, 12)]
    areas = [(score[own, None] > score[~own]).mean() for own in dead]
    ax = draw(aml.pl.auc_by_time, adata)
    assert ticks(ax.xaxis) == ["4", "12"]
    same(points(ax), xy([0, 1], areas))
    same(segments(ax)[:, :, 1], adata.uns["time_auc"]["table"][["ci_low", "ci_high"]])
    ax = draw(aml.pl.roc, adata, at=12)
    x, y = ax.lines[0].get_data()
    same(np.sum(np.diff(x) * (y[1:] + y[:-1]) / 2), areas[1])
    assert list(legend(ax)) == [f"score: {areas[1]:.2f}"]


@pytest.mark.r("glmnet")
def test_lasso_path_runs_from_zero_to_the_true_sign(cohort):
    cohort.obs["time"] += np.linspace(0.1, 0.9, 90)  # versions of glmnet differ on ties
    cohort.obsm["features"] = cohort.obs[["a", "b"]].copy()
    aml.tl.lasso_cox(cohort, **TE, use="features", n_repeats=2, n_folds=4, n_outer=0)
    ax = draw(aml.pl.lasso_path, cohort)
    assert next(iter(legend(ax))).startswith("a (")
    penalty, coefficient = ax.lines[0].get_data()
    unpenalised = PHReg(cohort.obs["time"], cohort.obs[["a", "b"]], cohort.obs["event"].to_numpy()).fit().params[0]
    same(coefficient[[np.argmax(penalty), np.argmin(penalty)]], [0, unpenalised], 0.05)
