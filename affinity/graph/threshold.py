"""Step 2: the sweep of tau over the in-degree distribution (Eqs. 2 to 9, and Rule III)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from affinity.graph.findings import Edges, Threshold
from affinity.graph.settings import MethodSettings
from affinity.graph.weights import member_tau

PAPER_TAU = 0.5
GOOD_FIT = 0.8
USUAL_TAU = 0.3
FAINTEST_TAU = 0.01
# The strongest ties of a log are those of a tenth of its linked sites, or of this many sites if that is fewer.
STRONGEST_SITES = 50
# A few pairs pass the test of significance by chance, and are no reason to lower tau.
LEAST_LINKED_SITES = 10
LEVELLED = 0.85  # the share of edges that outlast one more step, once the noise is gone


class Sweep(NamedTuple):
    """What the in-degrees look like at each tau."""

    taus: np.ndarray
    edges: np.ndarray
    fit: np.ndarray
    heavy_tailed: np.ndarray  # their standard deviation is at least their mean
    mostly_zero: np.ndarray  # half the sites or more have no in-edge


def sweep_start(method: str) -> float:
    return PAPER_TAU if method == "paper" else FAINTEST_TAU


def choose_threshold(candidates: Edges, sites: int, settings: MethodSettings, lowest: float = 0.0) -> Threshold:
    """Sweep tau in steps of 0.01, each afresh, and never below `lowest`."""
    taus = np.arange(101) / 100
    taus = taus[taus >= max(sweep_start(settings.method), lowest)]
    shapes = [
        (degrees.sum(), scale_free_fit(degrees), _is_heavy_tailed(degrees), 2 * np.count_nonzero(degrees) <= sites)
        for degrees in in_degrees(candidates, sites, taus)
    ]
    sweep = Sweep(taus, *map(np.array, zip(*shapes, strict=True)))
    if settings.tau != "auto":
        choice = settings.tau, "given", "Tau was given."
    elif settings.method == "paper":
        choice = _rule_three(taus, sweep.fit)
    else:
        choice = _steady_rule(sweep, candidates, sites)
    return Threshold(float(choice[0]), choice[1], choice[2], taus, sweep.edges, sweep.fit)


def in_degrees(edges: Edges, sites: int, taus: np.ndarray) -> Iterator[np.ndarray]:
    """Eq. 3 at each tau in turn. All at once would take gigabytes at millions of sites."""
    passed = np.searchsorted(taus, edges.weight, side="right").astype(np.uint8)
    by_step = edges.dst[np.argsort(passed, kind="stable")]
    degrees = np.bincount(edges.dst, minlength=sites)
    for lost in np.split(by_step, np.bincount(passed, minlength=len(taus)).cumsum())[: len(taus)]:
        degrees = degrees - np.bincount(lost, minlength=sites)
        yield degrees


def _is_heavy_tailed(degrees: np.ndarray) -> bool:
    """In whole numbers, since half the sites with one in-edge each lie right on the line."""
    return len(degrees) * int(degrees @ degrees) >= 2 * int(degrees.sum()) ** 2


def scale_free_fit(degrees: np.ndarray) -> float:
    """Eq. 9 over the occupied bins. NaN unless at least three are occupied and the line through them falls."""
    if not degrees.any() or degrees.min() == degrees.max():
        return np.nan
    bins = round(len(degrees) ** 0.5)
    histogram = np.bincount(np.minimum((degrees - degrees.min()) * bins // np.ptp(degrees), bins - 1))
    occupied = np.flatnonzero(histogram)
    if len(occupied) < 3 or np.ptp(histogram[occupied]) == 0:
        return np.nan
    correlation = np.corrcoef(np.log10(occupied + 1), np.log10(histogram[occupied]))[0, 1]
    return float(correlation**2) if correlation < 0 else np.nan


def _rule_three(taus: np.ndarray, fit: np.ndarray) -> tuple[float, str, str]:
    if np.isnan(fit).all():
        return taus[0], "no_fit", "No tau gives in-degrees that fall like a power law, so the lowest was taken."
    if (fit > GOOD_FIT).any():
        at = np.argmax(fit > GOOD_FIT)
        return taus[at], "scale_free", f"The first tau whose scale-free fit ({fit[at]:.3f}) is above {GOOD_FIT}."
    at = np.nanargmax(fit)
    return taus[at], "best_fit", f"No tau has a scale-free fit above {GOOD_FIT}, so the best ({fit[at]:.3f}) was taken."


def _steady_rule(sweep: Sweep, candidates: Edges, sites: int) -> tuple[float, str, str]:
    """Start at the usual tau. Go down if even the strongest ties are weak, and up if the graph looks like noise."""
    taus, edges = sweep.taus, sweep.edges
    at = int(np.searchsorted(taus, USUAL_TAU))
    # Under a pair floor, ties are known as far down as members of the lowest tau.
    strongest = _strongest_ties(candidates, max(member_tau(taus[0], "adjusted"), FAINTEST_TAU))
    if taus[0] > FAINTEST_TAU and strongest / 2 < taus[0]:
        reason = f"Even the strongest ties weigh only about {strongest:.2f}, but the pair floor allows no lower tau."
        return taus[0], "floor", reason
    lowered = int(np.searchsorted(taus, strongest / 2))
    if lowered < at:
        reason = f"Even the strongest ties weigh only about {strongest:.2f}, so tau was lowered to half of that."
        return taus[lowered], "lowered", reason
    if not edges[at]:
        return taus[at], "no_edges", "No edge reaches the usual tau, and too few weaker ones are known to lower it."
    if sweep.heavy_tailed[at]:
        return taus[at], "heavy_tailed", "The in-degrees are already heavy-tailed at the usual tau."
    if _mutual_share(candidates.take(candidates.weight >= taus[at]), sites) >= 0.5:
        return taus[at], "mutual", "The in-degrees are even, but most edges are mutual: groups of peers, not noise."
    levelled = np.r_[edges[1:], 0] > LEVELLED * edges
    thinned = sweep.mostly_zero & levelled & (taus >= taus[at])
    if not thinned.any():
        return taus[at], "even", "No tau makes the in-degrees heavy-tailed, so the usual one was kept."
    reason = "The in-degrees were even, as in noise, so tau rose until half were 0 and the edge count levelled off."
    return taus[np.argmax(thinned)], "raised", reason


def _strongest_ties(candidates: Edges, least: float) -> float:
    best = candidates.strongest_out()
    linked = np.sort(best[best >= least])[::-1]
    return float(linked[min(len(linked) // 10, STRONGEST_SITES)]) if len(linked) >= LEAST_LINKED_SITES else 1.0


def _mutual_share(edges: Edges, sites: int) -> float:
    src, dst = edges.src.astype(np.int64), edges.dst.astype(np.int64)
    return float(np.isin(dst * sites + src, src * sites + dst, assume_unique=True).mean())
