"""Graphs for the toolbox's tests, in NetworkX's form and in ours."""

import networkx as nx
import numpy as np

from affinity.analysis.toolbox.network import from_edges


def network_of(graph):
    """Nodes must be 0 to n - 1, and keep their numbers."""
    names = np.array([f"s{node:06}" for node in range(len(graph))], dtype=object)
    return from_edges(names, *np.array(graph.edges).T, directed=graph.is_directed())


def random_graph(seed, size=60, directed=True):
    """Sparse enough to have dead ends and lone sites, and a second component."""
    return nx.disjoint_union(
        nx.gnm_random_graph(size, 2 * size, seed, directed), nx.gnm_random_graph(8, 6, seed, directed)
    )


def by_node(scores):
    return [scores[node] for node in range(len(scores))]


def as_sets(clusters):
    return {frozenset(np.flatnonzero(clusters == cluster).tolist()) for cluster in set(clusters)}
