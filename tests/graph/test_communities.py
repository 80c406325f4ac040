"""The sweep and the choice of distinct communities, on logs whose answer is known."""

import numpy as np
import pytest
from scipy import sparse

from affinity.graph.labels import label
from affinity.graph.metrics import paper_metrics
from benchmarks.quality_scores import planted_f1
from tests.graph.logs import browsing, columns_of, counts_of, find, plant


def found_in(visits, **settings):
    counts = counts_of(visits)
    return sorted(columns_of(counts, find(counts, **settings).communities), key=min)


def test_popularity_and_activity_alone_make_no_edge():
    counts = counts_of(browsing(np.random.default_rng(0), 5000, 400, pull=12))
    findings = find(counts)
    assert (len(findings.edges.src), findings.communities, findings.threshold.rule) == (0, (), "no_edges")
    assert findings.notes[0].startswith("No community was found")
    assert len(find(counts, method="paper", tau=0.69).edges.src) > 500


def test_groups_of_peers_are_found_once_each_at_the_usual_tau():
    rng = np.random.default_rng(0)
    visits = (rng.integers(3, size=(600, 1)) == np.arange(30) // 10) & (rng.random((600, 30)) < 0.8)
    assert found_in(visits) == [set(range(first, first + 10)) for first in (0, 10, 20)]
    assert find(counts_of(visits)).threshold.rule == "mutual"


@pytest.mark.parametrize("hub_rate", [0.55, 0.9])
def test_sites_in_two_communities_do_not_merge_them(hub_rate):
    rng = np.random.default_rng(1)
    visits = browsing(rng, 4000, 500)
    planted = [range(first, first + 12) for first in (440, 449, 458)]
    for sites in planted:
        plant(rng, visits, sites, rng.choice(4000, 300, False), np.where(np.arange(12) == 5, hub_rate, 0.55))
    assert found_in(visits) == [set(sites) for sites in planted]


def test_a_skipped_seed_becomes_a_sub_community_and_the_label_names_members():
    rng = np.random.default_rng(2)
    visits = np.c_[browsing(rng, 4000, 200), np.zeros((4000, 13), bool)]
    plant(rng, visits, range(200, 209), range(800), [1, 0.1, 0.25, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1])
    plant(rng, visits, range(209, 213), range(90), [1, 0.4, 0.4, 0.4])
    counts = counts_of(visits)
    community = find(counts, tau=0.7).communities[0]
    assert columns_of(counts, [community, *community.nested]) == [set(range(200, 213)), set(range(209, 213))]
    assert label(counts, community) == "s0200, s0202, s0203"


def test_tau_goes_down_when_users_have_one_or_two_sites():
    rng = np.random.default_rng(3)
    users = np.r_[np.arange(40_000), np.arange(20_000)]
    pull = 1 / np.arange(1, 11)
    sites = rng.integers(20, size=40_000)[users] * 10 + rng.choice(10, len(users), p=pull / pull.sum())
    visits = sparse.csr_array((np.ones(len(users), bool), (users, sites)))
    planted = [set(range(first, first + 10)) for first in range(0, 200, 10)]
    assert find(counts_of(visits)).threshold.rule == "lowered"
    assert planted_f1(planted, found_in(visits)) > 0.95
    assert planted_f1(planted, found_in(visits, tau=0.3)) < 0.1


@pytest.mark.parametrize("users", [20, 150])
def test_too_few_users_is_said_plainly(users):
    counts = counts_of(browsing(np.random.default_rng(0), users, 30))
    assert any("too few users (" in note and "--method paper" in note for note in find(counts).notes)
    assert not any("too few" in note for note in find(counts, method="paper").notes)


@pytest.mark.parametrize("method", ["adjusted", "paper"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 1), (9, 2), (60, 100)])
def test_degenerate_logs_give_a_result(method, shape):
    counts = counts_of(np.ones(shape, bool))
    findings = find(counts, method=method)
    sites = len(counts.sites)
    edges = sites * (sites - 1) if method == "paper" else 0
    assert paper_metrics(counts, findings)["sparsified_graph"]["edges"] == edges
