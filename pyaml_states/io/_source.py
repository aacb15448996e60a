"""From a path to text."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Any, TypeAlias

from .._core.arguments import check_path
from .._core.errors import InputError, format_names
from ._archive import files_in, is_archive, unpacked
from ._workbook import is_workbook, sheet_text

FilePath: TypeAlias = str | PathLike[str]
MAX_TEXT_BYTES = 4 << 30
# By a file's first bytes: browsers unpack and rename downloads, so its name proves nothing.
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}


class NoFileError(InputError, FileNotFoundError):
    """A path that leads nowhere."""


def existing(path: FilePath) -> Path:
    check_path("The file", path)
    path = Path(path).expanduser()
    if not exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        advice = " For a pattern, pass a list: sorted(glob.glob(pattern))." * ("*" in str(path))
        raise NoFileError(f"There is no file {str(path)[:300]}.{advice}")
    return path


def suffix(path: Path) -> str:
    """The file's ending, before that of its compression."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in (".gz", ".bz2", ".xz") else name.suffix


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, decompressed."""
    _check_size(path, path.stat().st_size, limit)
    with path.open("rb") as file:
        start = file.peek(8)
        opener = bz2.open if path.suffix.lower() == ".bz2" else None
        opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), opener)
        if opener is None and path.is_file():
            return path.read_bytes()  # in one piece, without a second copy
        stream = opener(file) if opener else file
        chunks = []
        size = 0
        try:
            while chunk := stream.read(1 << 26):
                chunks.append(chunk)
                size += len(chunk)
                _check_size(path, size, limit)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            kind = stream.__module__ if opener else "readable"
            raise InputError(f"{path} is not a whole {kind} file ({error}). Download or copy it again.") from error
    return b"".join(chunks)


def read_text(path: FilePath, sheet: str | None = None) -> bytes:
    """The file, or an archive's one file, as UTF-8 with plain line ends; a workbook's sheet as tab-separated text."""
    path = existing(path)
    if path.is_dir() or suffix(path) in (".numbers", ".pdf", ".docx", ".rar", ".7z"):
        raise InputError(f"{path} is not a table that can be read. Save it as .tsv, .csv or .xlsx.")
    if is_archive(path):
        with unpacked(path) as folder:
            files = files_in(folder)
            if len(files) != 1:
                names = format_names(file.name for file in files)
                raise InputError(f"{path.name} holds {len(files)} files ({names}). Unpack it, and name the table.")
            return read_text(files[0], sheet)
    data = read_bytes(path, MAX_TEXT_BYTES)
    if is_workbook(data):
        return sheet_text(data, path.name, sheet)
    if not data.isascii():  # which is UTF-8 already
        from bs4.dammit import UnicodeDammit

        data = (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").encode()
    if b"\0" in data[:10_000]:
        raise InputError(f"{path} is not a text table or a workbook. Save it as .tsv, .csv or .xlsx.")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than {limit / 2**30:g} GB, the limit for this format. Store it as .h5ad or .zarr."
        )
