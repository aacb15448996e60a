"""Zip and tar archives, also inside one another, as folders."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import SEEK_END
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from .errors import InputError

MAX_BYTES = 16 << 30
MAX_TEXT_BYTES = 4 << 30
MAX_FILES = 200_000
MAX_DEPTH = 4
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, OSError, EOFError, zlib.error, lzma.LZMAError, RuntimeError, KeyError)
_TEXT = (".tsv", ".txt", ".tab", ".csv", ".gct", ".soft")
_ENDINGS = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def check_bytes(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than {limit / 2**30:g} GB, the limit for this format. Store it as .h5ad or .zarr if it "
            "is expression, or else keep only the rows that you need."
        )


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS) and path.is_file()


def files_in(folder: Path) -> list[Path]:
    """Every file below the folder, without the hidden ones that macOS and editors leave."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A private temporary folder, named like the archive, with its content. Each archive in it becomes a folder too."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, archive.name)
        room = _Room(archive.name)
        _extract(archive, folder, room)
        for depth in range(1, MAX_DEPTH + 1):
            for inner in filter(is_archive, files_in(folder)):
                if depth == MAX_DEPTH:
                    raise InputError(
                        f"{archive.name} holds archives more than {MAX_DEPTH} deep. Unpack it, and name the folder."
                    )
                _extract(inner, inner.with_name(_stem(inner)), room)
                inner.unlink()
        yield folder


class _Room:
    """What may still be unpacked."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.bytes = MAX_BYTES
        self.files = MAX_FILES

    def take(self, name: str, size: int) -> None:
        if name.lower().endswith(_TEXT):  # refused now, and not after it has been written out
            check_bytes(Path(self.name, name), size, MAX_TEXT_BYTES)
        self.bytes -= size
        self.files -= 1
        if self.bytes < 0 or self.files < 0:
            raise InputError(
                f"{self.name} holds more than {MAX_BYTES / 2**30:g} GB or {MAX_FILES:,} files, the limit for an "
                "archive. Unpack it, and name the folder."
            )


def _stem(archive: Path) -> str:
    ending = max((ending for ending in _ENDINGS if archive.name.lower().endswith(ending)), key=len)
    return archive.name[: -len(ending)]


def _extract(archive: Path, folder: Path, room: _Room) -> None:
    try:
        folder.mkdir(exist_ok=True)
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                for item in zipped.infolist():
                    room.take(item.filename, item.file_size)
                zipped.extractall(folder)
        else:
            _extract_tar(archive, folder, room)
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(
            f"{archive.name} cannot be unpacked ({cause}). Download it again, or unpack it and name the folder."
        ) from error


def _extract_tar(archive: Path, folder: Path, room: _Room) -> None:
    """Only the files' content is copied, so that no link, device or permission is made, and nothing lands outside."""
    with tarfile.open(archive) as tar:
        for member in tar:  # all is measured before anything is written
            room.take(member.name, member.size)
        for member in tar:
            content = tar.extractfile(member)
            if content is None:
                continue
            if not member.isfile():  # a link is as large as its target
                room.take(member.name, content.seek(0, SEEK_END))
                content.seek(0)
            name = PureWindowsPath(member.name)  # which knows both systems' roots and separators
            if member.name == archive.name:  # pandas names a table after the archive that it writes
                name = PureWindowsPath(_stem(archive))
            target = folder.joinpath(*(part for part in name.parts if part not in (name.anchor, "..")))
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
