"""CSV and TSV with a header (RFC 4180), and headerless files such as operators' xDR, where a line is a record."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.cells import Cells, line_cells, quoted_spans
from affinity.logs.columns import REQUIRED, USUAL_NAMES, candidates, choose_columns
from affinity.logs.lines import Lines, Sample, Source, numbered_lines
from affinity.logs.rows import Layout, Rows
from affinity.logs.text import MAX_LINE_BYTES

DELIMITERS = (",", "\t", ";", "|", "\x01")
STAND_IN = "\x1f"  # for a delimiter of several bytes
TITLE_LINES = 30


def recognise(sample: Sample) -> bool:
    """Any text that no other format claims."""
    return True


def describe(sample: Sample) -> Layout:
    settings = sample.settings
    if all((settings.column(role) or "").isdecimal() for role in REQUIRED):
        return _by_position(sample)
    best: tuple[int, int, str, list[str]] | None = None
    for number, line in sample.numbered[:TITLE_LINES]:
        for delimiter in [settings.delimiter] if settings.delimiter else filter(line.__contains__, DELIMITERS):
            cells = _split(line, delimiter)
            known = sum(bool(candidates(role, cells, settings.column(role))) for role in REQUIRED)
            if known > (best[0] if best else 0) and (known == len(REQUIRED) or _are_names(cells)):
                best = known, number, delimiter, cells
        if best and best[0] == len(REQUIRED):
            break
    _, number, delimiter, fields = best or _unknown_header(sample)
    fields = _named(fields)
    columns = choose_columns(sample.name, fields, settings, numbered=True)
    return Layout("csv", columns, fields=tuple(fields), delimiter=delimiter, header_line=number)


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    columns, delimiter, width = source.wanted(layout.columns), layout.delimiter, len(layout.fields)
    positions = {role: layout.fields.index(name) for role, name in columns.items() if name in layout.fields}
    if len(delimiter.encode()) > 1:
        blocks, delimiter = (block.replace(layout.delimiter.encode(), STAND_IN.encode()) for block in blocks), STAND_IN
    if layout.header_line:
        found = _records(source.name, blocks, delimiter, layout.header_line)
    else:
        nonblank = (lines.without_blanks(delimiter) for lines in numbered_lines(blocks))
        found = (line_cells(lines, delimiter, lines.find(delimiter)) for lines in nonblank)
    for cells in found:
        fits = cells.fit(width)
        source.reject(cells.lines, fits, f"it does not have the file's {width} columns")
        cells = cells[fits]
        yield source.rows(cells.lines, {role: cells.column(position) for role, position in positions.items()}, columns)


def _records(name: str, blocks: Iterable[bytes], delimiter: str, header_line: int) -> Iterator[Cells]:
    """The records below a header. A quoted cell may hold newlines, and so go on in the next block."""
    header, rest, number = None, b"", header_line + 1
    for block in blocks:
        if header is None:
            *_, header, block = block.split(b"\n", header_line)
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
        lines = _without_header(lines.without_blanks(delimiter), header.rstrip(b"\r"))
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


def _without_header(lines: Lines, header: bytes) -> Lines:
    """Files joined with `cat` repeat their header."""
    alike = np.flatnonzero((lines.ends - lines.starts == len(header)) & (lines.at(lines.ends - 1) == header[-1]))
    if not len(alike):
        return lines
    keep = np.ones(len(lines), bool)
    found = lines.cut((lines.starts[alike], lines.ends[alike]))
    keep[alike] = ~arrays.is_in(found, arrays.texts([header.decode(errors="replace")]))
    return lines[keep]


def _by_position(sample: Sample) -> Layout:
    delimiter, width, number, cells = _shape(sample)
    flags = {role: int(flag) for role in USUAL_NAMES if (flag := sample.settings.column(role) or "").isdecimal()}
    for role, position in flags.items():
        if not 0 < position <= width:
            found = f"{sample.name} has columns 1 to {width} when split at {delimiter!r}"
            raise InputError(f"{found}, so --{role}-column {position} is not there. Check it and --delimiter.")
    has_header = all(candidates(role, cells[flags[role] - 1 : flags[role]], None) for role in REQUIRED)
    fields = _named(cells) if has_header else [str(position + 1) for position in range(width)]
    columns = choose_columns(sample.name, fields, sample.settings, numbered=True)
    return Layout("csv", columns, not has_header, tuple(fields), delimiter, number if has_header else 0)


def _shape(sample: Sample) -> tuple[str, int, int, list[str]]:
    """The delimiter that splits most lines alike, the cells that they then have, and the first such line."""
    shapes = []
    for delimiter in [sample.settings.delimiter] if sample.settings.delimiter else DELIMITERS:
        widths = [_width(line, delimiter) if line.strip(f'{delimiter}" ') else 1 for line in sample.lines]
        width, lines = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1], item[0]))
        shapes.append((width > 1, 2 * lines > len(widths), width, delimiter, widths.index(width)))
    *_, width, delimiter, first = max(shapes, key=lambda shape: shape[:3])
    return delimiter, width, sample.numbered[first][0], _split(sample.lines[first], delimiter)


def _unknown_header(sample: Sample) -> tuple[int, int, str, list[str]]:
    """A first row is shown to the user only if it cannot be a record, which would hold a user id."""
    delimiter, width, number, cells = _shape(sample)
    below = {cell for other, line in sample.numbered if other > number for cell in _split(line, delimiter)}
    if (
        width > 1
        and any(cells)
        and _are_names(cells)
        and below.isdisjoint(filter(None, cells))
        and not _are_names(list(below))
    ):
        return 0, number, delimiter, cells
    if width == 1:
        raise InputError(f"{sample.name} is in no known format, and has no columns. Give --format or --delimiter.")
    raise InputError(
        f"{sample.name} has {width} columns split at {delimiter!r}, and no header with the user and the host. "
        "Give --user-column and --host-column: names, or positions from 1 if it has no header."
    )


def _are_names(cells: list[str]) -> bool:
    return all(re.fullmatch(r"([^\W\d]|[ ()#-])*([^\W\d]\d?)?", cell) for cell in cells)


def _named(cells: list[str]) -> list[str]:
    """Spreadsheets add empty cells after the last column."""
    width = max(position for position, cell in enumerate(cells) if cell) + 1
    return [cell or str(position + 1) for position, cell in enumerate(cells[:width])]


def _width(line: str, delimiter: str) -> int:
    if '"' in line:
        border = re.escape(delimiter)
        line = re.sub(f'(^|{border}) ?"(?:[^"]|"")*+"(?={border}|$)', r"\1", line)
    return line.count(delimiter) + 1


def _split(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if len(cells) != _width(line, delimiter) and len(line) < csv.field_size_limit():
        cells = next(csv.reader([STAND_IN.join(cells).replace("\r", "")], delimiter=STAND_IN, skipinitialspace=True))
    return [cell.replace(STAND_IN, delimiter).strip().strip('"').strip() for cell in cells]
