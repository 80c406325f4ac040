"""The adjusted weights against a plain twin, and verdicts and floors against whole graphs."""

import tracemalloc
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse, stats

from affinity.errors import UsageError
from affinity.graph import chance, weights
from affinity.graph.chance import Chance
from affinity.graph.counts import Counts, Strata
from affinity.graph.floor import pair_floor
from affinity.graph.method import find_communities, lowest_tau, weigh
from affinity.graph.settings import MethodSettings
from affinity.graph.verdict import judge_pair, neighbours
from tests.graph.logs import browsing, columns_of, counts_of, edge_set, find, number, plant, with_communities

METHODS = ["adjusted", "paper"]


@pytest.fixture(scope="module")
def counts():
    return counts_of(with_communities(1, users=700, sites=80))


def floored(counts, settings):
    floor, pairs = pair_floor(counts.users.min(), settings), counts.shared.tocoo()
    kept = floor.keeps(pairs.data, counts.users[pairs.row])
    shared = sparse.csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), pairs.shape)
    return replace(counts, shared=shared, floor=floor)


@pytest.mark.parametrize(("pairs_at_once", "product_gain"), [(10**6, 10**6), (37, 0)])
def test_matches_hypergeometric_sums(counts, monkeypatch, pairs_at_once, product_gain):
    monkeypatch.setattr(weights, "PAIRS_AT_ONCE", pairs_at_once)
    monkeypatch.setattr(chance, "PRODUCT_GAIN", product_gain)
    shared, wanted = (counts.shared + counts.shared.T).toarray(), {}
    for i, j in permutations(range(len(counts.sites)), 2):
        e = v = third = 0.0
        for m, h in zip(counts.strata.sizes.tolist(), counts.strata.visitors.tolist(), strict=True):
            e += h[i] * h[j] / m
            variance = h[i] * h[j] * (m - h[i]) * (m - h[j]) / (m * m * (m - 1))
            v += variance
            third += variance * (m - 2 * h[i]) * (m - 2 * h[j]) / (m * (m - 2))
        surplus = shared[i, j] - e - 0.5
        if shared[i, j] >= 5 and surplus > 0 and shared[i, j] / e >= 1.05:
            scale = max(third / v, 1e-4)
            mean = v / scale**2
            seen = mean + surplus / scale
            if 2 * (seen * np.log(seen / mean) - seen + mean) >= 4.6**2:
                wanted[i, j] = (shared[i, j] / e, (shared[i, j] - e) / (counts.users[i] - e))
    edges = weigh(counts, "adjusted")
    assert len(wanted) > 30
    assert list(zip(edges.src, edges.dst, strict=True)) == sorted(wanted)
    np.testing.assert_allclose(np.c_[edges.lift, edges.weight], [wanted[pair] for pair in sorted(wanted)])


