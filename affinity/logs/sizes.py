"""Response sizes in bytes. An unknown size is zero."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays

UNREADABLE = -1
MAX_DIGITS = 15  # so that sums stay within 64 bits
UNKNOWN = r"(?i)^\s*(-|-[0-9]+|\\N|null|none|nan|n/?a)?\s*$"
# 1.234 is left out: it is a thousand times larger in one country than in another.
GROUPED = r"[0-9]{1,3}(?:(?:[, '\x{a0}\x{202f}\x{2019}][0-9]{3}){1,4}|(?:\.[0-9]{3}){2,4})"
SPELLED = rf"^\s*\+?(?P<whole>[0-9]{{1,{MAX_DIGITS}}}|{GROUPED})(?:[.,][0-9]{{1,2}})?\s*$"
SCIENTIFIC = r"^[0-9](\.[0-9]+)?[eE]\+?[0-9]{1,2}$"  # R writes 100000 as 1e+05


def parse_sizes(sizes: pa.Array) -> np.ndarray:
    """int64, with UNREADABLE for what is not a size."""
    if pa.types.is_dictionary(sizes.type):
        positions, distinct = arrays.encode(sizes)
        return arrays.spread(parse_sizes(distinct), positions, 0)
    if pa.types.is_decimal(sizes.type):
        sizes = sizes.cast(pa.float64())
    if pa.types.is_integer(sizes.type) or pa.types.is_floating(sizes.type):
        numbers = arrays.to_numpy(sizes)
        if not (numbers.min(initial=0) >= 0 and int(min(numbers.max(initial=0).item(), 1e18)) < 10**MAX_DIGITS):
            numbers = np.fmax(numbers.astype(np.float64), 0)
            numbers[numbers >= 10**MAX_DIGITS] = UNREADABLE
        return numbers.astype(np.int64, copy=False)

    sizes = arrays.as_text(sizes)
    plain = arrays.to_numpy(pc.ascii_is_decimal(sizes)) & (np.diff(arrays.text_bytes(sizes)[1]) <= MAX_DIGITS)
    numbers = arrays.to_numpy(arrays.null_where(sizes, ~plain).cast(pa.int64()))
    if not plain.all():
        positions, distinct = arrays.encode(arrays.select(sizes, ~plain))
        numbers = numbers.copy()
        numbers[~plain] = arrays.spread(_parse_spelled(distinct), positions, 0)
    return numbers


def _parse_spelled(sizes: pa.Array) -> np.ndarray:
    digits = pc.replace_substring_regex(pc.extract_regex(sizes, SPELLED).flatten()[0], "[^0-9]", "")
    numbers = np.where(arrays.matches(sizes, UNKNOWN), 0, arrays.to_numpy(digits.cast(pa.int64()), UNREADABLE))
    scientific = arrays.matches(sizes, SCIENTIFIC)
    numbers[scientific] = parse_sizes(arrays.select(sizes, scientific).cast(pa.float64()))
    return numbers
