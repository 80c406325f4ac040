"""The tutorial's query mining, on a matrix of clicks. Nothing here knows a user or the text of a URL."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from affinity.analysis.toolbox.clustering import leiden
from affinity.analysis.toolbox.network import Network, membership
from affinity.analysis.toolbox.settings import QuerySettings
from affinity.errors import LimitError

MOST_PAIRS = 20_000_000  # of queries that share a URL, counted once for each such URL and direction
ONE_TOPIC = 0.8  # a URL has one topic if a single cluster sends it more than this share of its clicks
URLS_AT_ONCE = 256


@dataclass(frozen=True)
class Clicks:
    queries: np.ndarray  # in order of their text
    users: np.ndarray  # of each query
    matrix: sparse.csr_array  # clicks, queries by URLs
    url_sites: np.ndarray  # each URL's site, or empty if it has none or too few people clicked it
    url_users: np.ndarray  # 0 if too few


def mine(clicks: Clicks, settings: QuerySettings) -> tuple[dict[str, pa.Table], int]:
    """The output tables, and the number of URLs that were clicked for too many queries to relate them."""
    portal = np.bincount(clicks.matrix.indices, minlength=clicks.matrix.shape[1]) > settings.max_queries_per_url
    vectors = clicks.matrix[:, np.flatnonzero(~portal)]
    pairs = (np.bincount(vectors.indices).astype(np.int64) ** 2).sum()
    if pairs > MOST_PAIRS:
        raise LimitError(
            f"The click graph would take {pairs:,} pairs of queries, and the limit is {MOST_PAIRS:,}. "
            "Lower --max-queries-per-url or --top."
        )
    source, target, cosine, support, reverse_support = overlaps(vectors)
    strong = cosine >= settings.min_cosine
    links = sparse.csr_array((cosine[strong], (source[strong], target[strong])), shape=(len(clicks.queries),) * 2)
    clusters = leiden(Network(clicks.queries, links, directed=False), seed=settings.seed)
    near = closeness(vectors, clusters)
    names = pa.array(clicks.queries, pa.string())

    def edges(chosen: np.ndarray, one: str, other: str, **numbers: np.ndarray) -> pa.Table:
        ends = {one: names.take(source[chosen]), other: names.take(target[chosen])}
        return pa.table(ends | {name: values[chosen] for name, values in numbers.items()})

    inside, around = support >= settings.inclusion, reverse_support >= settings.inclusion
    rank = (settings.gamma * support + (1 - settings.gamma) * near[target]).round(12)
    related = _best_of_each(source, rank, clusters[source] == clusters[target], settings.related)
    queries = {"query": names, "users": clicks.users, "clicks": clicks.matrix.sum(axis=1), "cluster": clusters + 1}
    return {
        "queries": pa.table(queries | {"closeness": near}).take(np.lexsort((-clicks.users, clusters))),
        "click_graph": edges(np.flatnonzero(source < target), "source", "target", cosine=cosine),
        "equivalent": edges(np.flatnonzero(inside & around & (source < target)), "query_a", "query_b", cosine=cosine),
        "specific": edges(np.flatnonzero(inside & ~around), "specific", "general", cosine=cosine),
        "related": edges(related, "query", "related", support=support, closeness=near[target], rank=rank),
        "multi_topic": multi_topic(clicks, clusters),
    }, int(portal.sum())


def overlaps(vectors: sparse.csr_array) -> tuple[np.ndarray, ...]:
    """Each ordered pair of queries that share a URL, with its cosine and its support in both directions.

    Support is the share of the source's clicks that go to URLs of the target: 1 where its set of URLs is a subset.
    """
    products, covered = (vectors @ vectors.T).tocsr(), (vectors @ vectors.sign().T).tocsr()
    # All three hold the same pairs, so once sorted their values line up.
    products, covered, covering = (matrix.sorted_indices().tocoo() for matrix in (products, covered, covered.T.tocsr()))
    pair = products.row != products.col
    source, target = products.row[pair], products.col[pair]
    length, total = np.sqrt(vectors.power(2).sum(axis=1)), vectors.sum(axis=1)
    cosine = (products.data[pair] / (length[source] * length[target])).round(12)
    return source, target, cosine, covered.data[pair] / total[source], covering.data[pair] / total[target]


def closeness(vectors: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """The cosine between each query and the centre of its cluster; 0 for a query with no click."""

    def unit(matrix: sparse.csr_array) -> sparse.csr_array:
        return sparse.diags_array(1 / np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-9)) @ matrix

    if not vectors.nnz:
        return np.zeros(len(clusters))
    queries = unit(vectors).tocoo()
    centres = unit(membership(clusters) @ queries).tocsr().sorted_indices()
    along = queries.data * centres[clusters[queries.row], queries.col]
    return np.bincount(queries.row, along, len(clusters)).round(12)


def multi_topic(clicks: Clicks, clusters: np.ndarray) -> pa.Table:
    """The URLs that no one cluster dominates, each named by its site alone.

    `related_urls` is the degree in the tutorial's dual graph, where two URLs are joined if they share a query.
    """
    shown = np.flatnonzero(clicks.url_users)
    by_url = clicks.matrix[:, shown].T.tocsr()
    by_topic = by_url @ membership(clusters).T
    total, largest = by_url.sum(axis=1), np.zeros(len(shown))
    np.maximum.at(largest, by_topic.tocoo().row, by_topic.tocoo().data)
    mixed = np.flatnonzero(largest / total <= ONE_TOPIC)
    chunks = np.split(mixed, range(URLS_AT_ONCE, len(mixed), URLS_AT_ONCE))
    table = pa.table(
        {
            "site": pa.array(clicks.url_sites[shown[mixed]], pa.string()),
            "topics": np.diff(by_topic.tocsr().indptr)[mixed],
            "queries": np.diff(by_url.indptr)[mixed],
            "related_urls": np.concatenate([np.diff((by_url[chunk] @ clicks.matrix).indptr) - 1 for chunk in chunks]),
            "users": clicks.url_users[shown[mixed]],
            "clicks": total[mixed],
        }
    )
    return table.sort_by([*((name, "descending") for name in table.column_names[1:]), ("site", "ascending")])


def _best_of_each(source: np.ndarray, rank: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The positions of each source's `count` best allowed pairs, the best first."""
    order = np.flatnonzero(allowed)[np.lexsort((-rank[allowed], source[allowed]))]
    return order[np.arange(len(order)) - np.searchsorted(source[order], source[order]) < count]
