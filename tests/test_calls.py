"""A public function is the one in the source, and an ordinary slip in calling it works or gives an InputError."""

import inspect
import pickle
import subprocess
import sys
import typing
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import OS, close

PUBLIC = {
    f"{space}.{name}": found
    for space in ("io", "pp", "tl", "get", "pl", "datasets")
    for name in getattr(aml, space).__all__
    if inspect.isfunction(found := getattr(getattr(aml, space), name))
} | {"Reference.from_adata": aml.Reference.from_adata, "Reference.load": aml.Reference.load}
# By a parameter's type, values that Python would otherwise take in silence, or fail on far from the cause.
WRONG = {int: (2.5, -1, "many"), float: (np.nan, "much"), bool: ("no",)}


@pytest.fixture
def adata():
    return aml.datasets.simulate_cohort(30, 1000)


def kinds(hint):
    options = typing.get_args(hint) if "|" in str(hint) or typing.get_origin(hint) is typing.Union else [hint]
    return [option for option in options if option is not type(None)]


def required_arguments(function, adata):
    """Values of the right types for the parameters that have no default."""
    examples = {AnnData: adata, pd.DataFrame: pd.DataFrame(), int: 1}
    given = {}
    for own in inspect.signature(function).parameters.values():
        if own.default is own.empty and own.kind != own.VAR_KEYWORD:
            kind = kinds(own.annotation)[0]
            is_choice = typing.get_origin(kind) is typing.Literal
            given[own.name] = typing.get_args(kind)[0] if is_choice else examples.get(kind, "age")
    if function is aml.io.read:
        given["path"] = adata.to_df().T
    return given


def test_the_function_that_is_called_is_the_one_in_the_source():
    for name, function in PUBLIC.items():
        assert not hasattr(function, "__wrapped__"), name
        assert function.__code__.co_filename == import_module(function.__module__).__file__, name
        assert pickle.loads(pickle.dumps(function)) == function, name


@pytest.mark.parametrize("name", PUBLIC)
def test_a_function_names_the_argument_that_does_not_fit(name):
    function = PUBLIC[name]
    adata = aml.datasets.simulate_cohort(4, 1000)
    required = required_arguments(function, adata)
    for own in inspect.signature(function).parameters.values():
        kind, *others = kinds(own.annotation)
        wrong_values = WRONG.get(kind, ())
        if kind is AnnData:
            wrong_values = ("counts.tsv", pd.DataFrame({"a": [1]}))
        if typing.get_origin(kind) is typing.Literal:
            wrong_values = ("nonsense",)
        for wrong in () if others else wrong_values:
            with pytest.raises(aml.InputError, match=rf"\b{own.name}(=| must be)"):
                function(**required | {own.name: wrong})


def test_what_is_no_anndata_is_told_how_to_become_one(adata):
    table = adata.to_df()
    with pytest.raises(aml.InputError, match=r"aml\.io\.read\(table, transpose=True\)"):
        aml.tl.surprisal(table)
    aml.tl.surprisal(aml.io.read(table, transpose=True))
    with pytest.raises(aml.InputError, match="in place and return None"):
        aml.tl.cox(aml.tl.surprisal(adata), "age", **OS)


def test_none_is_no_flag(adata):
    with pytest.raises(aml.InputError, match="normalize must be True or False"):
        aml.tl.faime(adata, {"a": adata.var_names[:20]}, normalize=None)


def test_names_in_any_container(adata):
    names = ["age", "sex"]
    expected = aml.tl.cox(adata, names, **OS)
    for covariates in (tuple(names), set(names), pd.Index(names), np.array(names), pd.Series(names), iter(names)):
        pd.testing.assert_frame_equal(aml.tl.cox(adata, covariates, **OS), expected)
    for time in (("os_months",), pd.Index(["os_months"]), np.array(["os_months"])):
        pd.testing.assert_frame_equal(aml.tl.cox(adata, names, time=time, event="os_status"), expected)


def test_values_are_not_taken_for_names(adata):
    for covariates in (adata.obs[["age"]] * 2, adata.obs["age"] / 10, [adata.obs["age"]]):
        with pytest.raises(aml.InputError, match="list of names is needed"):
            aml.tl.cox(adata, covariates, **OS)
    with pytest.raises(aml.InputError, match="name"):
        aml.tl.cox(adata, "age", time=adata.obs["os_months"] * 30, event="os_status")


def test_one_name_is_not_its_letters(adata):
    sets = {"a": list(adata.var_names[:20]), "b": list(adata.var_names[20:40]), "one": "SIM0100"}
    aml.tl.faime(adata, sets, exclude="SIM0001", min_size=1, key_added="text")
    aml.tl.faime(adata, sets | {"one": ["SIM0100"]}, exclude=["SIM0001"], min_size=1, key_added="list")
    assert list(adata.obsm["text"]) == ["a", "b", "one"]
    close(adata.obsm["text"], adata.obsm["list"])


def test_a_built_in_collection_by_its_name(data):
    cells = aml.datasets.corces2016()[:4].copy()
    aml.tl.faime(cells, "hallmark", key_added="name")
    aml.tl.faime(cells, aml.datasets.hallmark(), key_added="sets")
    close(cells.obsm["name"], cells.obsm["sets"])


def test_the_import_stays_light():
    code = "import sys, pyaml_states.tl, pyaml_states.io; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_warnings_point_at_the_call(tmp_path):
    (tmp_path / "a.csv").write_text("gene,a\n6-Sep,1\nKIT,0\n")
    with pytest.warns(aml.DataWarning) as caught:
        aml.io.read(tmp_path / "a.csv")
    assert caught[0].filename == __file__


def test_slips_with_files_layers_and_sets(adata, tmp_path):
    slips = [
        ("no folder", lambda: aml.io.write(adata, tmp_path / "no/such.h5ad")),
        ("must be a file's path", lambda: aml.io.write(adata, 3)),
        ("must be a file's path", lambda: aml.io.read_gmt({"a": ["KIT"]})),
        ("must be a file's path", lambda: aml.io.read(adata)),
        ("no file", lambda: aml.pp.map_genes(adata, gtf=tmp_path / "none.gtf")),
        ("mapping must be", lambda: aml.pp.map_genes(adata, mapping="map.csv")),
        ("lengths must be", lambda: aml.pp.map_genes(adata, lengths=[1, 2])),
        ("no layer", lambda: aml.io.read(adata.to_df().T, layer="counts")),
        ("unit", lambda: aml.pp.set_scale(adata, "tpm")),
        ("lists of genes", lambda: aml.tl.faime(adata, {"a": None})),
        ("read_signature", lambda: aml.tl.deconvolve(adata, "signature.tsv")),
        ("weights must be", lambda: aml.tl.score(adata, ["SIM0001"])),
        ("baseline must be", lambda: aml.tl.cox(adata, "sex", **OS, baseline="male")),
        ("onset must be", lambda: aml.tl.cox(adata, "sex", **OS, onset="age")),
        ("cohorts must be", lambda: aml.tl.pool_cohorts([adata, adata], {"a": ["SIM0001"]})),
        ("schedules must map", lambda: aml.tl.compare_schedules(adata, [(1, 2)])),
        (None, lambda: aml.tl.deconvolve(adata.T, aml.datasets.simulate_signature())),
    ]
    for cause, slip in slips:
        with pytest.raises(aml.InputError, match=cause):
            slip()
