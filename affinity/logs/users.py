"""User ids are text, kept whole: `007` and `7` are two users."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.hosts import NULL_SPELLINGS
from affinity.logs.tally import Skip

NOBODY = arrays.texts(NULL_SPELLINGS)
LONGEST_NOBODY = max(map(len, NULL_SPELLINGS))
BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
ROUNDED = r"^[0-9][.,][0-9]{1,6}E\+[0-9]{2}$"  # how a spreadsheet saves a long number


def clean_users(name: str, users: pa.Array, excluded: pa.Array) -> tuple[pa.Array, np.ndarray | None]:
    """The trimmed ids, and 0 or the reason to skip each row: None if no row has one. Binary ids stay as they are."""
    if pa.types.is_dictionary(users.type):
        distinct, reasons = clean_users(name, users.dictionary, excluded)
        cleaned = pa.DictionaryArray.from_arrays(users.indices, distinct, safe=False)
        if reasons is None and not users.null_count:
            return cleaned, None
        reasons = np.zeros(len(distinct), np.int8) if reasons is None else reasons
        return cleaned, arrays.spread(reasons, arrays.encode(users)[0], Skip.NO_USER)

    reasons = np.zeros(len(users), np.int8)
    if users.type in BINARY_TYPES or pa.types.is_fixed_size_binary(users.type):
        users = users.cast(pa.binary())
    else:
        users = _trim(name, _whole_numbers(name, users).cast(pa.string()), reasons)
    if len(excluded):
        reasons[arrays.is_in(users, excluded)] = Skip.EXCLUDED_USER
    short = np.diff(arrays.text_bytes(users)[1]) <= LONGEST_NOBODY
    if short.any():
        reasons[np.flatnonzero(short)[arrays.is_in(arrays.select(users, short), NOBODY)]] = Skip.NO_USER
    if users.null_count:
        reasons[arrays.to_numpy(users.is_null()) & (reasons != Skip.MALFORMED)] = Skip.NO_USER
    return users, reasons if reasons.any() else None


def rounded_ids(name: str) -> InputError:
    return InputError(
        f"{name} holds user ids that a spreadsheet has rounded, in the form 1.23E+12, so that many users are one. "
        "Export it again with that column as text."
    )


def _trim(name: str, users: pa.Array, reasons: np.ndarray) -> pa.Array:
    # As signed numbers, white space, a plus and the bytes of other alphabets are all small: one pass rules them out.
    data, offsets = arrays.text_bytes(users)
    least = data.view(np.int8).min(initial=127)
    if least <= ord("+"):
        has_exponent = data.take(offsets[1:] - len("+12"), mode="clip") == ord("+")
        if arrays.matches(arrays.select(users, has_exponent), ROUNDED).any():
            raise rounded_ids(name)
    if least > ord(" "):
        return users
    invalid = arrays.invalid_text(users)
    reasons[invalid] = Skip.MALFORMED
    return pc.utf8_trim_whitespace(arrays.null_where(users, invalid))


def _whole_numbers(name: str, users: pa.Array) -> pa.Array:
    """pandas turns integer ids into floats when one is missing."""
    if not pa.types.is_floating(users.type):
        return users
    numbers = arrays.to_numpy(users)
    exact_below = 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
    if ((np.abs(numbers) >= exact_below) | (numbers != np.floor(numbers)) & ~np.isnan(numbers)).any():
        raise InputError(f"{name} holds user ids as floating-point numbers, which merge long ids. Write them as text.")
    return arrays.null_where(users, np.isnan(numbers)).cast(pa.int64())
