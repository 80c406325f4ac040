"""The host name in a log's host field, which may hold a URL, a port, an address or rubbish."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs.arrays import cut, matches, replace_where, select, text_bytes, texts, to_numpy
from affinity.logs.tally import Skip

MAX_NAME_LENGTH = 253
NULL_SPELLINGS = ("", "-", "\\N", "NULL", "Null", "null", "None", "NaN", "nan", "NA", "N/A", "n/a", "#N/A")
NAME = r"(?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]*"
IPV4 = r"[0-9]+(?:\.[0-9]+){3}"
# The usual spellings are settled in bulk. `host_name` knows them all.
USUAL = rf"^(?:https?://)?(?P<name>{NAME}|{IPV4})\.?(?::[0-9]+)?$"
REVERSE_LOOKUP = r"(?:^|\.)(?:in-addr|ip6)\.arpa$"
AUTHORITY = re.compile(r"(?:(?:([a-z][a-z0-9_+.-]*)?:)?//)?(?:[^/?#]*@)?([^/?#]*)")


def without_paths(values: pa.Array) -> pa.Array:
    """Cut each URL after its host and port. Nearly all URLs are distinct, and few of these beginnings are."""
    data, offsets = text_bytes(values)
    stops = np.flatnonzero((data == ord("/")) | (data == ord("?")) | (data == ord("#")))
    if not len(stops):
        return values
    starts, ends = offsets[:-1], offsets[1:]
    first = np.searchsorted(stops, starts)
    stop = stops.take(first, mode="clip")
    two_slashes = (data[stop] == ord("/")) & (data.take(stop + 1, mode="clip") == ord("/"))
    # What little comes before "//" is judged later, with the rest.
    first += 2 * (two_slashes & ((stop == starts) | (data[stop - 1] <= ord(" ")) | (data[stop - 1] == ord(":"))))
    shortened = cut(data, starts, np.where(first < len(stops), np.minimum(stops.take(first, mode="clip"), ends), ends))
    return pc.if_else(values.is_valid(), shortened, values) if values.null_count else shortened


def host_names(values: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """For valid strings: 0 or the reason to skip each, and the names of those with 0."""
    names, reasons = pc.ascii_lower(values), np.zeros(len(values), np.int32)
    dressed = ~matches(names, f"^{NAME}$")
    if dressed.any():
        usual = pc.extract_regex(select(names, dressed), USUAL)
        names = replace_where(names, dressed, usual.flatten()[0])
        reasons[np.flatnonzero(dressed)[matches(usual.field(0), f"^{IPV4}$")]] = Skip.IP_ADDRESS
    if names.null_count:
        odd = to_numpy(names.is_null())
        found = [host_name(value) for value in select(values, odd).to_pylist()]
        reasons[odd] = [name if isinstance(name, Skip) else 0 for name in found]
        names = replace_where(names, odd, texts("" if isinstance(name, Skip) else name for name in found))
    reasons[np.diff(text_bytes(names)[1]) > MAX_NAME_LENGTH] = Skip.INVALID_HOST
    in_arpa = to_numpy(pc.ends_with(names, ".arpa"))
    if in_arpa.any():
        reasons[np.flatnonzero(in_arpa)[matches(select(names, in_arpa), REVERSE_LOOKUP)]] = Skip.REVERSE_LOOKUP
    return reasons, select(names, reasons == 0)


def host_name(value: str) -> str | Skip:
    """The lower-case punycode name in `value`, or why there is none."""
    value = value.strip()
    parts = AUTHORITY.match(value.lower())
    assert parts, "every part of the pattern is optional"
    scheme, host = parts[1], parts[2].rstrip()
    if value in NULL_SPELLINGS or not host or scheme == "cache_object" or host.startswith("error:"):
        return Skip.NO_HOST
    if host.count(":") > 1 and re.fullmatch(r"\[?[0-9a-f:.]+(%\w+)?(\](:[0-9]*)?)?", host):
        return Skip.IP_ADDRESS
    host = re.sub(r":[0-9]*$", "", host)
    if not host.isascii():
        host = _to_ascii(host)
    host = host.removesuffix(".")
    if re.fullmatch(IPV4, host):
        return Skip.IP_ADDRESS
    if re.fullmatch(r"[a-z0-9_-]+", host):
        return Skip.SINGLE_LABEL
    return host if re.fullmatch(NAME, host) else Skip.INVALID_HOST


def _to_ascii(host: str) -> str:
    import idna  # its tables are large, and most logs never need them

    try:
        labels = idna.uts46_remap(host, std3_rules=False).split(".") if len(host) <= MAX_NAME_LENGTH else []
        return ".".join(label if label.isascii() else idna.alabel(label).decode() for label in labels)
    except ValueError:
        return ""
