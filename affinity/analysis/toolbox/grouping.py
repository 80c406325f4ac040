"""Everything that `affinity graph cluster` says of a source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from affinity.analysis.toolbox.agreement import Category, agreement
from affinity.analysis.toolbox.clustering import girvan_newman, leiden, louvain
from affinity.analysis.toolbox.network import Network, membership, rows
from affinity.analysis.toolbox.quality import cut_ratios, modularity, without_overlap
from affinity.analysis.toolbox.settings import ClusterSettings
from affinity.analysis.toolbox.source import Source
from affinity.analysis.toolbox.spectral import spectral


def cluster(
    source: Source, settings: ClusterSettings, labels: Sequence[frozenset[Category]] | None = None
) -> dict[str, Any]:
    """Clusters with their sites, the best linked first. The whole's cut ratio is that of its worst cluster."""
    network = source.network
    degree = np.diff(network.undirected.links.indptr)
    communities = _own_communities(source) if settings.by == "affinity" else membership(_clusters(network, settings))
    # A site with no edge is no cluster, and neither is a community outside --largest-component.
    kept = np.flatnonzero(communities @ degree)
    numbers = 1 + (kept if settings.by == "affinity" else np.arange(len(kept)))  # a community keeps its rank
    communities = communities[kept]
    ratios = cut_ratios(network, communities)
    return {
        "by": settings.by,
        "sites": network.size,
        "edges": network.edges,
        "count": len(ratios),
        "unclustered_sites": int((communities.sum(axis=0) == 0).sum()),
        "modularity": modularity(network, without_overlap(communities)),
        "cut_ratio": float(ratios.max(initial=0)),
        "agreement": None if labels is None else agreement(communities, labels, settings.seed),
        "clusters": [
            {
                "cluster": number,
                "size": len(sites),
                "cut_ratio": float(ratio),
                "sites": network.names[sites[np.lexsort((sites, -degree[sites]))]].tolist(),
            }
            for number, sites, ratio in zip(numbers.tolist(), rows(communities), ratios, strict=True)
        ],
    }


def _clusters(network: Network, settings: ClusterSettings) -> np.ndarray:
    if settings.by == "spectral":
        return spectral(network, settings.cut, settings.regularize, settings.seed)
    if settings.by == "girvan-newman":
        return girvan_newman(network)
    return (leiden if settings.by == "leiden" else louvain)(network, settings.resolution, settings.seed)


def _own_communities(source: Source) -> sparse.csr_array:
    """By rank. They overlap, and need not cover the sites."""
    result, numbers = source.needs_result("affinity", instead="leiden")
    members = [community.members for community in result.findings.communities]
    starts = np.cumsum([0, *map(len, members)])
    held = np.ones(starts[-1]), np.concatenate(members), starts
    return sparse.csr_array(held, shape=(len(members), len(result.names)))[:, numbers]
