"""Populations and fleets, and what `stratify` promises to the Spark job."""

import pickle
from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pytest
from pyspark import cloudpickle
from scipy import sparse

from affinity.graph.counts import PairFloor, Strata, UserBlock
from affinity.graph.strata import stratify
from affinity.synthetic.settings import CaptureSettings
from benchmarks.quality_data import planted_log
from tests.graph.logs import browsing, columns_of, counts_of, find, plant


@cache
def capture(**settings):
    log = planted_log(CaptureSettings(records=10**9, **settings))
    return log, log.counts()


def survey_in_blocks(log, counts, blocks):
    """The strata, and the number of passes, with users shuffled into blocks of which one is empty."""
    visited = log.visits[:, [log.names.index(site) for site in counts.sites]].sorted_indices().astype(np.int32)
    parts = [*np.array_split(np.random.default_rng(blocks).permutation(visited.shape[0]), blocks), np.arange(0)]
    passes = []

    def survey(tabulate):
        passes.append(pickle.loads(cloudpickle.dumps(tabulate)))
        results = (passes[-1](UserBlock(visited[part], np.diff(log.visits.indptr)[part])) for part in parts)
        return reduce(lambda one, other: tuple(a + b for a, b in zip(one, other, strict=True)), results)

    single = Strata(np.array([counts.total_users]), counts.users[np.newaxis])
    return stratify(replace(counts, strata=single), survey), len(passes)


def assert_same(one, other):
    assert one.groups == other.groups
    assert one.sizes.tolist() == other.sizes.tolist()
    assert one.visitors.tolist() == other.visitors.tolist()


def test_one_population_costs_one_pass():
    strata, passes = survey_in_blocks(*capture(), blocks=3)
    assert (passes, strata.groups) == (1, ())


def test_strata_do_not_depend_on_blocks_order_or_floor_and_hold_everyone():
    log, counts = capture(regions=2, fleet=40, crawler_sites=300)
    assert set(counts.strata.groups) == {"population 1", "population 2", "fleet 1"}
    assert counts.strata.sizes.sum() == counts.total_users == 5043
    assert counts.strata.visitors.sum(axis=0).tolist() == counts.users.tolist()
    assert_same(survey_in_blocks(log, counts, blocks=7)[0], counts.strata)

    floor, pairs = PairFloor(0.15, 5), counts.shared.tocoo()
    pairs.data *= floor.keeps(pairs.data, counts.users[pairs.row])
    floored = replace(counts, shared=sparse.csr_array(pairs), floor=floor)
    assert_same(survey_in_blocks(log, floored, blocks=2)[0], counts.strata)


def test_edges_do_not_depend_on_top():
    log, counts = capture()
    wide, narrow = (find(some, tau=0.3).edges for some in (counts, log.counts(top=300)))
    wide = wide.take((wide.src < 300) & (wide.dst < 300))
    assert len(narrow.src) > 500
    np.testing.assert_allclose(wide.weight, narrow.weight)


def test_no_stratum_is_one_or_two_users():
    assert capture(crawlers=1)[1].strata.sizes.min() >= 3


def test_a_fleet_makes_no_edges_and_is_reported():
    _, counts = capture(fleet=30, crawler_sites=80, planted=0)
    findings = find(counts)
    assert len(findings.edges.src) == 0
    assert any(note.startswith("30 users visit nearly the same list") for note in findings.notes)
    blind = replace(counts, strata=Strata(np.array([counts.total_users]), counts.users[np.newaxis]))
    assert len(find(blind).edges.src) > 1000


@pytest.mark.parametrize(
    ("shares", "abroad"),
    [([0.5, 0.5], [0.2, 0.2]), ([0.92, 0.08], [0.03, 0.03]), ([0.6, 0.3, 0.1], [0.05] * 3), ([0.7, 0.3], [0.01, 1])],
    ids=["leaky", "small minority", "three", "bilingual minority"],
)
def test_populations_leave_only_their_own_communities(shares, abroad):
    rng = np.random.default_rng(0)
    region = rng.choice(len(shares), 6000, p=shares)
    home = region[:, np.newaxis] == np.arange(900) % len(shares)
    visits = browsing(rng, 6000, 900, pull=16) & (home | (rng.random(home.shape) < np.array(abroad)[region, None]))
    visits = np.c_[visits, np.zeros((6000, 60), bool)]
    planted = [range(first, first + 10) for first in range(900, 960, 10)]
    for turn, sites in enumerate(planted):
        plant(rng, visits, sites, rng.choice(np.flatnonzero(region == turn % len(shares)), 150, False), 0.7)
    counts = counts_of(visits)
    findings = find(counts)
    assert sorted(columns_of(counts, findings.communities), key=min) == [set(sites) for sites in planted]
    assert sum("keeps to its own sites" in note for note in findings.notes) == len(shares)


def test_large_exclusive_communities_are_not_taken_for_populations_or_fleets():
    rng = np.random.default_rng(0)
    counts = counts_of((rng.integers(3, size=(900, 1)) == np.arange(180) // 60) & (rng.random((900, 180)) < 0.7))
    assert counts.strata.groups == ()
    assert [len(community.members) for community in find(counts).communities] == [60, 60, 60]


def test_a_lone_heavy_user_cannot_be_read_off_a_stratum():
    rng = np.random.default_rng(0)
    visits = browsing(rng, 3000, 900, pull=3)
    visits[0] = rng.random(900) < 0.6
    counts = counts_of(visits)
    own = visits[0, [int(site[1:]) for site in counts.sites]]
    assert counts.strata.sizes.sum() == counts.total_users
    assert max(np.mean((visitors > 0) == own) for visitors in counts.strata.visitors) < 0.7
    assert len(find(counts).edges.src) == 0
