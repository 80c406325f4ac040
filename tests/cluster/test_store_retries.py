"""Each writing task fails once after it has written. That takes a JVM of its own, which allows retries."""

import subprocess
import sys

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.cluster

WRITE = """
import sys
import pyarrow as pa
from pyspark import TaskContext
from affinity import spark
from affinity.daily import parts
from affinity.storage.location import locate

def failing_once(days):
    for day in days:
        users = [b"%016d" % n for n in range(200_000)]
        yield day, pa.table({"user": users, "site": ["a.com"] * len(users), "requests": [1] * len(users),
                             "bytes": [0] * len(users)})
    if TaskContext.get().attemptNumber() == 0:
        raise OSError("lost")

spark.configure("local[2,2]")
days = spark.spark_context().parallelize(["2024-03-01", "2024-03-02"], 2).mapPartitions(failing_once)
parts._write_on_disk(days, locate(sys.argv[1]) / "disk")
parts._write_with_spark(days, locate(sys.argv[1]) / "spark")
"""


def test_a_retried_task_adds_no_rows(tmp_path):
    subprocess.run([sys.executable, "-c", WRITE, tmp_path], check=True)
    for writer in ("disk", "spark"):
        files = [file for file in tmp_path.glob(f"{writer}/day=*/*") if file.suffix != ".crc"]
        assert [pq.read_metadata(file).num_rows for file in files] == [200_000, 200_000]
