"""How columns are read, on simulated tables as laboratories type them. Expected fits come from clean columns."""

import re
import shlex
import subprocess
import sys
import warnings

import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import close

N = 120
OUTCOME = {"time": "days", "event": "dead"}
pytestmark = pytest.mark.filterwarnings("ignore:The survival analysis leaves out")


@pytest.fixture
def table():
    rng = np.random.default_rng(3)
    mutated = rng.integers(0, 2, N)
    death = rng.exponential(600 / (1 + mutated))
    seen = rng.uniform(500, 2000, N)
    columns = {"days": np.minimum(death, seen).round() + 1, "dead": 1 * (death < seen), "mutated": mutated}
    return pd.DataFrame(columns | {"age": rng.integers(18, 85, N)}, index=[f"s{i:03}" for i in range(N)])


@pytest.fixture(params=["file", "own"])
def cohort(request, tmp_path):
    def make(table):
        if request.param == "own":
            return anndata.AnnData(obs=table.copy())
        table.to_csv(tmp_path / "c.csv", index_label="sample")
        adata = anndata.AnnData(obs=table[[]])
        aml.io.join_clinical(adata, tmp_path / "c.csv")
        return adata

    return make


def fit(adata, covariates="mutated", **options):
    if isinstance(adata, pd.DataFrame):
        adata = anndata.AnnData(obs=adata.copy())
    return aml.tl.cox(adata, covariates, **(OUTCOME | options))[["coef", "se", "n", "n_events"]].to_numpy(float)


def either_coding(table):
    """With each level as the reference in turn. The two fits mirror each other only up to rounding."""
    return [fit(table.assign(mutated=codes)).tolist() for codes in (table["mutated"], 1 - table["mutated"])]


def question(adata, *arguments, **options):
    with pytest.raises(aml.InputError) as caught:
        fit(adata, *arguments, **options)
    return str(caught.value)


def follow(message, adata, which=0):
    """Run one of the calls that a message advises."""
    eval(re.findall(r"(aml\.pp\.set_clinical\(.*?\)) \(--", message)[which], {"aml": aml, "adata": adata})


def with_cells(column, cell, n=6):
    return column.astype(object if isinstance(cell, str) else column.dtype).mask(np.arange(len(column)) < n, cell)


@pytest.mark.parametrize(
    "name", ["Event free", "Survival", "relapse_free", "vivant", "lebt", "zensiert", "alive or dead", "c3", "event"]
)
@pytest.mark.parametrize("levels", [(1, 0), ("yes", "no"), (True, False)])
def test_a_status_that_marks_the_living_is_asked_about(table, cohort, name, levels):
    adata = cohort(table.assign(**{name: np.where(table["dead"] == 0, *levels)}).drop(columns="dead"))
    message = question(adata, event=name)
    close(fit(adata, event=name, event_value=levels[1]), fit(table))
    follow(message.replace("VALUE", str(levels[1])), adata)
    close(fit(adata, event=name), fit(table))


@pytest.mark.parametrize(
    ("name", "levels"),
    [("os_event", (1, 0)), ("status", (1, 0)), ("Tod", ("ja", "nein")), ("c3", ("Dead", "Alive")),
     ("OS", (True, False)), ("event_free_survival_event", (1, 0)), ("c3", ("1:DECEASED", "0:LIVING"))],
)  # fmt: skip
@pytest.mark.parametrize("n", [12, N])
def test_an_ordinary_status_needs_no_answer(table, cohort, name, levels, n):
    adata = cohort(table.assign(**{name: np.where(table["dead"] == 1, *levels)}).drop(columns="dead")[:n])
    close(fit(adata, "age", event=name), fit(table[:n], "age"))


@pytest.mark.parametrize("name", ["ohne Ereignis", "libre de evento", "status_vivant", "Status (1=lebt, 0=tot)"])
@pytest.mark.parametrize("levels", [(1, 0), ("ja", "nein")])
def test_an_unknown_word_may_deny_the_event_where_the_times_are_too_few_to_show_it(table, name, levels):
    assert "event_value" in question(table.assign(**{name: np.where(table["dead"] == 0, *levels)})[:12], event=name)


def test_under_any_name_the_times_can_show_that_1_is_the_event(table):
    close(fit(table.rename(columns={"dead": "死亡"}), event="死亡"), fit(table))


