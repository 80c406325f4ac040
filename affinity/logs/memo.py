"""A hash table from short strings to numbers that looks up a whole column at once, and lasts from batch to batch.

Arrow builds its tables anew in every call, and a dict costs a Python object for each distinct value of each batch.
Here a string becomes a key of fixed width: its bytes, zeros, and its length. Keys are compared whole, so it is exact.
"""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from affinity.logs.arrays import text_bytes

MISSING = np.iinfo(np.int32).min
WIDTHS = (32, 64, 128)
ROWS_IN_CACHE = 1 << 14
SLOTS_PER_KEY = 4  # at least
MAX_PROBES = 12  # a key with no free slot this near is simply not remembered


class Memo:
    def __init__(self) -> None:
        self._tables = [_Table(shortest, width) for shortest, width in pairwise((0, *WIDTHS))]

    def __len__(self) -> int:
        return sum(table.size for table in self._tables)

    def get(self, strings: pa.Array) -> np.ndarray:
        """MISSING for a string that was not remembered. A null counts as whatever bytes lie under it."""
        data, starts, lengths = _padded(strings)
        narrowest, *wider = self._tables
        # Picking out the short strings would cost more than looking for all of them among the short.
        found = narrowest.get(data, starts, lengths)
        longer = np.flatnonzero(lengths >= narrowest.width)
        for table in wider:
            rows = longer[table.holds(lengths[longer])]
            found[rows] = table.get(data, starts[rows], lengths[rows])
        return found

    def add(self, strings: pa.Array, numbers: np.ndarray) -> None:
        data, starts, lengths = _padded(strings)
        for table in self._tables:
            if len(rows := np.flatnonzero(table.holds(lengths))):
                table.add(table.keys(data, starts[rows], lengths[rows]), numbers[rows])


class _Table:
    """Open addressing, for strings of `shortest` to `width` - 1 bytes. Entry 0 stands for a free slot."""

    def __init__(self, shortest: int, width: int) -> None:
        self.shortest, self.width, self.size = shortest, width, 1
        self._keys = np.zeros((1, width // 8), np.uint64)
        self._numbers = np.full(1, MISSING, np.int32)
        self._slots = np.zeros(2, np.int32)
        self._factors = np.cumprod(np.full(width // 8, 0x9E3779B97F4A7C15, np.uint64))
        self._masks = (np.arange(width) < np.arange(width + 1)[:, None]) * np.uint8(0xFF)

    def holds(self, lengths: np.ndarray) -> np.ndarray:
        return (lengths >= self.shortest) & (lengths < self.width)

    def keys(self, data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """A string that is too long gets the width for its length, and so matches nothing."""
        windows = np.ndarray(len(data) - self.width + 1, f"V{self.width}", data, strides=(1,))
        lengths = np.minimum(lengths, self.width, dtype=np.intp)
        keys = windows[starts.astype(np.intp)].view(np.uint8).reshape(-1, self.width)
        keys &= self._masks.take(lengths, axis=0, mode="wrap")
        keys[:, -1] = lengths
        return keys.view(np.uint64)

    def get(self, data: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        found, displaced = np.full(len(starts), MISSING, np.int32), []
        if self.size == 1 or not len(starts):
            return found
        for start in range(0, len(starts), ROWS_IN_CACHE):
            chunk = slice(start, start + ROWS_IN_CACHE)
            keys = self.keys(data, starts[chunk], lengths[chunk])
            found[chunk], others = self._probe(keys, self._home(keys))
            displaced.append(start + others)
        rows = np.concatenate(displaced)
        keys = self.keys(data, starts[rows], lengths[rows])
        slots = self._home(keys)
        for probe in range(1, MAX_PROBES):
            if not len(rows):
                break
            found[rows], others = self._probe(keys, slots + probe)
            rows, keys, slots = rows[others], keys.take(others, axis=0), slots[others]
        return found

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
            if not len(entries):
                break

    def _home(self, keys: np.ndarray) -> np.ndarray:
        hashes = keys @ self._factors
        hashes >>= np.uint64(65 - len(self._slots).bit_length())
        return hashes.view(np.int64)

    def _probe(self, keys: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the keys that are in these slots, and the rows whose slot has another key."""
        entries = self._slots.take(slots, mode="wrap").astype(np.intp)
        unequal = (self._keys.take(entries, axis=0, mode="wrap") != keys).view(np.uint32)
        others = np.flatnonzero(unequal[:, 0] != 0 if unequal.shape[1] == 1 else unequal.any(axis=1))
        numbers = self._numbers.take(entries, mode="wrap")
        numbers[others] = MISSING
        return numbers, others[entries[others] != 0]


def _padded(strings: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strings' bytes with room for a last key, and their starts and lengths."""
    data, offsets = text_bytes(strings)
    return np.concatenate([data, np.zeros(WIDTHS[-1], np.uint8)]), offsets[:-1], np.diff(offsets)
