#!/bin/sh
# Builds a debug wheel, installs it in a fresh virtual environment, and lints and tests it there.
# After `cargo test`, it compiles only PyO3 and this package.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
package=$root/sdk/python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/venv"
export PATH="$work/venv/bin:$root/target/debug:$PATH"
pip install --quiet --disable-pip-version-check --requirement "$package/requirements-dev.txt"

cd "$package"
export RUFF_NO_CACHE=true MYPY_CACHE_DIR="$work/mypy" PYTHONDONTWRITEBYTECODE=1
ruff format --check
ruff check
mypy

CARGO=$package/cargo-as-for-tests.sh maturin build --profile dev --compatibility linux \
    --compression-method stored --out "$work"
pip install --quiet --disable-pip-version-check --no-index "$work"/*.whl

# From here the source folder cannot stand in for the installed package.
cd "$work"
python -m mypy.stubtest zkmbc
pytest --quiet -p no:cacheprovider "$package/tests"
