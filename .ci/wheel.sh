#!/usr/bin/env bash
# `make test-wheel`: the wheel, and an install from git, work with no checkout and no extras.
# Usage: wheel.sh UV PYTHON
set -euo pipefail
uv=$1 python=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$uv" build --quiet --wheel --python "$python" --out-dir "$work"
checkout=$PWD
cp jobs/affinity_job.py conf/spark-local.conf "$work"
cd "$work"
"$uv" venv --quiet --python "$python" env
"$uv" pip install --quiet --python env ./affinity-*.whl
export PATH=$work/env/bin:$PATH
unset PYTHONPATH SPARK_HOME

affinity demo --out demo
test -s demo/report.html

affinity synthesize --out capture --records 200000 --users 2000
spark-submit --properties-file spark-local.conf affinity_job.py run capture --out submitted
test "$(wc -l <submitted/communities.csv)" -gt 1

"$uv" pip install --quiet --python env --reinstall-package affinity "git+file://$checkout"
affinity demo --out from-git
test -s from-git/report.html
