"""Step 1: the weight of each edge. The paper's is affinity (Eq. 1); the adjusted one is affinity beyond chance."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property

import numpy as np

from affinity.graph.chance import Chance, least_z
from affinity.graph.counts import Counts
from affinity.graph.findings import Edges

LEAST_SHARED = 5
LEAST_LIFT = 1.05
UNIVERSAL_REACH = 0.8
# Lift towards a site that nearly everyone visits cannot be large, so there this weight stands in for it...
SATELLITE_WEIGHT = 0.5
# ...unless the median site leans that way too, as when some devices never open a browser.
COMMON_LEAN = 0.1
# The median is of this many top sites. Small ones often lie wholly inside a universal site by chance.
LEANING_SITES = 1000
# Under the adjusted method, a site joins a seed's community from this share of tau.
MEMBER_SHARE = 0.5
PAIRS_AT_ONCE = 250_000


def universal_sites(counts: Counts) -> np.ndarray:
    return np.flatnonzero(counts.users >= UNIVERSAL_REACH * counts.total_users)


def member_tau(tau: float, method: str) -> float:
    """The least weight towards a seed that makes a site a member."""
    return tau if method == "paper" else tau * MEMBER_SHARE


class Scales:
    """Weighs and tests pairs of sites. Whole graphs and single verdicts both use it, so they cannot disagree."""

    def __init__(self, counts: Counts, method: str) -> None:
        self.counts = counts
        self.method = method
        self.chance = Chance(counts.strata)
        self.least_z = least_z(len(counts.sites))

    def weight(self, src: np.ndarray, shared: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """c / n(src), or (c - e) / (n(src) - e): the share of the audience that goes on and was not expected to."""
        audience = self.counts.users[src]
        if self.method == "paper":
            return shared / audience
        room = audience - expected
        # Rounding hides the order of the sums in `expected`, so that a weight right on tau always passes.
        return np.round((shared - expected) / np.where(room > 1e-6, room, np.inf), 10)

    def stands_out(self, dst: np.ndarray, lift: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """With millions of users, even the slight likeness of users within a stratum is significant."""
        return (lift >= LEAST_LIFT) | ((weight >= SATELLITE_WEIGHT) & self._takes_satellites[dst])

    def edges(self, a: np.ndarray, b: np.ndarray, shared: np.ndarray, least: float) -> Iterator[Edges]:
        """The candidate edges among some pairs: those from a to b, then those from b to a."""
        users, adjusted = self.counts.users, self.method != "paper"
        # No weight exceeds the smaller site's affinity.
        hopeful = (shared >= (LEAST_SHARED if adjusted else 1)) & (shared / np.minimum(users[a], users[b]) >= least)
        a, b, shared = a[hopeful], b[hopeful], shared[hopeful]
        expected = self.chance.expected(a, b)
        if adjusted:
            excess = shared - expected
            hopeful = np.flatnonzero(excess > 1)
            hopeful = hopeful[self.chance.z(a[hopeful], b[hopeful], excess[hopeful]) >= self.least_z]
            a, b, shared, expected = a[hopeful], b[hopeful], shared[hopeful], expected[hopeful]
        lift = lift_of(shared, expected)
        for src, dst in (a, b), (b, a):
            weight = self.weight(src, shared, expected)
            kept = weight >= least
            if adjusted:
                kept &= self.stands_out(dst, lift, weight)
            yield Edges(src, dst, shared, shared / users[src], lift, weight).take(kept)

    @cached_property
    def _takes_satellites(self) -> np.ndarray:
        takes = np.zeros(len(self.counts.sites), bool)
        universal = universal_sites(self.counts)[:LEANING_SITES]
        for site, shared in enumerate(self.counts.shared[:LEANING_SITES, : len(universal)].toarray().T):
            # Only sites that could be satellites have a say, and no floor drops their pairs.
            affinity = shared / self.counts.users[:LEANING_SITES]
            smaller = np.flatnonzero((shared >= LEAST_SHARED) & (affinity >= SATELLITE_WEIGHT))
            if len(smaller):
                expected = self.chance.expected(smaller, np.full_like(smaller, site))
                takes[site] = np.median(self.weight(smaller, shared[smaller], expected)) < COMMON_LEAN
        return takes


def lift_of(shared: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """c / e. Sites of strata that never meet have neither, and a lift of 0."""
    return np.round(shared / np.where(expected > 0, expected, np.inf), 10)


def weigh(counts: Counts, method: str, least: float = 0.0) -> Edges:
    """Every edge that some tau would keep, from a weight of `least` up."""
    scales = Scales(counts, method)
    parts = [edges for pairs in _pairs(counts) for edges in scales.edges(*pairs, least)]
    order = np.argsort(
        np.concatenate([part.src.astype(np.int64) * len(counts.sites) + part.dst for part in parts]), kind="stable"
    )
    return Edges(*(np.concatenate([getattr(part, field.name) for part in parts])[order] for field in fields(Edges)))


def _pairs(counts: Counts) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The counted pairs in bounded runs, of which there is at least one."""
    shared = counts.shared
    for start in range(0, max(shared.nnz, 1), PAIRS_AT_ONCE):
        end = min(start + PAIRS_AT_ONCE, shared.nnz)
        rows = np.repeat(np.arange(len(counts.sites), dtype=np.int32), np.diff(shared.indptr.clip(start, end)))
        yield rows, shared.indices[start:end].astype(np.int32), shared.data[start:end].astype(np.int64)
