import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states._clinical import obs
from pyaml_states.tl._shared.outcome import outcome
from tests.helpers import close

N = 40


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    start = pd.Timestamp("2011-01-01") + pd.to_timedelta(rng.integers(0, 2000, N), "D")
    days = rng.choice(np.arange(5, 2000), N, replace=False)
    columns = {"days": days, "dead": np.arange(N) % 2, "start": start, "end": start + pd.to_timedelta(days, "D")}
    return pd.DataFrame(columns | {"x": rng.normal(size=N)}, index=[f"s{i}" for i in range(N)])


def cohort(table):
    return anndata.AnnData(obs=table)


def undated(table):
    """Dates that differ between a patient's samples would be asked about, as visits."""
    return table.drop(columns=["start", "end"])


def joined(table, tmp_path, samples=None):
    table.to_csv(tmp_path / "c.csv", index_label="sample")
    adata = anndata.AnnData(obs=pd.DataFrame(index=table.index if samples is None else samples))
    aml.io.join_clinical(adata, tmp_path / "c.csv")
    return adata


def analysed(adata, time="days", **options):
    return outcome(adata, time, "dead", None, np.ones(adata.n_obs, dtype=bool), **options)


SPELLINGS = [
    "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%d%b%Y",
    "%B %d, %Y", "%a, %d %B %Y", "%Y-%m-%dT14:30:00Z", "%m/%d/%Y 2:30 PM", "%Y%m%d", "%d%m%Y", "%y%m%d", "serial",
    "%a %b %d %H:%M:%S %Y",
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_give_a_time_and_are_none_themselves(table, spelling, tmp_path):
    for name in ("start", "end"):
        serial = (table[name] - pd.Timestamp("1899-12-30")).dt.days
        table[name] = serial if spelling == "serial" else table[name].dt.strftime(spelling)
    adata = joined(table, tmp_path)
    close(obs.outcome(adata, ("start", "end"), "dead")[0], table["days"])
    with pytest.raises(aml.InputError, match="dates, which are not durations"):
        obs.outcome(adata, "end", "dead")


def test_dates_and_their_differences_in_memory(table, tmp_path):
    table["gap"] = table["end"] - table["start"]
    table["death"] = table["end"].where(table["dead"] == 1)
    table["seen"] = table["end"].where(table["dead"] == 0)
    for adata in (cohort(table), joined(table, tmp_path)):
        for time in ("gap", ("start", "end"), ["start", "death", "seen"]):
            close(obs.outcome(adata, time, "dead")[0], table["days"])
        close(obs.since_start(adata, "death", ("start", "end")), table["days"].where(table["dead"] == 1))


@pytest.mark.parametrize(
    ("change", "time", "cause"),
    [
        ({"start": "03/04/2011", "end": "05/06/2012"}, ("start", "end"), "day or the month"),
        ({"start": "13/04/2011", "end": "05/26/2012"}, ("start", "end"), "has the month first"),
        ({"start": "2001-00-00"}, ("start", "end"), "whole dates"),
        ({}, ("end", "start"), "start comes first"),
        ({}, ("start", "days"), "not durations"),
        ({"year": np.arange(N) % 9 + 2001}, "year", "calendar years"),
        ({"entry": np.arange(N) / 10}, ("entry", "days"), "If it is the start"),
        ({"seen": np.nan}, ("days", "seen"), "every sample without an event"),
        ({"death": np.nan}, ("death", "days"), "every sample with an event"),
        ({"dead": np.where(np.arange(N) % 2, 1, np.nan)}, "days", "marks only events"),
        (
            {"days": np.where((np.arange(N) % 2 == 0) & (np.arange(N) > 12), np.nan, 9)},
            "days",
            "depends on the outcome",
        ),
        ({}, pd.Series([1, 2]), "name is needed"),
    ],
)
def test_doubtful_times_are_refused(table, change, time, cause):
    with pytest.raises(aml.InputError, match=cause):
        analysed(cohort(table.assign(**change)), time)


def test_everyone_left_out_is_named_with_the_reason(table):
    table["death"] = table["days"].where(table["dead"] == 1).mask(table.index.isin(["s1", "s3"]))
    table["dead"] = table["dead"].mask(table.index == "s4")
    with pytest.warns(aml.DataWarning, match="5 of 40 samples: 2 with an event, but no time.*'s1', 's3'"):
        known = analysed(
            cohort(table),
            ("death", "days"),
            lacking={"age": table.index == "s6"},
            excluded={"an early end": table.index == "s7"},
        )
    assert known.params["left_out"] == ["s1", "s3", "s4", "s6", "s7"]
    assert known.params["left_out_reason"][2:] == ["no status in 'dead'", "no value of 'age'", "an early end"]


def test_a_covariate_that_only_the_dead_have_is_refused(table):
    with pytest.raises(aml.InputError, match="depends on the outcome"):
        analysed(cohort(table), lacking={"cause": table["dead"].to_numpy() == 0})


def test_rows_of_one_patient_are_joined_on_what_they_agree_on():
    rows = pd.DataFrame(
        {
            "project_id": "P",
            "submitter_id": ["TCGA-AA-0001", "TCGA-AA-0001", "TCGA-AA-0002", "TCGA-AA-0002", "TCGA-AA-0003"],
            "status": ["Dead", "DEAD", "Alive", "Dead", "Alive"],
            "days": [np.nan, 5, 7, 7, 9],
            "treatment": ["a", "b", "a", "b", None],
        }
    )
    adata = anndata.AnnData(obs=pd.DataFrame(index=[f"TCGA-AA-000{i}-03A" for i in (3, 2, 1)]))
    with pytest.warns(aml.DataWarning, match="'status' for 'TCGA-AA-0002-03A'; 'treatment'"):
        aml.io.join_clinical(adata, rows)
    close(adata.obs["days"], [9, 7, 5])
    close(obs.events(adata, "status"), [0, np.nan, 1])
    assert "treatment" not in adata.obs
    assert adata.uns["pyaml_states"]["join"]["n_rows_without_sample"] == 0


@pytest.mark.parametrize("name", ["dbgap_subject_id", "mouse", "TARGET USI", "who", "Nr"])
@pytest.mark.parametrize("form", ["{}", "K{}x", "letters"])
def test_repeated_patients_are_noticed_whatever_the_column(table, name, form, tmp_path):
    table[name] = [chr(65 + i) * 3 if form == "letters" else form.format(9001 + i) for i in np.arange(N) % 20]
    twice = undated(table).assign(days=np.tile(table["days"][:20], 2))
    assert analysed(joined(twice, tmp_path), subject=None).cluster.max() == 19
    with pytest.warns(aml.DataWarning, match=f"'{name}' are taken to be one patient's"):
        assert analysed(cohort(twice), subject=None).cluster.max() == 19
    assert analysed(cohort(twice), subject=False).cluster is None


@pytest.mark.parametrize("form", ["random numbers", "names"])
def test_patients_whose_ids_do_not_look_like_any(table, form):
    numbers = np.random.default_rng(0).permutation(10**6)[:20] // np.tile([1, 100], 10)
    ids = numbers if form == "random numbers" else [f"van der Berg, Anna {chr(65 + i)}" for i in range(20)]
    twice = undated(table).assign(who=np.tile(ids, 2), days=np.tile(table["days"][:20], 2))
    with pytest.warns(aml.DataWarning, match="'who' are taken"):
        assert analysed(cohort(twice), subject=None).cluster.max() == 19


def test_patients_whose_times_count_from_each_sample(table):
    with pytest.warns(aml.DataWarning, match="'who' are taken"):
        assert analysed(cohort(table.assign(who=[f"K{i % 20}" for i in range(N)])), subject=None).cluster.max() == 19
    assert analysed(cohort(table.assign(who=[f"K{i // 2}" for i in range(N)])), subject=None).cluster is None


@pytest.mark.parametrize(("origin", "per_day"), [(0, 86_400_000), (141_428, 86_400), (719_529, 1)])
def test_dates_of_json_spss_and_matlab(table, origin, per_day):
    for name in ("start", "end"):
        table[name] = ((table[name] - pd.Timestamp("1970")).dt.days + origin) * per_day
    close(obs.outcome(cohort(table), ("start", "end"), "dead")[0], table["days"])


def test_points_in_time_are_no_durations(table):
    end = table["end"] - pd.DateOffset(years=15)
    for time in (end.dt.strftime("%Y%m"), end.dt.strftime("%y%m%d"), (end - pd.Timestamp("1970")).dt.days):
        with pytest.raises(aml.InputError, match="not durations"):
            obs.outcome(cohort(table.assign(last=time.astype(int))), "last", "dead")


def test_codes_and_zeros_that_stand_for_gaps_are_refused(table):
    for name, code in (("days", 99999), ("days", -99), ("x", -999)):
        with pytest.raises(aml.InputError, match="code for a missing value"):
            obs.numbers(cohort(table.assign(**{name: table[name].mask(np.arange(N) < 3, code)})), name)
    assert obs.numbers(cohort(table.assign(days=table["days"].mask(np.arange(N) < 3, 999))), "days")[0] == 999
    with pytest.raises(aml.InputError, match="last follow-up alone"):
        obs.outcome(cohort(table.assign(days=table["days"] * (1 - table["dead"]))), "days", "dead")


@pytest.mark.parametrize("name", ["CNSR", "os_cens", "Survived"])
def test_a_status_named_for_the_living_needs_its_event(table, name):
    with pytest.raises(aml.InputError, match="event_value"):
        obs.events(cohort(table.rename(columns={"dead": name})), name)


def test_long_series_and_sample_names_show_the_patient(table, tmp_path):
    table = undated(table)
    series = table.assign(tag=np.arange(N) % 5 + 477, days=np.tile([70, 21, 99, 35, 56], 8))
    with pytest.warns(aml.DataWarning, match="'tag' are taken to be one patient's"):
        assert analysed(joined(series, tmp_path), subject=None).cluster.max() == 4
    pairs = table.assign(days=np.repeat(table["days"].to_numpy()[:20], 2), dead=1)
    pairs.index = [f"P{i}_{visit}" for i in range(20) for visit in ("dx", "relapse")]
    with pytest.warns(aml.DataWarning, match="20 with a name that does not say diagnosis"):
        assert analysed(joined(pairs, tmp_path), subject=None).params["rows"].str.endswith("dx").all()
    barcodes = pairs.set_axis([f"TCGA-AB-28{i:02}-0{visit}A" for i in range(20) for visit in (3, 4)])
    for own in (pairs, barcodes):
        with pytest.warns(aml.DataWarning, match="samples' names|leaves out 20"):
            assert list(analysed(cohort(own), subject=None).params["rows"]) == list(own.index[::2])


@pytest.mark.parametrize("seed", range(5))
def test_batches_sites_and_ties_are_not_patients(seed, tmp_path):
    rng = np.random.default_rng(seed)
    months = rng.integers(1, 40, 120)
    site = rng.integers(0, 35, 120)
    columns = {
        "days": months * 30, "months": months, "text": months.astype(str), "dead": rng.integers(0, 2, 120),
        "age": rng.integers(20, 80, 120), "site": [f"H{i}" for i in site], "site_number": rng.permutation(35)[site],
        "plate_id": np.arange(120) // 12, "plate_yield": rng.random(10)[np.arange(120) // 12], "case": site % 2,
    }  # fmt: skip
    table = pd.DataFrame(columns, index=[f"s_{i}" for i in range(120)])
    for adata in (cohort(table), joined(table, tmp_path)):
        assert analysed(adata, subject=None).cluster is None


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_one_rule_for_levels_and_none_for_ids(kind, tmp_path):
    columns = {
        "flt3": ["No", "NO", "Yes", " no", "No", "unknown"],
        "fab": ["M2", "m2", "M2", "M4", "M4", "M4"],
        "snp": ["AA", "Aa", "aa", "AA", "Aa", "aa"],
        "other": ["Pt1", "PT1", "Pt2", "Pt3", "Pt4", "Pt5"],
    }
    table = pd.DataFrame(columns, index=list("abcdef"), dtype=kind)
    for adata in (cohort(table), joined(table, tmp_path)):
        assert obs.factor(adata, "flt3").codes.tolist() == [0, 0, 1, 0, 0, -1]
        assert [len(obs.factor(adata, name).categories) for name in columns] == [2, 2, 3, 6]
        assert adata.obs["other"].tolist() == columns["other"]
