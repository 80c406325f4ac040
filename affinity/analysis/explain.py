"""Answers about one site, or one pair of sites."""

from dataclasses import asdict
from typing import Any

import numpy as np

from affinity.errors import UsageError
from affinity.graph.verdict import Neighbours, judge_pair, neighbours
from affinity.storage.result import Result
from affinity.storage.tables import descendants

NEARLY_ALWAYS = 0.8
CAVEAT = (
    "This is evidence from audiences, not proof: the same users reach both sites, "
    "but logs do not show that one site calls the other."
)


def explain_site(result: Result, site: int, limit: int | None = None) -> dict[str, Any]:
    """Its audience, its communities, and the sites that its users visit: ties by weight, then the rest by z."""
    method, tau = result.manifest["method"], result.manifest["tau"]
    near = neighbours(result.counts, site, method)
    links_to = near.candidate_out & (near.weight_out >= tau)
    links_from = near.candidate_in & (near.weight_in >= tau)
    # A weight that failed the tests can still be large, towards a site that nearly everyone visits.
    is_tie = near.candidate_out | links_from
    order = np.lexsort((-np.where(is_tie, near.weight_out, near.z), ~is_tie, ~(links_to | links_from)))
    return _audience(result, site) | {
        "method": method,
        "tau": tau,
        "universal": bool(site in result.findings.universal),
        "communities": _memberships(result, site),
        "out_edges": int(links_to.sum()),
        "in_edges": int(links_from.sum()),
        "totals": {"neighbours": len(order)},
        "neighbours": _rows(
            result,
            near,
            order[:limit],
            affinity=near.affinity_out,
            reverse_affinity=near.affinity_in,
            weight=near.weight_out,
            passes_tests=near.candidate_out,
            edge_to=links_to,
            edge_from=links_from,
        ),
    }


def explain_pair(result: Result, a: int, b: int) -> dict[str, Any]:
    """Both directions, each with the rule that kept or dropped its edge."""
    if a == b:
        raise UsageError(f"Both names mean the site {result.names[a]}. Give it once, or give two different sites.")
    method, tau = result.manifest["method"], result.manifest["tau"]
    directions = [
        {"src": result.names[src], "dst": result.names[dst]} | asdict(judge_pair(result.counts, src, dst, method, tau))
        for src, dst in ((a, b), (b, a))
    ]
    ranked = enumerate(result.findings.communities, 1)
    return {
        "sites": [_audience(result, a), _audience(result, b)],
        "method": method,
        "tau": tau,
        **{name: directions[0][name] for name in ("shared_users", "expected", "lift")},
        "directions": directions,
        "shared_communities": [rank for rank, both in ranked if a in both.members and b in both.members],
    }


def explain_dependencies(
    result: Result, site: int, least: float = NEARLY_ALWAYS, limit: int | None = None
) -> dict[str, Any]:
    """Whatever the result's method, a tie must be beyond chance: else every site would lean on the largest."""
    counts = result.counts
    if least < counts.floor.share:
        raise UsageError(f"--min-affinity must be {counts.floor.share:g} or more: weaker pairs were not saved.")
    near = neighbours(counts, site, "adjusted")
    often = near.affinity_out >= least
    services = np.flatnonzero(often & near.candidate_out)
    dependants = np.flatnonzero((near.affinity_in >= least) & near.candidate_in)
    by_chance = np.flatnonzero(often & ~near.candidate_out)
    affected = near.shared_users[dependants]
    return _audience(result, site) | {
        "min_affinity": least,
        "services": _rows(result, near, _falling(services, near.lift)[:limit], affinity=near.affinity_out),
        "by_chance": _rows(result, near, by_chance[:limit], affinity=near.affinity_out),
        "dependants": _rows(result, near, _falling(dependants, near.shared_users)[:limit], affinity=near.affinity_in),
        "totals": {"services": len(services), "by_chance": len(by_chance), "dependants": len(dependants)},
        # A result holds no user, so the union of several audiences is only known between bounds.
        "users_affected": {
            "at_least": int(affected.max(initial=0)),
            "at_most": int(min(affected.sum(), counts.users[site])),
        },
        "caveat": CAVEAT,
    }


def _falling(positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    return positions[np.argsort(-values[positions], kind="stable")]


def _audience(result: Result, site: int) -> dict[str, Any]:
    amounts = {name: int(result.measure(name)[site]) for name in ("users", "requests", "bytes")}
    reach = amounts["users"] / result.manifest["users"]
    return {"site": result.names[site], "audience_rank": site + 1, "reach": reach, **amounts}


def _memberships(result: Result, site: int) -> list[dict[str, Any]]:
    return [
        {
            "rank": rank,
            "seed": result.names[community.seed],
            "label": result.labels[rank - 1],
            "sites": len(community.members),
            "subcommunities": [result.names[part.seed] for _, part in descendants(community) if site in part.members],
        }
        for rank, community in enumerate(result.findings.communities, 1)
        if site in community.members
    ]


def _rows(result: Result, near: Neighbours, chosen: np.ndarray, **more: np.ndarray) -> list[dict[str, Any]]:
    columns = {
        "site": result.names[near.sites],
        "users": result.measure("users")[near.sites],
        "shared_users": near.shared_users,
        "expected": near.expected,
        "lift": near.lift,
        **more,
    }
    values = zip(*(column[chosen].tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]
