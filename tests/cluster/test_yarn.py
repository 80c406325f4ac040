"""Each submission costs half a minute, so each proves several things."""

import contextlib
import json
import re
import subprocess

import psutil
import pytest

from affinity.storage.location import locate
from tests.cluster.daemons import CHECKOUT, wait_for
from tests.cluster.jobs import conf, content, started

pytestmark = pytest.mark.cluster

ENCRYPTION = {
    "spark.authenticate": "true",
    "spark.network.crypto.enabled": "true",
    "spark.io.encryption.enabled": "true",
}


def events(folder, kind):
    lines = [line for log in folder.glob("application_*") for line in log.read_text().split("\n")[:-1]]
    return [event for event in map(json.loads, lines) if event["Event"] == f"SparkListener{kind}"]


def executors(cluster):
    found = {}
    for process in cluster.process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            words = process.cmdline()
            if process.name() == "java" and "--executor-id" in words:
                found[words[words.index("--executor-id") + 1]] = process
    return found


def test_the_nodes_lack_the_package(cluster):
    probe = ["/usr/bin/env", "python3", "-c", "import affinity"]
    said = subprocess.run(probe, cwd=cluster.folder, env=cluster.process.environ(), capture_output=True).stderr
    assert b"No module named 'affinity'" in said


def test_cluster_mode_with_bare_paths_and_a_config_file_equals_the_local_run(cluster, archive, local_result, tmp_path):
    with started(cluster, tmp_path, "bash", CHECKOUT / "conf/docker/yarn-demo.sh", archive, tmp_path / "out") as job:
        job.finish()
    assert content(locate(cluster.home) / "demo-result") == content(tmp_path / "out") == content(local_result)


def test_client_mode_with_encryption_survives_a_lost_executor_and_datanode(
    cluster, archive, packed_python, logs, local_result, root, tmp_path
):
    event_log = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": tmp_path.as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    submit = [
        *("spark-submit", "--properties-file", cluster.profile, "--archives", f"{archive}#environment"),
        *conf({"spark.pyspark.driver.python": packed_python} | ENCRYPTION | event_log),
        *("affinity_job.py", "run", logs, "--out", root / "out", "--communities", 12),
    ]
    with started(cluster, tmp_path, *submit) as job:
        wait_for(lambda: job.check_alive() or events(tmp_path, "JobStart"), "the scan to start")
        datanode = cluster.dfs.stopDataNode(0)
        try:
            wait_for(lambda: job.check_alive() or events(tmp_path, "StageCompleted"), "the scan's shuffle files")
            victim = events(tmp_path, "TaskEnd")[0]["Task Info"]["Executor ID"]
            executors(cluster)[victim].kill()
            job.finish()
        finally:
            cluster.dfs.restartDataNode(datanode, True)
    scan_tasks = [task for task in events(tmp_path, "TaskEnd") if task["Stage ID"] == 0]
    partitions = [
        task["Task Info"]["Partition ID"] for task in scan_tasks if task["Task End Reason"]["Reason"] == "Success"
    ]
    assert len(partitions) > len(set(partitions)), "Some logs must have been read twice"
    assert content(root / "out") == content(local_result)


def test_cluster_mode_stops_at_an_unwritable_output_and_is_not_tried_again(cluster, archive, logs, tmp_path):
    submit = [
        *("spark-submit", "--deploy-mode", "cluster", "--properties-file", cluster.profile),
        *("--conf", "spark.log.level=INFO"),
        *("--archives", f"{archive}#environment", "affinity_job.py", "run", logs, "--out", "/forbidden/out"),
    ]
    with started(cluster, tmp_path, *submit) as job:
        application = re.search(r"application_\d+_\d+", job.finish(code=1))[0]
    (driver,) = cluster.folder.glob(f"target/**/*logDir*/{application}/container_*_000001")
    said = (driver / "stdout").read_text()
    assert "Permission denied: user=analyst" in said
    assert "Traceback" not in said
    assert "Starting job" not in (driver / "stderr").read_text()
