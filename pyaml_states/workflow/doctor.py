"""What is installed, and how to mend what is not."""

from collections.abc import Iterator
from importlib.metadata import version

from r_shims import RNotAvailableError, install, session

from .._core.store import python_versions
from ..datasets import HASHES, folder


def check() -> Iterator[tuple[str, str]]:
    """A status and a message for each part."""
    yield "ok", ", ".join(f"{name} {number}" for name, number in python_versions().items())
    here = sum((folder() / name).exists() for name in HASHES)
    yield (
        "ok",
        f"Published data: {here} of {len(HASHES)} files are in {folder()}; any other is downloaded when first needed.",
    )
    r = install.r_version()
    if r is None:
        yield "missing", f"R. Everything native works without it. To install it,\n{install.r_command()}"
        return
    yield "ok", f"R {'.'.join(map(str, r))}"
    try:
        session.start()
        yield "ok", f"rpy2 {version('rpy2')}"
    except RNotAvailableError as error:
        yield "missing", f"A working rpy2 ({type(error.__cause__).__name__}). Run: {install.rpy2_command(r)}"
    packages = install.package_versions()
    for name, number in packages.items():
        yield (
            "ok" if number else "missing",
            f"R package {name}{f' {number}' if number else ''}, for {install.PACKAGES[name][1]}",
        )
    if absent := [name for name, number in packages.items() if number is None]:
        yield "note", f"To install the missing packages,\n{install.package_command(absent)}"
