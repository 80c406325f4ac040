"""Populations: regions or languages in one log, whose users keep to their own sites and so would link them all.

They give themselves away by popular sites that avoid each other. The visitors of such anchor sites show what each
population visits, and every user then joins the population that makes their own visits likeliest.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from affinity.graph.census import Census, Split
from affinity.graph.chance import LEAST_Z, Chance
from affinity.graph.counts import Counts, Strata
from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import USUAL_TAU
from affinity.graph.weights import LEAST_SHARED, weigh

HEAD_SITES = 1000
ANCHOR_SITES = 200
MOST_ANCHORS = 12
AVOIDED_LIFT = 0.5
# A site is a population's own if it has this many times the share of visits there that it has elsewhere.
OWN_RATIO = 4
LEAST_OWN_SITES = 40
LEAST_OWN_VISITS = 1 / 3
# More than this share of the sites, and than this many, is too much for a community.
GIANT_SHARE = 0.25
GIANT_SITES = 100
REFINEMENTS = 2
POINTS_PER_NAT = 1024

Trial = Callable[[Split], Census]


def find_split(counts: Counts, census: Census, head_pairs: np.ndarray, trial: Trial) -> tuple[Split, Census] | None:
    """A further way to sort users into populations, and the census under it. No sign of one, no pass."""
    head = _head(counts, census)
    if len(head.sites) < 2 * LEAST_OWN_SITES:
        return None
    anchors = _avoiding_anchors(head, head_pairs)
    found = _exclusive_split(head, anchors, trial) if anchors else None
    if found:
        return found
    largest = max(find_communities(head, MethodSettings()).communities, key=lambda c: len(c.members), default=None)
    if largest is None or len(largest.members) <= _giant_size(head):
        return None
    # Its users may go everywhere else too, as a bilingual minority does.
    split = _by_anchor([largest.seed])
    census = trial(split)
    for _ in range(REFINEMENTS):
        split = _by_likelihood(*_profiles(census, split))
        census = trial(split)
    return split, census


def _exclusive_split(head: Counts, anchors: list[int], trial: Trial) -> tuple[Split, Census] | None:
    split = _by_anchor(anchors)
    sizes, visitors = (rows[1:] for rows in _profiles(trial(split), split))
    for _ in range(REFINEMENTS):
        own = _own_sites(visitors)
        apart = (own.sum(axis=1) >= LEAST_OWN_SITES) & (
            (visitors * own).sum(axis=1) >= LEAST_OWN_VISITS * visitors.sum(axis=1)
        )
        if apart.sum() < 2:
            return None
        split = _by_likelihood(sizes[apart], visitors[apart])
        census = trial(split)
        sizes, visitors = _profiles(census, split)

    # A group of sites with no communities inside it is itself a community, unless it is too large for one.
    own = _own_sites(visitors)
    if own.sum(axis=1).max() > _giant_size(head):
        return split, census
    inner = weigh(_head(head, census), "adjusted", USUAL_TAU)
    structured = (own[:, inner.src] & own[:, inner.dst]).sum(axis=1) >= LEAST_SHARED
    return (split, census) if structured.mean() > 0.5 else None


def _head(counts: Counts, census: Census) -> Counts:
    """The most visited sites decide, so that the cost does not grow with --top."""
    head = slice(HEAD_SITES)
    columns = {name: getattr(counts, name)[head] for name in ("sites", "users", "requests", "bytes")}
    shared = counts.shared[head, head] if len(counts.sites) > HEAD_SITES else counts.shared
    return replace(counts, **columns, shared=shared, strata=Strata(census.sizes, census.visitors[:, head]))


def _giant_size(head: Counts) -> float:
    return max(GIANT_SHARE * len(head.sites), GIANT_SITES)


def _avoiding_anchors(head: Counts, pairs: np.ndarray) -> list[int]:
    """Sites that all avoid each other: the one that misses most expected users, then the others by audience."""
    chance = Chance(head.strata)
    a, b = np.indices(pairs.shape).reshape(2, -1)
    expected = chance.expected(a, b)
    missing = expected - pairs.ravel()
    avoids = (a != b) & (pairs.ravel() < AVOIDED_LIFT * expected) & (chance.z(a, b, -missing) <= -LEAST_Z)
    if not avoids.any():
        return []
    anchors = [int(np.argmax(np.round(np.bincount(a, missing * avoids), 6)))]
    avoids = avoids.reshape(pairs.shape)
    while len(anchors) < MOST_ANCHORS and (others := avoids[anchors].all(axis=0)).any():
        anchors.append(int(np.argmax(others)))
    return anchors


def _by_anchor(anchors: list[int]) -> Split:
    """Class p holds those who visit anchor p and no other. Class 0 holds the rest."""
    points = np.c_[np.zeros(len(anchors), np.int64), 2 * np.eye(len(anchors), dtype=np.int64) - 1]
    return Split(np.array(anchors), points, np.zeros(len(anchors) + 1, np.int64))


def _by_likelihood(sizes: np.ndarray, visitors: np.ndarray) -> Split:
    """Naive Bayes, with each visit a draw from the population's own popularity of sites."""
    shares = (visitors + 0.5) / (visitors + 0.5).sum(axis=1, keepdims=True)
    points, head_start = (np.rint(POINTS_PER_NAT * np.log(x)).astype(np.int64) for x in (shares.T, sizes + 0.5))
    return Split(np.arange(visitors.shape[1]), points, head_start)


def _profiles(census: Census, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The users of each class of the latest split, and its visitors to each of the most visited sites."""
    belongs = (census.population % split.classes == np.arange(split.classes)[:, np.newaxis]) & (census.fleet == 0)
    return belongs @ census.sizes, belongs @ census.visitors[:, :HEAD_SITES]


def _own_sites(visitors: np.ndarray) -> np.ndarray:
    elsewhere = visitors.sum(axis=0) - visitors
    inside, outside = (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1) for rows in (visitors, elsewhere))
    return (visitors > 1) & (inside >= OWN_RATIO * outside)
