"""CSV and TSV with a header (RFC 4180), and headerless files such as operators' xDR, where a line is a record."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.cells import Cells, line_cells, quoted_spans
from affinity.logs.headers import STAND_IN, delimited_layout, split_line
from affinity.logs.lines import Lines, Sample, Source, numbered_lines
from affinity.logs.rows import Layout, Rows
from affinity.logs.text import MAX_LINE_BYTES


def recognise(sample: Sample) -> bool:
    """Any text that no other format claims."""
    return True


def describe(sample: Sample) -> Layout:
    return delimited_layout(sample)


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    columns, delimiter, width = source.wanted(layout.columns), layout.delimiter, len(layout.fields)
    positions = {role: layout.fields.index(name) for role, name in columns.items() if name in layout.fields}
    if len(delimiter.encode()) > 1:
        blocks, delimiter = (block.replace(layout.delimiter.encode(), STAND_IN.encode()) for block in blocks), STAND_IN
    if layout.header_line:
        found = _records(source.name, blocks, delimiter, layout)
    else:
        nonblank = (lines.without_blanks(delimiter) for lines in numbered_lines(blocks))
        found = (line_cells(lines, delimiter, lines.find(delimiter)) for lines in nonblank)
    for cells in found:
        fits = cells.fit(width)
        source.reject(cells.lines, fits, f"it does not have the file's {width} columns")
        cells = cells[fits]
        yield source.rows(cells.lines, {role: cells.column(position) for role, position in positions.items()}, columns)


def _records(name: str, blocks: Iterable[bytes], delimiter: str, layout: Layout) -> Iterator[Cells]:
    """The records below a header. A quoted cell may hold newlines, and so go on in the next block."""
    header, rest, number = None, b"", layout.header_line + 1
    for block in blocks:
        if header is None:
            *_, header, block = block.split(b"\n", layout.header_line)
        lines, quoted, rest = Lines.of(rest + block, number), None, b""
        number += len(lines)
        if b'"' in lines.block:
            whole, quoted = _join_quoted(name, lines, delimiter)
            if quoted[1].max(initial=0) == len(lines.block):
                rest, number = lines.block[whole.starts[-1] :], int(whole.numbers[-1])
                whole, quoted = whole[:-1], (quoted[0][:-1], quoted[1][:-1])
            lines = whole
        if len(rest) > MAX_LINE_BYTES:
            break
        lines = _without_headers(name, lines.without_blanks(delimiter), header.rstrip(b"\r"), delimiter, layout)
        yield Cells.of(lines, lines.find(delimiter), quoted)
    if rest:
        raise _unclosed(name, number)


def _join_quoted(name: str, lines: Lines, delimiter: str) -> tuple[Lines, tuple[np.ndarray, np.ndarray]]:
    opens, closes, proper = quoted_spans(lines, delimiter, multiline=True)
    first, last = (np.searchsorted(lines.starts, places, "right") - 1 for places in (opens, closes - 1))
    # A lone quote pairs up with the opening one of some later cell, and would swallow the records in between.
    swallowing = ~proper & (last > first) & (closes < len(lines.block))
    if swallowing.any():
        raise _unclosed(name, int(lines.numbers[first[swallowing.argmax()]]))
    inside = np.cumsum(np.bincount(first, minlength=len(lines)) - np.bincount(last, minlength=len(lines))) > 0
    return replace(lines[~np.append(False, inside[:-1])], ends=lines.ends[~inside]), (opens, closes)


def _unclosed(name: str, line: int) -> InputError:
    return InputError(f'{name}, line {line:,}: a quote opens a cell and is never closed. Close it, or write it as "".')


def _without_headers(name: str, lines: Lines, header: bytes, delimiter: str, layout: Layout) -> Lines:
    """Files joined with `cat` repeat their header, perhaps after a byte-order mark or in another order."""
    lengths = lines.ends - lines.starts
    alike = np.flatnonzero((lengths == len(header)) | (lengths == len(header) + len(codecs.BOM_UTF8)))
    border = rf"\x{{{ord(delimiter):x}}}"
    names = split_line(header.decode(errors="replace").lower(), delimiter)
    for field, column in zip(layout.fields, names, strict=False):
        if len(alike) and field in (layout.columns["user"], layout.columns["host"]):
            cell = rf'(?i)(^\x{{feff}}?|{border})[ "]*{re.escape(column)}[ "]*({border}|$)'
            alike = alike[arrays.matches(lines.cut((lines.starts[alike], lines.ends[alike])), cell)]
    if not len(alike):
        return lines
    keep = np.ones(len(lines), bool)
    for line in alike.tolist():
        cells = split_line(lines.text(line).removeprefix("\ufeff").lower(), delimiter)
        keep[line] = cells != names
        if keep[line] and sorted(cells) == sorted(names):
            raise InputError(
                f"{name}, line {lines.numbers[line]:,}: a second header has the columns in another order. "
                "Give the files that were joined here one by one."
            )
    return lines[keep]
