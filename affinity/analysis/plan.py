"""Which communities to host or cache under a budget, counting a site that several share only once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from affinity.errors import InputError, UsageError
from affinity.graph.findings import Community
from affinity.storage.result import Result

SIZE = re.compile(r"(\d{1,19}(?:\.\d+)?) *(?:([kmgtp])(i?))?b")
BITS = re.compile(r"[KMGTP]b")  # to a network engineer, 10Gb is not 10GB
SITES = re.compile(r"(\d{1,19}|\d{1,3}(?:,\d{3}){1,6})(?: *sites?)?")


@dataclass(frozen=True)
class Budget:
    amount: int
    unit: str  # "sites", or "bytes" of traffic over the result's period

    @classmethod
    def parse(cls, text: str) -> "Budget":
        typed = text.strip().lower().replace("_", "")
        budget = cls(0, "sites")
        if sites := SITES.fullmatch(typed):
            budget = cls(int(sites[1].replace(",", "")), "sites")
        elif (size := SIZE.fullmatch(typed)) and not BITS.search(text):
            budget = cls(round(float(size[1]) * (1024 if size[3] else 1000) ** " kmgtp".index(size[2] or " ")), "bytes")
        if not 0 < budget.amount < 2**63:
            raise UsageError(
                f"--budget must be a number of sites, such as 100, or traffic, such as 500GB, not {text[:40]!r}"
            )
        return budget


class Step(NamedTuple):
    rank: int
    added: np.ndarray  # the members that no earlier step brought
    gain: int  # their traffic


def choose(
    communities: Sequence[Community], traffic: np.ndarray, cost: np.ndarray, budget: float = np.inf
) -> list[Step]:
    """Budgeted maximum coverage is NP-hard, so take the better of two greedy orders.

    By marginal traffic per site, a tiny community can crowd out a huge one. By marginal traffic, a huge one many.
    """
    orders = [greedy_steps(communities, traffic, cost, budget, per_site) for per_site in (False, True)]
    return max(orders, key=lambda steps: sum(step.gain for step in steps))


def greedy_steps(
    communities: Sequence[Community],
    traffic: np.ndarray,
    cost: np.ndarray,
    budget: float,
    per_site: bool,
    most: float = np.inf,
) -> list[Step]:
    hosted = np.zeros(len(traffic), bool)
    steps: list[Step] = []
    while len(steps) < most:
        offers = []
        for rank, community in enumerate(communities, 1):
            added = community.members[~hosted[community.members]]
            if cost[added].sum() <= budget and (gain := int(traffic[added].sum())):
                offers.append(Step(rank, added, gain))
        if not offers:
            break
        best = max(offers, key=lambda offer: offer.gain / (len(offer.added) if per_site else 1))
        hosted[best.added] = True
        budget -= cost[best.added].sum()
        steps.append(best)
    return steps


def heaviest_sites(traffic: np.ndarray, cost: np.ndarray, budget: int) -> list[int]:
    """The plain alternative: single sites by falling traffic, each taken if it still fits."""
    taken = []
    for site in np.argsort(-traffic, kind="stable")[: np.count_nonzero(traffic)].tolist():
        if cost[site] <= budget:
            budget -= cost[site]
            taken.append(site)
    return taken


def traffic_measure(site_bytes: np.ndarray) -> str:
    """Logs without sizes still count requests."""
    return "bytes" if site_bytes.any() else "requests"


def plan(result: Result, budget: Budget | None = None, later: Result | None = None) -> dict[str, Any]:
    """Without a budget, every community that adds traffic, and the plain alternative gets as many sites."""
    measure = traffic_measure(result.measure("bytes"))
    by_size = budget is not None and budget.unit == "bytes"
    if by_size and measure != "bytes":
        raise UsageError(f"The logs behind {result.path} had no bytes. Give --budget as a number of sites.")
    traffic = result.measure(measure)
    cost = traffic if by_size else np.ones(len(traffic), np.int64)
    communities = result.findings.communities
    steps = choose(communities, traffic, cost, budget.amount if budget else np.inf)
    hosted = [site for step in steps for site in step.added.tolist()]
    choices = {
        "plan": result.names[hosted].tolist(),
        "top_sites": result.names[heaviest_sites(traffic, cost, budget.amount if budget else len(hosted))].tolist(),
    }
    answer = {
        "measure": measure,
        "budget": budget and {"amount": budget.amount, "unit": budget.unit},
        "spent": int(cost[hosted].sum()),
        "cheapest_community": min((int(cost[community.members].sum()) for community in communities), default=None),
        "total": int(traffic.sum()),
        "communities": [
            {
                "rank": step.rank,
                "seed": result.names[communities[step.rank - 1].seed],
                "label": result.labels[step.rank - 1],
                "new_sites": result.names[step.added].tolist(),
                "marginal": step.gain,
            }
            for step in steps
        ],
        **{name: {"sites": sites} | _score(result, sites, measure) for name, sites in choices.items()},
    }
    return answer if later is None else answer | {"check": _check(result, later, choices, measure)}


def _check(result: Result, later: Result, choices: dict[str, list[str]], measure: str) -> dict[str, Any]:
    result.require_same_level(later)
    if not later.measure(measure).any():
        raise InputError(f"The plan is by {measure}, and {later.path} has none. Run it again with --bytes-column.")
    scores = {name: _score(later, sites, measure) for name, sites in choices.items()}
    lead = scores["plan"]["traffic"] - scores["top_sites"]["traffic"]
    return scores | {"winner": "tie" if lead == 0 else "plan" if lead > 0 else "top_sites"}


def _score(result: Result, sites: list[str], measure: str) -> dict[str, Any]:
    traffic = result.measure(measure)
    known = [result.numbers[site] for site in sites if site in result.numbers]
    carried = int(traffic[known].sum())
    return {"traffic": carried, "share": carried / max(int(traffic.sum()), 1), "not_analysed": len(sites) - len(known)}
