"""Answers on standard output. Site names come from strangers, so nothing in them can steer the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from affinity.analysis.wording import printable

PIPE_WIDTH = 160


def say(text: str = "", style: str = "") -> None:
    _console().print(Text(printable(text), style=style), soft_wrap=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers are set right, with thousands separated or two decimals. So is text such as '12%' or '3.1 GB'."""
    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=None, header_style="bold", pad_edge=False)
    for position, name in enumerate(columns):
        numeric = all(_is_quantity(row[position]) for row in cells)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console = _console()
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_json(answer: Any) -> None:
    """NumPy values become plain ones. Give None for an undefined number, since JSON has no NaN."""
    print(json.dumps(answer, indent=2, allow_nan=False, default=lambda value: value.tolist()))


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else PIPE_WIDTH, highlight=False)


def _cell(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))


def _is_quantity(cell: str) -> bool:
    return not cell.rstrip("kKMGTPiB%x ").strip("+-<>0123456789,.")
