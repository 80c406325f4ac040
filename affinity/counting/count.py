"""Visits to counts: the one place where anything crosses to the driver."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD, StorageLevel
from scipy import sparse

from affinity.counting.audiences import top_sites
from affinity.counting.jobs import add_up, watching
from affinity.counting.pairs import count_all_pairs, count_floored_pairs, fetch_pairs
from affinity.counting.self_join import join_pairs
from affinity.counting.settings import CountSettings
from affinity.counting.visits import Visits
from affinity.errors import InputError
from affinity.graph.counts import Counts, PairFloor, Strata, UserBlock
from affinity.graph.floor import pair_floor
from affinity.graph.settings import MethodSettings
from affinity.graph.strata import stratify
from affinity.logs import arrays

COMPLETE_UP_TO = 5000  # sites; above it, only pairs that reach the floor are kept
_BLOCKS_PER_TASK = 16


def count_visits(
    visits: "RDD[Visits]", settings: CountSettings, method: MethodSettings | None = None
) -> tuple[Counts, int]:
    """The counts, and the number of users left out for visiting too many sites.

    `visits` is read several times, so it should be cached. `method` only lowers the pair floor for a low tau.
    """
    context = visits.context
    # Each task returns an array of all pairs, so fewer and longer tasks are cheaper.
    tasks = max(context.defaultParallelism, visits.getNumPartitions() // _BLOCKS_PER_TASK)
    if visits.getNumPartitions() > tasks:
        visits = visits.coalesce(tasks)
    limit = settings.max_sites_per_user
    counted = visits.map(lambda block: block.of_users(block.site_counts <= limit))
    with watching(context):
        users, heavy_users = add_up(visits, lambda block: (len(block.users), int((block.site_counts > limit).sum())))
        if users == heavy_users:
            raise InputError(
                f"All {users:,} users visit more than {limit:,} sites. Check that --user-column names the user, "
                "or raise --max-sites-per-user."
            )
        sites = top_sites(counted, settings, tasks)
        names, audiences = sites.names, sites.users
        floor = PairFloor()
        if len(names) > COMPLETE_UP_TO:
            floor = pair_floor(int(audiences[-1]), method or MethodSettings())
        blocks = counted.map(partial(_analysed, names=names)).persist(StorageLevel.DISK_ONLY)
        try:
            if settings.pairs == "join":
                with_users = counted.map(lambda block: (block.users, _analysed(block, names)))
                shared = fetch_pairs(join_pairs(with_users, audiences, floor), len(names))
            elif len(names) > COMPLETE_UP_TO:
                shared = fetch_pairs(count_floored_pairs(blocks, audiences, floor), len(names))
            else:
                shared = count_all_pairs(blocks, len(names))
            counts = Counts(
                sites=np.array(names.to_pylist(), object),
                users=audiences,
                requests=sites.requests,
                bytes=sites.bytes,
                total_users=users - heavy_users,
                shared=shared,
                strata=Strata(sizes=np.array([users - heavy_users]), visitors=audiences[np.newaxis]),
                floor=floor,
            )
            return replace(counts, strata=stratify(counts, partial(add_up, blocks))), heavy_users
        finally:
            blocks.unpersist()


def _analysed(visits: Visits, names: pa.Array) -> UserBlock:
    """The visits to the sites in `names`, numbered as there."""
    columns = arrays.to_numpy(pc.index_in(visits.site_names, names), null=-1).take(visits.sites)
    analysed = np.flatnonzero(columns >= 0)
    visited = sparse.csr_array(
        (
            np.ones(len(analysed), np.int32),
            columns.take(analysed),
            np.searchsorted(analysed, visits.offsets).astype(np.int32),
        ),
        shape=(len(visits.users), len(names)),
    )
    visited.sort_indices()
    return UserBlock(visited, visits.site_counts.astype(np.int64))
