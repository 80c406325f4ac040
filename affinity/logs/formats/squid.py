"""Squid's native access.log."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays
from affinity.logs.columns import choose_columns
from affinity.logs.lines import Lines, Sample, Source, Span, numbered_lines
from affinity.logs.rows import Layout, Rows

FIELDS = ("time", "elapsed", "client", "result", "bytes", "method", "url", "user", "hierarchy")
USUAL = {"user": ("client",), "host": ("url",), "time": ("time",), "bytes": ("bytes",)}
LINE = re.compile(r"\s*\d{9,10}\.\d{3}\s+-?\d+\s+\S+\s+\S+/\d+\s")
RESULT, NAME = FIELDS.index("result"), FIELDS.index("user")
NAME_THEN_HIERARCHY = r"^(?P<name>.*?) +[A-Z0-9_-]+/\S*(?:\s|$)"
NAMES_NOTE = "User names exist in field 8. Users are client addresses; to count names instead, give --user-column 8."


def recognise(sample: Sample) -> bool:
    return sample.is_like(LINE)


def describe(sample: Sample) -> Layout:
    return Layout("squid", choose_columns(sample.name, FIELDS, sample.settings, USUAL, numbered=True), True, FIELDS)


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    columns = source.wanted(layout.columns)
    positions = {role: FIELDS.index(name) for role, name in columns.items() if name in FIELDS}
    for lines in numbered_lines(blocks):
        words = Words(lines.without_blanks())
        sound = _is_sound(words)
        source.reject(words.lines, sound, "it is not in Squid's native format")
        words.keep(sound)
        if columns["user"] == "client" and not lines.is_dash(words.span(NAME)).all():
            source.tally.notes.add(NAMES_NOTE)
        values = {role: _names(words) if at == NAME else lines.field(words.span(at)) for role, at in positions.items()}
        yield source.rows(words.lines, values, columns)


class Words:
    """Squid pads its second field, so any run of white space parts two fields."""

    def __init__(self, lines: Lines) -> None:
        printed = lines.data > ord(" ")
        changes = np.append(printed, [True] * 2 * len(FIELDS))  # with spare words, for a short last line
        changes[1 : len(printed)] ^= printed[:-1]
        self.lines = lines
        self._edges = np.flatnonzero(changes)  # start, end, start...
        self._first = np.searchsorted(self._edges, lines.starts)

    def keep(self, chosen: np.ndarray) -> None:
        if not chosen.all():
            self.lines, self._first = self.lines[chosen], self._first[chosen]

    def span(self, position: int) -> Span:
        """On a line with fewer words, the span lies beyond its end."""
        return self._edges[2 * position :][self._first], self._edges[2 * position + 1 :][self._first]


def _is_sound(words: Words) -> np.ndarray:
    at = words.lines.at
    (time_start, time_end), (result_start, result_end) = words.span(0), words.span(RESULT)
    has_time = (time_end - time_start > 4) & (at(time_start) - ord("0") <= 9) & (at(time_end - 4) == ord("."))
    has_status = (at(result_end - 4) == ord("/")) | (at(result_end - 2) == ord("/"))
    return has_time & has_status & (result_end - result_start > 2) & (words.span(NAME + 1)[0] < words.lines.ends)


def _names(words: Words) -> pa.Array:
    """Squid does not escape the spaces in a name, which so runs up to the hierarchy field."""
    lines, (starts, ends) = words.lines, words.span(NAME)
    names = lines.cut((starts, ends))
    longer = ~arrays.matches(lines.cut(words.span(NAME + 1)), "/")
    if not longer.any():
        return names
    found = pc.extract_regex(lines.cut((starts[longer], lines.ends[longer])), NAME_THEN_HIERARCHY)
    return arrays.replace_where(names, longer, found.flatten()[0])
