"""Counts from a user-by-site matrix that fits in memory, for experiments on the method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from affinity.graph.counts import Counts, Strata, UserBlock
from affinity.graph.strata import stratify


def count_matrix(visits: sparse.csr_array, names: Sequence[str], top: int = 1000, min_users: int = 5) -> Counts:
    """`visits` is users by sites, and holds requests. There are no bytes, and no user is left out as too heavy."""
    visited = (visits[np.flatnonzero(np.diff(visits.indptr))] > 0).astype(np.int64)
    audience = visited.sum(axis=0)
    eligible = np.flatnonzero(audience >= min_users).tolist()
    chosen = sorted(eligible, key=lambda site: (-audience[site], names[site]))[:top]
    block = UserBlock(visited[:, chosen].sorted_indices(), np.diff(visited.indptr))
    users = audience[chosen]
    counts = Counts(
        sites=np.array([names[site] for site in chosen], object),
        users=users,
        requests=visits.sum(axis=0)[chosen].astype(np.int64),
        bytes=np.zeros_like(users),
        total_users=visited.shape[0],
        shared=sparse.csr_array(sparse.tril(block.visited.T @ block.visited, k=-1)),
        strata=Strata(np.array([visited.shape[0]]), users[np.newaxis]),
    )
    return replace(counts, strata=stratify(counts, lambda tabulate: tabulate(block)))
