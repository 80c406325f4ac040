"""Which pairs may be dropped when there are too many to keep, and which values of tau that rules out."""

import math

from affinity.graph.counts import Counts, PairFloor
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import PAPER_TAU, USUAL_TAU
from affinity.graph.weights import LEAST_SHARED, MEMBER_SHARE


def pair_floor(smallest_audience: int, settings: MethodSettings) -> PairFloor:
    """The highest floor that loses no edge or member under either method, at its usual tau or at the given one."""
    given = 1.0 if settings.tau == "auto" else settings.tau
    hundredths = math.floor(round(min(given, PAPER_TAU) * 100, 9))
    users = min(LEAST_SHARED, math.ceil(hundredths * int(smallest_audience) / 100))
    return PairFloor(share=min(given, USUAL_TAU) * MEMBER_SHARE, users=max(users, 1))


def lowest_tau(counts: Counts, method: str) -> float:
    """Below it, pairs that were dropped would have made edges or members."""
    floor = counts.floor
    if method != "paper":
        return floor.share / MEMBER_SHARE
    if floor.users <= 1 or not len(counts.users):
        return floor.share
    # The first hundredth above the affinity that the smallest site could have in a dropped pair.
    return max(floor.share, (100 * (floor.users - 1) // int(counts.users.min()) + 1) / 100)
