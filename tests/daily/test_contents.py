import bz2
import codecs
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import csv, orc

from affinity.daily.contents import file_content, text_content
from affinity.logs.settings import ReadSettings
from tests.daily.support import HEADER, invent, text_of

TEXT = text_of(invent(200))
TABLE = csv.read_csv(pa.BufferReader(TEXT))


def content(data, name="log"):
    return file_content(name, pa.BufferReader(data), ReadSettings())


def written(write, table, **options):
    sink = pa.BufferOutputStream()
    write(table, sink, **options)
    return sink.getvalue()


@pytest.mark.parametrize(
    "repack",
    [
        gzip.compress,
        bz2.compress,
        lambda text: pa.compress(text, "zstd"),
        lambda text: codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n"),
        bytes.strip,
    ],
)
def test_text_is_known_however_it_is_packed(repack):
    assert content(repack(TEXT), "another name") == content(TEXT)


@given(st.integers(1, len(TEXT)))
def test_text_is_known_however_it_arrives(size):
    pieces = [TEXT[start : start + size] for start in range(0, len(TEXT), size)]
    assert text_content("log", pieces, ReadSettings()) == content(TEXT)


def test_a_table_is_known_however_it_is_encoded():
    plain = content(written(pq.write_table, TABLE))
    assert content(written(pq.write_table, TABLE, compression="zstd", row_group_size=3)) == plain
    assert content(written(pq.write_table, TABLE, use_deprecated_int96_timestamps=True)) == plain
    assert content(written(orc.write_table, TABLE)) == plain
    edited = pa.concat_tables([TABLE[:100], TABLE[101:102], TABLE[101:]])
    assert content(written(pq.write_table, edited)).digest != plain.digest


def test_a_grown_table_begins_as_before():
    short, long = (content(written(pq.write_table, TABLE[:rows])) for rows in (3, 200))
    assert short.opening == long.opening[:3]
    assert short.digest != long.digest


def test_a_folder_is_part_of_the_content_only_if_it_gives_the_day():
    undated = b"user,host\nu1,a.com\n"
    assert content(undated, "day=2024-03-01/log").digest != content(undated, "day=2024-03-02/log").digest
    assert content(TEXT, "day=2024-03-01/log") == content(TEXT, "archive/log")


def test_headings_and_comments_are_not_records():
    assert not content(HEADER.encode()).opening
    w3c = b"#Version: 1.0\n" * 9 + b"#Fields: date time c-ip cs-host\n2024-03-01 10:00:0%d 192.0.2.1 a.com\n"
    assert not set(content(w3c % 1).opening) & set(content(w3c % 2).opening)
