"""The packed files of earlier releases, and what it means to open one whole."""

import lzma
from pathlib import Path

import numpy as np
import pandas as pd


def unpacked(version, name, folder):
    path = folder / f"{name}.h5ad"
    packed = Path(__file__).with_name(f"format_{version}") / f"simulated_{name}.h5ad.xz"
    path.write_bytes(lzma.decompress(packed.read_bytes()))
    return path


def assert_holds(found, expected):
    if isinstance(expected, dict):
        for name in set(expected) - {"format_version"}:
            assert_holds(found[name], expected[name])
    elif isinstance(expected, pd.DataFrame):
        same_values = {"check_dtype": False, "check_categorical": False, "check_column_type": False}
        pd.testing.assert_frame_equal(found[expected.columns], expected, **same_values)
    else:
        np.testing.assert_equal(found, expected)
