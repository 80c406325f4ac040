"""Everything that `affinity graph stats` says of a network."""

from typing import Any

import numpy as np
from scipy.sparse import csgraph

from affinity.analysis.toolbox.degrees import degree_correlation, degrees, distribution
from affinity.analysis.toolbox.distances import distances
from affinity.analysis.toolbox.network import Network
from affinity.analysis.toolbox.triangles import triangles


def describe(network: Network, estimate: bool = False, seed: int = 0) -> dict[str, Any]:
    """`network` needs at least one edge. With `estimate`, sample even where exact answers are in reach."""
    return {
        "sites": network.size,
        "edges": network.edges,
        "directed": network.directed,
        "degrees": {kind: distribution(degree) for kind, degree in degrees(network).items()},
        "degree_correlation": degree_correlation(network),
        "components": components(network),
        "clustering": triangles(network, estimate, seed),
        "distances": distances(network, estimate, seed),
    }


def components(network: Network) -> dict[str, Any]:
    found = {"weak": _sizes(network.components)}
    if network.directed:
        found["strong"] = _sizes(csgraph.connected_components(network.links, connection="strong")[1])
    return found


def _sizes(groups: np.ndarray) -> dict[str, Any]:
    sizes, counts = np.unique(np.bincount(groups), return_counts=True)
    return {"count": counts.sum(), "largest": sizes[-1], "histogram": np.column_stack([sizes, counts])}
