"""On HDFS, files are hashed through two other readers, and Spark's own writer makes the parts."""

import gzip
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import affinity
from affinity.counting.scan import WHOLE_FILE_SETTING
from affinity.daily.erase import erase
from affinity.daily.expire import expire
from affinity.daily.ingest import ingest
from affinity.daily.window import run_window
from tests.cluster.jobs import upload
from tests.daily.support import DAYS, KEY, assert_same_result, expected_visits, invent, stored_visits, text_of

pytestmark = pytest.mark.cluster


@pytest.fixture
def every_file_is_large(spark):
    settings = spark.sparkContext._conf
    yield lambda: settings.set(WHOLE_FILE_SETTING, "1")
    settings._jconf.remove(WHOLE_FILE_SETTING)


def download(folder, target):
    target.mkdir()
    for child in folder.children():
        if child.is_folder():
            download(child, target / child.name)
        else:
            (target / child.name).write_bytes(child.read_bytes())
    return target


def test_a_store_on_hdfs(root, every_file_is_large, tmp_path):
    logs, records = tmp_path / "logs", invent()
    logs.mkdir()
    (logs / "a [1],b.csv").write_bytes(text_of(records[:400]).replace(b"\n", b"\r\n"))
    (logs / "b.csv.gz").write_bytes(gzip.compress(text_of(records[400:800])))
    for name, some in {"c": records[800:1100], "d": records[1100:]}.items():
        types = csv.ConvertOptions(column_types={"timestamp": pa.timestamp("ns", "UTC")})
        pq.write_table(csv.read_csv(pa.BufferReader(text_of(some)), convert_options=types), logs / f"{name}.parquet")
    store, key_file = (root / "store").uri, (root / "key").uri
    (root / "key").write_bytes(KEY)

    assert ingest(upload(logs, root / "whole").uri, store, key_file).files_read == 4
    assert not ingest(logs, store, key_file).days
    assert_same_result(run_window(store, (root / "out").uri), affinity.run(logs, tmp_path / "raw"))

    (tmp_path / "users.txt").write_text("subscriber-0007")
    assert erase(store, tmp_path / "users.txt", key_file).found == 1
    assert expire(store, DAYS[1]) == DAYS[:1]
    rest = [record for record in records if record.user != "subscriber-0007"]
    recent = [record for record in rest if record.day > DAYS[0]]
    assert stored_visits(download(root / "store", tmp_path / "copy")) == expected_visits(recent)
    assert len(list((tmp_path / "copy").rglob("*.parquet"))) == 2
    shutil.rmtree(tmp_path / "copy")

    every_file_is_large()  # and the first file, which expired whole, brings its day back
    assert ingest(upload(logs, root / "large").uri, store, key_file, replace_days=DAYS[2], from_=DAYS[0]).notes == []
    assert stored_visits(download(root / "store", tmp_path / "copy")) == expected_visits(rest)
