import shutil

import pytest

from affinity.daily.ingest import ingest
from tests.daily.support import KEY, invent, write_log


@pytest.fixture(scope="session")
def key_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "affinity.key"
    path.write_bytes(KEY + b"\n")
    return path


@pytest.fixture(scope="session")
def records():
    return invent()


@pytest.fixture(scope="session")
def logs(records, tmp_path_factory):
    """Three days in two files, which share the second day."""
    folder = tmp_path_factory.mktemp("logs")
    write_log(folder / "early.csv", records[:750])
    write_log(folder / "late.csv", records[750:])
    return folder


@pytest.fixture(scope="session")
def _ingested(spark, logs, key_file, tmp_path_factory):
    store = tmp_path_factory.mktemp("ingested") / "store"
    ingest(logs, store, key_file)
    return store


@pytest.fixture
def store(_ingested, tmp_path):
    """A store of `logs`, free to change."""
    return shutil.copytree(_ingested, tmp_path / "store")
