"""The reducing kernel before the shuffle: drop most repeats, and cut the rest into a block for each range of users."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from affinity.counting.hashing import hash_text
from affinity.counting.runs import add_runs, changes, sort_in_place, unify_sites
from affinity.counting.visits import Visits, narrow
from affinity.logs import arrays
from affinity.logs.records import SKIPPED, Records

SORT_ROWS = 800_000  # few enough to stay in the processor's cache
FLUSH_VISITS = 4_000_000  # enough for large blocks, and the bound on a task's memory
RANGE_BITS = 16  # ranges are cut on this many leading bits of the hash
MAX_RANGES = 1 << RANGE_BITS


@dataclass(frozen=True)
class _Rows:
    """Records of one day, with users hashed."""

    users: np.ndarray
    sites: np.ndarray
    site_names: pa.Array
    requests: np.ndarray | None
    bytes: np.ndarray | None
    user_ids: pa.Array | None


def pack_records(
    batches: Iterable[Records],
    ranges: int,
    keep_ids: bool = False,
    sort_rows: int = SORT_ROWS,
    flush_visits: int = FLUSH_VISITS,
) -> Iterator[tuple[int, Visits]]:
    """Blocks of visits, each with the range that its users belong to."""
    days: dict[int | None, list[Visits]] = {}
    held = 0
    for piece in _sorted_pieces(batches, keep_ids, sort_rows):
        days.setdefault(piece.day, []).append(piece)
        held += len(piece)
        if held >= flush_visits:
            yield from (block for pieces in days.values() for block in _cut_by_range(pieces, ranges))
            days, held = {}, 0
    yield from (block for pieces in days.values() for block in _cut_by_range(pieces, ranges))


def _sorted_pieces(batches: Iterable[Records], keep_ids: bool, sort_rows: int) -> Iterator[Visits]:
    days: dict[int | None, list[_Rows]] = {}
    held = 0
    for records in batches:
        for day, rows in _rows_by_day(records, keep_ids):
            days.setdefault(day, []).append(rows)
            held += len(rows.sites)
        if held >= sort_rows:
            yield from (replace(_collapse(parts), day=day) for day, parts in days.items())
            days, held = {}, 0
    yield from (replace(_collapse(parts), day=day) for day, parts in days.items())


def _rows_by_day(records: Records, keep_ids: bool) -> Iterator[tuple[int | None, _Rows]]:
    kept = records.site != SKIPPED
    if not kept.any():
        return
    users = hash_text(records.user)

    def select(rows: np.ndarray | slice) -> _Rows:
        ids = None
        if keep_ids:
            ids = records.user if isinstance(rows, slice) else records.user.take(arrays.to_arrow(rows))
            ids = ids.cast(pa.large_binary())
        requests, sizes = (None if column is None else column[rows] for column in (records.requests, records.bytes))
        return _Rows(users[rows], records.site[rows], records.site_names, requests, sizes, ids)

    if records.day is None:
        yield None, select(slice(None) if kept.all() else np.flatnonzero(kept))
        return
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(records.day[rows], kind="stable")]
    for of_day in np.split(rows, np.flatnonzero(np.diff(records.day[rows])) + 1):
        yield int(records.day[of_day[0]]), select(of_day)


def _collapse(parts: list[_Rows]) -> Visits:
    """Drop repeats, and order users by their leading bits.

    One 64-bit key holds the row, the site, and as much of the user's hash as fits. Users who share those bits
    interleave and keep some repeats, which the merge drops.
    """
    users = _joined([part.users for part in parts])
    sites, site_names = unify_sites(parts)
    requests = _optional([part.requests for part in parts], parts, default=1)
    sizes = _optional([part.bytes for part in parts], parts, default=0)
    ids = None if parts[0].user_ids is None else pa.concat_arrays([part.user_ids for part in parts])

    site_bits = len(site_names).bit_length()
    user_bits = max(RANGE_BITS, 64 - site_bits - (len(users) - 1).bit_length())
    keys = users >> np.uint64(64 - user_bits)
    keys <<= np.uint64(site_bits)
    keys |= _joined(sites)
    order = sort_in_place(keys, user_bits + site_bits)
    users = users.take(order)
    new_user = changes(users)
    starts = np.flatnonzero(new_user | changes(keys))
    first_visits = np.flatnonzero(new_user.take(starts))
    first_rows = starts.take(first_visits)
    return Visits(
        users=users.take(first_rows),
        site_counts=narrow(np.diff(first_visits, append=len(starts))),
        sites=keys.take(starts).astype(np.uint32) & np.uint32((1 << site_bits) - 1),
        requests=narrow(np.diff(starts, append=len(order))) if requests is None else add_runs(requests, order, starts),
        bytes=np.zeros(len(starts), np.uint8) if sizes is None else add_runs(sizes, order, starts),
        site_names=site_names,
        user_ids=None if ids is None else ids.take(arrays.to_arrow(order.take(first_rows))),
    )


def _cut_by_range(pieces: list[Visits], ranges: int) -> Iterator[tuple[int, Visits]]:
    sites, site_names = unify_sites(pieces)
    user_bounds = np.array([_range_bounds(piece.users, ranges) for piece in pieces])
    visit_bounds = np.array([piece.offsets[bounds] for piece, bounds in zip(pieces, user_bounds, strict=True)])
    users, site_counts, requests, sizes, ids = zip(
        *((piece.users, piece.site_counts, piece.requests, piece.bytes, piece.user_ids) for piece in pieces),
        strict=True,
    )

    def cut(columns: Iterable, bounds: np.ndarray, number: int) -> list:
        spans = bounds[:, number : number + 2].tolist()
        return [column[start:stop] for column, (start, stop) in zip(columns, spans, strict=True)]

    for number in np.flatnonzero(np.diff(user_bounds).any(axis=0)).tolist():
        positions, used = arrays.encode(arrays.to_arrow(np.concatenate(cut(sites, visit_bounds, number))))
        block = Visits(
            users=np.concatenate(cut(users, user_bounds, number)),
            site_counts=np.concatenate(cut(site_counts, user_bounds, number)),
            sites=narrow(positions),
            requests=np.concatenate(cut(requests, visit_bounds, number)),
            bytes=np.concatenate(cut(sizes, visit_bounds, number)),
            site_names=site_names.take(used),
            user_ids=None if ids[0] is None else pa.concat_arrays(cut(ids, user_bounds, number)),
            day=pieces[0].day,
        )
        yield number, block


def _range_bounds(users: np.ndarray, ranges: int) -> np.ndarray:
    range_of_user = (users >> np.uint64(64 - RANGE_BITS)).view(np.int64) * ranges >> RANGE_BITS
    return np.searchsorted(range_of_user, np.arange(ranges + 1))


def _optional(columns: list[np.ndarray | None], parts: list[_Rows], default: int) -> np.ndarray | None:
    """A column that some files of one input may lack."""
    if all(column is None for column in columns):
        return None
    pairs = zip(columns, parts, strict=True)
    return _joined([np.full(len(part.sites), default) if column is None else column for column, part in pairs])


def _joined(columns: list[np.ndarray]) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.concatenate(columns)