def test_a_third_status_is_asked_about(table, cohort):
    status = with_cells(table["dead"].map({0: "Alive", 1: "Dead"}), "Relapse")
    assert "event_value" in question(cohort(table.assign(dead=status)))


@pytest.mark.parametrize(
    ("name", "code"),
    [("mutated", 9), ("mutated", 99), ("mutated", -9), ("mutated", "offen"), ("age", -1), ("age", 888), ("age", "alt"),
     ("age", -98), ("age", 998)],
)  # fmt: skip
@pytest.mark.parametrize("n", [1, 6])
def test_a_code_for_unknown_is_asked_about_unless_it_is_masked(table, cohort, name, code, n):
    adata = cohort(table.assign(**{name: with_cells(table[name], code, n)}))
    message = question(adata, name)
    assert repr(str(code)) in message
    close(abs(fit(adata, name, mask_obs=np.arange(N) >= n)), abs(fit(table[n:], name)))
    follow(message, adata)
    close(fit(adata, name), fit(table[n:], name))


@pytest.mark.parametrize("code", [9, "offen"])
def test_an_unknown_status_is_not_censored_by_naming_the_event(table, cohort, code):
    adata = cohort(table.assign(dead=with_cells(table["dead"], code)))
    follow(question(adata, event_value=1), adata)
    close(fit(adata), fit(table[6:]))


@pytest.mark.parametrize(("code", "n_terms"), [(9, 1), ("offen", 2)])
def test_a_doubtful_cell_can_be_declared_real(table, cohort, code, n_terms):
    adata = cohort(table.assign(mutated=with_cells(table["mutated"], code, 12)))
    follow(question(adata), adata, 1)
    assert fit(adata)[:, 2].tolist() == [N] * n_terms


@pytest.mark.parametrize(
    "values",
    [[1, 2, 3], range(8), [0] * 50 + [1, 1, 1, 2, 2, 3, 12], [0] * 30 + [1, 1, 2, 4], [*range(20, 300, 3), 999],
     [-1, 1], range(-2, 3), [*range(40, 100), 99, 99]],
)  # fmt: skip
def test_ordinary_numbers_are_fitted(table, cohort, values):
    assert fit(cohort(table.assign(x=np.resize(list(values), N))), "x")[:, 2].tolist() == [N]


@pytest.mark.parametrize(
    "levels", [("-", "+"), ("ND", "null"), ("ND", "RR"), ("null", "present"), ("FALSE", "TRUE"), ("-7", "+8")]
)
def test_two_levels_stay_two(table, cohort, levels):
    adata = cohort(table.assign(mutated=np.array(levels)[table["mutated"]]))
    assert fit(adata).tolist() in either_coding(table)


@pytest.mark.parametrize("gap", ["UNK", "not tested", "k.A.", "ND"])
@pytest.mark.parametrize("levels", [("-", "+"), ("m", "w"), (0, 1)])
def test_gaps_as_they_are_typed(table, cohort, gap, levels):
    adata = cohort(table.assign(mutated=with_cells(table["mutated"].map(dict(enumerate(levels))), gap)))
    assert fit(adata).tolist() in either_coding(table[6:])
    assert aml.get.clinical(adata).loc["mutated", "n_missing"] == 6


def test_nd_as_the_commonest_level_is_asked_about(table, cohort):
    adata = cohort(table.assign(stage=np.resize(["ND", "ND", "A", "B"], N)))
    follow(question(adata, "stage"), adata, 1)
    assert fit(adata, "stage")[:, 2].tolist() == [N, N]


def test_units_spellings_and_chromosomes(table, cohort):
    sex = np.array([["m", "M", "male"], ["w", "W", "weiblich"]])[table["mutated"], np.arange(N) % 3]
    typed = table.assign(blasts=[f"{age}%" for age in table["age"]], sex=sex, lesion=np.resize(["+8", "-7", "-5"], N))
    adata = cohort(typed)
    close(fit(adata, "blasts"), fit(table, "age"))
    assert fit(adata, "sex").tolist() in either_coding(table)
    assert len(fit(adata, "lesion")) == 2


