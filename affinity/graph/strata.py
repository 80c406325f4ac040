"""Strata: groups of users who, by chance alone, would visit alike."""

import numpy as np
from scipy import sparse

from affinity.graph.counts import Counts, Strata, Survey, UserBlock

# The least number of sites of each activity level: half an octave apart.
LEVEL_STARTS = np.unique(np.ceil(2 ** (np.arange(49) / 2)).astype(np.int64))


def stratify(counts: Counts, survey: Survey) -> Strata:
    sizes, visitors = survey(_tabulate)
    return Strata(sizes[sizes > 0], visitors.toarray()[sizes > 0])


def _tabulate(block: UserBlock) -> tuple[np.ndarray, sparse.csr_array]:
    stratum = np.searchsorted(LEVEL_STARTS[1:], block.total_sites, side="right")
    users = len(stratum)
    belongs = sparse.csr_array((np.ones(users, np.int64), (stratum, np.arange(users))), (len(LEVEL_STARTS), users))
    return np.bincount(stratum, minlength=len(LEVEL_STARTS)), belongs @ block.visited
