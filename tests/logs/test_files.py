"""Compression, splitting, tables, and the account of records."""

import bz2
import datetime
import gzip
import pickle
import subprocess
import sys
import tarfile
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import orc

from affinity.errors import InputError
from affinity.logs.cleaning import Cleaner
from affinity.logs.formats.tables import describe_schema
from affinity.logs.layout import sniff
from affinity.logs.reading import read_batches, read_file, read_text
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally
from tests.logs.support import Read, cleaner_for, parquet_bytes, read, spans_of

LOG = ("user,host\n" + "".join(f"u{number},www.s{number % 7}.com\n" for number in range(3000))).encode()
COMPRESSORS = {"gzip": gzip.compress, "bz2": bz2.compress, "zstd": lambda data: pa.compress(data, "zstd", asbytes=True)}


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_compression_is_known_by_content_and_may_have_several_members(kind):
    compress = COMPRESSORS[kind]
    assert read(compress(LOG[:999]) + compress(LOG[999:])).visits == read(LOG).visits
    assert read(compress(b"")).tally.read == 0


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_truncated_file_fails_by_name(kind):
    for length in (-3, -200):
        with pytest.raises(InputError, match=f"monday is a truncated or corrupt {kind} file"):
            read(COMPRESSORS[kind](LOG)[:length], "monday")


def test_a_corrupt_gzip_fails_by_name():
    data = bytearray(gzip.compress(LOG))
    data[len(data) // 2] ^= 0x10
    with pytest.raises(InputError, match="monday is a truncated or corrupt gzip"):
        read(bytes(data), "monday")


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (parquet_bytes({"user": ["u"], "host": ["a.com"]})[:-9], {}, "corrupt parquet"),
        (b"ORC\x00\x01" * 9, {}, "corrupt orc"),
        (b"PK\x03\x04" + bytes(50), {}, "zip archive or a workbook"),
        (LOG.decode().encode("utf-16-le"), {}, "--encoding"),
        (gzip.compress(tarfile.TarInfo("access.log").tobuf() + LOG), {}, "tar archive"),
        (LOG, {"format": "parquet"}, "is text, not parquet"),
        (parquet_bytes({"user": ["u"], "host": [["a.com"]]}), {}, "not one value a row"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named(data, settings, message):
    with pytest.raises(InputError, match=message):
        read(data, **settings)


def test_a_large_gzip_streams_in_bounded_memory():
    member = gzip.compress(b"u1|%s|www.a.com\n" % (b"x" * 200) * 20_000, 1)
    tally, largest = Tally(), 0
    tracemalloc.start()
    stream, cleaner = pa.BufferReader(member * 50), cleaner_for(user_column=1, host_column=3)
    for records in read_file("big.gz", stream, cleaner, tally, batch_rows=50_000):
        largest = max(largest, len(records.site))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tally.kept == 1_000_000  # 214 MB of text
    assert largest < 60_000
    assert peak < 30e6


def test_only_tables_and_plain_headerless_lines_split():
    def splits(data, **settings):
        return sniff("log", pa.BufferReader(data), ReadSettings(**settings)).splittable

    by_position = {"user_column": 1, "host_column": 2}
    assert splits(b"u,a.com\n", **by_position)
    assert splits(parquet_bytes({"user": ["u"], "host": ["a.com"]}))
    assert not splits(LOG)
    assert not splits(gzip.compress(b"u,a.com\n"), **by_position)
    assert not splits("u,a.com\n".encode("utf-16"), **by_position)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_cut_of_a_text_file_gives_each_line_once(newline):
    log = "\ufeffu1|a.com\n\nu22|b.org\nu3|c.net".replace("\n", newline).encode()
    for cut in range(1, len(log)):
        assert read(log, spans=[(0, cut), (cut, len(log))], user_column=1, host_column=2).users == ["u1", "u22", "u3"]


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}, {"dictionary_pagesize_limit": 2000}], ids=str)
def test_parquet_gives_the_same_however_it_is_coded_and_split(options):
    numbers = np.random.default_rng(0).integers(0, 500, (2, 150_000)).tolist()
    users = [f" u{number}" if number else None for number in numbers[0]]
    hosts = [f"http://s{number}.com/{number}" if number else None for number in numbers[1]]
    data = parquet_bytes({"user": users, "host": hosts}, row_group_size=70_000, **options)
    expected = [(f"u{user}", f"s{host}.com") for user, host in zip(*numbers, strict=True) if user and host]
    assert read(data, spans=spans_of(data, 4)).visits == expected


