"""The W3C extended log format, as ProxySG, IIS and CloudFront write it."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.cells import Cells, line_cells
from affinity.logs.columns import candidates, choose_columns
from affinity.logs.lines import Lines, Sample, Source
from affinity.logs.rows import Layout, Rows
from affinity.logs.sections import sections
from affinity.logs.settings import ReadSettings

USUAL = {
    "user": ("c-ip",),
    "host": ("x-host-header", "cs-host", "cs-uri-host", "cs-uri"),  # cs-host stands for cs(Host) too
    "time": ("time", "time-local", "gmttime", "localtime", "timestamp", "date", "date-local"),
    "bytes": ("sc-bytes",),
}
DATE_OF = {"time": "date", "time-local": "date-local"}
NAMES_NOTE = (
    "User names exist in cs-username. Users are client addresses; "
    "to count names instead, give --user-column cs-username."
)


def recognise(sample: Sample) -> bool:
    return any(_fields(line[1:]) for line in sample.lines if line.startswith("#"))


def describe(sample: Sample) -> Layout:
    for line in sample.lines:
        if line.startswith("#") and (fields := _fields(line[1:])):
            return Layout("w3c", _columns(sample.name, fields, sample.settings), False, fields)
    raise InputError(f"{sample.name} has no #Fields line, which a W3C log needs. Check --format.")


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    fields: tuple[str, ...] = ()
    columns: dict[str, str] = {}
    date = ""
    for part in sections(blocks):
        if not isinstance(part, str):
            for cells in _cells(part, len(fields), source):
                yield source.rows(cells.lines, _values(cells, fields, columns, date, source), columns)
        elif named := _fields(part):
            fields, columns = named, source.wanted(_columns(source.name, named, source.cleaner.settings))
        elif part.lower().startswith(("date:", "start-date:")):
            date = part.partition(":")[2].strip().partition(" ")[0]


def _fields(directive: str) -> tuple[str, ...]:
    key, _, names = directive.partition(":")
    return tuple(names.split()) if key.strip().lower() == "fields" else ()


def _columns(name: str, fields: tuple[str, ...], settings: ReadSettings) -> dict[str, str]:
    # CloudFront's cs(Host) is the distribution's own name, the same for every site behind it.
    usual = USUAL | {"host": ("x-host-header",)} if "x-edge-location" in fields else USUAL
    if not settings.host_column:
        hosts = candidates("host", fields, None, usual)
        if not hosts:
            raise InputError(
                f"{name} is a W3C log with no host among its fields. "
                "Have the server log cs-host (x-host-header in CloudFront), or give --host-column."
            )
        fields = tuple("" if field in hosts[1:] else field for field in fields)  # cs-host and cs(Host) agree
    return choose_columns(name, fields, settings, usual, numbered=True)


def _cells(lines: Lines, width: int, source: Source) -> Iterator[Cells]:
    """Whatever parts the header's names, tabs or spaces may part the values."""
    for delimiter in "\t ":
        if len(lines) and width and delimiter.encode() in lines.block:
            cells = line_cells(lines, delimiter, lines.find(delimiter))
            fits = cells.fit(width)
            lines = lines[~fits]
            yield cells[fits]
    source.reject(lines, np.zeros(len(lines), bool), "it does not have the columns of the #Fields line above it")


def _values(
    cells: Cells, fields: tuple[str, ...], columns: dict[str, str], date: str, source: Source
) -> dict[str, pa.Array]:
    values = {
        role: cells.column(fields.index(name), dash_is_empty=True) for role, name in columns.items() if name in fields
    }
    if "time" in values and (date_field := DATE_OF.get(columns["time"].lower())):
        dated = candidates("date", fields, date_field)
        date_text, space, zone, nothing = arrays.texts([date, " ", "Z" if date_field == "date" else "", ""])
        dates = cells.column(fields.index(dated[0])) if dated else date_text
        values["time"] = pc.binary_join_element_wise(dates, space, values["time"], zone, nothing)
    if columns["user"] == "c-ip" and "cs-username" in fields:
        names = cells.span(fields.index("cs-username"))
        if (np.less(*names) & ~cells.lines.is_dash(names)).any():
            source.tally.notes.add(NAMES_NOTE)
    return values
