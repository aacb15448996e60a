"""From a path to its bytes: unpacked, and within the size limit."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Any, BinaryIO

from .archive import MAX_DEPTH, MAX_TEXT_BYTES, check_bytes, files_in, is_archive, unpacked
from .arguments import check_path
from .errors import InputError, format_names

CHUNK_BYTES = 1 << 22
UNMEASURED_BYTES = 1 << 29  # more than this is only held in memory once it is known to be within the limit
# By a file's first bytes: browsers unpack and rename downloads, so its name proves nothing.
_OPENERS: dict[bytes, Callable[..., Any]] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}


class NoFileError(InputError, FileNotFoundError):
    """A path that leads nowhere."""


def existing(path: str | PathLike[str]) -> Path:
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
    """The file's content, decompressed; also repeatedly, as an ``.rds.gz`` needs."""
    check_bytes(path, path.stat().st_size, limit)
    if path.is_file():
        data = path.read_bytes()
    else:  # a pipe, whose size is not known
        with path.open("rb") as pipe:
            data = b"".join(_chunks(pipe, path, limit))
    for _ in range(MAX_DEPTH):
        opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, data)), None)
        if opener is None:
            return data
        with opener(io.BytesIO(data)) as stream:
            try:
                data = _expanded(stream, path, limit)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise InputError(
                    f"{path} is not a whole {stream.__module__} file ({error}). Download or copy it again."
                ) from error
    raise InputError(f"{path} is compressed {MAX_DEPTH} times over, or more. Decompress it first.")


def _expanded(stream: BinaryIO, path: Path, limit: int) -> bytes:
    content = io.BytesIO()
    for chunk in _chunks(stream, path, limit):
        if content.tell() < UNMEASURED_BYTES:
            content.write(chunk)
    stream.seek(content.tell())  # back to what was only measured, if anything was
    shutil.copyfileobj(stream, content, CHUNK_BYTES)
    return content.getvalue()


def _chunks(stream: BinaryIO, path: Path, limit: int) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        check_bytes(path, size, limit)
        yield chunk


def read_file(path: str | PathLike[str]) -> bytes:
    """The file, or an archive's one file, decompressed."""
    path = existing(path)
    if path.is_dir() or suffix(path) in (".numbers", ".pdf", ".docx", ".rar", ".7z"):
        raise InputError(f"{path} is not a table that can be read. Save it as .tsv, .csv or .xlsx.")
    if is_archive(path):
        with unpacked(path) as folder:
            files = files_in(folder)
            if len(files) != 1:
                names = format_names(file.name for file in files)
                raise InputError(f"{path.name} holds {len(files)} files ({names}). Unpack it, and name the table.")
            return read_file(files[0])
    return read_bytes(path, MAX_TEXT_BYTES)