def test_orc_splits_by_stripes():
    table, sink = pa.table({"user": np.arange(30_000), "host": ["a.com"] * 30_000}), pa.BufferOutputStream()
    orc.write_table(table, sink, stripe_size=1000)
    data = sink.getvalue().to_pybytes()
    assert 0 < read(data, spans=spans_of(data, 3)[:1]).tally.read < 30_000
    assert read(data, spans=spans_of(data, 3)).users == list(map(str, range(30_000)))


def test_sparks_int96_times_are_instants():
    columns = {"user": ["u"], "host": ["a.com"], "time": [datetime.datetime(2024, 1, 1, 23)]}
    data = parquet_bytes(columns, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(data, by_day=True, timezone="Asia/Tokyo").days == ["2024-01-02"]


def test_batches_with_nested_columns():
    rows = [{"x": 1, "user": "u", "http": {"host": "a.com"}}, {"x": 2, "user": "v", "http": None}]
    batch, cleaner, result = pa.RecordBatch.from_pylist(rows), cleaner_for(), Read(Tally())
    layout = pickle.loads(pickle.dumps(describe_schema("t", batch.schema, cleaner.settings)))
    assert layout.needed == ["user", "http"]
    result.add(read_batches("t", [batch.select(layout.needed)] * 2 + [batch[:0]], layout, cleaner, result.tally))
    assert (result.visits, result.skipped) == ([("u", "a.com")] * 2, {"no_host": 2})


def test_text_may_come_in_pieces_cut_anywhere():
    result = Read(Tally())
    pieces = (LOG[start : start + 7] for start in range(0, len(LOG), 7))
    assert result.add(read_text("log", pieces, cleaner_for(), result.tally)).visits == read(LOG).visits


def test_rows_may_stand_for_several_records():
    data, tally = parquet_bytes({"user": ["u", None], "site": ["a", "b"], "n": [5, 2]}), Tally()
    cleaner = Cleaner(ReadSettings(level="raw"), bytes, requests_column="n")
    (records,) = read_file("part", pa.BufferReader(data), cleaner, tally)
    assert records.requests.tolist() == [5, 2]
    assert tally.as_json() == {"read": 7, "kept": 5, "skipped": {"no_user": 2}}


def test_the_limit_on_malformed_records_holds_overall_and_for_a_rotten_file():
    def check(*files, **settings):
        total = Tally()
        for number, (good, bad) in enumerate(files):
            total += read("user,host\n" + "u,a.com\n" * good + "secret\n" * bad, f"file{number}").tally
        total.check(ReadSettings(**settings))

    check((99, 1))
    check((5000, 0), (10, 2))
    check((90, 10), max_malformed=0.1)
    with pytest.raises(InputError, match=r"2 of 100 records \(2.0%\) .* file0 has 2 in 100, the first at line 100"):
        check((98, 2))
    with pytest.raises(InputError, match="file1 has 30 in 40") as refusal:
        check((5000, 40), (10, 30), (9000, 0))
    assert "secret" not in str(refusal.value)


def test_nothing_kept_is_an_error_with_advice():
    with pytest.raises(InputError, match=r"2 single_label.*--level raw"):
        read("user,site\n1,milk\n2,tea\n").tally.check(ReadSettings())
    with pytest.raises(InputError, match="no records"):
        read("user,host\n").tally.check(ReadSettings())


def test_reading_does_not_import_pandas(tmp_path):
    (tmp_path / "a").write_bytes(parquet_bytes({"user": [1], "host": ["a.com"], "time": [1.7e9], "bytes": [1]}))
    (tmp_path / "b").write_text('user,host,time,bytes\n"u",http://ü.com/,1 Jan 2024,-\n-,b,2024-01-01,1\n')
    script = (
        "import sys, pathlib; from tests.logs.support import read\n"
        "assert all(read(path, by_day=True).visits for path in pathlib.Path(sys.argv[1]).iterdir())\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
