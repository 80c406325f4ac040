"""On the throw-away cluster: the peers on the same HDFS files, and one YARN executor against two.

python -m benchmarks.cluster [hdfs] [executors] [--case NAME]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import affinity
from benchmarks.counting import CASES, compare
from benchmarks.harness import measure, print_table
from tests.cluster.daemons import CHECKOUT, SPARK_HOME, running_cluster


def on_executors(cluster, logs, executors, scratch):
    """One row of the table. Each executor has one core."""
    events, out = scratch / f"events-{executors}", scratch / f"result-{executors}"
    events.mkdir()
    settings = {
        "spark.executor.instances": executors,
        "spark.executor.memory": "1g",
        "spark.executor.defaultJavaOptions": "-XX:+UseSerialGC",
        "spark.default.parallelism": executors,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.pyspark.python": sys.executable,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": events.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    submit = [SPARK_HOME / "bin/spark-submit", "--properties-file", cluster.profile]
    submit += [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    whole = measure([*submit, CHECKOUT / "jobs/affinity_job.py", "run", logs, "--out", out.as_uri()])
    manifest = affinity.load(out).manifest
    tasks = [
        event["Task Metrics"] for event in map(json.loads, next(events.glob("app*")).open()) if "Task Metrics" in event
    ]
    shuffled = sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
    seconds, records = manifest["timings"], manifest["records"]["read"]
    on_spark, on_driver = seconds["read"] + seconds["count"], seconds["communities"] + seconds["report"]
    return [
        executors,
        whole.seconds,
        on_spark,
        on_driver,
        shuffled / records,
        sum(task["Result Size"] for task in tasks) / 1e6,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["hdfs", "executors"])
    parser.add_argument("--case", default="100m", choices=CASES)
    args = parser.parse_args()
    folder = CASES[args.case].folder()
    with running_cluster(replication=1, yarn=False) as cluster, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(cluster.environment)
        logs = f"{cluster.home}/logs"
        cluster.hdfs.copyFromLocalFile(cluster.path(folder), cluster.path(logs))
        if "hdfs" in args.parts:
            compare(logs, ["spark-sql", "mllib"])
        if "executors" in args.parts:
            cluster.start_yarn(node_managers=2)
            print_table(
                ["executors", "seconds", "in tasks", "on the driver", "shuffled bytes a record", "MB to the driver"],
                [on_executors(cluster, logs, executors, Path(scratch)) for executors in (1, 2)],
            )


if __name__ == "__main__":
    main()
