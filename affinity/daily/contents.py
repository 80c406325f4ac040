"""Hashes of a log's content, which stay the same when it is renamed or recompressed.

The digest tells a copy. The hashes of the first and last records tell a file that has grown, or been cut or edited.
They are part of the store's format, so they must not change between releases.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa

from affinity.logs import arrays
from affinity.logs.columns import partition_values
from affinity.logs.formats.tables import values_of
from affinity.logs.layout import describe_text, format_module, head_of, refusing_damage, sniff, table_format
from affinity.logs.rows import BATCH_ROWS, Layout
from affinity.logs.settings import ReadSettings
from affinity.logs.text import compression_of, file_pieces, text_blocks

MARKED_RECORDS = 8  # at each end
MARKED_LINES = 64  # among which they are sought


@dataclass(frozen=True)
class Content:
    digest: bytes
    opening: list[bytes]  # of the first record, the first two, and so on; empty if it has none
    closing: bytes


def file_content(name: str, stream: pa.NativeFile, settings: ReadSettings) -> Content:
    head = head_of(stream)
    if format := table_format(name, stream, head, settings):
        layout = sniff(name, stream, settings)
        with refusing_damage(name, format):
            batches = format_module(format).Table(stream).batches(layout.columns, (0, stream.size()), BATCH_ROWS // 4)
            return table_content(name, batches, layout)
    return text_content(name, file_pieces(name, stream, compression_of(name, head)), settings)


def text_content(name: str, pieces: Iterable[bytes], settings: ReadSettings) -> Content:
    """Of the decompressed text, whatever its line ends."""
    blocks = text_blocks(name, pieces, settings.encoding)
    layout, block = describe_text(name, blocks, settings)
    first = _records(block.split(b"\n", layout.header_line + MARKED_LINES)[layout.header_line : -1])
    digest = hashlib.sha256()
    last_blocks: deque[bytes] = deque(maxlen=2)
    for each in chain([block], blocks):
        digest.update(each.replace(b"\r", b""))
        last_blocks.append(each)
    last = _records(b"".join(last_blocks).rsplit(b"\n", MARKED_LINES)[-MARKED_LINES:])
    return _content(name, layout, digest.digest(), first, last)


def table_content(name: str, batches: Iterable[pa.RecordBatch], layout: Layout) -> Content:
    """Of the values in the columns that are read, whatever the codec, row groups or reader."""
    digests: dict[tuple[str, int], hashlib._Hash] = {}
    first: list[bytes] = []
    last: list[bytes] = []
    for batch in batches:
        columns = {role: _canonical(values) for role, values in sorted(values_of(batch, layout.columns).items())}
        for role, values in columns.items():
            for position, buffer in enumerate(_buffers(values)):
                digests.setdefault((role, position), hashlib.sha256()).update(buffer.data)
        first += _rows(columns.values(), slice(0, MARKED_RECORDS - len(first)))
        last = (last + _rows(columns.values(), slice(-MARKED_RECORDS, None)))[-MARKED_RECORDS:]
    return _content(name, layout, b"".join(digests[key].digest() for key in sorted(digests)), first, last)


def _content(name: str, layout: Layout, whole: bytes, first: list[bytes], last: list[bytes]) -> Content:
    # Equal files under day=1 and day=2 hold different records, if the day comes from the folder.
    folders = partition_values(name)
    lent = [
        folders[column]
        for role, column in sorted(layout.columns.items())
        if column in folders and column not in layout.fields and not (role == "date" and "time" in layout.columns)
    ]

    def hashed(*values: bytes) -> bytes:
        return hashlib.sha256(b"\n".join([*map(str.encode, lent), *values])).digest()

    opening = accumulate(first[:MARKED_RECORDS], lambda before, record: before + b"\n" + record)
    return Content(hashed(whole), list(map(hashed, opening)), hashed(*last[-MARKED_RECORDS:]))


def _records(lines: list[bytes]) -> list[bytes]:
    """Comments and headings are the same in every file of a server."""
    return [line.replace(b"\r", b"") for line in lines if line.strip(b" \t\r,;") and not line.startswith(b"#")]


def _canonical(values: pa.Array) -> pa.Array:
    """Whole numbers and times as int64, and the rest as bytes."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_timestamp(values.type):
        return values.cast(pa.timestamp("us", values.type.tz), safe=False).view(pa.int64())
    if pa.types.is_integer(values.type):
        return values.cast(pa.int64(), safe=False)
    return arrays.as_text(values).view(pa.binary())


def _buffers(values: pa.Array) -> Iterator[np.ndarray]:
    if values.type == pa.int64():
        yield arrays.to_numpy(values, null=-1)
    else:
        data, offsets = arrays.text_bytes(values)
        yield from (data, np.diff(offsets))


def _rows(columns: Iterable[pa.Array], rows: slice) -> list[bytes]:
    return [repr(row).encode() for row in zip(*(values[rows].to_pylist() for values in columns), strict=True)]