@pytest.mark.parametrize(("users", "a", "b", "shared"), [(10_000, 50, 100, 5), (150, 70, 80, 52), (5000, 300, 40, 14)])
def test_z_is_close_to_the_exact_tail(users, a, b, shared):
    pair = np.array([0]), np.array([1])
    z = Chance(Strata(np.array([users]), np.array([[a, b]]))).z(*pair, np.array([shared - a * b / users]))
    assert z[0] == pytest.approx(stats.norm.isf(stats.hypergeom.sf(shared - 1, users, a, b)), abs=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_verdicts_agree_with_the_graph(counts, method):
    findings = find(counts, method=method, tau=0.4)
    edges, candidates = edge_set(findings.edges), edge_set(weigh(counts, method))
    verdicts = {}
    for community in findings.communities[:4]:
        seed = community.seed
        for site in set(range(len(counts.sites))) - {seed}:
            verdict = judge_pair(counts, site, seed, method, 0.4)
            verdicts[verdict.rule] = verdict
            assert (verdict.kept, verdict.member) == ((site, seed) in edges, site in community.members)
        around = neighbours(counts, seed, method)
        assert {(seed, site) for site in around.sites[around.candidate_out]} == {e for e in candidates if e[0] == seed}
        assert {(site, seed) for site in around.sites[around.candidate_in]} == {e for e in candidates if e[1] == seed}
    assert set(verdicts) >= ({"kept", "below_tau"} if method == "paper" else {"kept", "member_only", "chance"})


@pytest.mark.parametrize("method", METHODS)
def test_saved_candidates_give_the_same_findings(counts, method):
    for tau in "auto", 0, 0.01, 0.35, 1:
        settings = MethodSettings(method=method, tau=tau)
        direct, reused = find_communities(counts, settings), find_communities(counts, settings, weigh(counts, method))
        assert edge_set(direct.edges) == edge_set(reused.edges)
        assert direct.threshold.edges.tolist() == reused.threshold.edges.tolist()
        assert columns_of(counts, direct.communities) == columns_of(counts, reused.communities)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tau", [0, 0.07, 0.125, 0.29, 0.3, 0.405, 0.5, 0.9])
def test_the_floor_loses_no_edge_or_member(method, tau):
    whole = counts_of(with_communities(2, sites=300))
    settings = MethodSettings(method=method, tau=tau)
    cut = floored(whole, settings)
    assert (cut.shared.nnz < whole.shared.nnz) == (tau > 0)
    for lowest in tau, lowest_tau(cut, method):
        one, other = (find(counts, method=method, tau=lowest) for counts in (whole, cut))
        assert edge_set(one.edges) == edge_set(other.edges)
        assert columns_of(whole, one.communities) == columns_of(cut, other.communities)


def test_below_the_floor_is_refused_and_never_called_zero():
    whole = counts_of(with_communities(2, sites=300))
    cut = floored(whole, MethodSettings())
    assert (cut.floor.share, cut.floor.users) == (0.15, 3)
    assert (lowest_tau(cut, "adjusted"), lowest_tau(cut, "paper")) == (0.3, 0.41)
    with pytest.raises(UsageError, match=r"Use 0\.3 or more"):
        find(cut, tau=0.29)
    src, dst = (int(axis[0]) for axis in (whole.shared - cut.shared).nonzero())
    verdict = judge_pair(cut, src, dst, "adjusted", 0.3)
    assert (verdict.shared_users, verdict.rule, verdict.kept) == (None, "below_floor", False)


def test_a_true_satellite_of_a_universal_site_is_linked():
    rng = np.random.default_rng(0)
    visits = browsing(rng, 20_000, 40)
    visits[:, 0] = rng.random(len(visits)) < 0.96
    visits[:, 5] &= visits[:, 0]
    counts = counts_of(visits)
    findings = find(counts)
    assert edge_set(findings.edges) == {(number(counts, 5), 0)}
    assert findings.edges.lift[0] < 1.05
    assert findings.universal.tolist() == [0]


def test_a_universal_site_that_a_few_devices_miss_draws_no_edges():
    rng = np.random.default_rng(0)
    visits = np.c_[np.ones(20_000, bool), browsing(rng, 20_000, 40), np.zeros((20_000, 8), bool)]
    visits[:150] = np.arange(49) > 40
    counts = counts_of(visits)
    verdict = judge_pair(counts, 1, 0, "adjusted", 0.3)
    assert (verdict.weight, verdict.rule) == (1, "low_lift")
    assert 0 not in find(counts).edges.dst


def test_many_small_sites_do_not_cost_a_satellite_its_edge():
    rng = np.random.default_rng(0)
    visits = sparse.random_array((20_000, 2500), density=0.0005, rng=rng).toarray() > 0
    visits[:, :1100] = rng.random((20_000, 1100), np.float32) < 0.01
    visits[:, 0] = rng.random(len(visits)) < 0.96
    visits[:, 5] = visits[:, 0] & (rng.random(len(visits)) < 0.2)
    for top in 1000, 2500:
        assert judge_pair(counts_of(visits, top=top), 1, 0, "adjusted", 0.3).kept


def test_a_near_miss_is_not_rounded_up_to_tau():
    visits = np.c_[np.ones(2500, bool), np.arange(2500) < 1249]
    assert judge_pair(counts_of(visits), 0, 1, "paper", 0.5).reason == "The weight, 0.4996, is below tau, 0.5."


def test_a_floor_that_stops_the_sweep_is_reported():
    rng = np.random.default_rng(0)
    visits = browsing(rng, 6000, 100)
    for first in range(40, 100, 10):
        plant(rng, visits, range(first, first + 10), rng.choice(6000, 900, False), np.r_[0.6, np.full(9, 0.3)])
    visits[:, 39] &= visits[:, 0]  # one strong tie, so that the result is not plainly empty
    whole = counts_of(visits)
    free, held = find(whole), find(floored(whole, MethodSettings()))
    assert (free.threshold.rule, held.threshold.rule, held.threshold.tau) == ("lowered", "floor", 0.3)
    assert [any("smaller --top" in note for note in findings.notes) for findings in (free, held)] == [False, True]


def test_memory_does_not_grow_with_sites_times_taus_or_strata():
    sites, strata = 50_000, Strata(np.full(40, 1000), np.ones((40, 50_000), np.int64))
    users = strata.visitors.sum(axis=0)
    shared = sparse.csr_array(([30], ([sites - 1], [0])), (sites, sites))
    counts = Counts(np.arange(sites).astype(str).astype(object), users, users, users, 40_000, shared, strata)
    tracemalloc.start()
    try:
        assert len(find(counts).edges.src) == 2
        assert tracemalloc.get_traced_memory()[1] < 100 * sites
    finally:
        tracemalloc.stop()
