"""Why a pair of sites is or is not linked: the numbers, and the rule that decided."""

from dataclasses import dataclass

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.weights import LEAST_LIFT, LEAST_SHARED, Scales, lift_of, member_tau


@dataclass(frozen=True)
class Verdict:
    """On the edge from src to dst. For a pair below the floor, only `expected` is known."""

    shared_users: int | None
    affinity: float | None
    expected: float
    lift: float | None
    z: float | None
    weight: float | None
    kept: bool  # it is an edge
    member: bool  # src belongs to dst's community, if dst is a seed
    rule: str  # kept, member_only, below_tau, no_shared_users, below_floor, too_few_shared, chance or low_lift
    reason: str


@dataclass(frozen=True)
class Neighbours:
    """Parallel arrays over the sites that share users with one site. `out` is from that site, and `in` is to it."""

    sites: np.ndarray
    shared_users: np.ndarray
    expected: np.ndarray
    lift: np.ndarray
    z: np.ndarray
    affinity_out: np.ndarray
    affinity_in: np.ndarray
    weight_out: np.ndarray
    weight_in: np.ndarray
    candidate_out: np.ndarray  # passes every test but tau: it is an edge if its weight is at least tau
    candidate_in: np.ndarray


def neighbours(counts: Counts, site: int, method: str) -> Neighbours:
    shared = counts.shared_with(site)
    others = np.flatnonzero(shared)
    return _compare(Scales(counts, method), site, others, shared[others])


def judge_pair(counts: Counts, src: int, dst: int, method: str, tau: float) -> Verdict:
    scales = Scales(counts, method)
    shared = int(counts.shared[max(src, dst), min(src, dst)])
    pair = _compare(scales, src, np.array([dst]), np.array([shared]))
    expected, lift, z, weight = (float(values[0]) for values in (pair.expected, pair.lift, pair.z, pair.weight_out))
    if not shared and not counts.floor.complete:
        reason = "The pair is below the floor: it shares too few users to have been saved, or to make an edge."
        return Verdict(None, None, expected, None, None, None, False, False, "below_floor", reason)

    least = member_tau(tau, method)
    below = f"The weight, {_short_of(weight, tau)}, is below tau, {tau:g}"
    if not shared:
        rule, reason = "no_shared_users", "No user visits both sites."
    elif not pair.candidate_out[0]:
        rule, reason = _failed_test(shared, expected, lift, z, scales.least_z)
    elif weight >= tau:
        rule, reason = "kept", f"The weight, {weight:.3f}, is at least tau, {tau:g}."
    elif weight >= least:
        rule, reason = "member_only", f"{below}, but from {least:g} a site joins a seed's community."
    else:
        rule, reason = "below_tau", f"{below}."
    affinity = float(pair.affinity_out[0])
    return Verdict(
        shared, affinity, expected, lift, z, weight, rule == "kept", rule in ("kept", "member_only"), rule, reason
    )


def _failed_test(shared: int, expected: float, lift: float, z: float, least_z: float) -> tuple[str, str]:
    if shared < LEAST_SHARED:
        return "too_few_shared", f"An edge needs {LEAST_SHARED} shared users, and this pair has {shared}."
    if z < least_z:
        return "chance", (
            f"Chance can explain {shared:,} shared users where {expected:,.1f} are expected: "
            f"z is {z:.2f}, and an edge needs {least_z:.2f}."
        )
    return "low_lift", (
        f"The overlap is only {_short_of(lift, LEAST_LIFT)} times what chance gives, and an edge needs {LEAST_LIFT}."
    )


def _short_of(value: float, bar: float) -> str:
    """Three decimals, unless they would round it up to the bar that it misses."""
    return f"{value:.3f}" if round(value, 3) < bar else f"{value:.10g}"


def _compare(scales: Scales, site: int, others: np.ndarray, shared: np.ndarray) -> Neighbours:
    users, own = scales.counts.users, np.full_like(others, site)
    expected = scales.chance.expected(own, others)
    outward, inward = scales.edges(own, others, shared, least=0.0)
    return Neighbours(
        sites=others,
        shared_users=shared,
        expected=expected,
        lift=lift_of(shared, expected),
        z=scales.chance.z(own, others, shared - expected),
        affinity_out=shared / users[site],
        affinity_in=shared / users[others],
        weight_out=scales.weight(own, shared, expected),
        weight_in=scales.weight(others, shared, expected),
        candidate_out=np.isin(others, outward.dst),
        candidate_in=np.isin(others, inward.src),
    )
