"""The written part of the report: what to host, which services stand behind other sites, and what overlaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from affinity.analysis.coverage import choose, greedy_steps, heaviest_sites, single_sites
from affinity.analysis.explain import NEARLY_ALWAYS
from affinity.analysis.plan import DEFAULT_SITES, traffic_measure
from affinity.graph.counts import Counts
from affinity.graph.findings import Edges
from affinity.report.views import View

TABLE_ROWS = 8
HEADLINE_STEPS = 3
# A service is listed only if this share of its dependants is new: else one ecosystem would fill the table.
LEAST_NEW = 0.5


@dataclass(frozen=True)
class Service:
    site: int
    dependants: np.ndarray  # by falling audience
    users: int  # at least this many: those shared with the largest dependant


def story(counts: Counts, view: View, universal: np.ndarray, beyond_chance: Edges) -> dict[str, Any]:
    measure = traffic_measure(counts.bytes)
    traffic = getattr(counts, measure)
    total = max(int(traffic.sum()), 1)
    one_each = np.ones(len(traffic), np.int64)
    singles = single_sites(view.communities, universal, len(traffic))
    planned = choose(view.communities, singles, traffic, one_each, DEFAULT_SITES)
    steps = greedy_steps(view.communities, singles[:0], traffic, one_each, np.inf, per_site=False, most=TABLE_ROWS)
    headline_sites = sum(len(step.added) for step in steps[:HEADLINE_STEPS])
    return {
        "measure": measure,
        "total": total,
        "covered_share": traffic[view.homes > 0].sum() / total,
        "plan": {
            "sites": sum(len(step.added) for step in planned),
            "share": sum(step.gain for step in planned) / total,
            "ranks": [step.rank for step in planned if step.rank],
            "singles": [int(step.added[0]) for step in planned if not step.rank],
        },
        "steps": steps,
        "running_shares": np.cumsum([step.gain for step in steps]) / total,
        "headline_steps": len(steps[:HEADLINE_STEPS]),
        "headline_sites": headline_sites,
        "heaviest_share": traffic[heaviest_sites(traffic, one_each, headline_sites)].sum() / total,
        "services": _services(beyond_chance, len(counts.sites)),
        "nearly_always": NEARLY_ALWAYS,
        "most_shared": int(view.homes.argmax()) if view.figures["overlapping"] else None,
    }


def _services(beyond_chance: Edges, sites: int) -> list[Service]:
    leaning = beyond_chance.take(beyond_chance.affinity >= NEARLY_ALWAYS)
    leaning = leaning.take(np.argsort(leaning.dst, kind="stable"))
    sizes = np.bincount(leaning.dst, minlength=sites)
    ends = sizes.cumsum()
    # Among large sites a high affinity comes cheaply, so rank by the ties that are as strong without chance's part.
    strong = np.bincount(leaning.dst[leaning.weight >= NEARLY_ALWAYS], minlength=sites)
    listed = np.zeros(sites, bool)
    services: list[Service] = []
    for site in np.lexsort((-sizes, -strong))[: np.count_nonzero(sizes)].tolist():
        own = slice(ends[site] - sizes[site], ends[site])
        if (~listed[leaning.src[own]]).mean() >= LEAST_NEW:
            listed[leaning.src[own]] = listed[site] = True
            services.append(Service(site, leaning.src[own], int(leaning.shared_users[own].max())))
        if len(services) == TABLE_ROWS:
            break
    return services
