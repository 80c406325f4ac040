"""Starting affinity against the cluster as a user would, and comparing what it wrote."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pyarrow as pa
from pyarrow import parquet

from tests.cluster.daemons import CHECKOUT, QUICK_JVM, SPARK_HOME, kill_tree

TIMEOUT = 600


def client_environment(cluster):
    """None of this process's own Spark settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "SPARK", "PYTHON"))}
    path = f"{Path(sys.executable).parent}:{SPARK_HOME}/bin:{os.environ['PATH']}"
    return kept | cluster.environment | {"PATH": path, "SPARK_SUBMIT_OPTS": QUICK_JVM}


class Job:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def finish(self, code=0):
        assert self.process.wait(TIMEOUT) == code, self.log.read_text()
        return self.log.read_text()

    def check_alive(self):
        assert self.process.poll() is None, self.log.read_text()


@contextmanager
def started(cluster, folder, *command, **environment):
    """Runs in `folder`, away from the checkout, with its own copy of the launcher."""
    folder.mkdir(exist_ok=True)
    shutil.copy(CHECKOUT / "jobs/affinity_job.py", folder)
    log = folder / "job.log"
    with log.open("w") as output:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=folder,
            env=client_environment(cluster) | environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield Job(process, log)
    finally:
        kill_tree(process)


def conf(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


def upload(folder, target):
    for file in folder.iterdir():
        (target / file.name).write_bytes(file.read_bytes())
    return target


def content(result):
    """All of a result that must not depend on where it was computed."""
    manifest = json.loads((result / "manifest.json").read_bytes())
    tables = [name for name in manifest["files"] if name.endswith(".parquet")]
    found = {name: parquet.read_table(pa.BufferReader((result / name).read_bytes())).to_pydict() for name in tables}
    found = json.loads(json.dumps(found), parse_constant=str)  # NaN equals nothing, but "NaN" does.
    assert found["pairs.parquet"]["shared_users"]
    return found | {key: manifest[key] for key in ("records", "users", "tau")}
