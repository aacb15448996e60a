"""A zarr store names the codecs that decode it, and one of them, pickle, runs whatever the store holds."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._core.errors import InputError

_METADATA = {".zarray", ".zmetadata", "zarr.json"}


def check_no_pickle(store: Path) -> None:
    fields: list[dict[str, Any]] = []
    for folder, _, names in os.walk(store, followlinks=True):  # as zarr follows them
        for name in _METADATA.intersection(names):
            with suppress(ValueError):  # zarr cannot read it either, and says so
                json.loads(Path(folder, name).read_bytes(), object_hook=fields.append)
    if any(own.get("id") == "pickle" or own.get("name") == "numcodecs.pickle" for own in fields):
        raise InputError(
            f"{store} holds pickled data, which can run code when it is read. If you trust it, open it with "
            "anndata.read_zarr, and save it as .h5ad."
        )
