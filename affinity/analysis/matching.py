"""A result's edges and communities in a numbering of sites that two results share, and communities matched up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affinity.graph.findings import Community, Edges

LEAST_JACCARD = 0.3


@dataclass(frozen=True)
class Group:
    rank: int
    seed: int
    members: frozenset[int]


@dataclass(frozen=True)
class Snapshot:
    edges: np.ndarray  # src * sites + dst
    groups: list[Group]

    @classmethod
    def of(cls, edges: Edges, communities: Sequence[Community], numbers: np.ndarray, sites: int) -> "Snapshot":
        """`numbers` gives each of the result's own sites its place among all `sites` of both."""
        groups = [
            Group(rank, int(numbers[community.seed]), frozenset(numbers[community.members].tolist()))
            for rank, community in enumerate(communities, 1)
        ]
        return cls(numbers[edges.src] * sites + numbers[edges.dst], groups)


def jaccard(one: frozenset[int], other: frozenset[int]) -> float:
    common = len(one & other)
    return common / max(len(one) + len(other) - common, 1)


def match(before: Sequence[Group], after: Sequence[Group], comparable: frozenset[int]) -> dict[Group, Group]:
    """One to one: the same seed first, then the most alike, judged on the sites that both results analysed."""
    by_seed = {group.seed: group for group in after}
    matches = {group: by_seed.pop(group.seed) for group in before if group.seed in by_seed}
    if len(matches) == len(before):
        return matches
    cores = {group: group.members & comparable for group in by_seed.values()}
    offers = []
    for old in (group for group in before if group not in matches):
        core = old.members & comparable
        offers += [(jaccard(core, other), old, new) for new, other in cores.items() if not core.isdisjoint(other)]
    for likeness, old, new in sorted(offers, key=lambda offer: -offer[0]):
        if likeness >= LEAST_JACCARD and old not in matches and new.seed in by_seed:
            matches[old] = by_seed.pop(new.seed)
    return matches
