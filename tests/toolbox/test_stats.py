from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, special

from affinity.analysis.toolbox import distances as distances_module
from affinity.analysis.toolbox import triangles as triangles_module
from affinity.analysis.toolbox.degrees import fit_power_law
from affinity.analysis.toolbox.distances import distances
from affinity.analysis.toolbox.stats import describe
from affinity.analysis.toolbox.triangles import triangles
from tests.toolbox.graphs import network_of, random_graph

LARGER = {
    "scale-free": lambda: nx.powerlaw_cluster_graph(1500, 2, 0.5, seed=1),
    "small world": lambda: nx.connected_watts_strogatz_graph(1200, 6, 0.03, seed=1),
    "star": lambda: nx.star_graph(1100),
    "too small for sketches": lambda: nx.powerlaw_cluster_graph(300, 2, 0.3, seed=2),
}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_exact_statistics_agree_with_networkx(seed, directed):
    graph = random_graph(seed, directed=directed)
    plain = graph.to_undirected()
    stats = describe(network_of(graph))

    assert (stats["sites"], stats["edges"]) == (len(graph), graph.number_of_edges())
    assert dict(stats["degrees"]["all"]["histogram"]) == Counter(dict(plain.degree).values())
    assert stats["degree_correlation"] == pytest.approx(nx.degree_assortativity_coefficient(plain))
    assert dict(stats["components"]["weak"]["histogram"]) == Counter(map(len, nx.connected_components(plain)))
    if directed:
        assert dict(stats["degrees"]["in"]["histogram"]) == Counter(dict(graph.in_degree).values())
        assert dict(stats["degrees"]["out"]["histogram"]) == Counter(dict(graph.out_degree).values())
        assert stats["components"]["strong"]["count"] == nx.number_strongly_connected_components(graph)

    clustering = stats["clustering"]
    assert clustering["triangles"] == sum(nx.triangles(plain).values()) // 3
    assert clustering["transitivity"] == pytest.approx(nx.transitivity(plain))
    assert clustering["average_clustering"] == pytest.approx(nx.average_clustering(plain))

    giant = plain.subgraph(max(nx.connected_components(plain), key=len))
    hops = np.array([hop for _, row in nx.all_pairs_shortest_path_length(giant) for hop in row.values() if hop])
    found = stats["distances"]
    assert found["hop_plot"] == pytest.approx([(hops <= most).mean() for most in range(1, hops.max() + 1)])
    assert found["average_diameter"] == pytest.approx(hops.mean())
    assert found["effective_diameter"] == np.quantile(hops, 0.9, method="inverted_cdf")
    assert found["diameter"] == nx.diameter(giant)
    assert not clustering["estimated"]
    assert not found["estimated"]


@pytest.mark.parametrize("kind", LARGER)
def test_estimates_fall_within_their_stated_error(kind):
    network = network_of(LARGER[kind]())
    for measure in (triangles, distances):
        exact, estimate = measure(network), measure(network, estimate=True, seed=1)
        assert estimate["estimated"]
        for name, error in estimate["error"].items():
            found, true = estimate[name], exact[name]
            if name == "hop_plot":
                true = np.pad(true, (0, len(found)), constant_values=1)[: len(found)]
            assert np.all(np.abs(found - true) <= error), name
    assert estimate["method"] == ("ANF" if network.size > 1000 else "sampled searches")
    assert estimate["error"]["average_diameter"] < 0.1 * exact["average_diameter"]


def test_large_graphs_are_estimated_unasked_and_the_seed_decides(monkeypatch):
    monkeypatch.setattr(distances_module, "EXACT_STEPS", 1000)
    monkeypatch.setattr(triangles_module, "EXACT_STEPS", 1000)
    network = network_of(LARGER["scale-free"]())
    for measure, name in ((triangles, "transitivity"), (distances, "average_diameter")):
        first, again, other = (measure(network, seed=seed) for seed in (1, 1, 2))
        assert first["estimated"]
        assert first[name] == again[name] != other[name]


def test_a_long_path_is_sampled_since_anf_would_pass_over_it_for_every_hop():
    found = distances(network_of(nx.path_graph(30_000)))
    assert found["method"] == "sampled searches"
    assert abs(found["average_diameter"] - 30_001 / 3) <= found["error"]["average_diameter"]


@pytest.mark.parametrize("alpha", [2.2, 3.6])
def test_the_exponent_is_the_maximum_likelihood_one(alpha):
    degree = np.random.default_rng(0).zipf(alpha, 20_000)
    fit = fit_power_law(degree)
    tail = degree[degree >= fit["xmin"]]
    best = optimize.minimize_scalar(
        lambda a: a * np.log(tail).mean() + np.log(special.zeta(a, fit["xmin"])), bounds=(1.1, 8), method="bounded"
    )
    assert fit["alpha"] == pytest.approx(best.x, abs=0.02)
    assert fit["alpha"] == pytest.approx(alpha, abs=0.15)
    assert fit["better_fit"] != "log-normal"


def test_a_log_normal_is_not_called_a_power_law():
    degree = np.random.default_rng(0).lognormal(1.5, 0.8, 50_000).round().astype(int)
    # The test looks at the tail alone, where the two are hard to tell apart: it leans the right way, and admits doubt.
    fit = fit_power_law(degree)
    assert fit["likelihood_ratio"] < 0
    assert fit["better_fit"] == "undecided"


@pytest.mark.parametrize("graph", [nx.path_graph(2), nx.cycle_graph(100)], ids=["one edge", "ring"])
def test_what_is_undefined_is_none(graph):
    stats = describe(network_of(graph))
    assert stats["degree_correlation"] is None
    assert stats["degrees"]["all"]["power_law"] is None
    assert stats["clustering"]["transitivity"] == 0
    assert stats["distances"]["diameter"] == nx.diameter(graph)
