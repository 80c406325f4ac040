import networkx as nx
import numpy as np
import pytest

from affinity.analysis.toolbox import centrality
from affinity.analysis.toolbox.centrality import betweenness, closeness
from affinity.analysis.toolbox.link_analysis import cocitation, hits, pagerank, prestige, salsa
from affinity.errors import LimitError
from tests.toolbox.graphs import by_node, network_of, random_graph


@pytest.fixture(params=[(0, True), (1, True), (2, True), (3, False)], ids=str)
def graph(request):
    return random_graph(request.param[0], directed=request.param[1])


def near(expected):
    return pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("damping", "teleport"), [(0.85, None), (0.5, [3, 7, 61])])
def test_pagerank(graph, damping, teleport):
    expected = nx.pagerank(graph, damping, teleport and dict.fromkeys(teleport, 1), tol=1e-13, max_iter=1000)
    assert pagerank(network_of(graph), damping, teleport) == near(by_node(expected))


def test_prestige(graph):
    assert prestige(network_of(graph)) == near(by_node(nx.eigenvector_centrality(graph, 10_000, 1e-13)))


def test_prestige_needs_a_cycle():
    with pytest.raises(LimitError, match=r"no cycle.*pagerank"):
        prestige(network_of(nx.path_graph(5, nx.DiGraph)))


def test_hits(graph):
    hubs, authorities = nx.hits(graph, tol=1e-13, max_iter=1000)
    assert np.array(hits(network_of(graph))) == near(np.array([by_node(authorities), by_node(hubs)]))


def test_hits_treats_two_like_communities_alike():
    authorities, _ = hits(network_of(nx.DiGraph([(0, 2), (1, 2), (3, 5), (4, 5)])))
    assert authorities == near([0, 0, 0.5, 0, 0, 0.5])


def test_salsa_is_where_the_walk_settles(graph):
    links = nx.to_numpy_array(graph, range(len(graph)))
    forward = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
    backward = links.T / np.maximum(links.T.sum(axis=1, keepdims=True), 1)
    for scores, step in zip(salsa(network_of(graph)), (backward @ forward, forward @ backward), strict=True):
        start = step.any(axis=1) / step.any(axis=1).sum()
        assert scores == near(start @ np.linalg.matrix_power(step, 1 << 16))


def test_cocitation(graph):
    citing = graph.to_directed().pred
    expected = [len(set(citing[5]) & set(citing[other])) * (other != 5) for other in range(len(graph))]
    assert cocitation(network_of(graph), 5).tolist() == expected


def test_exact_centrality(graph):
    # Enough components, large and small, that they are searched in several bundles.
    graph = nx.disjoint_union_all([graph, graph, random_graph(9, 130, graph.is_directed())])
    scores, errors = closeness(network_of(graph))
    assert scores == near(by_node(nx.closeness_centrality(graph)))
    assert not errors.any()
    assert betweenness(network_of(graph)) == near(by_node(nx.betweenness_centrality(graph)))


@pytest.mark.parametrize("directed", [True, False])
def test_estimated_closeness_falls_within_its_error(directed, monkeypatch):
    graph = nx.DiGraph(nx.scale_free_graph(1500, 0.15, 0.75, 0.1, seed=1))
    network = network_of(graph if directed else graph.to_undirected())
    exact, _ = closeness(network)
    monkeypatch.setattr(centrality, "EXACT_STEPS", 1000)
    scores, errors = closeness(network, seed=1)
    top = np.argsort(-scores)[:100]
    assert (np.abs(scores - exact) <= errors)[top].mean() >= 0.98
    assert 0 < errors[top[0]] < 0.25 * scores[top[0]]
    assert closeness(network, seed=1)[0].tolist() == scores.tolist()


def test_too_large_a_graph_is_refused(monkeypatch):
    network = network_of(nx.path_graph(20_000))
    monkeypatch.setattr(centrality, "MOST_EDGES", 100)
    for method in (betweenness, closeness):
        with pytest.raises(LimitError, match="--by pagerank"):
            method(network)
