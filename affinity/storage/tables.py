"""The tables of a result: `Counts` and `Findings` as Arrow tables, and back. docs/results.md lists the columns."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from affinity.graph.counts import Counts, Strata
from affinity.graph.findings import Community, Edges, Findings
from affinity.graph.labels import label

SITE_COLUMNS = ("site", "site_a", "site_b", "src", "dst", "seed", "parent")
EDGE_MEASURES = ("shared_users", "affinity", "lift", "weight")
ROW_GROUP = 4_000_000
# Where a cell may start, also in a spreadsheet that splits at semicolons or tabs, and a formula follows.
FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


def to_tables(counts: Counts, findings: Findings) -> dict[str, pa.Table]:
    names = pa.array(counts.sites, pa.string())

    def named(numbers: np.ndarray) -> pa.Array:
        return pa.DictionaryArray.from_arrays(numbers.astype(np.int32, copy=False), names)

    pairs, edges, threshold = counts.shared.tocoo(), findings.edges, findings.threshold
    stratum, site = np.indices(counts.strata.visitors.shape, np.int32).reshape(2, -1)
    ranked = list(enumerate(findings.communities, 1))
    communities = _member_rows(counts, [(rank, None, community) for rank, community in ranked])
    return {
        "sites": pa.table({"site": names, "users": counts.users, "requests": counts.requests, "bytes": counts.bytes}),
        "pairs": pa.table(
            {
                "site_a": named(pairs.row),
                "site_b": named(pairs.col),
                "shared_users": pairs.data.astype(np.int64, copy=False),
            }
        ),
        "strata": pa.table(
            {
                "stratum": stratum,
                "stratum_users": counts.strata.sizes[stratum].astype(np.int64),
                "site": named(site),
                "users": counts.strata.visitors.ravel().astype(np.int64),
            }
        ),
        "thresholds": pa.table({"tau": threshold.taus, "edges": threshold.edges, "fit": threshold.fit}),
        "edges": pa.table(
            {"src": named(edges.src), "dst": named(edges.dst)} | {name: getattr(edges, name) for name in EDGE_MEASURES}
        ),
        "communities": communities.drop_columns("parent"),
        "subcommunities": _member_rows(counts, [(rank, *pair) for rank, top in ranked for pair in _descendants(top)]),
    }


def _descendants(parent: Community) -> Iterator[tuple[int, Community]]:
    for child in parent.nested:
        yield parent.seed, child
        yield from _descendants(child)


def _member_rows(counts: Counts, entries: list[tuple[int, int | None, Community]]) -> pa.Table:
    communities = [community for _, _, community in entries]
    owner = np.repeat(np.arange(len(entries)), [len(community.members) for community in communities])
    members = np.concatenate([np.empty(0, np.int64), *(community.members for community in communities)])

    def repeated(values: list, kind: pa.DataType) -> pa.Array:
        return pa.array(values, kind).take(owner)

    return pa.table(
        {
            "rank": repeated([rank for rank, _, _ in entries], pa.int64()),
            "seed": repeated([counts.sites[community.seed] for community in communities], pa.string()),
            "influence": repeated([community.influence for community in communities], pa.float64()),
            "site": pa.array(counts.sites[members], pa.string()),
            "users": counts.users[members],
            "requests": counts.requests[members],
            "bytes": counts.bytes[members],
            "label": repeated([label(counts, community) for community in communities], pa.string()),
            "parent": repeated([None if seed is None else counts.sites[seed] for _, seed, _ in entries], pa.string()),
        }
    )


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=ROW_GROUP,
        # Without Arrow's own schema in the file, every reader sees plain strings instead of categories.
        store_schema=False,
        # Past this limit each name would be spelled out in each row. Statistics would take longer than the data.
        dictionary_pagesize_limit=1 << 30,
        write_statistics=False,
    )
    return sink.getvalue().to_pybytes()


def to_csv(table: pa.Table) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(table.column_names)
    columns = [column.to_pylist() for column in table.columns]
    for position, kind in enumerate(table.schema.types):
        if kind == pa.string():
            safe = {cell: FORMULA_START.sub(r"\1'", cell) for cell in set(columns[position])}
            columns[position] = [safe[cell] for cell in columns[position]]
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def read_columns(data: bytes, names: pa.ChunkedArray) -> dict[str, np.ndarray]:
    """A table's columns, with each site as its position in `names`. A name is looked up once, not once a row."""
    schema = pq.read_schema(pa.BufferReader(data))
    coded = [name for name in schema.names if name in SITE_COLUMNS]
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=coded).read()
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in coded:
            numbers = [pc.index_in(chunk.dictionary, names).take(chunk.indices) for chunk in column.chunks]
            column = pa.chunked_array(numbers, pa.int32())
        columns[name] = column.to_numpy()
    return columns


def shared_from(pairs: dict[str, np.ndarray], sites: int) -> sparse.csr_array:
    return sparse.csr_array((pairs["shared_users"], (pairs["site_a"], pairs["site_b"])), shape=(sites, sites))


def strata_from(rows: dict[str, np.ndarray], sites: int) -> Strata:
    sizes = np.zeros(rows["stratum"].max(initial=-1) + 1, np.int64)
    sizes[rows["stratum"]] = rows["stratum_users"]
    visitors = np.zeros((len(sizes), sites), np.int64)
    visitors[rows["stratum"], rows["site"]] = rows["users"]
    return Strata(sizes, visitors)


def edges_from(rows: dict[str, np.ndarray]) -> Edges:
    return Edges(rows["src"], rows["dst"], *(rows[name] for name in EDGE_MEASURES))


def communities_from(top: dict[str, np.ndarray], nested: dict[str, np.ndarray]) -> tuple[Community, ...]:
    children: dict[tuple[int, int], list[np.ndarray]] = {}
    for rows in _runs(nested["rank"], nested["parent"], nested["seed"]):
        children.setdefault((nested["rank"][rows[0]], nested["parent"][rows[0]]), []).append(rows)

    def build(table: dict[str, np.ndarray], rows: np.ndarray) -> Community:
        rank, seed, influence = (table[name][rows[0]].item() for name in ("rank", "seed", "influence"))
        inside = tuple(build(nested, child) for child in children.get((rank, seed), ()))
        return Community(seed, influence, table["site"][rows], inside)

    return tuple(build(top, rows) for rows in _runs(top["rank"]))


def _runs(*keys: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each stretch in which all `keys` stay the same."""
    starts = np.flatnonzero(np.diff(keys).any(axis=0)) + 1
    return np.split(np.arange(len(keys[0])), starts) if len(keys[0]) else []
