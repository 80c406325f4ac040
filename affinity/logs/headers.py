"""The delimiter of a delimited file, and its header if it has one."""

import csv
import re
from collections import Counter

from affinity.errors import InputError
from affinity.logs.columns import PERSONAL, REQUIRED, USUAL_NAMES, candidates, choose_columns
from affinity.logs.hosts import NULL_SPELLINGS
from affinity.logs.lines import Sample
from affinity.logs.rows import Layout

DELIMITERS = (",", "\t", ";", "|", "\x01")
STAND_IN = "\x1f"  # for a delimiter of several bytes
TITLE_LINES = 30
SURE = 2  # the evidence for a header that lets its names be shown: a record would hold a user id
HOST = re.compile(r"\W?(\w+://)?[\w.-]+\.[^\W\d][\w-]*([:/]|$)")


def delimited_layout(sample: Sample) -> Layout:
    settings = sample.settings
    if all((settings.column(role) or "").isdecimal() for role in REQUIRED):
        return _by_position(sample)
    best: tuple[int, int, str, list[str]] | None = None
    for number, line in sample.numbered[:TITLE_LINES]:
        for delimiter in [settings.delimiter] if settings.delimiter else filter(line.__contains__, DELIMITERS):
            cells = split_line(line, delimiter)
            known = sum(bool(candidates(role, cells, settings.column(role))) for role in REQUIRED)
            if known <= (best[0] if best else 0) or any(map(PERSONAL.search, cells)):
                continue
            if known == len(REQUIRED) or _header_evidence(sample, number, delimiter, cells):
                best = known, number, delimiter, cells
        if best and best[0] == len(REQUIRED):
            break
    _, number, delimiter, fields = best or _unknown_header(sample)
    fields = _named(fields)
    columns = choose_columns(sample.name, fields, settings, numbered=True)
    return Layout("csv", columns, fields=tuple(fields), delimiter=delimiter, header_line=number)


def _by_position(sample: Sample) -> Layout:
    delimiter, width, number, cells = _shape(sample)
    flags = {role: int(flag) for role in USUAL_NAMES if (flag := sample.settings.column(role) or "").isdecimal()}
    for role, position in flags.items():
        if not 0 < position <= width:
            found = f"{sample.name} has columns 1 to {width} when split at {delimiter!r}"
            raise InputError(f"{found}, so --{role}-column {position} is not there. Check it and --delimiter.")
    usual = all(candidates(role, cells[flags[role] - 1 : flags[role]], None) for role in REQUIRED)
    evidence = SURE if usual else _header_evidence(sample, number, delimiter, cells)
    names = dict(enumerate(cells)) if evidence >= SURE else {}
    fields = [names.get(position) or str(position + 1) for position in range(width)]
    columns = choose_columns(sample.name, fields, sample.settings, numbered=True)
    return Layout("csv", columns, not evidence, tuple(fields), delimiter, number if evidence else 0)


def _shape(sample: Sample) -> tuple[str, int, int, list[str]]:
    """The delimiter that splits most lines alike, the cells that they then have, and the first such line.

    Every line may have a user agent with more semicolons than it has columns, so a host in its place counts first.
    """
    shapes, flag = [], sample.settings.host_column or ""
    for delimiter in [sample.settings.delimiter] if sample.settings.delimiter else DELIMITERS:
        widths = [_width(line, delimiter) if line.strip(f'{delimiter}" ') else 1 for line in sample.lines]
        width, lines = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1], item[0]))
        in_place = flag.isdecimal() and 0 < int(flag) <= width
        rows = (line.split(delimiter) for line in sample.lines if in_place)
        has_hosts = any(HOST.match(cell) for row in rows for cell in row[int(flag) - 1 : int(flag)])
        shapes.append((width > 1, 2 * lines > len(widths), has_hosts, width, delimiter, widths.index(width)))
    *_, width, delimiter, first = max(shapes, key=lambda shape: shape[:4])
    return delimiter, width, sample.numbered[first][0], split_line(sample.lines[first], delimiter)


def _unknown_header(sample: Sample) -> tuple[int, int, str, list[str]]:
    delimiter, width, number, cells = _shape(sample)
    if _header_evidence(sample, number, delimiter, cells) >= SURE:
        return 0, number, delimiter, cells
    if width == 1:
        raise InputError(f"{sample.name} is in no known format, and has no columns. Give --format or --delimiter.")
    raise InputError(
        f"{sample.name} has {width} columns split at {delimiter!r}, and no header with the user and the host. "
        "Give --user-column and --host-column: names, or positions from 1 if it has no header."
    )


def _header_evidence(sample: Sample, number: int, delimiter: str, cells: list[str]) -> int:
    """For a row of names, a point for each column that has no name below it, and another if it has only numbers."""
    if not _are_names(cells):
        return 0
    rows = [split_line(line, delimiter) for other, line in sample.numbered if other > number]
    below = [
        set(column).difference(NULL_SPELLINGS)
        for column in zip(*(row for row in rows if len(row) == len(cells)), strict=True)
    ]
    if not below or any(cell in values for cell, values in zip(cells, below, strict=True)):
        return 0
    return sum(
        (not any(_are_names([value]) for value in values)) + all(map(str.isdecimal, values))
        for cell, values in zip(cells, below, strict=True)
        if values and cell not in NULL_SPELLINGS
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


def split_line(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter)
    if len(cells) != _width(line, delimiter) and len(line) < csv.field_size_limit():
        cells = next(csv.reader([STAND_IN.join(cells).replace("\r", "")], delimiter=STAND_IN, skipinitialspace=True))
    return [cell.replace(STAND_IN, delimiter).strip().strip('"').strip() for cell in cells]
