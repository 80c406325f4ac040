"""Clusters by modularity, ignoring direction. Each method gives every site a cluster, numbered by falling size."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from affinity.analysis.toolbox.libraries import in_networkit
from affinity.analysis.toolbox.network import Network, by_falling_size
from affinity.analysis.toolbox.quality import modularity
from affinity.errors import LimitError

GIRVAN_NEWMAN_STEPS = 1_500_000_000


def leiden(network: Network, resolution: float = 1.0, seed: int = 0) -> np.ndarray:
    """Traag, Waltman and van Eck (2019). A higher resolution gives smaller clusters."""
    with in_networkit(network.undirected, seed, weighted=True) as (networkit, graph):
        found = networkit.community.ParallelLeiden(graph, gamma=resolution).run()
        return _connected(network, np.array(found.getPartition().getVector()))


def louvain(network: Network, resolution: float = 1.0, seed: int = 0) -> np.ndarray:
    """Blondel et al. (2008), with a refining pass on each level."""
    with in_networkit(network.undirected, seed, weighted=True) as (networkit, graph):
        found = networkit.community.PLM(graph, refine=True, gamma=resolution, par="none randomized").run()
        return _connected(network, np.array(found.getPartition().getVector()))


def girvan_newman(network: Network) -> np.ndarray:
    """Remove the edge with the highest shortest-path betweenness, again and again; keep the most modular stage."""
    network = network.undirected
    linked = np.flatnonzero(np.diff(network.links.indptr))
    if network.edges * len(linked) * (network.edges + len(linked)) > GIRVAN_NEWMAN_STEPS:
        raise LimitError(
            "Girvan-Newman searches the whole graph again for each edge, which would take too long with "
            f"{len(linked):,} linked sites and {network.edges:,} edges. Use --by leiden."
        )
    core = network.among(linked)
    stages = [core.components]
    with in_networkit(core) as (networkit, graph):
        graph.indexEdges()
        edges = {graph.edgeId(*ends): ends for ends in sorted(graph.iterEdges())}
        while edges:
            load = networkit.centrality.Betweenness(graph, computeEdgeCentrality=True).run().edgeScores()
            # Rounded, so that the first of tied edges goes and not the one with the luckier sum.
            graph.removeEdge(*edges.pop(max(edges, key=lambda edge: round(load[edge], 6))))
            parts = networkit.components.ConnectedComponents(graph).run()
            if parts.numberOfComponents() > stages[-1].max() + 1:
                stages.append(np.array(parts.getPartition().getVector()))
    clusters = network.size + np.arange(network.size)
    clusters[linked] = max(stages, key=lambda stage: modularity(core, stage))
    return by_falling_size(clusters)


def _connected(network: Network, clusters: np.ndarray) -> np.ndarray:
    """Split any cluster that came out in pieces, which can only raise modularity."""
    links = network.links.tocoo()
    inside = clusters[links.row] == clusters[links.col]
    kept = sparse.csr_array((links.data[inside], (links.row[inside], links.col[inside])), shape=links.shape)
    return by_falling_size(csgraph.connected_components(kept, directed=False)[1])
