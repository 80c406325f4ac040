"""What a format knows about a file, and what it hands to the Cleaner."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

BATCH_ROWS = 1 << 19
BATCH_BYTES = 64 << 20


@dataclass(frozen=True)
class Layout:
    format: str
    columns: dict[str, str]  # role (user, host, time, date, bytes) to column; one may be a Hive partition
    splittable: bool = False
    fields: tuple[str, ...] = ()  # every column, where the file has a fixed set
    delimiter: str = ""
    header_line: int = 0  # from 1; 0 if there is no header
    needed: list[str] = field(default_factory=list)  # of a table: the top-level columns that hold `columns`


@dataclass(frozen=True)
class Rows:
    """Values as the file has them, by role."""

    values: dict[str, pa.Array]
    lines: np.ndarray | None = None  # the line of each row, where it is known

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))


def gathered(pieces: Iterable[Rows], batch_rows: int = BATCH_ROWS) -> Iterator[Rows]:
    """Join small pieces. Text parses fastest in blocks that fit the CPU's cache, and cleans fastest in large ones."""
    held: list[Rows] = []
    rows = size = 0
    for piece in pieces:
        if held and (rows >= batch_rows or size >= BATCH_BYTES or piece.values.keys() != held[0].values.keys()):
            yield _joined(held)
            rows = size = 0
        if len(piece):
            held.append(piece)
            rows += len(piece)
            size += sum(values.get_total_buffer_size() for values in piece.values.values())
    if held:
        yield _joined(held)


def _joined(pieces: list[Rows]) -> Rows:
    """Empties `pieces`, so that they are freed before the result is used."""
    values = {role: pa.concat_arrays([piece.values[role] for piece in pieces]) for role in pieces[0].values}
    lines = [piece.lines for piece in pieces if piece.lines is not None]
    pieces.clear()
    return Rows(values, np.concatenate(lines) if lines else None)
