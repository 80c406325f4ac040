"""Anchors: popular sites that avoid each other, and the splits of users that grow from them."""

import numpy as np

from affinity.graph.census import Split
from affinity.graph.chance import LEAST_Z, Chance
from affinity.graph.counts import Counts

ANCHOR_SITES = 400
MOST_ANCHORS = 12
LEAST_AVOIDED = 8
# The fans of any small community spend less of their visits elsewhere, so a site of small reach must avoid more.
AVOIDED_LIFT = 0.5
WIDE_AVOIDED_LIFT = 0.8
WIDE_REACH = 0.15
LIFT_SLACK = 0.25
POINTS_PER_NAT = 1024


def avoiding_anchors(counts: Counts, pairs: np.ndarray) -> list[int]:
    """The site that misses most expected users, then by audience those that all anchors so far avoid.

    `pairs` is c(i,j) among the most visited sites.
    """
    chance = Chance(counts.strata)
    a, b = np.indices(pairs.shape).reshape(2, -1)
    expected = chance.expected(a, b).reshape(pairs.shape)
    wide = counts.users[: len(pairs), np.newaxis] >= WIDE_REACH * counts.total_users
    avoids = (pairs < np.where(wide, WIDE_AVOIDED_LIFT, AVOIDED_LIFT) * expected) & ~np.eye(len(pairs), dtype=bool)
    a, b = avoids.nonzero()
    avoids[a, b] = chance.z(a, b, (pairs - expected)[a, b]) <= -LEAST_Z
    aloof = avoids.sum(axis=1) >= LEAST_AVOIDED
    if not aloof.any():
        return []
    anchors = [int(np.argmax(np.round(((expected - pairs) * avoids).sum(axis=1) * aloof, 6)))]
    # Sites that avoid each other far less than the first two do belong to some lesser division.
    lift = pairs / np.where(avoids, expected, 1)
    avoids &= lift <= lift[anchors[0], np.argmax(avoids[anchors[0]])] + LIFT_SLACK
    while len(anchors) < MOST_ANCHORS and (others := avoids[anchors].all(axis=0)).any():
        anchors.append(int(np.argmax(others)))
    return anchors


def by_anchor(anchors: list[int]) -> Split:
    """Class p holds those who visit anchor p and no other. Class 0 holds the rest."""
    points = np.c_[np.zeros(len(anchors), np.int64), 2 * np.eye(len(anchors), dtype=np.int64) - 1]
    return Split(np.array(anchors), points, np.zeros(len(anchors) + 1, np.int64))


def by_likelihood(sizes: np.ndarray, visitors: np.ndarray) -> Split:
    """Naive Bayes, with each visit a draw from the population's own popularity of sites."""
    shares = (visitors + 0.5) / (visitors + 0.5).sum(axis=1, keepdims=True)
    points, head_start = (np.rint(POINTS_PER_NAT * np.log(x)).astype(np.int64) for x in (shares.T, sizes + 0.5))
    return Split(np.arange(visitors.shape[1]), points, head_start)
