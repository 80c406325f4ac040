"""64-bit hashes of a whole column of text at once.

They stand in for user ids during one run, and are never stored. Among u users, the odds that any two share a hash
are about u^2 / 2^65: 1 in 4 million for 3 million users.
"""

import numpy as np
import pyarrow as pa

from affinity.logs.arrays import to_numpy

_ROWS_IN_CACHE = 1 << 15
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # SplitMix64's multipliers
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def hash_text(values: pa.Array) -> np.ndarray:
    """One hash for each row, which depends on its bytes alone. A null gets any value."""
    if pa.types.is_dictionary(values.type):
        if len(values.dictionary) == 0:
            return np.zeros(len(values), np.uint64)
        return hash_text(values.dictionary).take(to_numpy(values.indices))
    if values.type not in (pa.string(), pa.binary()):
        values = values.cast(pa.large_binary())
    _, offset_buffer, data_buffer = values.buffers()
    offsets = np.frombuffer(offset_buffer or b"", np.int64 if values.type == pa.large_binary() else np.int32)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    hashes = np.empty(len(values), np.uint64)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        stop = min(start + _ROWS_IN_CACHE, len(values))
        hashes[start:stop] = _hash_rows(data, offsets[values.offset + start : values.offset + stop + 1])
    return hashes


def _hash_rows(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Fold each row into its hash, eight bytes at a time."""
    lengths = np.diff(offsets)
    shortest, longest = int(lengths.min()), int(lengths.max())
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(8, np.uint8)])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    starts = offsets[:-1] - offsets[0]
    hashes = lengths.astype(np.uint64) * _SECOND
    rows = np.arange(len(lengths))
    for done in range(0, longest, 8):
        if shortest == longest:
            _fold(hashes, word_at[done::longest][: len(hashes)] & _LOW_BYTES[min(longest - done, 8)])
        elif done < shortest:
            _fold(hashes, word_at[starts + done] & _LOW_BYTES[np.minimum(lengths - done, 8)])
        else:
            rows = rows[lengths[rows] > done]
            words = word_at[starts[rows] + done] & _LOW_BYTES[np.minimum(lengths[rows] - done, 8)]
            hashes[rows] = _fold(hashes[rows], words)
    return hashes


def _fold(hashes: np.ndarray, words: np.ndarray) -> np.ndarray:
    hashes ^= words
    hashes ^= hashes >> np.uint64(30)
    hashes *= _FIRST
    hashes ^= hashes >> np.uint64(27)
    hashes *= _SECOND
    hashes ^= hashes >> np.uint64(31)
    return hashes
