"""Edge lists and label files as columns of text or as GML, read with the parts that read logs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.cells import line_cells
from affinity.logs.formats.delimited import describe
from affinity.logs.layout import head_of, table_format
from affinity.logs.lines import Sample, numbered_lines
from affinity.logs.settings import ReadSettings
from affinity.logs.text import compression_of, file_pieces, text_blocks
from affinity.storage.location import locate

TOP_ROWS = 30  # a header is looked for among these
LEADING_COMMENTS = re.compile(rb"(?:(?:[#%]+(?:\s.*?)??|\"?sep=.*?|\s*?)\n)*")
GML = re.compile(rb"^\s*graph\s*\[", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    """Every row that has the file's usual number of cells, the header included. Cells are trimmed."""

    name: str
    columns: list[pa.Array]
    lines: np.ndarray  # of the rows
    misfits: np.ndarray  # the lines with another number of cells

    def top_rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*(column[:TOP_ROWS].to_pylist() for column in self.columns), strict=True)]

    def check_below(self, header: int | None) -> None:
        """Above the header's row anything may stand, such as a title. No other line may be lost."""
        if len(below := self.misfits[self.misfits > (0 if header is None else self.lines[header])]):
            raise InputError(
                f"{self.name}, line {below[0]:,}: expected {len(self.columns)} columns, as on most lines. "
                "Put a name in quotes if it holds the separator."
            )


def read_table_or_gml(path: str, encoding: str) -> Any:
    """A Table, or the NetworkX graph of a GML file."""
    with locate(path).open() as stream:
        head = head_of(stream)
        if kind := table_format(path, stream, head, ReadSettings()):
            raise InputError(f"{path} is a {kind} file. Give delimited text or GML, or a result's whole folder.")
        blocks = text_blocks(path, file_pieces(path, stream, compression_of(path, head)), encoding)
        first = next(blocks, b"")
        if GML.search(first):
            return _gml(path, b"".join(chain([first], blocks)))
        # Blanked rather than cut, so that messages give true line numbers.
        first = LEADING_COMMENTS.sub(lambda comments: b"\n" * comments[0].count(b"\n"), first, count=1)
        if not first.strip():
            raise InputError(f"{path} is empty.")
        return _table(path, chain([first], blocks), *_shape(path, first))


def _shape(name: str, block: bytes) -> tuple[str, int]:
    """The delimiter and the number of columns. Spaces separate only where nothing else does."""
    for delimiter in (None, " "):
        with suppress(InputError):
            layout = describe(Sample(name, block, ReadSettings(user_column="1", host_column="2", delimiter=delimiter)))
            return layout.delimiter, len(layout.fields)
    raise InputError(f"{name} has only one column. It needs two, separated by a comma, semicolon, tab or space.")


def _table(name: str, blocks: Iterator[bytes], delimiter: str, width: int) -> Table:
    pieces, numbers, misfits = [], [], []
    for lines in numbered_lines(blocks):
        lines = lines.without_blanks(delimiter)
        cells = line_cells(lines, delimiter, lines.find(delimiter))
        fits = cells.fit(width)
        misfits.append(cells.lines.numbers[~fits])
        cells = cells[fits]
        numbers.append(cells.lines.numbers)
        pieces.append([cells.column(position) for position in range(width)])
    table = Table(name, [], np.concatenate(numbers), np.concatenate(misfits))
    if not len(table.lines):
        raise InputError(f"{name} has no rows.")
    for column in map(pa.concat_arrays, zip(*pieces, strict=True)):
        if (invalid := arrays.invalid_text(column)).any():
            raise InputError(f"{name}, line {table.lines[invalid.argmax()]:,}: this is not UTF-8. Give --encoding.")
        table.columns.append(pc.utf8_trim_whitespace(column))
    return table


def _gml(name: str, data: bytes) -> Any:
    import networkx

    try:
        # As a multigraph, since published files repeat edges without saying so.
        return networkx.parse_gml(GML.sub(rb"graph [ multigraph 1", data, count=1).decode(), label=None)
    except (networkx.NetworkXError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is not valid GML in UTF-8: {str(error)[:100]}") from None


def gml_names(graph: Any) -> list[str]:
    """Of its nodes, in their order: the label, or else the id."""
    return [str(attributes.get("label", node)).strip() for node, attributes in graph.nodes(data=True)]
