"""Why two results differ.

Each result's counts are judged again under the other's settings. A change is real if it shows when both periods are
held to the same settings, either the old or the new, and the ties behind it moved by more than sampling explains.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from affinity.analysis.matching import Group, Snapshot, jaccard, match
from affinity.analysis.noise import moved
from affinity.graph.method import find_communities, lowest_tau
from affinity.graph.settings import MethodSettings
from affinity.storage.result import Result

CAUSES = {
    "real": "the audiences changed",
    "noise": "the counts crossed a threshold, but moved no more than sampling explains",
    "tau": "only tau differs",
    "settings": "only the method's settings differ",
    "top": "a site is analysed in only one of the results",
    "rank": "the community is in both periods, but among the first k in only one",
}
# How many times k a community may rank and still count as being there.
RANKS_BEYOND = 5
# Among many members, a few ties always move.
MOVED_SHARE = 0.25
OLD, NEW = 0, 1


class Comparison:
    """`side` is OLD or NEW: the result that has an edge, member or community which the other lacks."""

    def __init__(self, old: Result, new: Result) -> None:
        self.results = old, new
        self.names = list(dict.fromkeys([*old.names, *new.names]))
        number = {name: position for position, name in enumerate(self.names)}
        self.numbers = [np.array([number[name] for name in result.names], np.int64) for result in self.results]
        self._own_numbers = np.full((2, len(self.names)), -1)
        for own, numbers in zip(self._own_numbers, self.numbers, strict=True):
            own[numbers] = np.arange(len(numbers))
        self.in_both = np.bincount(np.concatenate(self.numbers), minlength=len(self.names)) == 2
        self.comparable = frozenset(np.flatnonzero(self.in_both).tolist())
        self.settings = [replace(result.method_settings, tau=result.manifest["tau"]) for result in self.results]
        self.saved = [
            Snapshot.of(result.findings.edges, result.findings.communities, numbers, len(self.names))
            for result, numbers in zip(self.results, self.numbers, strict=True)
        ]
        alike = replace(self.settings[OLD], tau=self.settings[NEW].tau, communities=self.settings[NEW].communities)
        self.settings_cause = "tau" if alike == self.settings[NEW] else "settings"
        self._judged: dict[tuple[int, MethodSettings], Snapshot | None] = {}

    def judged(self, side: int, settings: MethodSettings) -> Snapshot | None:
        """One period under any settings. None if they need pairs below its floor."""
        if settings == self.settings[side]:
            return self.saved[side]
        if (side, settings) not in self._judged:
            counts, snapshot = self.results[side].counts, None
            if float(settings.tau) >= lowest_tau(counts, settings.method):
                findings = find_communities(counts, settings)
                snapshot = Snapshot.of(findings.edges, findings.communities, self.numbers[side], len(self.names))
            self._judged[side, settings] = snapshot
        return self._judged[side, settings]

    @cached_property
    def controls(self) -> list[tuple[Snapshot, Snapshot]]:
        """Both periods under the old settings, and both under the new."""
        pairs = [(self.judged(OLD, settings), self.judged(NEW, settings)) for settings in dict.fromkeys(self.settings)]
        return [(before, after) for before, after in pairs if before and after]

    def stronger(self, side: int, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """For ties between comparable sites: whether each is stronger in `side`, beyond sampling noise."""
        counts = [self.results[one].counts for one in (side, 1 - side)]
        pairs = [self._own_numbers[one][np.array([src, dst], np.int64)] for one in (side, 1 - side)]
        return moved(counts[0], counts[1], self.settings[side].method, pairs[0], pairs[1])

    def _pulled(self, side: int, sites: Iterable[int], seed: int) -> set[int]:
        """Those of `sites` whose tie to `seed` is clearly stronger in `side`."""
        src = np.array(sorted(set(sites) & self.comparable - {seed}) if seed in self.comparable else [], np.int64)
        return set(src[self.stronger(side, src, np.full_like(src, seed))].tolist())

    def edges_only_in(self, side: int, limit: int | None) -> dict[str, Any]:
        """Real changes first, then by falling shared users."""
        places = np.flatnonzero(~np.isin(self.saved[side].edges, self.saved[1 - side].edges, assume_unique=True))
        keys = self.saved[side].edges[places]
        src, dst = np.divmod(keys, len(self.names))
        real = np.zeros(len(keys), bool)
        for control in self.controls if len(keys) else ():
            has, other_has = (np.isin(keys, control[one].edges, assume_unique=True) for one in (side, 1 - side))
            real |= has & ~other_has
        causes = ("real", "noise", self.settings_cause, "top")
        cause = np.where(self.in_both[src] & self.in_both[dst], np.where(real, 1, 2), 3)
        crossed = np.flatnonzero(cause == 1)
        cause[crossed[self.stronger(side, src[crossed], dst[crossed])]] = 0
        edges = self.results[side].findings.edges.take(places)
        order = np.lexsort((-edges.shared_users, cause))[:limit]
        rows = zip(
            *(column[order].tolist() for column in (src, dst, edges.shared_users, edges.weight, cause)), strict=True
        )
        return {
            "total": len(keys),
            "by_cause": dict(zip(causes, np.bincount(cause, minlength=len(causes)).tolist(), strict=True)),
            "list": [
                {"src": self.names[a], "dst": self.names[b], "shared_users": n, "weight": weight, "cause": causes[why]}
                for a, b, n, weight, why in rows
            ],
        }

    def pair(self, before: Group, after: Group) -> dict[str, Any]:
        groups = before, after
        seeds_comparable = self.comparable >= {before.seed, after.seed}
        # The same community in each control, where both periods have it.
        controls = []
        for control in self.controls if (before.seed, before.members) != (after.seed, after.members) else ():
            twins = [self._twin(groups[side], control[side]) for side in (OLD, NEW)]
            controls.append([twin or Group(0, -1, frozenset()) for twin in twins])

        def cause(comparable: bool, crossed: bool, clear: bool) -> str:
            if not (comparable and seeds_comparable):
                return "top"
            return ("real" if clear else "noise") if crossed else self.settings_cause

        def members_only_in(side: int) -> list[dict[str, str]]:
            sites = groups[side].members - groups[1 - side].members
            crossed = {site for twins in controls for site in twins[side].members - twins[1 - side].members}
            clear = self._pulled(side, sites, groups[side].seed)
            if groups[side].seed in sites:  # a seed has no tie to itself
                clear |= self._pulled(side, [groups[side].seed], groups[1 - side].seed)
            return [
                {"site": self.names[site], "cause": cause(site in self.comparable, site in crossed, site in clear)}
                for site in sorted(sites)
            ]

        seed_change = None
        if before.seed != after.seed:
            clear = any(self._rests_on_change(groups[side], side) for side in (OLD, NEW))
            seed_change = cause(True, any(twins[OLD].seed != twins[NEW].seed for twins in controls), clear)
        return {
            "old": self._describe(before, OLD),
            "new": self._describe(after, NEW),
            "jaccard": jaccard(before.members, after.members),
            "seed_change": seed_change,
            "gained": members_only_in(NEW),
            "lost": members_only_in(OLD),
        }

    def single(self, group: Group, side: int) -> dict[str, Any]:
        return self._describe(group, side) | {"cause": self._why_alone(group, side)}

    def _why_alone(self, group: Group, side: int) -> str:
        if group.seed not in self.comparable or len(group.members & self.comparable) < max(2, len(group.members) / 2):
            return "top"
        twins = (self._twin(group, control[side]) for control in self.controls)
        if not any(twin in alone[side] for twin, alone in zip(twins, self._unmatched, strict=True)):
            return self.settings_cause
        other = self.settings[1 - side]
        ranks = RANKS_BEYOND * max(settings.communities for settings in self.settings)
        longer = self.judged(1 - side, replace(other, communities=ranks))
        beyond = longer and self._twin(group, replace(longer, groups=longer.groups[other.communities :]))
        if beyond:
            return "rank"
        # It may have kept its ties, and merged with another.
        homes = [home.seed for home in self.saved[1 - side].groups if group.seed in home.members]
        merged = any(self._pulled(1 - side, [group.seed], seed) for seed in homes)
        return "real" if merged or self._rests_on_change(group, side) else "noise"

    def _rests_on_change(self, group: Group, side: int) -> bool:
        """Whether enough of the members' ties to the seed are clearly stronger in `side`."""
        others = group.members & self.comparable - {group.seed}
        return len(self._pulled(side, others, group.seed)) >= max(1, MOVED_SHARE * len(others))

    @cached_property
    def _unmatched(self) -> list[tuple[set[Group], set[Group]]]:
        """For each control, the communities that only its old period has, and those that only its new one has."""
        unmatched = []
        for before, after in self.controls:
            matches = match(before.groups, after.groups, self.comparable)
            unmatched.append((set(before.groups) - set(matches), set(after.groups) - set(matches.values())))
        return unmatched

    def _twin(self, group: Group, snapshot: Snapshot) -> Group | None:
        return match([group], snapshot.groups, self.comparable).get(group)

    def _describe(self, group: Group, side: int) -> dict[str, Any]:
        label = self.results[side].labels[group.rank - 1]
        return {"rank": group.rank, "seed": self.names[group.seed], "label": label, "sites": len(group.members)}
