"""Grouping by sorting: equal keys become runs. Both halves of the reducing kernel use these steps."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from affinity.counting.visits import narrow
from affinity.logs import arrays


class WithSites(Protocol):
    @property
    def sites(self) -> np.ndarray: ...

    @property
    def site_names(self) -> pa.Array: ...


def unify_sites(parts: Sequence[WithSites]) -> tuple[list[np.ndarray], pa.Array]:
    """Each part's sites, as unsigned positions in one array of names."""
    longest = max((part.site_names for part in parts), key=len)
    dictionaries = {id(part.site_names): part.site_names for part in parts}
    # A reader numbers sites as it meets them, so its earlier names are the beginning of its later ones.
    if all(names is longest or names.equals(longest[: len(names)]) for names in dictionaries.values()):
        return [part.sites.astype(np.uint32, copy=False) for part in parts], longest
    positions, names = arrays.encode(pa.concat_arrays(list(dictionaries.values())))
    ends = np.cumsum([len(dictionary) for dictionary in dictionaries.values()])
    renumbering = dict(zip(dictionaries, np.split(positions.view(np.uint32), ends[:-1]), strict=True))
    return [renumbering[id(part.site_names)].take(part.sites) for part in parts], names


def sort_in_place(keys: np.ndarray, key_bits: int) -> np.ndarray:
    """Sort `keys`, and give the rows that they came from. Carrying the row in spare bits beats argsort fivefold."""
    row_bits = (len(keys) - 1).bit_length()
    if key_bits + row_bits > 64:
        order = np.argsort(keys)
        keys[:] = keys[order]
        return order
    keys <<= np.uint64(row_bits)
    rows = np.arange(len(keys), dtype=np.uint64)
    keys |= rows
    keys.sort()
    np.bitwise_and(keys, np.uint64((1 << row_bits) - 1), out=rows)
    keys >>= np.uint64(row_bits)
    return rows.view(np.int64)


def changes(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values starts."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def add_runs(values: np.ndarray, order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each run of `values[order]`. A running total is faster than `reduceat`, and exact even if it wraps."""
    totals = np.cumsum(values.take(order), dtype=np.int64)
    return narrow(np.diff(totals.take(np.append(starts[1:], len(order)) - 1), prepend=0))
