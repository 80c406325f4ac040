"""The reducing kernel: records to distinct visits, by sorting integers.

Before the shuffle, `pack_records` drops most repeats and cuts the rest into one block for each range of user hashes.
After it, `merge_blocks` makes each range exact.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from affinity.counting.hashing import hash_text
from affinity.counting.visits import Visits, narrow
from affinity.logs.records import SKIPPED, Records

BUFFER_ROWS = 1 << 22  # sorted at once; bounds a task's memory
RANGE_BITS = 16  # ranges are cut on this many leading bits of the hash
MAX_RANGES = 1 << RANGE_BITS


@dataclass(frozen=True)
class _Rows:
    """Kept records of one day, with users hashed."""

    users: np.ndarray
    sites: np.ndarray
    site_names: pa.Array
    requests: np.ndarray | None
    bytes: np.ndarray | None
    user_ids: pa.Array | None


def pack_records(
    batches: Iterable[Records], ranges: int, keep_ids: bool = False, buffer_rows: int = BUFFER_ROWS
) -> Iterator[tuple[int, Visits]]:
    """Blocks of visits, each with the range that its users belong to."""
    days: dict[int | None, list[_Rows]] = {}
    buffered = 0
    for records in batches:
        for day, rows in _rows_by_day(records, keep_ids):
            days.setdefault(day, []).append(rows)
            buffered += len(rows.sites)
        if buffered >= buffer_rows:
            yield from _flush(days, ranges)
            buffered = 0
    yield from _flush(days, ranges)


def merge_blocks(blocks: Iterable[Visits], buffer_rows: int = BUFFER_ROWS) -> Iterator[Visits]:
    """One exact block for each day. Memory follows the distinct visits, however often they repeat."""
    days: dict[int | None, list[Visits]] = {}
    waiting = merged = 0
    for block in blocks:
        if waiting >= max(buffer_rows, 2 * merged):
            days = {day: [_merge(parts)] for day, parts in days.items()}
            waiting, merged = 0, sum(len(parts[0]) for parts in days.values())
        days.setdefault(block.day, []).append(block)
        waiting += len(block)
    while days:
        yield _merge(days.popitem()[1])


def _rows_by_day(records: Records, keep_ids: bool) -> Iterator[tuple[int | None, _Rows]]:
    kept = records.site != SKIPPED
    if not kept.any():
        return
    users = hash_text(records.user)

    def select(rows: np.ndarray | slice) -> _Rows:
        ids = None
        if keep_ids:
            ids = (records.user if isinstance(rows, slice) else records.user.take(rows)).cast(pa.large_binary())
        requests, sizes = (None if column is None else column[rows] for column in (records.requests, records.bytes))
        return _Rows(users[rows], records.site[rows], records.site_names, requests, sizes, ids)

    if records.day is None:
        yield None, select(slice(None) if kept.all() else np.flatnonzero(kept))
        return
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(records.day[rows], kind="stable")]
    for of_day in np.split(rows, np.flatnonzero(np.diff(records.day[rows])) + 1):
        yield int(records.day[of_day[0]]), select(of_day)


def _flush(days: dict[int | None, list[_Rows]], ranges: int) -> Iterator[tuple[int, Visits]]:
    while days:
        day, parts = days.popitem()
        yield from _cut_by_range(replace(_collapse(parts), day=day), ranges)


def _collapse(parts: list[_Rows]) -> Visits:
    """Drop repeats, and order users by their leading bits.

    One 64-bit key holds the row, the site, and as much of the user's hash as fits. Users who share those bits
    interleave and keep some repeats, which the merge drops.
    """
    users = np.concatenate([part.users for part in parts])
    sites, site_names = _unify_sites(parts)
    requests = _concatenate([part.requests for part in parts], parts, default=1)
    sizes = _concatenate([part.bytes for part in parts], parts, default=0)
    ids = None if parts[0].user_ids is None else pa.concat_arrays([part.user_ids for part in parts])
    parts.clear()

    site_bits = len(site_names).bit_length()
    user_bits = max(RANGE_BITS, 64 - site_bits - (len(users) - 1).bit_length())
    keys = users >> np.uint64(64 - user_bits)
    keys <<= np.uint64(site_bits)
    keys |= sites
    order = _sort_in_place(keys, user_bits + site_bits)
    users = users.take(order)
    new_user = _changes(users)
    starts = np.flatnonzero(new_user | _changes(keys))
    first_visits = np.flatnonzero(new_user.take(starts))
    first_rows = starts.take(first_visits)
    return Visits(
        users=users.take(first_rows),
        site_counts=narrow(np.diff(first_visits, append=len(starts))),
        sites=keys.take(starts).astype(np.int32) & np.int32((1 << site_bits) - 1),
        requests=narrow(np.diff(starts, append=len(order))) if requests is None else _add_runs(requests, order, starts),
        bytes=np.zeros(len(starts), np.uint8) if sizes is None else _add_runs(sizes, order, starts),
        site_names=site_names,
        user_ids=None if ids is None else ids.take(order.take(first_rows)),
    )


def _cut_by_range(visits: Visits, ranges: int) -> Iterator[tuple[int, Visits]]:
    range_of_user = (visits.users >> np.uint64(64 - RANGE_BITS)).view(np.int64) * ranges >> RANGE_BITS
    bounds = np.searchsorted(range_of_user, np.arange(ranges + 1))
    offsets = visits.offsets[bounds]
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        users, rows = slice(*bounds[number : number + 2]), slice(*offsets[number : number + 2])
        used = pa.array(visits.sites[rows]).dictionary_encode()
        block = Visits(
            users=visits.users[users],
            site_counts=visits.site_counts[users],
            sites=narrow(used.indices.to_numpy()),
            requests=narrow(visits.requests[rows]),
            bytes=narrow(visits.bytes[rows]),
            site_names=visits.site_names.take(used.dictionary),
            # A slice would be pickled with the whole buffer behind it.
            user_ids=None if visits.user_ids is None else pa.concat_arrays([visits.user_ids[users]]),
            day=visits.day,
        )
        yield number, block


def _merge(blocks: list[Visits]) -> Visits:
    users = pa.array(np.concatenate([block.users for block in blocks])).dictionary_encode()
    user_numbers = users.indices.to_numpy()
    sites, site_names = _unify_sites(blocks)
    site_bits = len(site_names).bit_length()
    keys = np.repeat(
        user_numbers.astype(np.uint64) << np.uint64(site_bits), np.concatenate([block.site_counts for block in blocks])
    )
    keys |= sites
    order = _sort_in_place(keys, len(users.dictionary).bit_length() + site_bits)
    starts = np.flatnonzero(_changes(keys))
    keys = keys.take(starts).view(np.int64)
    ids = None
    if blocks[0].user_ids is not None:
        an_entry = np.empty(len(users.dictionary), np.int64)
        an_entry[user_numbers] = np.arange(len(user_numbers))
        ids = pa.concat_arrays([block.user_ids for block in blocks]).take(an_entry)
    return Visits(
        users=users.dictionary.to_numpy(),
        site_counts=narrow(np.bincount(keys >> site_bits)),
        sites=narrow(keys & ((1 << site_bits) - 1)),
        requests=_add_runs(np.concatenate([block.requests for block in blocks]), order, starts),
        bytes=_add_runs(np.concatenate([block.bytes for block in blocks]), order, starts),
        site_names=site_names,
        user_ids=ids,
        day=blocks[0].day,
    )


def _unify_sites(parts: list[_Rows] | list[Visits]) -> tuple[np.ndarray, pa.Array]:
    """The sites of all parts, as positions in one array of names."""
    dictionaries = {id(part.site_names): part.site_names for part in parts}
    if len(dictionaries) == 1:
        return np.concatenate([part.sites for part in parts], dtype=np.uint32, casting="unsafe"), parts[0].site_names
    names = pa.concat_arrays(list(dictionaries.values())).dictionary_encode()
    ends = np.cumsum([len(dictionary) for dictionary in dictionaries.values()])
    positions = dict(zip(dictionaries, np.split(names.indices.to_numpy().view(np.uint32), ends[:-1]), strict=True))
    return np.concatenate([positions[id(part.site_names)].take(part.sites) for part in parts]), names.dictionary


def _concatenate(columns: list[np.ndarray | None], parts: list[_Rows], default: int) -> np.ndarray | None:
    """An optional column, which some files of one input may lack."""
    if all(column is None for column in columns):
        return None
    pairs = zip(columns, parts, strict=True)
    return np.concatenate([np.full(len(part.sites), default) if column is None else column for column, part in pairs])


def _sort_in_place(keys: np.ndarray, key_bits: int) -> np.ndarray:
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


def _changes(values: np.ndarray) -> np.ndarray:
    """True where a run of equal values starts."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _add_runs(values: np.ndarray, order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return narrow(np.add.reduceat(values.take(order), starts, dtype=np.int64))
