"""How well communities fit the links, ignoring direction."""

import numpy as np
from scipy import sparse

from affinity.analysis.toolbox.network import Network


def modularity(network: Network, clusters: np.ndarray) -> float:
    """Newman and Girvan's Q: the share of edges inside clusters, less the share that chance would put there."""
    links = network.undirected.links.tocoo()
    total = links.data.sum()
    inside = links.data[clusters[links.row] == clusters[links.col]].sum()
    return float(inside / total - ((np.bincount(clusters[links.row], links.data) / total) ** 2).sum())


def cut_ratios(network: Network, communities: sparse.csr_array) -> np.ndarray:
    """For each community S, the edges that leave it over min(|S|, |V - S|); 0 if it holds every site."""
    reached = communities @ network.undirected.links
    cut = reached.sum(axis=1) - reached.multiply(communities).sum(axis=1)
    sizes = communities.sum(axis=1)
    return cut / np.maximum(np.minimum(sizes, network.size - sizes), 1)


def without_overlap(communities: sparse.csr_array) -> np.ndarray:
    """Clusters in which a site belongs to its first community alone, or to one of its own if it has none."""
    count, size = communities.shape
    clusters = count + np.arange(size)
    members = communities.tocoo()
    np.minimum.at(clusters, members.col, members.row)
    return clusters
