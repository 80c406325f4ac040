"""What to host or cache under a budget, beside the plain choice of the heaviest sites."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from affinity.analysis.coverage import choose, heaviest_sites, single_sites
from affinity.errors import InputError, UsageError
from affinity.storage.result import Result

DEFAULT_SITES = 100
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


def traffic_measure(site_bytes: np.ndarray) -> str:
    """Logs without sizes still count requests."""
    return "bytes" if site_bytes.any() else "requests"


def plan(result: Result, budget: Budget, later: Result | None = None, single_sites_too: bool = False) -> dict[str, Any]:
    measure = traffic_measure(result.measure("bytes"))
    by_size = budget.unit == "bytes"
    if by_size and measure != "bytes":
        raise UsageError(f"The logs behind {result.path} had no bytes. Give --budget as a number of sites.")
    traffic = result.measure(measure)
    cost = traffic if by_size else np.ones(len(traffic), np.int64)
    communities = result.findings.communities
    singles = single_sites(communities, result.findings.universal, len(traffic))
    steps = choose(communities, singles if single_sites_too else singles[:0], traffic, cost, budget.amount)
    hosted = [site for step in steps for site in step.added.tolist()]
    chosen = {"plan": hosted, "top_sites": heaviest_sites(traffic, cost, budget.amount)}
    choices = {name: result.names[sites].tolist() for name, sites in chosen.items()}
    answer: dict[str, Any] = {
        "measure": measure,
        "budget": {"amount": budget.amount, "unit": budget.unit},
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
            if step.rank
        ],
        "single_sites": [
            {"site": result.names[step.added[0]], "marginal": step.gain} for step in steps if not step.rank
        ],
    }
    for name, sites in choices.items():
        taken = np.isin(np.arange(len(traffic)), chosen[name])
        whole = sum(bool(taken[community.members].all()) for community in communities)
        answer[name] = {"sites": sites, "whole_communities": whole} | _score(result, sites, measure)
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
