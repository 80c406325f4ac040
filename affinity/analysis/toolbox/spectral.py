"""Spectral partition: order the sites by the Fiedler vector, and cut the order in two."""

import warnings

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import lobpcg

from affinity.analysis.toolbox.network import Network, by_falling_size
from affinity.errors import LimitError

DENSE_SITES = 2_000
MOST_SITES, MOST_EDGES = 100_000, 1_000_000
MOST_STEPS = 15_000_000_000
TOLERANCE = 1e-7


def spectral(network: Network, cut: str = "ratio", regularize: bool = False, seed: int = 0) -> np.ndarray:
    """Cut the largest component by one of the tutorial's four rules. Each other component is a cluster as it is."""
    component = network.undirected.largest_component()
    # Rounded, so that sites in like positions tie and go by name.
    vector = fiedler_vector(component, regularize, seed).round(10)
    order = np.argsort(vector, kind="stable")
    if cut == "bisection":
        below = component.size // 2
    elif cut == "sign":
        below = int((vector < 0).sum())
    elif cut == "gap":
        below = int(np.diff(vector[order]).argmax()) + 1
    else:
        below = int(_cut_ratios(component, order).argmin()) + 1
    clusters = network.components.copy()
    clusters[np.flatnonzero(clusters == 0)[order[:below]]] = -1
    return by_falling_size(clusters)


def fiedler_vector(component: Network, regularize: bool = False, seed: int = 0) -> np.ndarray:
    """The eigenvector of the second smallest eigenvalue of L = D - A, for a connected, undirected network.

    With uneven degrees it often singles out a few dangling sites. `regularize` prevents that: A is divided on both
    sides by the root of (degree + mean degree), and L is I minus that (Qin and Rohe 2013).
    """
    from threadpoolctl import threadpool_limits

    if component.size > MOST_SITES or component.edges > MOST_EDGES:
        raise LimitError(
            f"Spectral partition takes a component of up to {MOST_SITES:,} sites and {MOST_EDGES:,} edges, and this "
            f"one has {component.size:,} and {component.edges:,}. Use --by leiden."
        )
    if regularize:
        degree = component.links.sum(axis=1)
        scale = sparse.diags_array((degree + degree.mean()) ** -0.5)
        laplacian = sparse.eye_array(component.size) - scale @ component.links @ scale
    else:
        laplacian = csgraph.laplacian(component.links)
    with threadpool_limits(1):  # the order of a sum must not depend on the machine's cores
        vector = _second_eigenvector(laplacian.tocsr(), seed)
    return vector * np.sign(vector[np.abs(vector).round(10).argmax()])


def _second_eigenvector(laplacian: sparse.csr_array, seed: int) -> np.ndarray:
    size = laplacian.shape[0]
    if size <= DENSE_SITES:
        return linalg.eigh(laplacian.toarray(), subset_by_index=(1, 1))[1][:, 0]
    start = np.random.default_rng(seed).normal(size=(size, 2))
    start[:, 0] = 1
    rounds = min(MOST_STEPS // (laplacian.nnz + 30 * size), 20_000)
    scale = sparse.diags_array(1 / laplacian.diagonal())
    with warnings.catch_warnings(action="ignore"):  # convergence is checked below
        values, vectors = lobpcg(laplacian, start, M=scale, tol=TOLERANCE, maxiter=rounds, largest=False)
    vector = vectors[:, values.argmax()]
    if np.linalg.norm(laplacian @ vector - values.max() * vector) > 10 * TOLERANCE:
        raise LimitError(f"The Fiedler vector of this graph does not settle in {rounds:,} rounds. Use --by leiden.")
    return vector


def _cut_ratios(component: Network, order: np.ndarray) -> np.ndarray:
    """The cut ratio of the first 1, 2, ... n - 1 sites of `order`. An edge is cut from its first end to its last."""
    links = sparse.triu(component.links[order][:, order])
    cut = (links.sum(axis=1) - links.sum(axis=0)).cumsum()[:-1]
    below = np.arange(1, component.size)
    return cut / np.minimum(below, component.size - below)
