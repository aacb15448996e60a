"""Shared by the tests and the docstring examples."""

import os
from functools import cache
from pathlib import Path

import matplotlib
import pooch
import pytest

import pyaml_states as aml
from r_shims import RNotAvailableError, install, session

matplotlib.use("Agg")
DATA = Path(os.environ.get("PYAML_STATES_TEST_DATA", Path(__file__).parents[1] / "shared" / "data"))
if DATA.is_dir():
    os.environ["PYAML_STATES_DATA"] = str(DATA / "published")


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@cache
def r_packages():
    try:
        session.start()
    except RNotAvailableError:
        return None
    return {name for name, version in install.package_versions().items() if version}


def pytest_runtest_setup(item):
    for marker in item.iter_markers("r"):
        if r_packages() is None or not set(marker.args) <= r_packages():
            unavailable(f"needs R and rpy2, with {marker.args}")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        unavailable("needs the real data: set PYAML_STATES_TEST_DATA")
    return DATA


@pytest.fixture(autouse=True, scope="session")
def _no_network(doctest_namespace):
    doctest_namespace["aml"] = aml

    def refuse(*_, **__):
        raise ConnectionError("the tests make no network call")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooch.HTTPDownloader, "__call__", refuse)
        yield
