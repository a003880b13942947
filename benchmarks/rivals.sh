#!/bin/sh
# Make a throw-away environment with the tools that the benchmarks compare opelint with.
# Usage: benchmarks/rivals.sh DIR     (set PYTHON to choose the interpreter; 3.11 is tested)
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 DIR" >&2
    exit 2
fi

"${PYTHON:-python3}" -m venv "$1"
python=$1/bin/python

# obp's own pins exclude Python 3.11, so it goes in bare, beside what it imports.
"$python" -m pip install --quiet --no-deps --ignore-requires-python obp==0.5.7
"$python" -m pip install --quiet --no-warn-conflicts torch==2.13.0 'matplotlib<3.9' \
    duckdb mypy-extensions pandas pyarrow pyyaml scikit-learn scipy seaborn tqdm vw-estimators

"$python" -c 'import duckdb, obp.dataset, obp.ope, obp.policy, estimators.bandits.snips'
echo "obp, vw-estimators and DuckDB are ready in $1"
