"""A gene's name stands wherever a column's does. Each result is set beside that of a column made by hand."""

import inspect
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from pyaml_states._core.variables import VARIABLE_PARAMETERS
from tests.helpers import OS, bare, close

GENE = "SIM0301"
TAKE_NAMES = {*VARIABLE_PARAMETERS, "score", "color", "against", "sort_by", "tracks", "over", "clinical"}
EVENT_OR_RIVAL = {"time": "os_months", "event": "first", "event_value": "relapse", "competing": "dead"}
HIGH = {"group": "high", "control": "low"}
SETS = aml.datasets.simulate_gene_sets(40, 1000)
GENES = [f"SIM{number:04}" for number in range(1, 1000, 25)]
LISTED = {"genes": GENES, "gene_sets": SETS, "n_draws": 100}
PAIR = {"first": "S040", "second": "S041", "genes": GENES[:2]}
# By function and parameter: whether it takes an amount or groups, and the other arguments.
AMOUNTS = {
    "tl.added_value": {"scores": {"covariates": "age", "n_boot": 0, **OS}, "covariates": {"scores": "age", **OS}},
    "tl.agreement": {"first": {"second": "sex"}, "second": {"first": "sex"}},
    "tl.compare_groups": {"columns": {"groupby": "sex"}},
    "tl.concordance": {"scores": OS},
    "tl.correlate": {"scores": {"use": "fractions"}},
    "tl.cox": {"covariates": OS},
    "tl.cox_screen": {"covariates": OS},
    "tl.cox_table": {"covariates": OS},
    "tl.critical_points": {"x": {"disease_side": "high", "n_boot": 0, "key_added": "own"}},
    "tl.cumulative_incidence": {"by": EVENT_OR_RIVAL},
    "tl.differential": {
        "covariates": {"groupby": "sex", "group": "male", "control": "female"},
        "columns": {"groupby": "sex", "group": "male", "control": "female"},
    },
    "tl.enrich": {"groupby": LISTED, "covariates": {**LISTED, "groupby": "sex"}},
    "tl.fine_gray": {"covariates": EVENT_OR_RIVAL},
    "tl.kaplan_meier": {"by": OS},
    "tl.logrank": {"by": OS},
    "tl.roc": {"marker": {"groupby": "sex", "group": "male"}},
    "tl.survival_model": {"score": OS},
    "tl.time_auc": {"scores": {**OS, "at": 12}},
    "get.patient_pairs": {"clinical": {}},
    "pl.density": {"over": {}},
    "pl.differential_heatmap": {"tracks": {}},
    "pl.distribution": {"marker": {}},
    "pl.eigengene_heatmap": {"tracks": {"genes": GENES[:3]}},
    "pl.fractions": {"sort_by": {}},
    "pl.gene": {"against": {"name": "SIM0001"}, "color": {"name": "SIM0001"}},
    "pl.marker": {"name": {}, "against": {"name": "age"}, "color": {"name": "age"}},
    "pl.patient_pair": {"clinical": PAIR},
    "pl.potential": {"color": {}},
    "pl.score_correlations": {"scores": {}},
    "pl.score_heatmap": {"tracks": {}},
    "pl.state_space": {"color": {}},
}
GROUPS = {
    "tl.added_value": {"strata": {"scores": "score", "covariates": "age", "n_boot": 0, **OS}},
    "tl.agreement": {"strata": {"first": "sex", "second": "age"}},
    "tl.coexpression": {"groupby": {"genes": GENES, "n_perm": 5, **HIGH}},
    "tl.compare_groups": {"groupby": {}, "strata": {"groupby": "sex"}},
    "tl.concordance": {"strata": {"scores": "age", **OS}},
    "tl.correlate": {"strata": {"scores": ["age", "score"]}},
    "tl.cox": {"strata": {"covariates": "age", **OS}},
    "tl.cox_screen": {"strata": OS},
    "tl.cox_table": {"strata": {"covariates": "age", **OS}},
    "tl.critical_points": {"groupby": {"control": "low", "n_boot": 0, "key_added": "own"}},
    "tl.cumulative_incidence": {"strata": {"by": "sex", **EVENT_OR_RIVAL}},
    "tl.differential": {"groupby": HIGH},
    "tl.dnm": {"groupby": {"control": "low", "n_perm": 5}},
    "tl.fec_tests": {"groupby": {}},
    "tl.fine_gray": {"strata": {"covariates": "age", **EVENT_OR_RIVAL}},
    "tl.group_ccc": {"groupby": {"genes": GENES, "n_draws": 3, "n_null": 3, "n_perm": 3}},
    "tl.logrank": {"strata": {"by": "sex", **OS}},
    "tl.roc": {"groupby": {"marker": "age", "group": "high"}},
    "tl.state_space": {"groupby": {"control": "low", "n_perm": 0, "key_added": "own"}},
    "get.barcode_subtypes": {"groupby": {}},
    "pl.amplitudes": {"groupby": {"process": 1}},
    "pl.barcodes": {"groupby": {}},
    "pl.distribution": {"groupby": {"marker": "age"}},
    "pl.fec": {"groupby": {}},
    "pl.fractions_by_group": {"groupby": {}},
    "pl.patient_pair": {"groupby": {**PAIR, "control": "low"}},
    "pl.score_heatmap": {"groupby": {}},
    "pl.steady_state": {"groupby": {}},
}
# These need human genes, and are tried on real samples.
ON_REAL_SAMPLES = {"pl.composition": "groupby", "pl.maturity": "groupby", "pl.sample_checks": "color"}
ELSEWHERE = {
    *ON_REAL_SAMPLES.items(),
    ("tl.fit_dynamics", "x"),  # below, on a time series
    ("tl.pseudotime", "marker"),  # only ever a gene
    ("tl.pool_cohorts", "by"),  # "cohort" or "sample"
    ("pl.patient_pair", "first"),  # samples
    ("pl.patient_pair", "second"),
    # Cell types, and a study's arms.
    *((f"tl.{name}", "groupby") for name in ("build_signature", "choose_signature", "compare_deconvolution")),
    *((f"tl.{name}", "groupby") for name in ("pseudobulk_mixtures", "fit_dynamics")),
}
CASES = [
    pytest.param(name, parameter, others, cases is GROUPS, id=f"{name}-{parameter}")
    for cases in (AMOUNTS, GROUPS)
    for name, parameters in cases.items()
    for parameter, others in parameters.items()
]