def test_true_and_false_are_booleans_and_masks(table, cohort):
    adata = cohort(table.assign(use=np.resize(["TRUE", "FALSE"], N), some=np.resize(["TRUE", "FALSE", None], N)))
    close(fit(adata, mask_obs="use"), fit(table[::2]))
    close(fit(adata, mask_obs="some"), fit(table[::3]))
    if "sample" in adata.obs:  # from the file
        assert adata.obs["use"].astype(bool).sum() == N / 2


@pytest.mark.parametrize(("name", "cell"), [("days", -40), ("days", -1), ("days", "lost"), ("dead", 7), ("dead", "?!")])
def test_an_outcome_outside_the_mask_refuses_nothing(table, cohort, name, cell):
    adata = cohort(table.assign(**{name: with_cells(table[name], cell, 1)}))
    question(adata)
    rest = np.arange(N) > 0
    close(fit(adata, mask_obs=rest, landmark=5), fit(table[1:], landmark=5))
    for tool in (aml.tl.logrank, aml.tl.concordance):
        assert tool(adata, "age", **OUTCOME, mask_obs=rest)["n"].iloc[0] == N - 1


@pytest.mark.parametrize("name", ["HCT", "Progressed from MDS", "Interferon response", "Cell cycles", "prior HSCT"])
@pytest.mark.parametrize("levels", [(0, 1), ("BM", "OS"), ("none", "p.L130Pfs*19")])
def test_second_meanings_and_levels_never_refuse(table, name, levels):
    assert fit(table.assign(**{name: np.array(levels)[table["mutated"]]}), name).tolist() in either_coding(table)


@pytest.mark.parametrize("name", ["Rezidiv", "HSZT", "induction_success"])
def test_a_later_event_shows_in_its_data(table, name):
    had = (table["days"] > 200) & (np.arange(N) % 4 > 0)
    assert "no early events" in question(table.assign(**{name: 1 * had}), name)
    fit(table.assign(**{name: 1 * had}), name, known_at_start=name)
    fit(table.assign(**{name: 1 * had, "when": np.where(had, 200, np.nan)}), [], onset={name: "when"})


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("Donor", ["MUD", "MSD", "haplo", "MMUD", "cord", "none"]),
        ("Case", ["AML", "MDS", "CMML"]),
        ("Case", ["M0", "M1", "M2", "M4", "M5"]),
        ("donor", [1, 2, 3, 4]),
    ],
)
def test_a_class_is_no_patient(table, cohort, name, levels):
    adata = cohort(table[:40].assign(**{name: np.resize(levels, 40)}))
    assert "patient" not in set(aml.get.clinical(adata)["role"])
    close(fit(adata), fit(table[:40]))


def test_a_few_donors_are_no_patients_either(table, cohort):
    donors = (["MUD", "MSD", "haplo", "cord"] * 2 + [None] * N)[:N]
    assert "patient" not in set(aml.get.clinical(cohort(table.assign(Donor=donors)))["role"])


def test_a_code_is_not_one_of_the_others(table):
    adata = anndata.AnnData(obs=table.assign(mutated=with_cells(table["mutated"], 9)))
    with pytest.raises(aml.InputError, match="code for a missing value"):
        aml.tl.roc(adata, "age", "mutated", 1)


@pytest.mark.parametrize("values", [[0, 1, 2, 3, 4, 9], [1, 2, 3, 4, 5, 9], [0, 1, 98], [0, 1, 0, 1, 98, 99]])
def test_frequent_codes_beside_a_score_are_asked_about(table, values):
    assert f"'{values[-1]}'" in question(table.assign(ecog=np.resize(values, N)), "ecog")


@pytest.mark.parametrize("dead", [0, 1])
def test_a_level_that_ends_before_all_other_events_leaves_the_others_standing(table, dead):
    table.loc["s000", ["days", "dead"]] = (0, dead)
    table["kind"] = ["rare", *table["mutated"].map({0: "a", 1: "b"})[1:]]
    with pytest.warns(aml.DataWarning, match=r"No hazard ratio can be estimated for 'kind.rare.' \("):
        close(abs(fit(table, "kind")[0, :2]), abs(fit(table[1:])[0, :2]), 1e-7)


def visits(table, levels):
    """Thirty patients have a second sample, which comes first by name."""
    first = table.assign(c1=[f"K{i}" for i in range(N)], c2=levels[0])
    return pd.concat([first, first[:30].assign(c2=levels[1], mutated=1).rename(index=lambda name: f"a{name}")])


