"""What is installed, and the commands that install the rest. Standard library only: ``make`` runs it before pip."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# Package: its repository, and what it is for.
PACKAGES = {
    "survival": ("cran", "engine='r' for log-rank, Cox and competing risks; the proportional-hazards check"),
    "cmprsk": ("cran", "engine='r' for Gray's test"),
    "pROC": ("cran", "engine='r' for roc, and its crosscheck"),
    "glmnet": ("cran", "lasso_cox"),
    "limma": ("bioc", "differential, state_events and build_signature"),
    "edgeR": ("bioc", "differential and state_events on counts"),
    "statmod": ("cran", "limma's blocking by subject"),
    "GSVA": ("bioc", "engine='r' for gsva and ssgsea"),
    "GOSemSim": ("bioc", "go_similarity"),
    "org.Hs.eg.db": ("bioc", "go_similarity"),
    "e1071": ("cran", "crosscheck of deconvolution"),
    "SummarizedExperiment": ("bioc", "reading and writing .rds"),
    "Biobase": ("bioc", "reading an ExpressionSet"),
    "riskRegression": ("cran", "crosscheck of time_auc and calibration"),
    "processx": ("cran", "the R package pyamlstates"),
    "testthat": ("cran", "testing the R package"),
    "reticulate": ("cran", "testing calls through reticulate"),
    "knitr": ("cran", "building the R vignette"),
}
APT_BASE = ("r-base-core", "r-base-dev", "libtirpc-dev")


def r_home() -> str | None:
    """Where rpy2 looks, in its order: ``R_HOME``, the R on the path, and on Windows the registry."""
    return os.environ.get("R_HOME") or _home_of_r_on_path() or _home_in_registry()


def _home_of_r_on_path() -> str | None:
    if (program := shutil.which("R")) is None:
        return None
    done = subprocess.run([program, "RHOME"], capture_output=True, text=True, check=False)
    lines = done.stdout.strip().splitlines()  # warnings come first
    return lines[-1] if lines and done.returncode == 0 else None


def _home_in_registry() -> str | None:
    """The newest R of this user, or else of the machine."""
    if sys.platform != "win32":
        return None
    import winreg

    for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
        with suppress(OSError), winreg.OpenKey(hive, r"Software\R-core\R") as key:
            releases = [winreg.EnumKey(key, position) for position in range(winreg.QueryInfoKey(key)[0])]
            with winreg.OpenKey(key, max(releases, key=_numbers, default="")) as newest:
                return winreg.QueryValueEx(newest, "InstallPath")[0]
    return None


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def rscript() -> str | None:
    home = r_home()
    return shutil.which("Rscript", path=Path(home, "bin")) if home else None


def _ask(code: str, *arguments: str) -> str | None:
    if (program := rscript()) is None:
        return None
    with TemporaryDirectory() as folder:
        script = Path(folder, "ask.R")  # on Windows, `Rscript -e` loses double quotes
        script.write_text(code, encoding="utf-8")
        done = subprocess.run([program, str(script), *arguments], capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else None


def r_version() -> tuple[int, ...] | None:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", _ask("cat(format(getRversion()))") or "")
    return tuple(map(int, found.groups())) if found else None


def package_versions(names: Iterable[str] = PACKAGES) -> dict[str, str | None]:
    names = list(names)
    code = 'for (p in commandArgs(TRUE)) if (nzchar(system.file(package = p))) cat(p, format(packageVersion(p)), "\\n")'
    found = dict(line.split() for line in (_ask(code, *names) or "").splitlines() if len(line.split()) == 2)
    return {name: found.get(name) for name in names}


def rpy2_extra(version: tuple[int, ...]) -> str:
    return "r" if version >= (4, 5) else "r-legacy"


def rpy2_command(version: tuple[int, ...]) -> str:
    requirement = {"r": "rpy2>=3.6", "r-legacy": "rpy2==3.5.17"}[rpy2_extra(version)]
    return f'pip uninstall -y rpy2 rpy2-rinterface rpy2-robjects && pip install --no-cache-dir "{requirement}"'


def apt_names(names: Iterable[str]) -> list[str]:
    return [f"r-{PACKAGES.get(name, ['cran'])[0]}-{name.lower()}" for name in names]


def package_command(names: Iterable[str]) -> str:
    names = list(names)
    quoted = ", ".join(f'"{name}"' for name in names)
    return (
        f"on Debian or Ubuntu: sudo apt-get install {' '.join(apt_names(names))}\n"
        f'elsewhere, in R: install.packages("BiocManager"); BiocManager::install(c({quoted}))'
    )


def r_command() -> str:
    return (
        f"on Debian or Ubuntu: sudo apt-get install {' '.join(APT_BASE)}\n"
        "elsewhere: install R from https://cran.r-project.org\n"
        "If R is installed, set R_HOME to the folder that R.home() prints."
    )