def log_cpm(adata, gene):
    counts = adata.to_df()
    return np.log2(1e6 * counts[gene] / counts.sum(axis=1) + 1)


def halves(values):
    return pd.Categorical(np.where(values > values.median(), "high", "low"), ["low", "high"])


def function(name):
    space, own = name.split(".")
    return getattr(getattr(aml, space), own)


def numbers(adata, result):
    """All the numbers of a table, of a plot's artists, or of the latest stored call."""
    if isinstance(result, plt.Axes):
        figure = result.figure
        found = [line.get_xydata() for ax in figure.axes for line in ax.lines]
        found += [patch.get_extents().get_points() / 1e9 + getattr(patch, "_height", 0) for patch in result.patches]
        for artist in (artist for ax in figure.axes for artist in (*ax.collections, *ax.images)):
            found.append([] if artist.get_array() is None else artist.get_array())
            found += [artist.get_offsets(), artist.get_facecolor()] if hasattr(artist, "get_offsets") else []
        plt.close(figure)
        return np.concatenate([np.ma.filled(np.ma.array(part, dtype=float), np.nan).ravel() for part in found])
    if result is None:
        result = max((call for call in adata.uns.values() if "order" in call), key=lambda call: call["order"])["table"]
    return result.select_dtypes("number").to_numpy(float).ravel()


def test_every_parameter_that_takes_a_column_is_tried():
    found = {
        (f"{space}.{name}", parameter)
        for space in ("tl", "get", "pl")
        for name in getattr(aml, space).__all__
        if inspect.isfunction(function(f"{space}.{name}"))
        for parameter in TAKE_NAMES.intersection(inspect.signature(function(f"{space}.{name}")).parameters)
    }
    assert found - {case.values[:2] for case in CASES} == ELSEWHERE


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
@pytest.mark.parametrize(("name", "parameter", "others", "as_groups"), CASES)
def test_a_gene_gives_what_its_column_gives_and_is_not_confused_with_one(analysed, name, parameter, others, as_groups):
    adata = analysed
    adata.obs["first"] = adata.obs["os_status"].astype(object)
    adata.obs.loc[(adata.obs["first"] == "dead") & (np.arange(adata.n_obs) % 3 > 0), "first"] = "relapse"
    values = log_cpm(adata, GENE)
    adata.obs["by_hand"] = halves(values) if as_groups else values
    if name == "pl.differential_heatmap":
        aml.tl.differential(adata, "group", "AML", control="healthy")
    if name == "pl.patient_pair":
        others = others | {"first": adata.obs_names[-1], "second": adata.obs_names[-2]}

    def call(variable):
        given = [variable, "age"] if name == "pl.score_correlations" else variable
        return numbers(adata, function(name)(adata, **{parameter: given}, **others))

    expected = call("by_hand")
    close(call(GENE), expected, atol=1e-6, rtol=1e-5)
    adata.obs[GENE] = adata.obs["by_hand"]
    with pytest.raises(aml.InputError, match="both a column of obs and a gene"):
        call(GENE)
    plt.close("all")


