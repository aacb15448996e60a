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
        # An index of no rows is written with 32-bit integers, since rhdf5 cannot read an empty array of 64.
        index_type = "equiv" if len(expected) else False
        pd.testing.assert_frame_equal(found[expected.columns], expected, check_index_type=index_type, **same_values)
    else:
        np.testing.assert_equal(found, expected)
