"""The most traffic for a budget, from whole communities and single sites. A site that several share counts once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from affinity.graph.findings import Community


class Step(NamedTuple):
    rank: int | None  # of the community, or None for a single site
    added: np.ndarray  # the sites that no earlier step brought
    gain: int  # their traffic
    cost: int


def single_sites(communities: Sequence[Community], universal: np.ndarray, sites: int) -> np.ndarray:
    """Those that can be hosted alone: a site in no community, or one that nearly everyone visits anyway."""
    alone = ~_in_any(communities, sites)
    alone[universal] = True
    return np.flatnonzero(alone)


def choose(
    communities: Sequence[Community], singles: np.ndarray, traffic: np.ndarray, cost: np.ndarray, budget: float
) -> list[Step]:
    """Budgeted maximum coverage is NP-hard, so take the better of two greedy orders.

    By marginal traffic per site, a tiny community can crowd out a huge one. By marginal traffic, a huge one many.
    """
    orders = [greedy_steps(communities, singles, traffic, cost, budget, per_site) for per_site in (False, True)]
    return max(orders, key=lambda steps: sum(step.gain for step in steps))


def greedy_steps(
    communities: Sequence[Community],
    singles: np.ndarray,
    traffic: np.ndarray,
    cost: np.ndarray,
    budget: float,
    per_site: bool,
    most: float = np.inf,
) -> list[Step]:
    hosted, is_member = np.zeros(len(traffic), bool), _in_any(communities, len(traffic))
    waiting = singles[np.argsort(-traffic[singles], kind="stable")][::-1].tolist()

    def offer(rank: int | None, sites: np.ndarray) -> Step | None:
        added = sites[~hosted[sites]]
        step = Step(rank, added, int(traffic[added].sum()), int(cost[added].sum()))
        return step if step.gain and step.cost <= budget else None

    def best(*offers: Step | None) -> Step | None:
        return max(
            filter(None, offers), key=lambda step: step.gain / (len(step.added) if per_site else 1), default=None
        )

    def best_community() -> Step | None:
        return best(*(offer(rank, community.members) for rank, community in enumerate(communities, 1)))

    def best_single() -> Step | None:
        while waiting and budget:
            if step := offer(None, np.array(waiting[-1:])):
                return step
            waiting.pop()
        return None

    steps: list[Step] = []
    community = best_community()
    while len(steps) < most and (step := best(community, best_single())):
        hosted[step.added] = True
        budget -= step.cost
        steps.append(step)
        # Most steps are single sites, which leave the best community as it was.
        if community and (community.cost > budget or is_member[step.added].any()):
            community = best_community()
    return steps


def heaviest_sites(traffic: np.ndarray, cost: np.ndarray, budget: int) -> list[int]:
    """The plain alternative: any sites by falling traffic, each taken if it still fits."""
    steps = greedy_steps((), np.arange(len(traffic)), traffic, cost, budget, per_site=False)
    return [int(step.added[0]) for step in steps]


def _in_any(communities: Sequence[Community], sites: int) -> np.ndarray:
    inside = np.zeros(sites, bool)
    for community in communities:
        inside[community.members] = True
    return inside
