"""The reducing kernel after the shuffle: the blocks of one range of users become one, with no repeats."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from affinity.counting.runs import add_runs, changes, sort_in_place, unify_sites
from affinity.counting.visits import Visits, narrow
from affinity.logs import arrays

MERGE_VISITS = 4_000_000


def merge_blocks(blocks: Iterable[Visits], merge_visits: int = MERGE_VISITS) -> Iterator[Visits]:
    """One exact block for each day. Memory follows the distinct visits, however often they repeat."""
    days: dict[int | None, list[Visits]] = {}
    waiting = merged = 0
    for block in blocks:
        if waiting >= max(merge_visits, 2 * merged):
            days = {day: [_merge(parts)] for day, parts in days.items()}
            waiting, merged = 0, sum(len(parts[0]) for parts in days.values())
        days.setdefault(block.day, []).append(block)
        waiting += len(block)
    while days:
        yield _merge(days.popitem()[1])


def _merge(blocks: list[Visits]) -> Visits:
    user_numbers, users = arrays.encode(arrays.to_arrow(np.concatenate([block.users for block in blocks])))
    sites, site_names = unify_sites(blocks)
    site_bits = len(site_names).bit_length()
    site_counts = np.concatenate([block.site_counts for block in blocks])
    keys = np.repeat(user_numbers.astype(np.uint64) << np.uint64(site_bits), site_counts)
    keys |= np.concatenate(sites)
    order = sort_in_place(keys, len(users).bit_length() + site_bits)
    starts = np.flatnonzero(changes(keys))
    keys = keys.take(starts).view(np.int64)
    ids = None
    if blocks[0].user_ids is not None:
        an_entry = np.empty(len(users), np.int64)
        an_entry[user_numbers] = np.arange(len(user_numbers))
        ids = pa.concat_arrays([block.user_ids for block in blocks]).take(arrays.to_arrow(an_entry))
    return Visits(
        users=arrays.to_numpy(users),
        site_counts=narrow(np.bincount(keys >> site_bits)),
        sites=narrow(keys & ((1 << site_bits) - 1)),
        requests=add_runs(np.concatenate([block.requests for block in blocks]), order, starts),
        bytes=add_runs(np.concatenate([block.bytes for block in blocks]), order, starts),
        site_names=site_names,
        user_ids=ids,
        day=blocks[0].day,
    )
