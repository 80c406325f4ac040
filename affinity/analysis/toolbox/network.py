"""The toolbox's one data type: a sparse matrix of links, with names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


@dataclass(frozen=True)
class Network:
    """Sites are numbered in the order of their names, so that the order of the input never matters."""

    names: np.ndarray  # Python strings
    links: sparse.csr_array  # the tutorial's E: row links to column, with no loops; symmetric unless directed
    directed: bool = True

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def edges(self) -> int:
        return self.links.nnz if self.directed else self.links.nnz // 2

    @cached_property
    def undirected(self) -> "Network":
        """Two sites are joined if either links to the other."""
        return Network(self.names, self.links.maximum(self.links.T).tocsr(), directed=False) if self.directed else self

    @property
    def reversed(self) -> "Network":
        return Network(self.names, self.links.T.tocsr(), self.directed)

    @cached_property
    def components(self) -> np.ndarray:
        """Each site's weak component, numbered by falling size."""
        return by_falling_size(csgraph.connected_components(self.links, directed=False)[1])

    def among(self, sites: np.ndarray) -> "Network":
        """The network of these sites alone, given as rising numbers."""
        return Network(self.names[sites], self.links[sites][:, sites], self.directed)

    def largest_component(self) -> "Network":
        return self.among(np.flatnonzero(self.components == 0))


def from_edges(names: np.ndarray, source: np.ndarray, target: np.ndarray, directed: bool = True) -> Network:
    """Edges are positions in the distinct `names`. Loops are dropped, and a repeated edge counts once."""
    order = np.argsort(names)
    number = np.argsort(order).astype(np.int32)
    proper = source != target
    ends = number[source[proper]], number[target[proper]]
    links = sparse.csr_array((np.ones(proper.sum()), ends), shape=(len(names), len(names)))
    links.data[:] = 1
    network = Network(names[order], links)
    return network if directed else network.undirected


def by_falling_size(groups: np.ndarray) -> np.ndarray:
    """Number the same groups from 0, the largest first, and ties by their first site."""
    _, first, compact, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[compact]


def membership(groups: np.ndarray) -> sparse.csr_array:
    """Groups by sites, 1 where a site is in a group: the form that also holds overlapping communities."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def rows(matrix: sparse.csr_array) -> list[np.ndarray]:
    """The occupied columns of each row."""
    return np.split(matrix.indices, matrix.indptr[1:])[:-1]
