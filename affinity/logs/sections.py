"""Logs whose `#` lines say how to read the lines below them, and may say something new at any point."""

from collections.abc import Iterable, Iterator

import numpy as np

from affinity.logs.lines import Lines, numbered_lines


def sections(blocks: Iterable[bytes]) -> Iterator[str | Lines]:
    """In the file's order: each directive without its `#`, and the records between directives."""
    for lines in numbered_lines(blocks):
        first = 0
        for directive in [*np.flatnonzero(lines.at(lines.starts) == ord("#")).tolist(), len(lines)]:
            if first < directive:
                yield _apart(lines, first, directive).without_blanks()
            if directive < len(lines):
                yield lines.text(directive)[1:]
            first = directive + 1


def _apart(lines: Lines, first: int, last: int) -> Lines:
    """In a block of their own, so that work on each of many sections does not go over all of them."""
    if last - first == len(lines):
        return lines
    end = lines.starts[last] if last < len(lines) else len(lines.block)
    return Lines.of(lines.block[lines.starts[first] : end], int(lines.numbers[first]))
