"""Step 3: influence (Eqs. 10 to 12), seeds, and the communities around them (Algorithm III)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Edges

MOST_JACCARD = 0.7
MOST_INSIDE = 0.8
# A community this many times smaller than the one around it is a subject of its own.
OWN_SUBJECT_RATIO = 5


def influence(users: np.ndarray, edges: Edges, weighted: bool) -> np.ndarray:
    """Each site spreads its users over its out-edges, evenly or by weight. This is what each site receives."""
    portion = edges.weight if weighted else np.ones(len(edges.src))
    whole = np.bincount(edges.src, portion, len(users))
    return np.bincount(edges.dst, users[edges.src] * portion / whole[edges.src], len(users))


def by_influence(counts: Counts, edges: Edges, ties: Edges, weighted: bool) -> Iterator[Community]:
    """The community of each site with an in-edge, by falling influence. Its members are those with a tie to it."""
    received = influence(counts.users, edges, weighted)
    # Ten digits, so that the order of a sum does not break what is really a tie.
    seeds = sorted(np.flatnonzero(received), key=lambda site: (-float(f"{received[site]:.9e}"), counts.sites[site]))
    members = ties.src[np.argsort(ties.dst, kind="stable")]
    starts = np.r_[0, np.bincount(ties.dst, minlength=len(counts.sites)).cumsum()]
    for seed in seeds:
        yield Community(int(seed), float(received[seed]), np.r_[seed, members[starts[seed] : starts[seed + 1]]])


def distinct(ranked: Iterable[Community], k: int) -> tuple[Community, ...]:
    """The first k that are neither a copy nor a large part of an earlier one. Parts become its sub-communities."""
    chosen: list[Community] = []
    holders: defaultdict[int, list[int]] = defaultdict(list)
    for community in ranked:
        members = community.members.tolist()
        common = Counter(rank for site in members for rank in holders[site])
        if any(_is_copy(shared, community, chosen[rank]) for rank, shared in common.items()):
            continue
        around = [rank for rank, shared in common.items() if _is_part(shared, community, chosen[rank])]
        if around:
            chosen[min(around)] = _with_part(chosen[min(around)], community)
            continue
        for site in members:
            holders[site].append(len(chosen))
        chosen.append(community)
        if len(chosen) == k:
            break
    return tuple(chosen)


def _is_copy(shared: int, one: Community, other: Community) -> bool:
    return shared / (len(one.members) + len(other.members) - shared) > MOST_JACCARD


def _is_part(shared: int, part: Community, whole: Community) -> bool:
    size = len(part.members)
    return shared / size > MOST_INSIDE and len(whole.members) <= OWN_SUBJECT_RATIO * size


def _with_part(whole: Community, part: Community) -> Community:
    if any(_is_copy(len(np.intersect1d(part.members, other.members)), part, other) for other in whole.nested):
        return whole
    return replace(whole, nested=(*whole.nested, part))
