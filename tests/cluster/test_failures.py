"""Local-mode Spark against HDFS, since YARN plays no part in these."""

import signal
import socket
import sys

import pytest

from affinity.storage import hadoop_client
from affinity.storage.publish import published
from affinity.storage.result import load
from tests.cluster.daemons import HERE, LOOPBACK
from tests.cluster.jobs import content, started, upload

pytestmark = pytest.mark.cluster


def test_a_killed_driver_loses_nothing_and_two_racing_runs_follow_it(cluster, logs, local_result, root, tmp_path):
    out = upload(local_result, root / "out")
    with started(cluster, tmp_path, sys.executable, HERE / "killed_publisher.py", "run", logs, "--out", out) as job:
        job.finish(code=-signal.SIGKILL)
    assert not out.exists()
    assert content(published(out)) == content(local_result)
    assert len(load(out.uri).findings.communities) == 12

    run = ["affinity", "run", logs, "--out", out, "--master", "local[1]", "--top"]
    with started(cluster, tmp_path / "a", *run, 100) as one, started(cluster, tmp_path / "b", *run, 200) as other:
        one.finish()
        other.finish()
    result = content(out)
    sites = set(result["sites.parquet"]["site"])
    assert len(sites) in (100, 200)
    assert set(result["pairs.parquet"]["site_a"] + result["pairs.parquet"]["site_b"]) == sites


@pytest.fixture
def no_scan(spark):
    jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
    before = jobs()
    yield
    assert jobs() == before


@pytest.fixture
def dead_namenode():
    """A port that this test holds. It refuses connections until `listen` is called, and never answers."""
    with socket.socket() as port:
        port.bind((LOOPBACK, 0))
        yield port


def test_an_unwritable_output_fails_before_the_scan(cli, cluster, logs, no_scan):
    outcome = cli("run", logs, "--out", f"{cluster.root}/forbidden/out")
    assert outcome.code == 4
    assert "Permission denied: user=analyst, access=WRITE" in outcome.err
    assert "org.apache" not in outcome.err


def test_a_stopped_namenode_fails_before_the_scan(cli, logs, dead_namenode, no_scan):
    outcome = cli("run", logs, "--out", f"hdfs://{LOOPBACK}:{dead_namenode.getsockname()[1]}/out")
    assert outcome.code == 4
    assert "that the NameNode is running" in outcome.err
    assert "java." not in outcome.err


def test_a_silent_namenode_is_not_waited_for(cli, root, dead_namenode, no_scan, monkeypatch):
    monkeypatch.setattr(hadoop_client.client(), "_timeout", 1)
    dead_namenode.listen()
    outcome = cli("run", f"hdfs://{LOOPBACK}:{dead_namenode.getsockname()[1]}/logs", "--out", root / "out")
    assert outcome.code == 4
    assert "no answer in 1 seconds" in outcome.err
