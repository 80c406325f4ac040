"""The three ways in: a file, a stream of text, and batches from Spark's reader. All give Records."""

from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from affinity.logs.cleaning import Cleaner
from affinity.logs.formats.tables import describe_schema, values_of
from affinity.logs.layout import EMPTY, describe_text, format_module, head_of, refusing_damage, sniff, table_format
from affinity.logs.lines import Source, with_partitions
from affinity.logs.records import Records
from affinity.logs.rows import BATCH_ROWS, Layout, Rows, gathered
from affinity.logs.tally import Tally
from affinity.logs.text import compression_of, file_pieces, span_pieces, text_blocks


def read_file(
    name: str,
    stream: pa.NativeFile,
    cleaner: Cleaner,
    tally: Tally,
    span: tuple[int, int] | None = None,
    batch_rows: int = BATCH_ROWS,
) -> Iterator[Records]:
    """Spans (start, end) that tile a file give each record once. If it cannot split, the first span gives them all."""
    start, end = span or (0, stream.size())
    source, head = Source(name, cleaner, tally, start == 0, batch_rows), head_of(stream)
    if format := table_format(name, stream, head, cleaner.settings):
        yield from _read_table(format, stream, source, (start, end))
    elif (start > 0 or end < stream.size()) and (layout := sniff(name, stream, cleaner.settings)).splittable:
        yield from _read_pieces(span_pieces(stream, start, end), layout, source)
    elif start == 0:
        yield from _read_pieces(file_pieces(name, stream, compression_of(name, head)), None, source)


def read_text(
    name: str, pieces: Iterable[bytes], cleaner: Cleaner, tally: Tally, layout: Layout | None = None
) -> Iterator[Records]:
    """`pieces` may be cut anywhere. With `layout`, they add up to whole lines from any part of a splittable file."""
    return _read_pieces(pieces, layout, Source(name, cleaner, tally, from_start=layout is None))


def read_batches(
    name: str, batches: Iterable[pa.RecordBatch], layout: Layout, cleaner: Cleaner, tally: Tally
) -> Iterator[Records]:
    tally.use("format", layout.format)
    columns = cleaner.wanted(name, layout.columns, tally)
    for rows in gathered(_rows(name, batch, columns) for batch in batches):
        yield cleaner.clean(name, rows, tally)


def _read_table(format: str, stream: pa.NativeFile, source: Source, span: tuple[int, int]) -> Iterator[Records]:
    name, cleaner = source.name, source.cleaner
    with refusing_damage(name, format):
        table = format_module(format).Table(stream)
        columns = source.wanted(describe_schema(name, table.schema, cleaner.settings, format).columns)
        source.tally.use("format", format)
        for batch in table.batches(columns, span, source.batch_rows):
            if len(batch):
                yield cleaner.clean(name, _rows(name, batch, columns), source.tally)


def _read_pieces(pieces: Iterable[bytes], layout: Layout | None, source: Source) -> Iterator[Records]:
    name, cleaner = source.name, source.cleaner
    blocks = text_blocks(name, pieces, cleaner.settings.encoding)
    if layout is None:
        layout, first = describe_text(name, blocks, cleaner.settings)
        blocks = chain([first], blocks)
    if layout != EMPTY:
        source.tally.use("format", layout.format)
        for rows in gathered(format_module(layout.format).parse(blocks, layout, source), source.batch_rows):
            yield cleaner.clean(name, rows, source.tally)


def _rows(name: str, batch: pa.RecordBatch, columns: dict[str, str]) -> Rows:
    return Rows(with_partitions(name, values_of(batch, columns), columns, len(batch)))
