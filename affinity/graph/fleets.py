"""Fleets: crawlers or monitors that all work through one list of sites, and so would link every site on it.

They give themselves away by being equally busy. A real community's fans span many activity levels, but the small sites
of a fleet's list have a spike of visitors at one level.
"""

import numpy as np

from affinity.graph.census import LEVEL_STARTS, Census, Split, take_census
from affinity.graph.counts import Counts, Survey
from affinity.graph.weights import LEAST_SHARED

SHORTEST_LIST = 25
LEAST_OF_VISITS = 0.25  # a list is at least this share of what users at its level visit
SPIKE = 3  # times the visitors that the site's share of the other levels' visits would give
SAME_VISITORS = 0.6
MOST_FLEETS = 8
ANCHORS_PER_LEVEL = 4
# Of a fleet's visits, those to sites that most of it visits. People who share an interest also go their own ways.
LEAST_ON_LIST = 0.9
MOST_OF_USERS = 0.2


def find_fleets(counts: Counts, census: Census, survey: Survey) -> tuple[Split | None, Census]:
    """The rule that picks out fleets, if there are any, and the census under it. No suspect, no pass."""
    lists = _suspect_lists(counts, census)
    while lists:
        split = _by_list(lists)
        trial = take_census(survey, split)
        confirmed = [sites for number, sites in enumerate(lists, 1) if _is_fleet(trial, number)]
        if len(confirmed) == len(lists):
            return split, trial
        lists = confirmed
    return None, census


def _suspect_lists(counts: Counts, census: Census) -> list[np.ndarray]:
    lists: list[np.ndarray] = []
    free = np.ones(len(counts.sites), bool)
    for level, visitors, size in zip(census.level, census.visitors, census.sizes, strict=True):
        if LEVEL_STARTS[min(level, len(LEVEL_STARTS) - 1)] <= SHORTEST_LIST:
            continue
        shortest = max(SHORTEST_LIST, LEAST_OF_VISITS * visitors.sum() / size)
        # A fleet may straddle two levels.
        elsewhere = census.visitors[np.abs(census.level - level) > 1].sum(axis=0) + 1
        usual = elsewhere * (visitors.sum() / elsewhere.sum())
        excess = visitors - usual
        spiked = free & (excess >= LEAST_SHARED - 1) & (visitors >= SPIKE * usual)
        for _ in range(ANCHORS_PER_LEVEL):
            if spiked.sum() < shortest or len(lists) == MOST_FLEETS:
                break
            anchor = int(np.argmax(np.where(spiked, excess, 0)))
            listed = spiked & (np.minimum(excess, counts.shared_with(anchor)) >= SAME_VISITORS * excess[anchor])
            listed[anchor] = True
            if listed.sum() >= shortest:
                lists.append(np.flatnonzero(listed))
                free &= ~listed
            spiked &= ~listed
    return lists


def _by_list(lists: list[np.ndarray]) -> Split:
    """Class f holds those who visit over half of list f."""
    lengths = np.array([0, *map(len, lists)])
    points = 2 * np.eye(len(lengths), dtype=np.int64)[np.repeat(np.arange(len(lengths)), lengths)]
    return Split(np.concatenate(lists), points, -lengths)


def _is_fleet(census: Census, number: int) -> bool:
    within = census.fleet == number
    size, visitors = census.sizes[within].sum(), census.visitors[within].sum(axis=0)
    if not LEAST_SHARED <= size <= MOST_OF_USERS * census.sizes.sum():
        return False
    return bool(visitors[2 * visitors > size].sum() >= LEAST_ON_LIST * visitors.sum())
