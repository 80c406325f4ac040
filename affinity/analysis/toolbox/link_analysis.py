"""Scores that flow along links: prestige, PageRank, HITS, SALSA and co-citation. Each gives one number a site.

The libraries' own versions fall short. NetworKit's PageRank takes no teleport list, and its eigenvector is wrong on a
bipartite graph. The HITS of NetworkX and of scikit-network changes from call to call where eigenvalues tie.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from affinity.analysis.toolbox.network import Network
from affinity.errors import LimitError

TOLERANCE = 1e-12
MOST_STEPS = 20_000_000_000
MOST_ROUNDS = 100_000


def prestige(network: Network) -> np.ndarray:
    """The principal eigenvector of E transposed, with length 1."""
    if csgraph.connected_components(network.links, connection="strong")[0] == network.size:
        raise LimitError("The graph has no cycle, so all prestige drains out of it. Use --by pagerank.")
    inward = network.links.T
    # Adding the vector itself keeps the eigenvectors, and stops a periodic graph from swinging for ever.
    scores = _settle(network, lambda p: inward @ p + p, "Prestige", "--by pagerank")
    return scores / np.linalg.norm(scores)


def pagerank(network: Network, damping: float = 0.85, teleport: np.ndarray | None = None) -> np.ndarray:
    """Where a surfer stays, who follows a link with probability `damping` and otherwise jumps; sums to 1.

    Jumps land on the sites in `teleport`, or on any site. From a site with no link, the surfer always jumps.
    """
    landing = np.ones(network.size) if teleport is None else np.isin(np.arange(network.size), teleport)
    landing = landing / landing.sum()
    inward, per_link = network.links.T, damping / np.maximum(network.links.sum(axis=1), 1)

    def surf(p: np.ndarray) -> np.ndarray:
        followed = inward @ (p * per_link)
        return followed + (1 - followed.sum()) * landing

    return _settle(network, surf, "PageRank", "a lower --damping", start=landing)


def hits(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Kleinberg's authorities and hubs; each sums to 1."""
    links, inward = network.links, network.links.T
    authorities = _settle(network, lambda a: inward @ (links @ a), "HITS", "--by salsa", start=links.sum(axis=0))
    hubs = links @ authorities
    return authorities, hubs / hubs.sum()


def salsa(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Lempel and Moran's authorities and hubs; each sums to 1.

    The walk that follows links backwards and forwards by turns has a closed form: within each part of the graph
    that it cannot leave, it stays at a site in proportion to that site's degree.
    """
    links = network.links
    parts = csgraph.connected_components(sparse.block_array([[None, links.T], [links, None]]), directed=False)[1]

    def stay(degree: np.ndarray, part: np.ndarray) -> np.ndarray:
        starts = np.bincount(part, degree > 0) / np.count_nonzero(degree)
        return starts[part] * degree / np.maximum(np.bincount(part, degree), 1)[part]

    return stay(links.sum(axis=0), parts[: network.size]), stay(links.sum(axis=1), parts[network.size :])


def cocitation(network: Network, site: int) -> np.ndarray:
    """How many sites link both to `site` and to each other site: one row of (E transposed) E."""
    shared = (network.links.T @ network.links[:, [site]].toarray().ravel()).astype(np.int64)
    shared[site] = 0
    return shared


def _settle(
    network: Network, step: Callable[[np.ndarray], np.ndarray], name: str, instead: str, start: np.ndarray | None = None
) -> np.ndarray:
    """The tutorial's iteration. Where eigenvalues tie, as for two like communities, the start decides the mix."""
    scores = np.ones(network.size) if start is None else start
    rounds = min(MOST_ROUNDS, max(1_000, MOST_STEPS // (network.links.nnz + 5 * network.size)))
    for _ in range(rounds):
        previous, scores = scores, step(scores)
        scores /= scores.sum()
        scores[scores < TOLERANCE**2] = 0  # or fading scores end as subnormal numbers, which are very slow
        if np.abs(scores - previous).max() < TOLERANCE:
            return scores
    raise LimitError(f"{name} does not settle on this graph in {rounds:,} rounds. Use {instead}.")
