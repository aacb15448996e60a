"""An output folder that one command holds at a time, and whose files appear whole or not at all."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import h5py
from anndata import AnnData
from anndata.io import read_elem
from filelock import FileLock, Timeout

from .._core import store
from .._core.blocks import in_memory
from .._core.errors import InputError, format_names
from ..io import check_heaps, draft_folder, flush, write_draft

RESULTS = "results.h5ad"
VALIDATION = "validation.html"
VALIDATION_TABLE = "validation.tsv"
FILES = ("report.html", RESULTS, "results.xlsx", "samples.tsv", "reference.h5ad", "results.rds")
LOCK = ".pyaml-states.lock"
MIN_FREE_BYTES = 1_000_000


def card_name(number: int, sample: str) -> str:
    return f"card_{number}_{re.sub(r'[^A-Za-z0-9-]+', '_', sample)[:60]}.html"


@dataclass(frozen=True)
class Folder:
    path: Path
    overwrite: bool
    inputs: list[Path]
    earlier: list[Path]  # what an earlier command wrote here

    def require_room(self, adata: AnnData | None = None) -> None:
        """The results hold the matrix, which seldom compresses to less than a tenth."""
        needed = MIN_FREE_BYTES
        if adata is not None and in_memory(adata.X):
            needed += getattr(adata.X, "data", adata.X).nbytes // 10
        free = shutil.disk_usage(self.path).free
        if free < needed:
            raise InputError(
                f"The disk of {self.path} has {free / 1e6:,.1f} MB free, and the results need over "
                f"{needed / 1e6:,.0f} MB. Make room, or choose another --out."
            )

    def check_free(self, names: Iterable[str]) -> None:
        found = sorted({*self.earlier, *(self.path / name for name in names if (self.path / name).exists())})
        if used := [path.name for path in found if any(path.samefile(other) for other in self.inputs)]:
            raise InputError(f"The input {used[0]} would be overwritten by an output. Choose another --out.")
        if folders := [path for path in found if path.is_dir()]:
            raise InputError(f"{folders[0]} is a folder, where an output belongs. Move it, or choose another --out.")
        if found and not self.overwrite:
            raise InputError(
                f"{self.path} already holds results ({format_names(path.name for path in found)}). Choose another "
                "--out, or pass --overwrite."
            )

    @contextmanager
    def staged(self, adata: AnnData) -> Iterator[Path]:
        """Yields a folder to write into, and adds the results. The files move in only once all are on the disk.

        An earlier command's files that are not replaced are then removed, since they belong to other results.
        """
        with draft_folder(self.path, output=self.path) as draft:
            yield draft
            names = [*sorted(path.name for path in draft.iterdir()), RESULTS]
            store.note(adata, outputs=names)
            write_draft(adata, draft / RESULTS, compress=True, whole_counts=True)
            self.check_free(names)
            flush(draft)
            old = sorted({*names, *(path.name for path in self.earlier)})
            _exchange(self.path, [name for name in old if (self.path / name).exists()], draft, names)


def _exchange(out: Path, old: list[str], draft: Path, new: list[str]) -> None:
    """Move the old files aside and the new ones in. If one cannot be moved, every move is undone."""
    aside = Path(mkdtemp(prefix=".replaced-", dir=out))  # not in the draft, which is removed whatever happens
    moves = [(out / name, aside / name) for name in old] + [(draft / name, out / name) for name in new]
    with ExitStack() as undo:
        undo.callback(aside.rmdir)
        for source, target in moves:
            undo.callback(_move_back, source, target)
            try:
                source.replace(target)
            except OSError as error:
                raise InputError(
                    f"Cannot replace {out / source.name}: {error.strerror}. If a program has it open, close it. "
                    "The earlier results are as they were."
                ) from error
        undo.pop_all()
    shutil.rmtree(aside)


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


@contextmanager
def claimed(out: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[Folder]:
    """Make the folder and hold it, before any work is done. If nothing is written, it is removed again."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out must name a folder.")
    made = [path for path in (out, *out.parents) if not path.exists()]
    with ExitStack() as cleanup:
        cleanup.callback(_remove_empty, made)
        try:
            out.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(out / LOCK, blocking=False))
        except Timeout as error:
            raise InputError(f"Another command is writing to {out}. Wait for it, or choose another --out.") from error
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from error
        cleanup.callback(_remove_lock, out / LOCK)
        folder = Folder(out, overwrite, [path for path in inputs if path.exists()], _earlier_files(out))
        folder.check_free(names)
        folder.require_room()
        yield folder


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows keeps an open file, and removes it on release
        path.unlink()


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _earlier_files(out: Path) -> list[Path]:
    """Those that the results list as written with them. Format 1 has no list, but its names were fixed."""
    try:
        check_heaps(out / RESULTS)
        with h5py.File(out / RESULTS) as file:
            names = read_elem(file["uns"][store.PACKAGE_KEY]).get("outputs")
            if names is None:
                samples = read_elem(file["obs"]).index if "reference" in file["uns"] else []
                names = [*FILES, *(card_name(number, name) for number, name in enumerate(samples, 1))]
    except (OSError, KeyError, ValueError, RuntimeError):
        return []
    ours = set(names)
    return [path for path in sorted(out.iterdir()) if path.name in ours]