def test_the_plots_that_need_human_genes(data):
    cells = aml.datasets.corces2016()[::6].copy()
    with warnings.catch_warnings(action="ignore", category=aml.DataWarning):
        aml.tl.check_samples(cells, subject=False)
        aml.tl.composition(cells)
    values = log_cpm(cells, "CD34")
    for name, parameter in ON_REAL_SAMPLES.items():
        cells.obs["by_hand"] = values if parameter == "color" else halves(values)
        drawn = [numbers(cells, function(name)(cells, **{parameter: own})) for own in ("CD34", "by_hand")]
        close(*drawn, atol=1e-6)


@pytest.fixture
def cohort():
    """Simulated, with four real genes' names."""
    adata = aml.datasets.simulate_cohort(80, 1000)
    adata = adata[adata.obs["group"] == "AML"].copy()
    names = {GENE: "NPM1", "SIM0302": "MECOM", "SIM0303": "EFS", "SIM0304": "SCT"}
    adata = AnnData(adata.to_df().rename(columns=names), adata.obs)
    aml.pp.set_scale(adata, "counts")
    return adata


def hazard(adata, name):
    return aml.tl.cox(adata, name, **OS)["coef"].iloc[0]


def test_both_mends_for_a_name_that_is_both(cohort):
    of_gene = hazard(cohort, "NPM1")
    cohort.obs["NPM1"] = cohort.obs["mutated"] = np.arange(cohort.n_obs) % 2
    before = cohort.uns["cox"]
    with pytest.raises(aml.InputError, match=r"write 'gene:NPM1'.*set_clinical\(adata, 'NPM1', role='clinical'\)"):
        hazard(cohort, ["age", "NPM1:age"])
    assert cohort.uns["cox"] is before
    assert hazard(cohort, "gene:NPM1") == of_gene
    aml.pp.set_clinical(cohort, "NPM1", role="clinical")
    assert hazard(cohort, "NPM1") == hazard(cohort, "mutated") != of_gene
    assert list(aml.tl.cox(cohort, ["NPM1", "gene:NPM1", "gene:NPM1:NPM1"], **OS).index)[-1] == "gene:NPM1:NPM1"


def test_naming_a_group_says_that_the_column_is_meant(cohort):
    cohort.obs["NPM1"] = cohort.obs["mutated"] = np.resize(["negative", "positive"], cohort.n_obs)
    tables = [aml.tl.differential(cohort, name, "positive", control="negative") for name in ("mutated", "NPM1")]
    close(tables[0]["p_value"], tables[1]["p_value"])
    aml.tl.enrich(cohort, tables[1], {"some": list(cohort.var_names[300:330])})
    aml.pl.differential_heatmap(cohort)
    plt.close("all")
    cohort.obs["NPM1"] = np.resize(["low", "high"], cohort.n_obs)  # as the gene's halves are named
    with pytest.raises(aml.InputError, match="both"):
        aml.tl.differential(cohort, "NPM1", "high", control="low")


def test_a_column_in_other_letters_is_named_exactly(cohort):
    cohort.obs["npm1"] = np.arange(cohort.n_obs) % 2
    hazard(cohort, "npm1")
    with pytest.raises(aml.InputError, match="both"):
        hazard(cohort, "NPM1")


def test_a_time_is_never_a_gene_and_case_counts(cohort):
    with pytest.raises(aml.InputError, match="no sample column 'EFS'"):
        aml.tl.cox(cohort, "age", time="EFS", event="os_status")
    with pytest.raises(aml.InputError, match="no sample column 'SCT'"):
        aml.tl.cox(cohort, ["age", "transplant"], onset={"transplant": "SCT"}, **OS)
    with pytest.raises(aml.InputError, match="no sample column 'sct'"):
        hazard(cohort, "sct")
    cohort.obs["EFS"] = cohort.obs["os_months"]
    assert aml.tl.cox(cohort, "age", time="EFS", event="os_status")["coef"].iloc[0] == hazard(cohort, "age")


