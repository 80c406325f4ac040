"""What the reader of a result should know about it, in plain sentences."""

from collections.abc import Iterator

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Threshold
from affinity.graph.labels import some_names
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import LEAST_LINKED_SITES

FEW_USERS = 50
# Up to here, an empty result more likely means too little evidence than no communities.
FEW_USERS_IF_EMPTY = 300


def notes_on(
    counts: Counts, settings: MethodSettings, threshold: Threshold, communities: tuple[Community, ...]
) -> Iterator[str]:
    if not communities:
        yield f"No community was found: no edge has a weight of {threshold.tau:g} or more."
    if settings.method == "paper":
        yield from _reach(counts, threshold.tau, communities)
        return
    if counts.total_users < (FEW_USERS if communities else FEW_USERS_IF_EMPTY):
        yield (
            f"There are too few users ({counts.total_users}) to tell most overlaps from chance. "
            "Add more logs, or use --method paper, which makes no such test."
        )
    elif not counts.floor.complete and _wants_lower_tau(threshold):
        yield (
            "Ties in this log are weak, and weak ties were left out of the counts to save space. "
            "To see them, run on the logs again with a smaller --top or a lower --tau."
        )
    yield from _groups(counts)


def _wants_lower_tau(threshold: Threshold) -> bool:
    return threshold.rule == "floor" or (threshold.rule != "given" and threshold.edges[0] < LEAST_LINKED_SITES)


def _reach(counts: Counts, tau: float, communities: tuple[Community, ...]) -> Iterator[str]:
    seeds = np.array([community.seed for community in communities], int)
    wide = seeds[counts.users[seeds] / max(counts.total_users, 1) > tau]
    if len(wide):
        yield (
            f"The reach alone of {len(wide)} of the {len(seeds)} seeds exceeds tau ({some_names(counts, wide)}), so "
            "unrelated sites point to them by chance. --method adjusted corrects for that."
        )


def _groups(counts: Counts) -> Iterator[str]:
    strata = counts.strata
    for group in dict.fromkeys(strata.groups):
        within = np.array(strata.groups) == group
        users, visitors = int(strata.sizes[within].sum()), strata.visitors[within].sum(axis=0)
        excess = visitors - counts.users * (users / counts.total_users)
        typical = some_names(counts, np.argsort(-excess, kind="stable")[:3])
        if group.startswith("fleet"):
            yield (
                f"{users:,} users visit nearly the same list of sites (such as {typical}), as a fleet of crawlers "
                "does. They stay in the counts, but make no edges."
            )
        elif "population 2" in strata.groups and users >= FEW_USERS:
            yield (
                f"{group.capitalize()} ({users:,} users) keeps to its own sites, such as {typical}. "
                "Its users are compared only with each other."
            )
