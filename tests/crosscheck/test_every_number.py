"""Every twin agrees, and no stored number can be wrong unless the crosscheck says so or says that it did not look."""

import re
import subprocess
import warnings
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states._core import store
from pyaml_states.crosscheck._run import CHECKS, PREPARATION, check_step
from pyaml_states.crosscheck._twin import Job
from r_shims import gsva, limma, session, twins
from r_shims.install import rscript
from tests.crosscheck import examples

pytestmark = pytest.mark.r("survival", "glmnet", "limma", "edgeR", "GSVA", "e1071", "riskRegression", "cmprsk", "pROC")
TESTED_APART = (".survival", ".prognosis", ".dynamics")  # these topics have a file of their own here


@pytest.fixture(scope="module")
def saved(_analysed, tmp_path_factory):
    """Results of every tool, as they come back from a file."""
    folder = tmp_path_factory.mktemp("results")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = examples.all_results(_analysed.copy())
    for name, adata in made.items():
        aml.io.write(adata, folder / f"{name}.h5ad")
    return {name: aml.io.read(folder / f"{name}.h5ad") for name in made}


def test_every_result_has_its_sentence_in_the_methods(saved):
    for adata in saved.values():
        for key, call in store.results(adata).items():
            text = aml.get.sentences(adata, [call])
            assert text.endswith("."), key
            assert not re.search(r"None|\bnan\b|\[|  | [,.]", text), text


@pytest.fixture
def r_remembers(monkeypatch):
    """Most changes leave a twin's inputs alone, so R need not work again."""
    replies = {}
    trivial = partial(twins.run, "adjusted", p=[1])

    def remembered(module, function, packages, **arguments):
        key = (function, *(np.asarray(value).tobytes() for value in arguments.values()))
        if function == "adjusted" or key not in replies:
            replies[key] = session.call(module, function, packages, **arguments)
        else:
            trivial()  # a comparison belongs to the latest call to R, so there must be one
        return replies[key]

    for shim in (twins, gsva, limma):
        monkeypatch.setattr(shim, "call", remembered)


def test_every_twin_agrees_in_python_and_in_the_script(saved, tmp_path):
    agreed = set()
    for name, adata in saved.items():
        table = aml.crosscheck(adata, script=tmp_path / name)
        agrees = table["verdict"].str.startswith("agrees")
        assert not table.attrs["failed"] and "differs" not in set(table["verdict"]), table.to_string()
        agreed |= set(table["tool"][agrees])
        done = subprocess.run([rscript(), "crosscheck.R"], cwd=tmp_path / name, capture_output=True, text=True)
        assert done.returncode == 0 and done.stdout.count("agrees") == agrees.sum(), done.stderr + done.stdout
    assert agreed >= {tool for tool, check in CHECKS.items() if not check.run.__module__.endswith(TESTED_APART)}


def test_every_table_of_tests_names_its_test_and_has_the_textbook_p(saved):
    tools = set()
    for adata in saved.values():
        for call in store.results(adata).values():
            for name, table in call.items():
                if isinstance(table, pd.DataFrame) and "p_value" in table:
                    assert {"test", "p_value_textbook"} <= set(table), (call["tool"], name)
                    tools.add(call["tool"])
    assert len(tools) > 15


def places(adata, call):
    """Each numeric column that a call stored: the name of its table, what holds the table, the key and the column."""
    for slot, names in call["slots"].items():
        for name in names:
            if slot in ("obs", "var"):
                yield slot, getattr(adata, slot), name, None
            else:
                yield from columns(f"{slot}/{name}", getattr(adata, slot), name)
    for name in set(call) - {"params", "inputs", "attrs", "slots", "order", "versions"}:
        yield from columns(name, call, name)


def columns(label, holder, key):
    entry = holder[key]
    if isinstance(entry, Mapping):
        for name in entry:
            yield from columns(f"{label}/{name}", entry, name)
    elif isinstance(entry, pd.DataFrame):
        numeric = entry.select_dtypes("number").columns
        # The columns of a wide table, such as gene sets, are alike.
        yield from ((label, holder, key, column) for column in numeric[:: 1 + len(numeric) // 25])
    elif key not in ("indices", "indptr"):  # positions, of which 1% means nothing
        yield label, holder, key, None


def is_named(text, label, column):
    return any(
        item == label or (item.startswith(f"{label}: ") and column in item.partition(": ")[2].split(", "))
        for item in text.split("; ")
    )


@pytest.mark.filterwarnings("ignore::r_shims.RWarning")
def test_a_change_of_one_percent_is_noticed_or_named(saved, r_remembers):
    missed = []
    n_noticed = 0
    for adata in saved.values():
        for step, call in store.results(adata).items():
            if call["tool"] in PREPARATION:
                continue
            unchecked = check_step(Job(adata, call, False))[0]["not_checked"]
            for label, holder, key, column in list(places(adata, call)):
                before = holder[key]
                values = np.asarray(before if column is None else before[column])
                if values.dtype.kind not in "fiu" or not (np.abs(values[np.isfinite(values)]) > 1e-9).any():
                    continue
                if is_named(unchecked, label, key if column is None else column):
                    continue
                holder[key] = before * 1.01 if column is None else before.assign(**{column: values * 1.01})
                try:
                    verdict = check_step(Job(adata, call, False))[0]["verdict"]
                finally:
                    holder[key] = before
                n_noticed += verdict == "differs"
                if verdict.startswith("agrees"):
                    missed.append((step, label, key, column))
    assert not missed, "\n".join(map(str, missed))
    assert n_noticed > 300
