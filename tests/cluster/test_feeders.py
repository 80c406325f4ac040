"""Remote files reach the parsers whole, or through Spark's reader if they are large. Neither changes a count."""

import gzip

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

from affinity.cli.main import main
from affinity.counting import scan
from affinity.synthetic.capture import capture_tables
from affinity.synthetic.settings import CaptureSettings
from benchmarks.log_writers import write_logs
from tests.cluster.jobs import content, upload

pytestmark = pytest.mark.cluster

RECORDS = 6000
FILES = 7


@pytest.fixture(scope="module")
def mixed_logs(tmp_path_factory):
    """A file of each kind, each with its own records, and with a name that Hadoop would take for a glob or a list."""
    folder, work = tmp_path_factory.mktemp("mixed"), tmp_path_factory.mktemp("work")
    table = pa.concat_tables(capture_tables(CaptureSettings(records=RECORDS * FILES, users=500, sites=100)))
    parts = iter(table.slice(start, RECORDS) for start in range(0, len(table), RECORDS))
    for name in ("parquet", "orc", "squid", "zeek"):
        (file,) = write_logs(name, [next(parts)], work / name).iterdir()
        file.rename(folder / f"{name} [1],{{a,b}}*%20{file.suffix}")
    for name in ("csv", "squid"):
        (file,) = write_logs(name, [next(parts)], work / f"packed-{name}").iterdir()
        (folder / f"{name}.gz").write_bytes(gzip.compress(file.read_bytes()))
    part = next(parts)
    notes = pc.binary_join_element_wise('a "note"', "not-a-user,2024-03-04,not-a-site.com", part["host"], "\n")
    csv.write_csv(part.append_column("note", notes), folder / "quoted.csv")
    return folder


@pytest.fixture(scope="module")
def expected(cluster, spark, mixed_logs, tmp_path_factory):
    out = tmp_path_factory.mktemp("expected") / "result"
    assert main(["run", str(mixed_logs), "--out", str(out)]) == 0
    found = content(out)
    assert found["records"]["read"] == RECORDS * FILES
    return found


@pytest.fixture
def small_splits(spark):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "300k")
    yield
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.parametrize("whole_file_bytes", [scan.WHOLE_FILE_BYTES, 1], ids=["whole", "through Spark's reader"])
def test_hdfs_gives_the_local_counts(cli, root, mixed_logs, expected, small_splits, whole_file_bytes, monkeypatch):
    monkeypatch.setattr(scan, "WHOLE_FILE_BYTES", whole_file_bytes)
    outcome = cli("run", upload(mixed_logs, root / "logs"), "--out", root / "out")
    assert outcome.code == 0, outcome.err
    assert content(root / "out") == expected


def test_questions_are_answered_from_hdfs_as_from_a_disk(cli, root, local_result):
    remote = upload(local_result, root / "result")
    site = content(local_result)["communities.parquet"]["seed"][0]
    for command, *rest in (["explain", site], ["diff", local_result]):
        answer = cli(command, remote, *rest, "--json")
        assert answer.code == 0, answer.err
        assert answer.out.replace(str(remote), str(local_result)) == cli(command, local_result, *rest, "--json").out
    assert cli("communities", remote, "--out", remote, "--communities", 3).code == 0
    assert set(content(remote)["communities.parquet"]["rank"]) == {1, 2, 3}
