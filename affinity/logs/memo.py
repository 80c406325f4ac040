"""A hash table from short strings to numbers that looks up a whole column at once, and lasts from batch to batch.

Arrow builds its tables anew in every call, and a dict costs a Python object for each distinct value of each batch.
Here a string becomes a key of fixed width: its bytes, zeros, and its length. Keys are compared whole, so it is exact.
"""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from affinity.logs.arrays import text_bytes

MISSING = np.iinfo(np.int32).min
ROWS_IN_CACHE = 1 << 14
SLOTS_PER_KEY = 4  # at least
MAX_PROBES = 8  # a key with no free slot this near is simply not remembered
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
WIDTHS = (32, 64, 128)


class Memo:
    def __init__(self) -> None:
        self._tables = [_Table(shortest, width) for shortest, width in pairwise((0, *WIDTHS))]

    def __len__(self) -> int:
        return sum(table.size for table in self._tables)

    def get(self, strings: pa.Array) -> np.ndarray:
        """MISSING for a string that was not remembered. A null counts as whatever bytes lie under it."""
        data, offsets = text_bytes(strings)
        found = np.full(len(strings), MISSING, np.int32)
        for start in range(0, len(strings), ROWS_IN_CACHE):
            chunk = _Chunk(data, offsets[start : start + ROWS_IN_CACHE + 1])
            for table in self._tables:
                if table.size > 1 and (rows := chunk.rows_for(table)) is not None:
                    found[start : start + ROWS_IN_CACHE][rows] = table.get(chunk.keys(rows, table))
        return found

    def add(self, strings: pa.Array, numbers: np.ndarray) -> None:
        chunk = _Chunk(*text_bytes(strings))
        for table in self._tables:
            if (rows := chunk.rows_for(table)) is not None:
                table.add(chunk.keys(rows, table), numbers[rows])


class _Table:
    """Open addressing, for strings of `shortest` to `width` - 1 bytes. Entry 0 stands for a free slot."""

    def __init__(self, shortest: int, width: int) -> None:
        self.shortest, self.width, self.size = shortest, width, 1
        self._keys = np.full((1, width // 8), np.iinfo(np.uint64).max, np.uint64)
        self._numbers = np.full(1, MISSING, np.int32)
        self._slots = np.zeros(2, np.int32)
        self._factors = np.cumprod(np.full(width // 8, GOLDEN_RATIO))
        self.masks = ((np.arange(width) < np.arange(width)[:, None]) * np.uint8(0xFF)).view(np.uint64)

    def get(self, keys: np.ndarray) -> np.ndarray:
        slots = self._home(keys)
        entries = self._slots.take(slots)
        rows = np.flatnonzero(self._differ(entries, keys))
        for probe in range(1, MAX_PROBES):
            rows = rows[entries[rows] != 0]
            if not len(rows):
                break
            entries[rows] = self._slots.take(slots[rows] + probe, mode="wrap")
            rows = rows[self._differ(entries[rows], keys.take(rows, axis=0))]
        entries[rows] = 0
        return self._numbers.take(entries)

    def add(self, keys: np.ndarray, numbers: np.ndarray) -> None:
        first, self.size = self.size, self.size + len(keys)
        unplaced = first
        if self.size > len(self._keys):
            room = 1 << self.size.bit_length()
            self._keys = np.concatenate([self._keys, np.empty((room - len(self._keys), keys.shape[1]), np.uint64)])
            self._numbers = np.resize(self._numbers, room)
            self._slots, unplaced = np.zeros(room * SLOTS_PER_KEY, np.int32), 1
        self._keys[first : self.size], self._numbers[first : self.size] = keys, numbers
        # Of the keys that want one slot the last wins, and so they go in backwards: popular ones are met first.
        entries = np.arange(self.size - 1, unplaced - 1, -1, dtype=np.int32)
        slots = self._home(self._keys[unplaced : self.size])[::-1]
        for _ in range(MAX_PROBES):
            free = self._slots[slots] == 0
            self._slots[slots[free]] = entries[free]
            lost = self._slots[slots] != entries
            entries, slots = entries[lost], (slots[lost] + 1) % len(self._slots)

    def _home(self, keys: np.ndarray) -> np.ndarray:
        hashes = keys @ self._factors
        hashes ^= hashes >> np.uint64(32)
        hashes *= GOLDEN_RATIO
        hashes >>= np.uint64(65 - len(self._slots).bit_length())
        return hashes.view(np.int64)

    def _differ(self, entries: np.ndarray, keys: np.ndarray) -> np.ndarray:
        unequal = (self._keys.take(entries, axis=0) != keys).view(np.uint32)
        return unequal[:, 0] != 0 if unequal.shape[1] == 1 else unequal.any(axis=1)


class _Chunk:
    def __init__(self, data: np.ndarray, offsets: np.ndarray) -> None:
        self._data = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(WIDTHS[-1], np.uint8)])
        offsets = (offsets - offsets[0]).astype(np.intp)
        self._starts, self._lengths = offsets[:-1], np.diff(offsets)
        self._longest = self._lengths.max(initial=-1)

    def rows_for(self, table: _Table) -> np.ndarray | slice | None:
        if self._longest < table.shortest:
            return None
        if table.shortest == 0 and self._longest < table.width:
            return slice(None)
        return np.flatnonzero((self._lengths >= table.shortest) & (self._lengths < table.width))

    def keys(self, rows: np.ndarray | slice, table: _Table) -> np.ndarray:
        windows = np.ndarray(len(self._data) - table.width + 1, f"V{table.width}", self._data, strides=(1,))
        lengths = self._lengths[rows]
        keys = windows[self._starts[rows]].view(np.uint64).reshape(-1, table.width // 8)
        keys &= table.masks.take(lengths, axis=0)
        keys.view(np.uint8)[:, -1] = lengths
        return keys
