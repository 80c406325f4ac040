"""Shared users within one block of users: the self-join on user, as the matrix product X'X.

Sites are numbered by falling audience, and a pair is kept once, in the row of its later site.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

# A dense product costs about a 200th of a sparse one for each cell, so it wins for a pair of sites once each is
# visited by about one user in 14. The same holds for a user who visits one site in 14.
DENSE_SHARE = 1 / 14
_CELLS_PER_PRODUCT = 1 << 22  # also keeps each count far below 2^24, up to which float32 is exact


def add_all_pairs(shared: np.ndarray, visited: sparse.csr_array) -> None:
    """Add a block's counts to the square array `shared`. Only the part below its diagonal is meaningful."""
    users, sites = visited.shape
    heavy = np.diff(visited.indptr) > DENSE_SHARE * sites
    _add_dense(shared, visited[heavy])
    light = visited[~heavy]
    popular = int((np.bincount(light.indices, minlength=sites) > DENSE_SHARE / 2 * users).sum())
    _add_dense(shared[:popular, :popular], light[:, :popular])
    shared[popular:] += (light[:, popular:].T.tocsr() @ light).toarray()


def pairs_in_rows(visited: sparse.csr_array, steps: list[int]) -> Iterator[tuple[int, sparse.csr_array]]:
    """For the sites between each step and the next: the first of them, and their counts with all earlier sites."""
    visitors = visited[:, steps[0] : steps[-1]].T.tocsr()
    for start, stop in pairwise(steps):
        products = visitors[start - steps[0] : stop - steps[0]] @ visited
        rows = np.repeat(np.arange(start, stop, dtype=np.int32), np.diff(products.indptr))
        products.data[products.indices >= rows] = 0
        products.eliminate_zeros()
        yield start, products


def _add_dense(shared: np.ndarray, visited: sparse.csr_array) -> None:
    users, sites = visited.shape
    step = max(_CELLS_PER_PRODUCT // max(sites, 1), sites)
    for start in range(0, users if sites else 0, step):
        dense = visited[start : start + step].astype(np.float32).toarray()
        shared += (dense.T @ dense).astype(shared.dtype)
