"""``run`` and ``predict`` as functions, with the parameters and the help of the command line."""

import inspect
import typing
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from anndata import AnnData

from .. import cli, io
from .._core.docstrings import SHARED
from .._core.errors import DataWarning, InputError
from ..io import read_store
from ..workflow import outputs
from ..workflow.options import Options
from ._words import in_r_words

# Options takes these as a path, or as the thing itself.
_OBJECTS = {"signature": pd.DataFrame, "weights": pd.Series | pd.DataFrame, "gene_sets": dict, "network_genes": list}


def _like(command: Callable[..., Any]) -> Callable[[Callable[..., AnnData | None]], Callable[..., AnnData | None]]:
    """Gives a function the command's parameters. Its ``expression`` is ``adata``, and comes first."""
    declared = {
        name: typing.get_args(hint) for name, hint in typing.get_type_hints(command, include_extras=True).items()
    }
    parameters = dict(inspect.signature(command).parameters)
    first = parameters.pop("expression").replace(name="adata")
    described = [f"{name}\n    {declared[name][1].help}" for name in parameters]
    described.insert(0, f"adata\n    {SHARED['adata']} Or the path of a file that the command reads.")

    def decorate(work: Callable[..., AnnData | None]) -> Callable[..., AnnData | None]:
        def function(**given: Any) -> AnnData | None:
            adata = given.pop("adata")
            options = {name: _option(name, value, declared[name][0]) for name, value in given.items()}
            with _as_file(adata) as expression, _told() as tell:
                return work(expression, tell, **options)

        function.__name__ = command.__name__
        function.__doc__ = "\n".join([inspect.getdoc(work) or "", "", "Parameters", "----------", *described])
        function.__signature__ = inspect.Signature([first, *parameters.values()])  # type: ignore[attr-defined]
        function.__annotations__ = dict.fromkeys(parameters, pd.Series | Any) | {"return": AnnData}
        return function

    return decorate


@_like(cli.run)
def run(expression: Path, tell: Any, out: Path | None = None, **options: Any) -> AnnData | None:
    """Analyse a cohort, write a report with its tables, and return the cohort with its results.

    The options are those of ``pyaml-states run``. Give several values as a vector, and pairs as a named vector.
    ``signature``, ``weights``, ``gene_sets`` and ``network_genes`` may be R objects. A step that fails gives a warning.
    """
    from ..workflow.preview import dry_run
    from ..workflow.run import run as run_workflow

    if options.pop("dry_run", False):
        dry_run(expression, Options(**options), tell)
        return None
    out = _required(out)
    run_workflow(expression, out, Options(**options), tell)
    return read_store(out / outputs.RESULTS)


@_like(cli.predict)
def predict(expression: Path, tell: Any, reference: Path, out: Path | None = None, **options: Any) -> AnnData | None:
    """Place new samples in a reference cohort, write a card for each, and return them with their results.

    ``reference`` is the folder that ``aml_run`` wrote, or another lab's reference.h5ad. The options are those of
    ``pyaml-states predict``. Give several values as a vector.
    """
    from ..workflow.predict import dry_run
    from ..workflow.predict import predict as run_prediction

    if options.pop("dry_run", False):
        dry_run(reference, expression, Options(**options), tell)
        return None
    out = _required(out)
    run_prediction(reference, expression, out, Options(**options), tell)
    return read_store(out / outputs.RESULTS)


def _required(out: Path | None) -> Path:
    if out is None:
        raise InputError("Pass out, the folder for the outputs.")
    return out


def _option(name: str, value: Any, hint: Any) -> Any:
    """An R value as the command line would have parsed it."""
    if name in _OBJECTS and isinstance(value, _OBJECTS[name]):
        return value
    if name == "network_genes" and isinstance(value, pd.Series):
        return value.tolist()
    kind = next(own for own in typing.get_args(hint) or [hint] if own is not type(None))
    words = _words(name, value)
    if typing.get_origin(kind) is list:
        return [_parsed(name, word, typing.get_args(kind)[0]) for word in words]
    return _parsed(name, ",".join(words), kind)


def _words(name: str, value: Any) -> list[str]:
    if isinstance(value, pd.DataFrame):
        raise InputError(f"{name} takes no table. Put clinical data in colData, or give a file's path.")
    if isinstance(value, pd.Series | dict):
        return [f"{key}={','.join(_words(name, item))}" for key, item in value.items()]
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _parsed(name: str, word: str, kind: Any) -> Any:
    if kind is Path:
        return Path(word).expanduser()
    try:
        return {"True": True, "False": False}[word] if kind is bool else kind(word)
    except (KeyError, ValueError):
        raise InputError(f"{name} must be {'TRUE or FALSE' if kind is bool else 'a number'}, not {word!r}.") from None


@contextmanager
def _as_file(given: Any) -> Iterator[Path]:
    """The commands prepare what they read, and take an AnnData as already prepared."""
    if isinstance(given, str):
        yield Path(given).expanduser()
        return
    if not isinstance(given, AnnData):
        raise InputError("se must be a SummarizedExperiment or a file's path. aml_read() makes one of a matrix.")
    with TemporaryDirectory() as folder:
        path = Path(folder, "SummarizedExperiment.h5ad")
        io.write(given, path)
        yield path


@contextmanager
def _told() -> Iterator[Callable[[str, str], None]]:
    """Progress is printed as it comes. Notes and failures become warnings once the steps no longer collect those."""
    notes = []

    def tell(status: str, message: str) -> None:
        if status in ("note", "failed"):
            notes.append(message if status == "note" else f"Failed: {message}")
        else:
            print(f"{status:<8}{in_r_words(message)}", flush=True)

    try:
        yield tell
    finally:
        for note in notes:
            warnings.warn(note, DataWarning, stacklevel=1)
