"""The quality targets that are cheap to check. benchmarks/quality.py has all of them, with more trials."""

from functools import cache

import numpy as np
import pytest

from affinity.synthetic.capture import planted_truth
from affinity.synthetic.settings import DEMO, CaptureSettings
from benchmarks.quality import BROWSING_SETS, PROXY_PAIRS
from benchmarks.quality_data import planted_log, public_log, table_4_graph
from benchmarks.quality_scores import find, planted_f1, table_4_score, two_way_f1

public = cache(public_log)


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        (DEMO, 0.98),
        (CaptureSettings(), 0.9),
        (CaptureSettings(regions=2), 0.9),
        (CaptureSettings(records=10**8, users=50_000, sites=20_000), 0.98),
    ],
    ids=["demo", "5,000 users", "two regions", "50,000 users"],
)
def test_planted_communities_come_back(settings, least):
    truth = [set(community["sites"]) for community in planted_truth(settings)["communities"]]
    assert planted_f1(truth, find(planted_log(settings).counts(), "adjusted").communities) >= least


@pytest.mark.parametrize("nodes", range(100, 700, 100))
def test_the_sweep_finds_the_tree_of_table_4(nodes):
    rng = np.random.default_rng(nodes)
    assert np.mean([table_4_score(table_4_graph(nodes, rng), nodes, "adjusted")[1] for _ in range(20)]) >= 0.95


def test_the_shuffle_keeps_every_total_and_destroys_every_community():
    log = planted_log(DEMO)
    shuffled = log.shuffled(np.random.default_rng(0))
    assert shuffled.visits.max() == 1
    for axis in 0, 1:
        assert shuffled.visits.sum(axis=axis).tolist() == log.visits.sum(axis=axis).tolist()
    assert find(shuffled.counts(), "adjusted").edges <= 0.01 * find(log.counts(), "adjusted").edges


@pytest.mark.parametrize("name", BROWSING_SETS)
def test_real_communities_are_distinct_and_not_chance(shared, name):
    log = public(shared / "data", name)
    counts = log.counts()
    found = find(counts, "adjusted")
    assert len(found.communities) == 20
    assert found.largest <= len(counts.sites) / 4
    assert found.most_jaccard <= 0.7
    assert found.covered >= {"third-parties": 400, "wikispeedia": 250}.get(name, 40)
    assert find(log.shuffled(np.random.default_rng(0)).counts(), "adjusted").edges <= 0.01 * found.edges


@pytest.mark.parametrize("name", BROWSING_SETS)
def test_halves_agree_better_than_leiden_does(shared, name):
    pytest.importorskip("networkit")
    halves = [half.counts() for half in public(shared / "data", name).halves(np.random.default_rng(0))]
    ours, leiden = ([find(counts, method) for counts in halves] for method in ("adjusted", "leiden"))
    assert two_way_f1(*(found.communities for found in ours)) > two_way_f1(*(found.communities for found in leiden))
    assert abs(ours[0].tau - ours[1].tau) <= 0.05


def test_sites_and_their_plumbing_share_a_community(shared):
    communities = find(public(shared / "data", "proxy").counts(), "adjusted", 50).communities
    assert [pair for pair in PROXY_PAIRS if not any(sites.issuperset(pair) for sites in communities)] == []


@pytest.mark.parametrize(("name", "tau"), [("third-parties", 0.66), ("msweb", 0.59), ("wikispeedia", 0.84)])
def test_rule_three_on_real_logs(shared, name, tau):
    assert find(public(shared / "data", name).counts(), "paper").tau == tau
