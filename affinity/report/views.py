"""The communities at each stop of the slider, under both methods. The page only picks from these."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Edges, Findings, Threshold
from affinity.graph.method import communities_at, lowest_tau, weigh
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import choose_threshold, sweep_start
from affinity.graph.weights import member_tau

STOPS = {
    "adjusted": (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    "paper": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
}
# Every run pays for every stop, so a large graph gets fewer. A stop's work is counted in edges, and under the adjusted
# method each possible seed, which is compared with the earlier ones, counts as many.
WORK = 12_000_000
SEED_WORK = 150
FEWEST_STOPS = 3


@dataclass(frozen=True)
class View:
    tau: float
    in_degrees: np.ndarray
    communities: tuple[Community, ...]
    homes: np.ndarray  # for each site, the number of communities that hold it

    @classmethod
    def of(cls, tau: float, edges: Edges, communities: tuple[Community, ...], sites: int) -> "View":
        members = np.concatenate([np.empty(0, int), *(community.members for community in communities)])
        return cls(tau, np.bincount(edges.dst, minlength=sites), communities, np.bincount(members, minlength=sites))

    @property
    def figures(self) -> dict[str, int]:
        return {
            "edges": int(self.in_degrees.sum()),
            "largest": max((len(community.members) for community in self.communities), default=0),
            "covered": int((self.homes > 0).sum()),
            "overlapping": int((self.homes > 1).sum()),
        }


@dataclass(frozen=True)
class Slider:
    threshold: Threshold
    candidates: Edges
    views: list[View]  # by rising tau

    @property
    def position(self) -> int:
        return [view.tau for view in self.views].index(self.threshold.tau)

    @property
    def chosen(self) -> View:
        return self.views[self.position]


def sliders(counts: Counts, findings: Findings, settings: MethodSettings) -> dict[str, Slider]:
    """The result's own method stands at its tau, and the other at the tau that it would choose."""

    def slider(method: str) -> Slider:
        if method == settings.method:
            return _slider(counts, settings, findings)
        return _slider(counts, replace(settings, method=method, tau="auto"), None)

    # NumPy lets go of the interpreter, and Spark has no more use for the cores.
    with ThreadPoolExecutor() as pool:
        return dict(zip(STOPS, pool.map(slider, STOPS), strict=True))


def _slider(counts: Counts, settings: MethodSettings, own: Findings | None) -> Slider:
    method, sites = settings.method, len(counts.sites)
    lowest = lowest_tau(counts, method)
    least = min(max(sweep_start(method), lowest), own.threshold.tau if own else 1)
    candidates = weigh(counts, method, member_tau(least, method))
    threshold = own.threshold if own else choose_threshold(candidates, sites, settings, lowest)
    views, remaining = [], candidates
    for tau in _stops(method, candidates, threshold.tau, lowest):
        if own and tau == threshold.tau:
            edges, communities = own.edges, own.communities
        else:
            edges, communities = communities_at(counts, settings, remaining, tau)
        views.append(View.of(tau, edges, communities, sites))
        if member_tau(tau, method) == tau:
            remaining = edges  # no higher stop can need more
    return Slider(threshold, candidates, views)


def _stops(method: str, candidates: Edges, chosen: float, lowest: float) -> list[float]:
    others = [stop for stop in STOPS[method] if stop >= lowest and stop != chosen]
    seeds = np.count_nonzero(np.bincount(candidates.dst)) if method == "adjusted" else 0
    affordable = max(FEWEST_STOPS, WORK // (1 + len(candidates.dst) + SEED_WORK * seeds))
    parts = np.array_split(others, min(affordable, len(others))) if others else []
    return sorted([chosen, *(float(part[len(part) // 2]) for part in parts)])