@pytest.mark.filterwarnings("ignore:Samples that share a value")
@pytest.mark.parametrize("levels", [("diagnosis", "relapse"), ("Erstdiagnose", "Verlauf"), ("初诊", "复发"), (1, 2)])
def test_survival_takes_each_patients_baseline(table, cohort, levels):
    adata = cohort(visits(table, levels))
    if "iagnos" not in str(levels[0]):
        follow(question(adata), adata)
    with pytest.warns(aml.DataWarning, match=f"30 with 'c2' other than '{levels[0]}'"):
        close(fit(adata), fit(table))
    assert aml.get.clinical(adata).loc[["c1", "c2"], "role"].tolist() == ["patient", "visit"]
    assert aml.tl.logrank(adata, "age", **OUTCOME)["cutoff"].iloc[0] == table["age"].median()
    assert fit(adata, subject=False)[0, 2] == N + 30
    assert fit(adata, mask_obs=np.arange(N + 30) >= N, covariates="age")[0, 2] == 30


@pytest.mark.filterwarnings("ignore:Samples that share a value")
def test_samples_of_one_visit_are_clustered_and_people_are_counted(table, cohort):
    adata = cohort(visits(table, ("marrow", "blood")))
    follow(question(adata), adata, 1)
    assert fit(adata)[0, 2:].tolist() == [N, table["dead"].sum()]
    assert len(adata.uns["cox"]["params"]["rows"]) == N + 30


