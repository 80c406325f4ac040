"""The optional libraries. They are slow to import, so only the function that calls one imports it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from affinity.analysis.toolbox.network import Network
from affinity.errors import SetupError

EXTRA = ("matplotlib", "networkit", "networkx", "powerlaw", "threadpoolctl")


def require_extra() -> None:
    missing = [name for name in EXTRA if find_spec(name) is None]
    if missing:
        raise SetupError(
            f"The toolbox needs packages that are not installed: {', '.join(missing)}. "
            'In the project\'s folder, run: pip install ".[toolbox]"'
        )


@contextmanager
def in_networkit(network: Network, seed: int = 0, weighted: bool = False) -> Iterator[tuple[Any, Any]]:
    """Give NetworKit and its copy of `network`. It runs on one thread, since racing threads defeat the seed."""
    import networkit

    links = (network.links if network.directed else sparse.triu(network.links)).tocoo()
    ends = links.row.astype(np.uint64), links.col.astype(np.uint64)
    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)
    networkit.setSeed(seed, False)
    try:
        yield networkit, networkit.GraphFromCoo((links.data, ends), network.size, weighted, network.directed)
    finally:
        networkit.setNumberOfThreads(threads)


def distances_from(networkit: Any, graph: Any, sources: np.ndarray) -> np.ndarray:
    """Hops from each source to each site, and 0 where there is no path."""
    hops = networkit.distance.SPSP(graph, sources.tolist()).run().getDistances(asarray=True)
    return np.where(hops < graph.numberOfNodes(), hops, 0).astype(np.int64)
