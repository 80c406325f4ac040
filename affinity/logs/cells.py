"""The cells of delimited lines, found from the positions of delimiters and quotes."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs.lines import Lines, Span

QUOTE = ord('"')


@dataclass(frozen=True)
class Cells:
    lines: Lines
    delimiters: np.ndarray  # as from `Lines.find`
    first: np.ndarray  # for each line, the index of its first delimiter
    counts: np.ndarray  # the cells on each line
    quoted: bool  # whether any cell may be in quotes

    @classmethod
    def of(cls, lines: Lines, delimiters: np.ndarray, quoted: Span | None = None) -> "Cells":
        """Delimiters inside `quoted` spans are text."""
        if quoted is not None and len(quoted[0]):
            opened, closed = (np.searchsorted(delimiters, bounds) for bounds in quoted)
            if (closed > opened).any():
                change = np.bincount(opened, minlength=len(delimiters) + 1)
                change -= np.bincount(closed, minlength=len(delimiters) + 1)
                delimiters = delimiters[np.cumsum(change)[:-1] == 0]
        first = np.searchsorted(delimiters, lines.starts)
        return cls(lines, delimiters, first, np.searchsorted(delimiters, lines.ends) - first + 1, quoted is not None)

    def __getitem__(self, chosen: np.ndarray) -> "Cells":
        if chosen.all():
            return self
        return replace(self, lines=self.lines[chosen], first=self.first[chosen], counts=self.counts[chosen])

    def fit(self, width: int) -> np.ndarray:
        """Which lines have `width` cells, or more that are empty."""
        fits = self.counts == width
        if fits.all():
            return fits
        beyond = self.lines.ends - self.delimiters.take(self.first + width - 1, mode="clip")
        return fits | (self.counts > width) & (beyond == self.counts - width)

    def span(self, position: int) -> Span:
        starts = self.delimiters[self.first + position - 1] + 1 if position else self.lines.starts
        return starts, np.minimum(self.delimiters[self.first + position], self.lines.ends)

    def column(self, position: int, dash_is_empty: bool = False) -> pa.Array:
        starts, ends = self.span(position)
        if dash_is_empty:
            ends = ends - self.lines.is_dash((starts, ends))
        if not self.quoted:
            return self.lines.cut((starts, ends))
        padding = (self.lines.at(starts) == ord(" ")) & (starts < ends)
        wrapped = (self.lines.at(starts + padding) == QUOTE) & (self.lines.at(ends - 1) == QUOTE)
        wrapped &= ends - starts - padding > 1
        values = self.lines.cut((starts + wrapped * (1 + padding), ends - wrapped))
        has_quotes = wrapped.any() and QUOTE in np.frombuffer(values.buffers()[2], np.uint8)
        return pc.replace_substring(values, '""', '"') if has_quotes else values


def quoted_spans(lines: Lines, delimiter: str, multiline: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where quoted cells open and close, and which close properly: before a delimiter or the end of a line.

    As in RFC 4180, a quote opens a cell only at its start and "" is an escaped quote. So a run of quotes changes
    nothing if it is even. An odd one ends the cell if inside one, and otherwise opens one if at the start of a cell.
    """
    quotes = lines.find('"')[:-1]
    begins = np.flatnonzero(np.diff(quotes, prepend=-2) != 1)
    lengths = np.diff(begins, append=len(quotes))
    runs, lengths = quotes[begins[lengths % 2 == 1]], lengths[lengths % 2 == 1]
    borders = np.zeros(256, bool)
    borders[[ord(delimiter), ord("\n"), ord("\r")]] = True
    before = lines.data[runs - 1]
    can_open = borders[before] | (before == ord(" ")) & borders[lines.data[runs - 2]]

    # In an unbroken series of runs that can open a cell, the first opens, the second closes, and so on.
    new_series = can_open & ~np.append(False, can_open[:-1])
    line = np.searchsorted(lines.ends, runs)
    if not multiline:
        new_series |= np.diff(line, prepend=-1) != 0
    order = np.arange(len(runs))
    opens = np.flatnonzero(can_open & ((order - np.maximum.accumulate(order * new_series)) % 2 == 0))
    closes = np.append(runs + lengths, len(lines.block))[opens + 1]
    proper = borders[lines.at(closes)] & (closes < len(lines.block))
    if not multiline:
        proper &= closes <= lines.ends.take(line[opens], mode="clip")
    return runs[opens], closes, proper


def line_cells(lines: Lines, delimiter: str, delimiters: np.ndarray) -> Cells:
    """One line is one record: a quote that does not close on its line is a character like any other."""
    if b'"' not in lines.block or not len(lines):
        return Cells.of(lines, delimiters)
    opens, closes, proper = quoted_spans(lines, delimiter, multiline=False)
    return Cells.of(lines, delimiters, (opens[proper], closes[proper]))
