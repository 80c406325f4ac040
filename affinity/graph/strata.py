"""Strata: groups of users who, by chance alone, would visit alike.

Users always differ in how many sites they visit, and that takes one pass. Only the signs of a fleet or of mixed
populations lead to more.
"""

from affinity.graph.anchors import ANCHOR_SITES
from affinity.graph.census import Census, Split, take_census
from affinity.graph.counts import Counts, Strata, Survey
from affinity.graph.fleets import find_fleets
from affinity.graph.populations import find_split

MOST_SPLITS = 2


def stratify(counts: Counts, survey: Survey) -> Strata:
    if not len(counts.sites):
        return counts.strata
    # A floor drops the very pairs that show sites avoiding each other, so those are counted again.
    census = take_census(survey, head=0 if counts.floor.complete else ANCHOR_SITES)
    head_pairs = census.head_pairs
    if counts.floor.complete:
        lower = counts.shared[:ANCHOR_SITES, :ANCHOR_SITES].toarray()
        head_pairs = lower + lower.T
    fleets, census = find_fleets(counts, census, survey)
    splits: list[Split] = []

    def trial(split: Split) -> Census:
        return take_census(survey, fleets, (*splits, split))

    while len(splits) < MOST_SPLITS and (found := find_split(counts, census, head_pairs, trial)):
        split, census = found
        splits.append(split)
    return census.strata()