def test_aliases_and_ids(cohort):
    expected = hazard(cohort, "MECOM")
    with pytest.warns(aml.DataWarning, match="'EVI1'.*gene MECOM"):
        assert hazard(cohort, "EVI1") == expected
    assert hazard(cohort, "ENSG00000085276.19") == expected


def test_a_matrix_of_ensembl_ids(data):
    counts = pd.read_csv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz", sep="\t", index_col=0)
    adata = aml.io.read(counts)
    identifier = next(name for name in adata.var_names if name.startswith("ENSG00000181163"))
    adata.obs["by_hand"] = log_cpm(adata, identifier)
    close(aml.tl.correlate(adata, ["NPM1", identifier, "by_hand"])["r"], 1, atol=1e-12)
    adata.obs["NPM1"] = 1.0
    with pytest.raises(aml.InputError, match="both"):
        aml.pl.distribution(adata, "NPM1")


def test_a_layer(cohort):
    cohort.layers["other"] = cohort.X[::-1].copy()
    cohort.obs["by_hand"] = log_cpm(cohort, "NPM1").to_numpy()[::-1]
    close(hazard(cohort, "other:NPM1"), hazard(cohort, "by_hand"), rtol=1e-6)
    plot = {"name": "MECOM", "layer": "other"}
    with pytest.raises(aml.InputError, match="'other:NPM1'"):
        aml.pl.gene(cohort, against="NPM1", **plot)
    close(*(numbers(cohort, aml.pl.gene(cohort, against=own, **plot)) for own in ("other:NPM1", "by_hand")), atol=1e-5)


def test_a_result_is_stale_once_its_gene_changes(cohort, tmp_path):
    aml.tl.logrank(cohort, "NPM1", **OS)
    aml.io.write(cohort, tmp_path / "a.h5ad")
    again = aml.io.read(tmp_path / "a.h5ad")[::-1].copy()
    aml.get.table(again, "logrank")
    again.X[:5, again.var_names.get_loc("NPM1")] += 50
    with pytest.raises(aml.InputError, match="stale: 'NPM1'"):
        aml.pl.kaplan_meier(again, key="logrank")


@pytest.mark.parametrize("private", [True, False])
def test_a_model_of_a_gene_applies_to_new_patients(cohort, tmp_path, private):
    aml.tl.survival_model(cohort, "NPM1", **OS, at=12)
    aml.Reference.from_adata(cohort, private=private).save(tmp_path / "reference.h5ad")
    new = bare(cohort[:3, ::-1])
    new.obs["NPM1"] = [0, 1, 0]  # the mutation, which must not be taken for the gene
    aml.Reference.load(tmp_path / "reference.h5ad").apply(new)
    close(new.obs["gene:NPM1"], log_cpm(cohort, "NPM1")[:3], atol=1e-5)
    close(new.obsm["survival_probability"], cohort.obsm["survival_probability"][:3], atol=1e-6 if private else 0.1)


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_a_gene_as_the_state_of_a_time_series():
    mice = aml.datasets.simulate_time_series(8)
    mice = AnnData(np.column_stack([mice.obs["x"] + 5, mice.obs["time"]]), mice.obs, pd.DataFrame(index=["Kit", "Mpo"]))
    aml.pp.set_scale(mice, "log2", unit="intensity", check=False)
    mice.obs["by_hand"] = mice.X[:, 0]
    series = {"subject": "subject", "timepoint": "time", "disease_side": "high", "model": "drift"}
    fits = [aml.tl.fit_dynamics(mice, x=x, **series, copy=True) for x in ("Kit", "by_hand")]
    close(*(numbers(fit, fit.uns["fit_dynamics"]["table"]) for fit in fits), rtol=1e-6)


@pytest.mark.r("survival")
def test_r_gets_the_gene(cohort):
    close(
        aml.tl.cox(cohort, ["NPM1", "age"], **OS, engine="r")["coef"],
        aml.tl.cox(cohort, ["NPM1", "age"], **OS)["coef"],
        rtol=1e-6,
    )
    aml.tl.logrank(cohort, "NPM1", strata="MECOM", **OS)
    aml.tl.compare_groups(cohort, "MECOM", "NPM1")
    checked = aml.crosscheck(cohort)
    assert set(checked["verdict"]) == {"agrees"}
