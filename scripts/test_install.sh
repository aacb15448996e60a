#!/usr/bin/env bash
# Tests what users install, in clean environments outside the checkout. Usage: test_install.sh PYTHON [PART...]
#
#   newest  tests/commands from the wheel, with the newest libraries; other programs then open its h5ad files
#   lowest  the same, with each dependency at the lowest version that pyproject.toml allows
#   git     the last commit by its git URL, with no rpy2 and no R on the path
set -euo pipefail
python=${1:-python3}
parts=${*:2}
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
extra=$(cd "$repo" && "$python" -c "from r_shims.install import *; print(rpy2_extra(r_version()))")
export PYAML_STATES_TEST_DATA=${PYAML_STATES_TEST_DATA:-$repo/../shared/data}
unset PYTHONPATH

cd "$work"
"$python" -m pip wheel -q --no-deps -w dist "$repo"
# The tests and the pages that they read, without the source.
cp -r "$repo"/{tests,conftest.py,pyproject.toml,README.md} .
mkdir docs && cp "$repo"/docs/{index,commands}.md docs

lowest_versions() {
    "$python" -c "
import tomllib
with open('pyproject.toml', 'rb') as file:
    print(*(own.replace('>=', '==') for own in tomllib.load(file)['project']['dependencies']))"
}

test_wheel() {
    "$python" -m venv --clear env
    env/bin/pip install -q "$(echo dist/*.whl)[$extra]" pytest pytest-xdist openpyxl "$@"
    # Old libraries warn about one another, which is not ours to mend.
    OMP_NUM_THREADS=1 env/bin/pytest -q -n auto --maxprocesses 4 --dist loadfile -W ignore::DeprecationWarning tests/commands
    env/bin/pyaml-states demo --out demo --overwrite > /dev/null
    open_elsewhere demo/results.h5ad demo/reference.h5ad demo/time_series/results.h5ad
}

open_elsewhere() {
    if [ ! -d old ]; then
        "$python" -m venv old
        old/bin/pip install -q "anndata==0.10.*" "pandas<3"
    fi
    old/bin/python -W error::UserWarning -c "
import sys, anndata
for path in sys.argv[1:]:
    print('anndata 0.10 opens', path, anndata.read_h5ad(path).shape)" "$@"
    Rscript -e '
        if (!requireNamespace("rhdf5", quietly = TRUE)) stop("Install rhdf5: on Debian, apt-get install r-bioc-rhdf5.")
        # rhdf5 only warns of a dataset that it cannot read. R has no type for the 64 bits of a digest, which does no harm.
        strict <- function(w) if (grepl("64-bit", conditionMessage(w))) invokeRestart("muffleWarning") else stop(w)
        for (path in commandArgs(TRUE)) {
            content <- withCallingHandlers(rhdf5::h5dump(path, bit64conversion = "double"), warning = strict)
            cat("rhdf5 opens", path, names(content), "\n")
        }
    ' "$@"
}

test_git() {
    "$python" -m venv --clear env
    env/bin/pip install -q "pyaml-states @ git+file://localhost$repo"
    env -u R_HOME PATH="$work/env/bin" env/bin/pyaml-states demo --out without_r > /dev/null
}

for part in ${parts:-newest lowest git}; do
    case $part in
        newest) test_wheel ;;
        lowest) read -ra pins <<< "$(lowest_versions)" && test_wheel "${pins[@]}" ;;
        git) test_git ;;
        *) echo "There is no part $part." >&2 && exit 1 ;;
    esac
    echo "Works: $part"
done
