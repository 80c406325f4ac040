"""Each site's users, requests and bytes, and the choice of the sites to analyse."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from affinity.counting.jobs import shuffle
from affinity.counting.settings import CountSettings
from affinity.counting.visits import Visits
from affinity.errors import InputError, LimitError
from affinity.logs.hashing import hash_text

MAX_SITES = 2_000_000  # that the driver will take
TOTALS = ("users", "requests", "bytes")
_ROWS_PER_SUM = 1 << 21
_NO_SITES = pa.table({"site": pa.array([], pa.string())} | {name: pa.array([], pa.int64()) for name in TOTALS})


def top_sites(visits: "RDD[Visits]", settings: CountSettings, partitions: int) -> pa.Table:
    """The analysed sites with their totals, by falling audience and then by name."""
    wanted = MAX_SITES + 1 if settings.top == "all" else min(settings.top, MAX_SITES + 1)

    def spread(blocks: Iterable[Visits]) -> Iterator[tuple[int, pa.Table]]:
        for totals in _sums(map(_site_totals, blocks), keep_growing=False):
            partition = hash_text(totals["site"].combine_chunks()) % np.uint64(partitions)
            order = np.argsort(partition)
            bounds = np.searchsorted(partition[order], np.arange(1, partitions, dtype=np.uint64))
            yield from ((number, totals.take(rows)) for number, rows in enumerate(np.split(order, bounds)) if len(rows))

    def best(*tables: pa.Table) -> pa.Table:
        totals = pa.concat_tables(tables).filter(pc.field("users") >= settings.min_users)
        return totals.take(pc.sort_indices(totals, [("users", "descending"), ("site", "ascending")])[:wanted])

    summed = shuffle(visits.mapPartitions(spread), partitions)
    sites = summed.mapPartitions(lambda tables: [best(_NO_SITES, *_sums(tables, keep_growing=True))]).treeReduce(best)
    if len(sites) == 0:
        raise InputError(
            f"No site has {settings.min_users} or more users. Check that --user-column names the user, "
            "or lower --min-users."
        )
    if len(sites) > MAX_SITES:
        raise LimitError(f"More than {MAX_SITES:,} sites would be analysed. Lower --top, or raise --min-users.")
    return sites


def _site_totals(visits: Visits) -> pa.Table:
    sites = visits.sites.astype(np.intp)
    totals = {name: np.zeros(len(visits.site_names), np.int64) for name in TOTALS}
    for name, values in zip(TOTALS, (1, visits.requests.astype(np.int64), visits.bytes.astype(np.int64)), strict=True):
        np.add.at(totals[name], sites, values)  # bincount would add in floating point
    return pa.table({"site": visits.site_names.cast(pa.string())} | totals)


def _sums(tables: Iterable[pa.Table], keep_growing: bool) -> Iterator[pa.Table]:
    """Add up rows by site: into one table if `keep_growing`, else into several of bounded size."""
    pending: list[pa.Table] = []
    rows, limit = 0, _ROWS_PER_SUM
    for table in tables:
        pending.append(table)
        rows += len(table)
        if rows >= limit:
            pending = [_sum_by_site(pending)]
            if not keep_growing and len(pending[0]) > _ROWS_PER_SUM // 2:
                yield pending.pop()
            rows = sum(map(len, pending))
            limit = max(limit, 2 * rows)
    if pending:
        yield _sum_by_site(pending)


def _sum_by_site(tables: list[pa.Table]) -> pa.Table:
    summed = pa.concat_tables(tables).group_by("site", use_threads=False).aggregate([(name, "sum") for name in TOTALS])
    return pa.table({"site": summed["site"]} | {name: summed[f"{name}_sum"] for name in TOTALS})
