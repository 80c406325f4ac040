"""The search for complete bipartite cores in a pruned matrix of users by sites (Kumar et al. 1999)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from affinity.analysis.toolbox.network import rows

MOST_STEPS = 400_000_000
MOST_SETS = 1_000_000
STEPS_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Core:
    sites: tuple[str, ...]  # by name
    users: int  # how many visit all of them


def prune(visited: sparse.csr_array, alive: np.ndarray, sites: int) -> sparse.csr_array:
    """Keep the visits to sites that are `alive`, by users who have at least `sites` of them."""
    kept = visited[:, np.flatnonzero(alive)]
    return kept[np.flatnonzero(np.diff(kept.indptr) >= sites)]


def find_cores(visited: sparse.csr_array, names: np.ndarray, users: int, sites: int) -> list[Core] | None:
    """Every K(users, sites), grown to all users of its sites and then to all sites that those users share.

    The cores with most visits come first, but their variants last. None means that the search would take too long.
    Sets of sites grow a-priori, by one later site at a time, while enough users remain. A site that all of a set's
    users visit would change nothing, so it never extends that set: a large core then costs no more than a small one.
    """
    visitors = visited.T.tocsr()
    audience, degree = np.diff(visitors.indptr), np.diff(visited.indptr).astype(np.int64)
    last = np.flatnonzero(audience >= users)
    fans = visitors[last]  # for each set of sites, the users who visit them all
    found: dict[tuple[int, ...], int] = {}
    steps = 0
    for size in range(1, sites + 1):
        work = fans @ degree
        steps += int(work.sum())
        if steps > MOST_STEPS:
            return None
        grown, added = [], []
        for chunk in np.split(np.arange(len(last)), np.flatnonzero(np.diff(work.cumsum() // STEPS_AT_ONCE)) + 1):
            support = np.diff(fans.indptr)[chunk]
            shared = (fans[chunk] @ visited).tocoo()
            by_all = shared.data == support[shared.row]
            closed = sparse.csr_array((shared.data[by_all], (shared.row[by_all], shared.col[by_all])), shared.shape)
            large = np.flatnonzero(np.diff(closed.indptr) >= sites)
            found.update(
                zip((tuple(row.tolist()) for row in rows(closed[large])), support[large].tolist(), strict=True)
            )
            extends = ~by_all & (shared.data >= users) & (shared.col > last[chunk][shared.row]) & (size < sites)
            grown.append(chunk[shared.row[extends]])
            added.append(shared.col[extends])
            if len(found) + sum(map(len, grown)) > MOST_SETS:
                return None
        parents, last = np.concatenate(grown), np.concatenate(added)
        if not len(last):
            break
        steps += 4 * int(np.diff(fans.indptr)[parents].sum(dtype=np.int64) + audience[last].sum(dtype=np.int64))
        if steps > MOST_STEPS:
            return None
        fans = fans[parents].multiply(visitors[last]).tocsr()
    cores = (Core(tuple(sorted(names[list(core)])), support) for core, support in found.items())
    return _variants_last(sorted(cores, key=lambda core: (-core.users * len(core.sites), core.sites)))


def _variants_last(cores: list[Core]) -> list[Core]:
    """One dense community holds hundreds of like cores. Those with mostly new sites go first, so each gets a turn."""
    seen: set[str] = set()
    new, variants = [], []
    for core in cores:
        if 2 * len(seen.intersection(core.sites)) < len(core.sites):
            seen.update(core.sites)
            new.append(core)
        else:
            variants.append(core)
    return new + variants
