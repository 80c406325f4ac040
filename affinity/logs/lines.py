"""Lines of text as positions in a block of bytes, which parsers cut up with NumPy."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from affinity.logs import arrays
from affinity.logs.cleaning import Cleaner
from affinity.logs.columns import partition_values
from affinity.logs.rows import BATCH_ROWS, Rows
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally

SAMPLE_LINES = 100
Span = tuple[np.ndarray, np.ndarray]  # starts and ends


@dataclass(frozen=True)
class Sample:
    """The beginning of a text file."""

    name: str
    block: bytes
    settings: ReadSettings

    @cached_property
    def numbered(self) -> list[tuple[int, str]]:
        """The first lines that are not blank, with their numbers."""
        skipped = self.block[: len(self.block) - len(self.block.lstrip())].count(b"\n")
        lines = self.block.split(b"\n", skipped + SAMPLE_LINES)[:-1]
        return [(n, line.decode(errors="replace").rstrip("\r")) for n, line in enumerate(lines, 1) if line.strip()]

    @cached_property
    def lines(self) -> list[str]:
        return [line for _, line in self.numbered]

    def is_like(self, pattern: re.Pattern[str]) -> bool:
        """Whether enough lines begin with `pattern` for the others to be damage."""
        return 3 * sum(map(bool, map(pattern.match, self.lines))) >= len(self.lines)


@dataclass(frozen=True)
class Lines:
    block: bytes
    starts: np.ndarray
    ends: np.ndarray  # before the CR or LF
    numbers: np.ndarray

    @classmethod
    def of(cls, block: bytes, first_number: int = 1) -> "Lines":
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.append(0, ends + 1)[:-1]
        for _ in range(2):  # Python's csv module on Windows can write CR CR LF
            ends -= (data[ends - 1] == ord("\r")) & (ends > starts)
        return cls(block, starts, ends, np.arange(first_number, first_number + len(ends)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Lines":
        return replace(self, starts=self.starts[chosen], ends=self.ends[chosen], numbers=self.numbers[chosen])

    @property
    def data(self) -> np.ndarray:
        return np.frombuffer(self.block, np.uint8)

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The bytes at `positions`, which on a damaged line may lie outside the block."""
        return self.data.take(positions, mode="clip")

    def find(self, character: str) -> np.ndarray:
        """Every position of a character, and of the last newline, so that a search for the next one never fails."""
        found = self.data == ord(character)
        found[-1:] = True
        return np.flatnonzero(found)

    def unescaped_quotes(self) -> np.ndarray:
        """As `find`, less the quotes that follow an odd number of backslashes."""
        quotes = self.find('"')
        if b"\\" not in self.block:
            return quotes
        slashes = self.find("\\")[:-1]
        begins = np.diff(slashes, prepend=-2) != 1
        escapes = slashes[(slashes - slashes[begins][np.cumsum(begins) - 1]) % 2 == 0]
        return np.delete(quotes, np.searchsorted(quotes, escapes[self.at(escapes + 1) == ord('"')] + 1))

    def text(self, line: int) -> str:
        return self.block[self.starts[line] : self.ends[line]].decode(errors="replace")

    def cut(self, span: Span) -> pa.Array:
        return arrays.cut(self.data, *span)

    def is_dash(self, span: Span) -> np.ndarray:
        return (span[1] - span[0] == 1) & (self.at(span[0]) == ord("-"))

    def field(self, span: Span) -> pa.Array:
        """As `cut`, where a dash means no value."""
        return self.cut((span[0], span[1] - self.is_dash(span)))

    def without_blanks(self, delimiter: str = " ") -> "Lines":
        """Drop the lines that hold only white space, or only empty cells as a spreadsheet's empty rows do."""
        suspect = np.arange(len(self))
        for edge, step in ((self.starts, 1), (self.ends - 1, -1)):
            places = edge[suspect]
            outer = self.at(places)
            two_quotes = (outer == ord('"')) & (self.at(places + step) == ord('"'))
            suspect = suspect[(outer <= ord(" ")) | (outer == ord(delimiter)) | two_quotes]
            if not len(suspect):
                return self
        blank = rf'^(?:\s*(?:"")?\s*\x{{{ord(delimiter):x}}})*\s*(?:"")?\s*$'
        keep = np.ones(len(self), bool)
        keep[suspect] = ~arrays.matches(self.cut((self.starts[suspect], self.ends[suspect])), blank)
        return self[keep]


def numbered_lines(blocks: Iterable[bytes]) -> Iterator[Lines]:
    number = 1
    for block in blocks:
        lines = Lines.of(block, number)
        number += len(lines)
        yield lines


def following(positions: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each place, the first of `positions` (from `Lines.find`) at or after it."""
    return positions.take(np.searchsorted(positions, places), mode="clip")


@dataclass(frozen=True)
class Source:
    """The file that a parser is reading."""

    name: str
    cleaner: Cleaner
    tally: Tally
    from_start: bool = True  # if not, line numbers are unknown
    batch_rows: int = BATCH_ROWS

    def wanted(self, columns: dict[str, str]) -> dict[str, str]:
        return self.cleaner.wanted(self.name, columns, self.tally)

    def reject(self, lines: Lines, sound: np.ndarray, cause: str) -> None:
        """Count the lines that are not `sound` as malformed."""
        if count := len(sound) - int(np.count_nonzero(sound)):
            self.tally.count(self.name, count)
            line = int(lines.numbers[sound.argmin()]) if self.from_start else None
            self.tally.skip_malformed(self.name, count, line, cause)

    def rows(self, lines: Lines, values: dict[str, pa.Array], columns: dict[str, str]) -> Rows:
        return Rows(with_partitions(self.name, values, columns, len(lines)), lines.numbers if self.from_start else None)


def with_partitions(name: str, values: dict[str, pa.Array], columns: dict[str, str], count: int) -> dict[str, pa.Array]:
    """Add the wanted columns that the file lacks, from the folders in its path."""
    for role in columns.keys() - values.keys():
        value = arrays.texts([partition_values(name)[columns[role]]])
        values[role] = pa.DictionaryArray.from_arrays(arrays.to_arrow(np.zeros(count, np.int32)), value)
    return values
