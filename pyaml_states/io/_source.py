"""From a path to text."""

from os import PathLike
from pathlib import Path
from typing import TypeAlias

from .._core.errors import InputError
from .._core.files import read_file
from ._workbook import is_workbook, sheet_text

FilePath: TypeAlias = str | PathLike[str]


def read_text(path: FilePath, sheet: str | None = None) -> bytes:
    """The file, or an archive's one file, as UTF-8 with plain line ends; a workbook's sheet as tab-separated text."""
    data = read_file(path)
    if is_workbook(data):
        return sheet_text(data, Path(path).name, sheet)
    if not data.isascii():  # which is UTF-8 already
        from bs4.dammit import UnicodeDammit

        data = (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").encode()
    if b"\0" in data[:10_000]:
        raise InputError(f"{path} is not a text table or a workbook. Save it as .tsv, .csv or .xlsx.")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
