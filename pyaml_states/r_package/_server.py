"""Answering an R session's calls, in a process of our own, so that no fault here can end that session.

R writes a call to a file, and sends the file's path as a line. The reply is written beside it, and a line says so. Any
other output becomes a message in R. Nothing is kept from one call to the next.
"""

import os
import shutil
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from r_shims import RError, RWarning, objects

from .._core.errors import DataWarning, InputError
from .._core.signals import exit_on_signals
from .._version import __version__
from ..io import Value
from . import _from_r, _request, _to_r
from ._catalogue import Function, catalogue, check_call
from ._experiment import Experiment, is_experiment
from ._words import in_r_words

READY = f"pyaml_states {__version__} is ready"
_ERROR_CLASSES = {InputError: "aml_input_error", RError: "aml_r_error", ImportError: "aml_missing_error"}
_WARNING_CLASSES = {DataWarning: "aml_data_warning", RWarning: "aml_r_warning"}


def serve() -> None:
    exit_on_signals()
    print(READY, flush=True)
    for line in sys.stdin:  # which ends with the R session
        request = Path(line.rstrip("\n"))
        tempfile.tempdir = str(request.parent)  # which R removes, even if this process is killed
        try:
            _answer(request, request.with_name("reply"))
            print(f"\n{READY}", flush=True)
        except BaseException:  # R was interrupted, or has ended and cannot remove the patients' data itself
            shutil.rmtree(request.parent, ignore_errors=True)
            raise


def _answer(request: Path, reply: Path) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        warnings.filterwarnings("ignore", category=ResourceWarning)
        try:
            fields = _call(_request.parse(np.fromfile(request, np.uint8).data).items())
            fields = {name: objects.to_r(value) for name, value in fields.items()}
        except Exception as error:
            fields = {"error": _condition(error, _ERROR_CLASSES) | {"traceback": traceback.format_exc()}}
    distinct = {str(warning.message): _condition(warning.message, _WARNING_CLASSES) for warning in caught}
    objects.save(fields | {"warnings": dict(enumerate(distinct.values()))}, reply)


def _condition(cause: Any, classes: dict[Any, str]) -> dict[str, Any]:
    own = [name for kind, name in classes.items() if isinstance(cause, kind)]
    is_plain = own or isinstance(cause, OSError)
    message = str(cause) if is_plain else f"{type(cause).__name__}: {cause}"
    return {"message": in_r_words(message), "classes": objects.strings(own)}


def _call(request: dict[str, Value]) -> dict[str, Any]:
    os.chdir(request["folder"].texts()[0])
    os.environ.update(request["settings"].plain_items([]))
    function = catalogue()[request["name"].texts()[0]]
    sent = request["arguments"].items()
    extras = {name: _from_r.argument(value, None) for name, value in request["extras"].items().items()}
    given: dict[str, Any] = {}
    experiment = None
    if "se" in sent and is_experiment(sent["se"]):
        experiment = Experiment(sent.pop("se"), may_rewrite=function.annotates and function.space != "tl")
        given["adata"] = experiment.adata
    for name, value in sent.items():
        parameter = function.parameters.get(name)
        if value.is_null and parameter and parameter.default is not parameter.empty:
            continue  # in R, NULL asks for the default
        own = parameter.name if parameter else name
        given[own] = _from_r.argument(value, function.hints.get(own))
    if experiment and "layer" in given and given["layer"] == experiment.main_assay:
        given["layer"] = None
    check_call(function.python, given)
    return _reply(function, function.python(**given), experiment, extras)


def _reply(function: Function, value: Any, experiment: Experiment | None, extras: dict[str, Any]) -> dict[str, Any]:
    if function.space == "pl":
        return _to_r.picture(value, extras.get("file"), extras.get("width"), extras.get("height"))
    if experiment and (function.annotates or extras.get("store")):
        return experiment.changes()
    return _to_r.result(value)
