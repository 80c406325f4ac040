"""Triangles and the tutorial's two clustering coefficients, ignoring direction."""

from typing import Any

import numpy as np

from affinity.analysis.toolbox.estimates import EXACT_STEPS, share_error
from affinity.analysis.toolbox.libraries import in_networkit
from affinity.analysis.toolbox.network import Network

TRIALS = 1_000_000


def triangles(network: Network, estimate: bool = False, seed: int = 0) -> dict[str, Any]:
    """Transitivity is C1 = 3 triangles / paths of length 2. Average clustering is C2, the mean of every site's own.

    A site with under two neighbours counts as 0 in C2. Where counting would take long, or with `estimate`,
    paths of length 2 are sampled (Buriol et al. 2006).
    """
    network = network.undirected
    degree = np.diff(network.links.indptr).astype(np.int64)
    paths_at = degree * (degree - 1) // 2
    paths = int(paths_at.sum())
    links = network.links.tocoo()
    estimated = bool(paths and (estimate or np.minimum(degree[links.row], degree[links.col]).sum() > EXACT_STEPS))
    if estimated:
        rng, centres = np.random.default_rng(seed), (degree >= 2).mean()
        transitivity, among_centres = (_closed_share(network, weights, rng) for weights in (paths_at, degree >= 2))
        average = among_centres * centres
        errors = share_error(transitivity, TRIALS), float(share_error(among_centres, TRIALS) * centres)
    else:
        with in_networkit(network) as (networkit, graph):
            local = np.array(networkit.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores())
        transitivity = np.rint(local * paths_at).sum() / max(paths, 1)
        average, errors = local.mean(), (0.0, 0.0)
    return {
        "estimated": estimated,
        "triangles": round(transitivity * paths / 3),
        "transitivity": float(transitivity),
        "average_clustering": float(average),
        "error": {
            "triangles": round(errors[0] * paths / 3),
            "transitivity": errors[0],
            "average_clustering": errors[1],
        },
    }


def _closed_share(network: Network, weights: np.ndarray, rng: np.random.Generator) -> float:
    """Draw centres by weight and two neighbours of each: how often are those two joined?

    NetworKit's sampler draws any site and rejects leaves, so it all but hangs on a large star.
    """
    links = network.links.sorted_indices()
    centre = rng.choice(network.size, TRIALS, p=weights / weights.sum())
    start, degree = links.indptr[centre], np.diff(links.indptr)[centre]
    one = rng.integers(degree)
    other = (one + rng.integers(1, degree)) % degree
    return float(links[links.indices[start + one], links.indices[start + other]].mean())
