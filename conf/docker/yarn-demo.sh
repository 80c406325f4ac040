#!/usr/bin/env bash
# `make demo-cluster`: logs onto HDFS, a job in YARN's cluster mode, and the result back. Usage: yarn-demo.sh ARCHIVE OUT
set -euo pipefail
archive=$1 out=$2
job=$(dirname "$0")/../../jobs/affinity_job.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# What `hadoop fs` runs.
hadoop_fs() { "$SPARK_HOME/bin/spark-class" org.apache.hadoop.fs.FsShell "$@"; }

affinity synthesize --out "$work/capture" --records 150000 --users 3000 --sites 600 --days 3
hadoop_fs -put "$work/capture" demo-logs
echo 'communities = 12' >"$work/settings.toml"

"$SPARK_HOME/bin/spark-submit" --deploy-mode cluster \
    --properties-file "$HADOOP_CONF_DIR/affinity.conf" \
    --archives "$archive#environment" \
    --files "$work/settings.toml" \
    "$job" run demo-logs --out demo-result --config settings.toml

# Publishing the copy through affinity replaces an earlier result in OUT, and nothing else.
affinity communities demo-result --out "file://$(realpath -m "$out")"
