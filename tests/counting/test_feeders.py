"""Each feeder on local files. tests/cluster runs them on HDFS."""

import datetime
import gzip
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from affinity.counting import file_feeders
from affinity.counting.file_feeders import feed_local_files, feed_whole_files, plan_tasks
from affinity.counting.packer import Packer
from affinity.counting.row_feeders import feed_large_files
from affinity.counting.scan import scan_logs
from affinity.counting.visits import Visits
from affinity.errors import InputError
from affinity.logs.cleaning import Cleaner
from affinity.logs.settings import ReadSettings
from affinity.storage.inputs import list_inputs

ROWS = [(f"u{number % 37}", f"site{number % 11}.example") for number in range(2000)]
LATE_IN_THE_DAY = datetime.datetime(2024, 3, 4, 23, 30)  # with no offset, so in --timezone


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    users, hosts = zip(*ROWS, strict=True)
    table = pa.table(
        {"user": users, "host": hosts, "time": pa.array([LATE_IN_THE_DAY] * len(ROWS), pa.timestamp("ns"))}
    )
    pq.write_table(table, folder / "a, b [1] {c}.parquet", row_group_size=300)
    pyarrow.orc.write_table(table, folder / "rows.orc")
    headed = "user,note,host,time\n" + "".join(f'{u},"two\nlines",{h},{LATE_IN_THE_DAY}\n' for u, h in ROWS)
    (folder / "headed.csv").write_text(headed)
    (folder / "headed.csv.gz").write_bytes(gzip.compress(headed.encode()))
    squid = "".join(f"1709560000.000 1 {u} TCP_MISS/200 5 GET http://{h}/ - DIRECT/- text/html\n" for u, h in ROWS)
    (folder / "squid.log").write_text(squid)
    return list_inputs([folder])


@pytest.fixture
def cleaner():
    return Cleaner(ReadSettings(timezone="Asia/Tokyo", from_="2024-03-04", to="2024-03-04"), read_file=None)


@pytest.mark.parametrize("feeder", ["local", "whole", "large"])
def test_every_feeder_gives_every_record_once(spark, files, cleaner, feeder, monkeypatch, request):
    context = spark.sparkContext
    pack = Packer(context.broadcast(cleaner), ranges=2, keep_ids=True)
    monkeypatch.setattr(file_feeders, "LEAST_TASK_BYTES", 20_000)
    spark.conf.set("spark.sql.files.maxPartitionBytes", 50_000)
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.files.maxPartitionBytes"))
    packed = {
        "local": lambda: feed_local_files(context, files, pack, cleaner),
        "whole": lambda: feed_whole_files(context, files, pack),
        "large": lambda: context.union(list(feed_large_files(files, pack, cleaner))),
    }[feeder]()
    requests, read = Counter(), 0
    for item in packed.values().collect():
        if isinstance(item, Visits):
            users = np.repeat([user.decode() for user in item.user_ids.to_pylist()], item.site_counts)
            for user, site, count in zip(
                users, item.site_names.take(item.sites).to_pylist(), item.requests, strict=True
            ):
                requests[user, site] += int(count)
        else:
            read += item.read
    assert read == len(ROWS) * len(files)
    assert requests == Counter(ROWS * len(files))


def test_splits_tile_each_file_and_a_headed_one_stays_whole(files, cleaner, monkeypatch):
    monkeypatch.setattr(file_feeders, "LEAST_TASK_BYTES", 1000)
    splits = [split for task in plan_tasks(files, 8, cleaner) for split in task]
    pieces = {}
    for file in files:
        starts, ends = zip(*sorted((split.start, split.end) for split in splits if split.uri == file.uri), strict=True)
        assert (*starts, file.size) == (0, *ends)
        pieces[file.local_path.name] = len(starts)
    assert pieces["squid.log"] > 1
    assert pieces["headed.csv"] == 1


def test_a_large_gzip_under_another_name_is_refused(tmp_path, cleaner):
    (tmp_path / "rows.csv").write_bytes(gzip.compress(b"user,host,time\nu,a.example,2024-03-04\n"))
    with pytest.raises(InputError, match="holds gzip text"):
        list(feed_large_files(list_inputs([tmp_path]), None, cleaner))


def test_a_file_that_is_cut_short_after_listing_fails_the_run(spark, tmp_path):
    (tmp_path / "log.csv").write_text("user,host\n" + "u,a.example\n" * 100)
    listed = list_inputs([tmp_path])
    (tmp_path / "log.csv").write_text("user,host\nu,a.example\n")
    with pytest.raises(InputError, match="is shorter than when it was listed"):
        scan_logs(listed, ReadSettings())
