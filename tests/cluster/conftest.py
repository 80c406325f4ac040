import secrets
import subprocess
import tempfile

import pytest

from affinity.cli.main import main
from affinity.storage.location import locate
from affinity.synthetic.capture import write_capture
from affinity.synthetic.settings import CaptureSettings
from tests.cluster.daemons import ARCHIVE, USER, running_cluster
from tests.cluster.jobs import upload


@pytest.fixture(scope="session")
def node_managers():
    return 2


@pytest.fixture(scope="session", autouse=True)
def cluster(node_managers):
    """Before any other fixture, since Spark's JVM learns its Hadoop user only as it starts."""
    with running_cluster(node_managers=node_managers) as running, pytest.MonkeyPatch.context() as patch:
        # Only the user: in this process bare paths stay local, for the results to compare with.
        patch.setenv("HADOOP_USER_NAME", USER)
        yield running


@pytest.fixture
def root(cluster, spark):
    """An empty folder on HDFS."""
    folder = locate(cluster.home) / secrets.token_hex(4)
    folder.make_folder()
    return folder


@pytest.fixture(scope="session")
def archive(cluster):
    return cluster.upload_archive()


@pytest.fixture(scope="session")
def packed_python():
    """The archive's own Python, for a driver in client mode."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xzf", ARCHIVE, "-C", folder], check=True)
        yield f"{folder}/bin/python"


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """The capture of conf/docker/yarn-demo.sh, on the local disk."""
    folder = tmp_path_factory.mktemp("capture")
    write_capture(folder, CaptureSettings(records=150_000, users=3000, sites=600, days=3))
    return folder


@pytest.fixture(scope="session")
def logs(cluster, spark, capture):
    return upload(capture, locate(cluster.home) / "logs")


@pytest.fixture(scope="session")
def local_result(cluster, spark, capture, tmp_path_factory):
    out = tmp_path_factory.mktemp("local") / "result"
    assert main(["run", str(capture), "--out", str(out), "--communities", "12"]) == 0
    return out
