#!/usr/bin/env bash
# Installs a wheel, then the last commit by its git URL, each in a clean environment, and runs them outside the checkout:
# first with no rpy2 and no R on the path, then with both.
set -euo pipefail
python=${1:-python3}
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
extra=$(cd "$repo" && "$python" -c "from r_shims.install import *; print(rpy2_extra(r_version()))")
cd "$work"
"$python" -m pip wheel -q --no-deps -w dist "$repo"

for source in "file://$(echo "$work"/dist/*.whl)" "git+file://localhost$repo"; do
    rm -rf env out && "$python" -m venv env
    env/bin/pip install -q "pyaml-states @ $source"
    env/bin/python -c "
import pyaml_states as aml
cells = aml.datasets.corces2016()
cells.to_df().T.astype(int).to_csv('counts.tsv', sep='\t')
cells.obs.to_csv('samples.csv')"
    run=(env/bin/pyaml-states run counts.tsv --clinical samples.csv --gene-sets hallmark
         --group group --control progenitor --disease leukemic)
    env -u R_HOME PATH="$work/env/bin" env/bin/pyaml-states demo --out out/demo
    env -u R_HOME PATH="$work/env/bin" "${run[@]}" --out out/native
    env/bin/pip install -q "pyaml-states[$extra] @ $source"
    env/bin/pyaml-states demo --out out/demo_with_r
    "${run[@]}" --out out/r --engine r --rds
    echo "Works from $source"
done
