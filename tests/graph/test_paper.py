"""The paper's rule, against its worked example and against the equations written out in plain loops."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from affinity.graph.counts import Counts, Strata
from affinity.graph.findings import Edges
from affinity.graph.method import find_communities
from affinity.graph.metrics import paper_metrics
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import scale_free_fit
from tests.graph.logs import counts_of, edge_set, find, with_communities

# Table 2 of Liu and Ansari (2014), in hundredths, and the audiences that it implies.
AUDIENCES = [200, 80, 100, 120, 60, 100, 60, 80, 60, 100, 90, 90]
TABLE_2 = [
    [0, 32, 40, 45, 27, 15, 15, 10, 15, 0, 0, 8],
    [80, 0, 25, 0, 0, 13, 25, 0, 0, 0, 38, 0],
    [80, 20, 0, 30, 0, 0, 0, 0, 0, 0, 0, 0],
    [75, 0, 25, 0, 25, 0, 0, 13, 0, 0, 0, 0],
    [90, 0, 0, 50, 0, 80, 25, 20, 0, 0, 0, 0],
    [0, 10, 0, 0, 48, 0, 42, 64, 48, 0, 64, 20],
    [50, 33, 0, 0, 25, 70, 0, 0, 10, 50, 15, 0],
    [25, 0, 0, 18, 15, 80, 0, 0, 0, 0, 0, 70],
    [50, 0, 0, 0, 0, 80, 10, 0, 0, 70, 0, 80],
    [0, 0, 0, 0, 0, 0, 30, 0, 42, 0, 63, 56],
    [0, 33, 0, 0, 0, 71, 10, 0, 0, 70, 0, 33],
    [0, 0, 0, 11, 0, 22, 0, 62, 53, 70, 33, 0],
]


def worked_example(**settings):
    """No log can produce Table 2, so its edges are given directly."""
    users, table = np.array(AUDIENCES), np.array(TABLE_2) / 100
    src, dst = table.nonzero()
    edges = Edges(src, dst, users[src] * table[src, dst], table[src, dst], np.ones(len(src)), table[src, dst])
    strata = Strata(np.array([1000]), users[np.newaxis])
    counts = Counts(
        np.array(list("abcdefghijkl"), object), users, users, users, 1000, sparse.csr_array((12, 12)), strata
    )
    return counts, find_communities(counts, MethodSettings(method="paper", communities=3, **settings), edges)


@pytest.mark.parametrize("tau", [0.65, 0.69, 0.7])
def test_worked_example(tau):
    counts, findings = worked_example(tau=tau)
    assert len(findings.edges.src) == 14
    found = [("".join(counts.sites[community.members]), community.influence) for community in findings.communities]
    assert found == [("abcde", 330), ("feghik", 195), ("jikl", 155)]


def test_weighted_influence_divides_by_kept_edges_only():
    first = worked_example(tau=0.69, weighted=True)[1].communities[0]
    assert first.influence == pytest.approx(80 + 100 + 120 + 60 * 0.9 / (0.9 + 0.8))


def test_metrics_of_the_worked_example():
    metrics = paper_metrics(*worked_example(tau=0.69))
    assert metrics["sparsified_graph"] == pytest.approx(
        {"edges": 14, "mean_in_degree": 14 / 12, "max_in_degree": 5, "std_in_degree": np.std([4, 5, 3, 2] + [0] * 8)},
        abs=1e-5,
    )
    assert metrics["seeds"][0] == {
        "seed": "a",
        "in_degree": 4,
        "mean_member_users": 90,
        "mean_member_out_degree": 1.25,
        "influence": 330,
        "mean_member_weight_ratio": pytest.approx((3 + 1.7 / 0.9) / 4, abs=1e-5),
        "weighted_influence": pytest.approx(300 + 60 * 0.9 / 1.7, abs=1e-5),
    }


def test_affinity_right_on_tau_passes():
    visits = np.zeros((300, 2), bool)
    visits[:200, 0] = visits[131:231, 1] = True
    for hundredths, edges in (69, {(1, 0)}), (70, set()):
        assert edge_set(find(counts_of(visits), method="paper", tau=hundredths / 100).edges) == edges


def plain_fit(degrees):
    low, high, bins = min(degrees), max(degrees), round(math.sqrt(len(degrees)))
    if low == high:
        return math.nan
    places = [min(math.floor(Fraction(degree - low, high - low) * bins) + 1, bins) for degree in degrees]
    xs = sorted(set(places))
    ys = [math.log10(places.count(x) / len(places)) for x in xs]
    if len(xs) < 3 or len(set(ys)) == 1:
        return math.nan
    correlation = statistics.correlation([math.log10(x) for x in xs], ys)
    return correlation**2 if correlation < 0 else math.nan


@pytest.mark.parametrize("seed", range(6))
def test_matches_the_equations_on_sets(seed):
    visits = with_communities(seed, users=60 + 40 * seed)
    counts = counts_of(visits)
    audiences = [set(np.flatnonzero(visits[:, int(site[1:])])) for site in counts.sites]
    sites = range(len(audiences))
    affinity = {(i, j): Fraction(len(audiences[i] & audiences[j]), len(audiences[i])) for i in sites for j in sites}
    graphs = [{(i, j) for (i, j), a in affinity.items() if i != j and a >= Fraction(t, 100)} for t in range(50, 101)]
    fits = [plain_fit([sum(dst == site for _, dst in graph) for site in sites]) for graph in graphs]
    step = next((step for step, fit in enumerate(fits) if fit > 0.8), None)
    step = int(np.nanargmax(fits)) if step is None else step
    received = dict.fromkeys(sites, Fraction(0))
    for src, dst in graphs[step]:
        received[dst] += Fraction(len(audiences[src]), sum(other == src for other, _ in graphs[step]))
    seeds = sorted((site for site in sites if received[site]), key=lambda site: (-received[site], counts.sites[site]))

    findings = find(counts, method="paper", communities=5)
    assert findings.threshold.tau == (50 + step) / 100
    assert findings.threshold.rule == ("scale_free" if fits[step] > 0.8 else "best_fit")
    np.testing.assert_allclose(findings.threshold.fit, fits)
    assert findings.threshold.edges.tolist() == [len(graph) for graph in graphs]
    assert edge_set(findings.edges) == graphs[step]
    assert [community.members.tolist() for community in findings.communities] == [
        [seed, *sorted(src for src, dst in graphs[step] if dst == seed)] for seed in seeds[:5]
    ]
    pairs = sum(a > 0 for (i, j), a in affinity.items() if i != j)
    assert paper_metrics(counts, findings)["affinity_graph"]["edges"] == pairs


def test_a_rising_or_two_point_histogram_is_no_fit():
    assert scale_free_fit(np.repeat([0, 1, 2], [6, 3, 2])) == pytest.approx(1)
    assert math.isnan(scale_free_fit(np.repeat([0, 1, 2], [1, 3, 7])))
    assert math.isnan(scale_free_fit(np.repeat([0, 2], [8, 3])))


def test_says_when_reach_alone_exceeds_tau():
    counts = counts_of(with_communities(0))
    reach = counts.users[0] / counts.total_users
    assert any("reach alone" in note for note in find(counts, method="paper", tau=reach - 0.01).notes)
    assert not any("reach alone" in note for note in find(counts, method="paper", tau=reach + 0.01).notes)
