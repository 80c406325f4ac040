"""Finding a file's format and columns from its content. Its name is never trusted."""

import contextlib
import dataclasses
import importlib
from collections.abc import Iterator
from types import ModuleType

import pyarrow as pa

from affinity.errors import InputError
from affinity.logs.formats.tables import describe_schema
from affinity.logs.lines import Sample
from affinity.logs.rows import Layout
from affinity.logs.settings import ReadSettings
from affinity.logs.text import compression_of, encoding_of, file_pieces, text_blocks

TABLE_FORMATS = ("parquet", "orc")
# The first that recognises a sample reads the file.
TEXT_FORMATS = ("zeek", "w3c", "suricata", "jsonl", "squid", "combined", "csv")
HEAD_BYTES = 16
TAR_MARKS, TAR_MARK_AT = (b"ustar\0", b"ustar  \0"), 257
EMPTY = Layout("empty", {})


def format_module(format: str) -> ModuleType:
    return importlib.import_module(f"affinity.logs.formats.{'delimited' if format == 'csv' else format}")


def sniff(name: str, stream: pa.NativeFile, settings: ReadSettings) -> Layout:
    head = head_of(stream)
    if format := table_format(name, stream, head, settings):
        with refusing_damage(name, format):
            return describe_schema(name, format_module(format).Table(stream).schema, settings, format)
    compression = compression_of(name, head)
    layout, _ = describe_text(
        name, text_blocks(name, file_pieces(name, stream, compression), settings.encoding), settings
    )
    seekable = not compression and encoding_of(head, settings.encoding) == "utf-8"
    return dataclasses.replace(layout, splittable=layout.splittable and seekable)


def describe_text(name: str, blocks: Iterator[bytes], settings: ReadSettings) -> tuple[Layout, bytes]:
    """The layout, and the first block that has text, which it takes from `blocks`."""
    block = next((block for block in blocks if not block.isspace()), b"")
    if not block:
        return EMPTY, block
    if block.startswith(TAR_MARKS, TAR_MARK_AT):
        raise InputError(f"{name} is a tar archive. Unpack it, and give its files.")
    if block.count(0, 0, 200) > 50:
        raise InputError(f"{name} is not text in {settings.encoding}, Parquet or ORC. If it is text, give --encoding.")
    sample = Sample(name, block, settings)
    format = settings.format or next(format for format in TEXT_FORMATS if format_module(format).recognise(sample))
    return format_module(format).describe(sample), block


def head_of(stream: pa.NativeFile) -> bytes:
    stream.seek(0)
    return bytes(stream.read(HEAD_BYTES))


def table_format(name: str, stream: pa.NativeFile, head: bytes, settings: ReadSettings) -> str | None:
    """`parquet` or `orc`, or None for text."""
    found = None
    if head.startswith(b"PAR1"):
        found = "parquet"
    elif head.startswith(b"ORC") and not (head.isascii() and head.decode().replace("\t", "").isprintable()):
        found = "orc"
    elif head.startswith(b"ORC"):  # text can begin so too, but does not end so
        stream.seek(stream.size() - 4)
        found = "orc" if stream.read(3) == b"ORC" else None
    if settings.format not in (None, found) and (found or settings.format in TABLE_FORMATS):
        raise InputError(f"{name} is {found or 'text'}, not {settings.format}. Leave out --format, or this file.")
    return found


@contextlib.contextmanager
def refusing_damage(name: str, format: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"{name} is a truncated or corrupt {format} file. Fetch it again, or leave it out.") from error
