"""Step 3: influence (Eqs. 10 to 12), seeds, and the communities around them (Algorithm III)."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Edges

MOST_JACCARD = 0.7
MOST_INSIDE = 0.8  # of one other community
MOST_CLAIMED = 0.9  # by all others together
# A community this many times smaller than the one around it is a subject of its own.
OWN_SUBJECT_RATIO = 5
# An edge nearly as strong as its source's strongest still counts, so that noise does not decide between two seeds.
LOYALTY_POWER = 4
SMALLEST_SIDE = 4
MOST_BETWEEN_SIDES = 0.4
MOST_BRIDGES_TESTED = 1000


def influence(users: np.ndarray, edges: Edges, weighted: bool) -> np.ndarray:
    """Each site spreads its users over its out-edges, evenly or by weight. This is what each site receives."""
    portion = edges.weight if weighted else np.ones(len(edges.src))
    whole = np.bincount(edges.src, portion, len(users))
    return np.bincount(edges.dst, users[edges.src] * portion / whole[edges.src], len(users))


def by_influence(counts: Counts, edges: Edges, ties: Edges, weighted: bool, most: int | None = None) -> list[Community]:
    """The community of each site with an in-edge, by falling influence. Its members are those with a tie to it."""
    received = influence(counts.users, edges, weighted)
    seeds = sorted(received.nonzero()[0].tolist(), key=lambda site: (-_ten_digits(received[site]), counts.sites[site]))
    is_seed = np.zeros(len(received), bool)
    is_seed[seeds[:most]] = True
    wanted = is_seed[ties.dst]
    src, dst = ties.src[wanted], ties.dst[wanted]
    members = src[np.argsort(dst, kind="stable")]
    starts = np.r_[0, np.bincount(dst, minlength=len(received)).cumsum()]
    return [
        Community(seed, float(received[seed]), np.concatenate([[seed], members[starts[seed] : starts[seed + 1]]]))
        for seed in seeds[:most]
    ]


def distinct(ranked: list[Community], edges: Edges) -> list[Community]:
    """Those that are no copy of another, nor made of others, still by influence. Parts become sub-communities.

    Seeds claim sites in order of influence times loyalty. By influence alone, a site that belongs to two communities
    would come before both of their hubs, and merge them.
    """
    bridges = _bridges(ranked[:MOST_BRIDGES_TESTED])
    ranked = [community for rank, community in enumerate(ranked) if rank not in bridges]
    loyalty = _loyalty(edges)
    claims = np.array([_ten_digits(community.influence * loyalty[community.seed]) for community in ranked])
    chosen: dict[int, Community] = {}
    holders: defaultdict[int, list[int]] = defaultdict(list)
    for rank in np.argsort(-claims, kind="stable").tolist():
        community = ranked[rank]
        members = community.members.tolist()
        common = Counter(chain.from_iterable(holders[site] for site in members))
        if any(_is_copy(shared, community, chosen[other]) for other, shared in common.items()):
            continue
        peers = {other for other in common if len(chosen[other].members) <= OWN_SUBJECT_RATIO * len(members)}
        around = [other for other in peers if common[other] / len(members) > MOST_INSIDE]
        if around:
            chosen[min(around)] = _with_part(chosen[min(around)], community)
        elif sum(not peers.isdisjoint(holders[site]) for site in members) / len(members) <= MOST_CLAIMED:
            chosen[rank] = community
            for site in members:
                holders[site].append(rank)
    return [chosen[rank] for rank in sorted(chosen)]


def _bridges(ranked: list[Community]) -> set[int]:
    """The ranks of communities that are just two others side by side, which have little but that seed in common."""
    if not ranked:
        return set()
    sizes = np.array([len(community.members) for community in ranked])
    members = np.concatenate([community.members for community in ranked])
    holds = sparse.csr_array((np.ones(len(members), np.int32), members, np.r_[0, sizes.cumsum()]))
    common = (holds @ holds.T).toarray()
    bridges = set()
    for rank, size in enumerate(sizes):
        if size <= SMALLEST_SIDE:
            continue
        fitting = (sizes >= max(SMALLEST_SIDE, size / OWN_SUBJECT_RATIO)) & (sizes <= MOST_CLAIMED * size)
        sides = np.flatnonzero(fitting & (common[rank] > MOST_INSIDE * sizes))
        both, inside = common[np.ix_(sides, sides)], common[rank, sides]
        apart = both <= MOST_BETWEEN_SIDES * np.minimum.outer(sizes[sides], sizes[sides])
        if (apart & (np.add.outer(inside, inside) - both > MOST_CLAIMED * size)).any():
            bridges.add(rank)
    return bridges


def _loyalty(edges: Edges) -> np.ndarray:
    """For each site, near 1 if its in-edges are the strongest that their sources have, and near 0 if none is."""
    strength = (edges.weight / edges.strongest_out()[edges.src]) ** LOYALTY_POWER
    return np.bincount(edges.dst, strength) / np.maximum(np.bincount(edges.dst), 1)


def _ten_digits(number: float) -> float:
    """So that the order of a sum does not break what is really a tie."""
    return float(f"{number:.9e}")


def _is_copy(shared: int, one: Community, other: Community) -> bool:
    return shared / (len(one.members) + len(other.members) - shared) > MOST_JACCARD


def _with_part(whole: Community, part: Community) -> Community:
    if any(_is_copy(len(np.intersect1d(part.members, other.members)), part, other) for other in whole.nested):
        return whole
    return replace(whole, nested=(*whole.nested, part))
