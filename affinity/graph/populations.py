"""Populations: regions or languages in one log, whose users keep to their own sites and so would link them all.

They give themselves away by popular sites that avoid each other. The visitors of such anchor sites show what each
population visits, and every user then joins the population that makes their own visits likeliest.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from affinity.graph.anchors import avoiding_anchors, by_anchor, by_likelihood
from affinity.graph.census import Census, Split
from affinity.graph.chance import Chance
from affinity.graph.counts import Counts, Strata
from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import USUAL_TAU
from affinity.graph.weights import LEAST_SHARED, weigh

HEAD_SITES = 1000
LEAST_OWN_SITES = 40
LEAST_OWN_VISITS = 1 / 3
# A site is a population's own if it has this many times the share of visits there that it has elsewhere. The first
# ratio is for the visitors of anchors, who are still a mixture.
OWN_RATIOS = (1.5, 2.5)
SEALED_RATIO = 10
SEALED_VISITS = 0.75
TIED_Z = 3
TIED_LIFT = 1.1
# More than this share of the sites, and than this many, is too much for a community.
GIANT_SHARE = 0.2
GIANT_SITES = 100

Trial = Callable[[Split], Census]


def find_split(counts: Counts, census: Census, head_pairs: np.ndarray, trial: Trial) -> tuple[Split, Census] | None:
    """A further way to sort users into populations, and the census under it. No sign of one, no pass."""
    head = _head(counts, census)
    if len(head.sites) < 2 * LEAST_OWN_SITES:
        return None
    anchors = avoiding_anchors(head, head_pairs)
    found = _exclusive_split(anchors, trial) if anchors else None
    if found and _are_populations(head, head_pairs, *found):
        return found
    largest = max(find_communities(head, MethodSettings()).communities, key=lambda c: len(c.members), default=None)
    if largest is None or len(largest.members) <= _giant_size(head):
        return None
    # Its users may go everywhere else too, as a bilingual minority does.
    split = by_anchor([largest.seed])
    census = trial(split)
    for _ in OWN_RATIOS:
        split = by_likelihood(*_profiles(census, split))
        census = trial(split)
    return split, census


def _exclusive_split(anchors: list[int], trial: Trial) -> tuple[Split, Census] | None:
    split = by_anchor(anchors)
    sizes, visitors = (rows[1:] for rows in _profiles(trial(split), split))
    visitors[:, anchors] = 0  # they differ by construction
    for ratio in OWN_RATIOS:
        own = _own_sites(visitors, ratio)
        apart = (own.sum(axis=1) >= LEAST_OWN_SITES) & (_share_of_visits(visitors, own) >= LEAST_OWN_VISITS)
        if apart.sum() < 2:
            return None
        split = by_likelihood(sizes[apart], visitors[apart])
        census = trial(split)
        sizes, visitors = _profiles(census, split)
    return split, census


def _are_populations(head: Counts, pairs: np.ndarray, split: Split, census: Census) -> bool:
    """Any large communities can be used to split users, and that would only hide them."""
    visitors = _profiles(census, split)[1]
    own, after = _own_sites(visitors, OWN_RATIOS[-1]), _head(head, census)
    inner = weigh(after, "adjusted", USUAL_TAU)
    hold_communities = (own[:, inner.src] & own[:, inner.dst]).sum(axis=1) >= LEAST_SHARED
    if hold_communities.mean() <= 0.5 and own.sum(axis=1).max() <= _giant_size(head):
        return False
    if _share_of_visits(visitors, _own_sites(visitors, SEALED_RATIO)).min() >= SEALED_VISITS:
        return True
    a, b = np.nonzero(np.tril(own[:, : len(pairs)].T @ own[:, : len(pairs)], -1))

    def tied(strata: Strata) -> int:
        chance = Chance(strata)
        expected = chance.expected(a, b)
        return np.sum((pairs[a, b] > TIED_LIFT * expected) & (chance.z(a, b, pairs[a, b] - expected) > TIED_Z))

    # Most ties among a true population's own sites come from nothing but its users being mixed with others.
    return 2 * tied(after.strata) < tied(head.strata)


def _head(counts: Counts, census: Census) -> Counts:
    """The most visited sites decide, so that the cost does not grow with --top."""
    head = slice(HEAD_SITES)
    columns = {name: getattr(counts, name)[head] for name in ("sites", "users", "requests", "bytes")}
    shared = counts.shared[head, head] if len(counts.sites) > HEAD_SITES else counts.shared
    return replace(counts, **columns, shared=shared, strata=Strata(census.sizes, census.visitors[:, head]))


def _giant_size(head: Counts) -> float:
    return max(GIANT_SHARE * len(head.sites), GIANT_SITES)


def _profiles(census: Census, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The users of each class of the latest split, and its visitors to each of the most visited sites."""
    belongs = (census.population % split.classes == np.arange(split.classes)[:, np.newaxis]) & (census.fleet == 0)
    return belongs @ census.sizes, belongs @ census.visitors[:, :HEAD_SITES]


def _own_sites(visitors: np.ndarray, ratio: float) -> np.ndarray:
    elsewhere = visitors.sum(axis=0) - visitors
    inside, outside = (rows / np.maximum(rows.sum(axis=1, keepdims=True), 1) for rows in (visitors, elsewhere))
    return (visitors >= LEAST_SHARED) & (inside >= ratio * outside)


def _share_of_visits(visitors: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return (visitors * sites).sum(axis=1) / np.maximum(visitors.sum(axis=1), 1)
