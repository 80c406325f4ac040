"""From a file's bytes to blocks of whole lines in UTF-8, in bounded memory."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

import pyarrow as pa
from isal import igzip, igzip_lib

from affinity.errors import InputError, LimitError

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 4 << 20
COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd begins with a frame to skip
    **{b"BZh%d%s" % (level, mark): "bz2" for level in range(1, 10) for mark in (b"1AY&SY", b"\x17rE8P\x90")},
}
UNREADABLE = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\xfd7zXZ": "compressed with xz",
    b"\x04\x22\x4d\x18": "compressed with LZ4",
    b"Obj\x01": "an Avro file",
}
InflateError = cast(type[Exception], igzip_lib.IsalError)  # its stub says that it is an instance


def compression_of(name: str, head: bytes) -> str | None:
    for magic, kind in UNREADABLE.items():
        if head.startswith(magic):
            raise InputError(f"{name} is {kind}. Give Parquet, ORC, or text that is plain, gzip, bzip2 or zstd.")
    return next((kind for magic, kind in COMPRESSIONS.items() if head.startswith(magic)), None)


def encoding_of(head: bytes, stated: str) -> str:
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else stated


def file_pieces(name: str, stream: pa.NativeFile, compression: str | None) -> Iterator[bytes]:
    stream.seek(0)
    try:
        if compression == "gzip":
            # Inflating is most of the work on a gzip log, and ISA-L does it two to three times as fast as zlib.
            stream = igzip.IGzipFile(fileobj=stream)
        elif compression:
            # Through a window, since a CompressedInputStream closes what it reads.
            stream = pa.CompressedInputStream(stream.get_stream(0, stream.size()), compression)
        while piece := stream.read(BLOCK_BYTES):
            yield piece
    except (OSError, EOFError, InflateError, pa.ArrowException) as error:
        problem = f"is a truncated or corrupt {compression} file" if compression else f"cannot be read ({error})"
        raise InputError(f"{name} {problem}. Fetch it again, or leave it out.") from None


def span_pieces(stream: pa.NativeFile, start: int, end: int) -> Iterator[bytes]:
    """The lines that begin in [start, end)."""
    start, end = _line_start(stream, start), _line_start(stream, end)
    stream.seek(start)
    for position in range(start, end, BLOCK_BYTES):
        yield stream.read(min(BLOCK_BYTES, end - position))


def text_blocks(name: str, pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Each block ends with a newline. The first is the same however the text was cut into pieces."""
    pieces = _even(pieces)
    first = next(pieces, b"")
    pieces, encoding = chain([first], pieces), encoding_of(first, encoding)
    if encoding != "utf-8":
        pieces = _recoded(name, pieces, encoding)
        first = next(pieces, b"")
        pieces = chain([first], pieces)
    if b"\n" not in first[:-1] and b"\r" in first[:-2]:  # as Excel for the Mac saves it
        pieces = (piece.replace(b"\r", b"\n") for piece in pieces)
    rest = b""
    for piece in pieces:
        end = piece.rfind(b"\n") + 1
        check_length(name, len(rest) + (piece.find(b"\n") if end else len(piece)))
        if end:
            yield b"".join((rest, memoryview(piece)[:end])).removeprefix(codecs.BOM_UTF8)
            rest = b""
        rest += piece[end:]
    if rest:
        yield rest.removeprefix(codecs.BOM_UTF8) + b"\n"


def check_length(name: str, length: int) -> None:
    if length > MAX_LINE_BYTES:
        raise LimitError(f"{name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB. Is it a log?")


def _recoded(name: str, pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        # Bytes that the encoding lacks stay invalid, and so matter only in a field that is used.
        for piece in codecs.iterdecode(pieces, encoding, "replace"):
            yield piece.encode().replace("\ufffd".encode(), b"\xff")
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. Check --encoding.") from None


def _even(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= BLOCK_BYTES:
            data, whole = b"".join(held), size - size % BLOCK_BYTES
            yield from (data[start : start + BLOCK_BYTES] for start in range(0, whole, BLOCK_BYTES))
            held, size = [data[whole:]] if size > whole else [], size - whole
    if size:
        yield b"".join(held)


def _line_start(stream: pa.NativeFile, position: int) -> int:
    """Of the first line that begins at `position` or later. Past the limit on lines, any place will do."""
    if not 0 < position < stream.size():
        return min(position, stream.size())
    stream.seek(position - 1)
    while stream.tell() - position <= MAX_LINE_BYTES and (piece := stream.read(1 << 14)):
        if b"\n" in piece:
            return int(stream.tell() - len(piece) + piece.index(b"\n") + 1)
    return int(stream.tell())