@pytest.mark.filterwarnings("ignore:Samples that share a value")
def test_samples_that_only_their_dates_tell_apart_are_asked_about(table, cohort):
    both = visits(table, (0, 400))
    both["c2"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(both["c2"] + both["c1"].str[1:].astype(int), "D")
    adata = cohort(both)
    follow(question(adata), adata)
    close(fit(adata), fit(table))


def test_later_samples_are_left_out_where_no_patient_has_two(table, cohort):
    stage = np.resize(["primary", "secondary", "relapsed"], N)
    adata = cohort(table.assign(stage=stage, cause=np.resize(["Primary disease", "Relapse"], N)))
    with pytest.warns(aml.DataWarning, match="40 with 'stage' other than 'primary', 'secondary'"):
        close(fit(adata), fit(table[stage != "relapsed"]))
    aml.pp.set_clinical(adata, "stage", role="none")
    close(fit(adata), fit(table))


@pytest.mark.filterwarnings("ignore:Samples that share a value")
def test_halves_percentiles_and_curves_are_all_of_the_baseline_samples(table):
    adata = aml.datasets.simulate_cohort(N + 30, 1000)
    adata.obs = visits(table, ("diagnosis", "relapse"))
    adata.X[N:, adata.var_names.get_loc("SIM0001")] = adata.X.max()
    aml.tl.score(adata, {"SIM0001": 1.0})
    median = adata.obs["score"][:N].median()
    assert adata.uns["score"]["cutoff"] == aml.tl.logrank(adata, "score", **OUTCOME)["cutoff"].iloc[0] == median
    assert (adata.obs["score_group"][:N] == "high").sum() == N / 2
    places = aml.Reference.from_adata(adata, private=True).percentiles(pd.DataFrame({"score": [median]}))
    close(places["score"], [50])


@pytest.mark.filterwarnings("ignore:Samples that share a value")
def test_later_samples_with_their_own_times_are_tested_in_the_scores_halves(table):
    adata = aml.datasets.simulate_cohort(N + 30, 1000)
    adata.obs = visits(table, ("diagnosis", "relapse"))
    adata.obs["days"] = adata.obs["days"] / np.repeat([1, 2], [N, 30])
    adata.obs["patient"] = adata.obs.pop("c1")
    adata.X[N:, adata.var_names.get_loc("SIM0001")] = adata.X.max()
    aml.tl.score(adata, {"SIM0001": 1.0})
    by_score, by_group = (aml.tl.logrank(adata, by, **OUTCOME).iloc[0] for by in ("score", "score_group"))
    assert by_score["cutoff"] == adata.obs["score"][:N].median()
    assert by_score["n"] == N + 30
    assert by_score["p_value"] == by_group["p_value"]
    assert aml.tl.logrank(adata, "score", **OUTCOME, subject=False)["cutoff"].iloc[0] == adata.obs["score"].median()


def test_the_record_is_stored_renewed_and_makes_results_stale(table, tmp_path):
    adata = anndata.AnnData(np.ones((N, 2)), obs=table.assign(mutated=with_cells(table["mutated"], 9)))
    aml.pp.set_clinical(adata, "mutated", kind="number")
    aml.io.write(adata, tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert fit(adata)[0, 2] == N
    aml.pp.set_clinical(adata, "mutated", missing=9)
    with pytest.warns(aml.DataWarning, match="stale"):
        aml.get.table(adata, "cox")
    adata.obs["age"] = np.where(adata.obs["age"] > 60, "old", "young")
    assert aml.get.clinical(adata).loc["age", "kind"] == "levels"
    with pytest.raises(aml.InputError, match="cannot be numbers"):
        aml.pp.set_clinical(adata, "age", kind="number")


def test_one_sample_is_in_neither_half():
    adata = aml.datasets.simulate_cohort(20, 1000)
    alone = aml.tl.score(adata, {"SIM0001": 1.0}, mask_obs=np.arange(adata.n_obs) == 0, copy=True)
    assert alone.obs["score"].count() == 1 and alone.obs["score_group"].isna().all()


def test_the_command_line_shows_the_record_and_takes_its_own_advice(table, tmp_path):
    typed = visits(table, ("初诊", "复发")).rename(columns={"age": "Alter (Jahre)"})
    typed["Alter (Jahre)"] = typed["Alter (Jahre)"].mask(typed["c1"] == "K50", 888)
    typed.to_csv(tmp_path / "c.csv", index_label="sample")
    counts = np.random.default_rng(0).negative_binomial(2, 0.01, (300, len(typed)))
    pd.DataFrame(counts, columns=typed.index).rename(index="G{}".format).to_csv(tmp_path / "x.csv")
    command = [sys.executable, "-m", "pyaml_states", "run", "x.csv", "--clinical", "c.csv", "--scale", "counts"]
    command += ["--time", "days", "--event", "dead", "--covariates", "Alter (Jahre)", "--out", "out", "--dry-run"]
    for _ in range(2):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 1 and "Alter (Jahre): number" in done.stdout
        command += shlex.split(re.search(r"\((--set-clinical '.*?')\)", done.stderr)[1])
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    for text in (
        "raw counts",
        "150 samples joined",
        "c1: ID, the patient",
        f"{table['dead'].sum()} events",
        "Survival",
    ):
        assert text in done.stdout
    assert "mutated" not in done.stdout and not (tmp_path / "out").exists()


def real(path):
    adata = anndata.AnnData(obs=pd.DataFrame(index=aml.io.read_clinical(path).index.rename(None)))
    aml.io.join_clinical(adata, path)
    return adata


def test_target_is_analysed_as_its_first_samples_under_any_names(data):
    adata = real(data / "target_aml/samples.tsv")
    expected = fit(adata, "WBC at Diagnosis", time="os_days", event="os_event", mask_obs="first_diagnosis_sample")
    assert expected[0, 2:].tolist() == [189, 88]
    names = {name: f"c{i}" for i, name in enumerate(adata.obs)}
    with warnings.catch_warnings(action="ignore"):
        found = fit(
            adata.obs.rename(columns=names), names["WBC at Diagnosis"], time=names["os_days"], event=names["os_event"]
        )
    close(found, expected)


@pytest.mark.parametrize("study", ["tcga", "gse12417", "gse37642", "target", "beataml"])
def test_a_flipped_status_is_noticed_in_real_cohorts(data, study):
    adata = real(data / ("target_aml/samples.tsv" if study == "target" else f"adult_cohorts/{study}_survival.tsv"))
    aml.tl.kaplan_meier(adata, time="os_days", event="os_event")
    name = "lebt" if study == "beataml" else "os_event"  # its short follow-up hides a flip, so only a name can show it
    adata.obs[name] = 1 - adata.obs["os_event"]
    with pytest.raises(aml.InputError, match="event_value"):
        aml.tl.kaplan_meier(adata, time="os_days", event=name)


def test_results_of_today_are_not_migrated(table, monkeypatch):
    monkeypatch.delattr("pyaml_states._core.format_1.upgrade")
    adata = anndata.AnnData(obs=table)
    close(fit(adata), fit(adata))
