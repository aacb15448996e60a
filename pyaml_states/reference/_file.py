"""A reference's content, and the h5ad file without samples that holds it."""

from dataclasses import replace
from typing import Any

from anndata import AnnData

from .._core import store
from .._core.errors import InputError
from .._core.files import existing
from ..io import FilePath, is_store, read_store, write
from ..tl._shared import model_type
from . import _format_1, _format_2
from ._codec import decode, encode
from ._cohort import Cohort
from ._content import Content
from ._freeze import Part, Parts

KEY = "frozen_reference"
RESULTS = "results.h5ad"
PRIVATE = "PRIVATE: patients' expression profiles can be rebuilt from this file. Do not share it."


def save(content: Content, path: FilePath) -> None:
    # Lists, since a user's names need not be valid in HDF5, which also forgets the order of a group.
    stored = {
        "parts": _numbered([{"key": key, **encode(part)} for key, part in content.parts.kept.items()]),
        "left_out": {"keys": list(content.parts.left_out), "reasons": list(content.parts.left_out.values())},
        "percentiles": _numbered([{"name": name, "points": points} for name, points in content.percentiles.items()]),
        "cohort": encode(content.cohort),
        "private": content.private,
        "versions": store.python_versions(),
    }
    file = AnnData(var=content.cohort.genes.copy(), uns={KEY: store.plain(stored)})
    store.note(file, simulated=content.simulated, private=PRIVATE if content.private else None)
    write(file, path, compress=True)


def read(path: FilePath) -> AnnData:
    """A reference's file or a cohort's results, which a folder stands for."""
    path = existing(path)
    if path.is_dir() and not is_store(path):
        if not (path / RESULTS).exists():
            raise InputError(f"The folder {path} has no {RESULTS}. Give the folder that `run` wrote, or a reference.")
        path /= RESULTS
    return read_store(path)


def content_of(file: AnnData, *, private: bool) -> Content:
    """``private`` is for old files, which do not say whether they are."""
    simulated = bool(store.noted(file, "simulated"))
    version = store.noted(file, "format_version", 1)
    if version == 1:
        return _format_1.read(file, simulated, private)
    stored = file.uns[KEY]
    if version == 2:
        _format_2.upgrade(stored)
    kept = {str(part["key"]): _part(part) for part in _in_order(stored["parts"])}
    left_out = dict(zip(stored["left_out"]["keys"], stored["left_out"]["reasons"], strict=True))
    return Content(
        parts=Parts(kept, left_out),
        cohort=replace(decode(Cohort, stored["cohort"]), genes=file.var),
        percentiles={str(item["name"]): item["points"] for item in _in_order(stored["percentiles"])},
        simulated=simulated,
        private=bool(stored["private"]),
    )


def _part(stored: Any) -> Part:
    kind = model_type(stored["tool"])
    if kind is None:
        raise InputError(f"The reference holds a result of {stored['tool']}, which this version lacks. Upgrade it.")
    return Part(
        str(stored["tool"]), decode(kind, stored["model"]), tuple(stored["writes"]), tuple(stored.get("given", ()))
    )


def _numbered(items: list[Any]) -> dict[str, Any]:
    return {str(position): item for position, item in enumerate(items)}


def _in_order(numbered: Any) -> list[Any]:
    return [numbered[str(position)] for position in range(len(numbered))]
