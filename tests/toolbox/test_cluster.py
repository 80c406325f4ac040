from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from affinity.analysis.toolbox import agreement as agreement_module
from affinity.analysis.toolbox import spectral as spectral_module
from affinity.analysis.toolbox.agreement import agreement, path_similarity
from affinity.analysis.toolbox.clustering import girvan_newman, leiden, louvain
from affinity.analysis.toolbox.network import membership
from affinity.analysis.toolbox.quality import cut_ratios, modularity, without_overlap
from affinity.analysis.toolbox.spectral import fiedler_vector, spectral
from affinity.errors import LimitError
from tests.toolbox.graphs import as_sets, network_of, random_graph


def flat(labels):
    return [frozenset({(str(label),)}) for label in labels]


@pytest.mark.parametrize("method", [leiden, louvain, girvan_newman])
def test_planted_groups_are_found(method):
    graph = nx.planted_partition_graph(4, 15, 0.7, 0.02, seed=1)
    assert as_sets(method(network_of(graph))) == set(map(frozenset, graph.graph["partition"]))


@pytest.mark.parametrize("method", [leiden, louvain])
def test_clusters_are_connected_repeatable_and_as_modular_as_networkx_finds(method):
    graph = random_graph(1, 800, directed=False)
    network = network_of(graph)
    clusters = method(network, seed=3)
    assert all(nx.is_connected(graph.subgraph(cluster)) for cluster in as_sets(clusters))
    assert method(network, seed=3).tolist() == clusters.tolist()
    theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=1))
    assert modularity(network, clusters) > theirs - 0.02
    assert method(network, resolution=5).max() > clusters.max()


@pytest.mark.parametrize("seed", range(3))
def test_girvan_newman_agrees_with_networkx(seed):
    graph = random_graph(seed, 30, directed=False)
    best = max(nx.community.girvan_newman(graph), key=lambda stage: nx.community.modularity(graph, stage))
    assert as_sets(girvan_newman(network_of(graph))) == set(map(frozenset, best))


def test_slow_methods_refuse_and_name_leiden(monkeypatch):
    network = network_of(nx.gnm_random_graph(1000, 5000, seed=1))
    monkeypatch.setattr(spectral_module, "MOST_EDGES", 1000)
    for method in (girvan_newman, spectral):
        with pytest.raises(LimitError, match="--by leiden"):
            method(network)


@pytest.mark.parametrize("seed", range(3))
def test_modularity_and_cut_ratio_agree_with_networkx(seed):
    graph = random_graph(seed)
    plain, network = graph.to_undirected(), network_of(graph)
    clusters = np.random.default_rng(seed).choice(3, len(graph), p=[0.7, 0.2, 0.1])
    assert modularity(network, clusters) == pytest.approx(nx.community.modularity(plain, as_sets(clusters)))
    expected = [nx.edge_expansion(plain, np.flatnonzero(clusters == cluster).tolist()) for cluster in range(3)]
    assert cut_ratios(network, membership(clusters)) == pytest.approx(expected)


@pytest.mark.parametrize("dense_sites", [2000, 0], ids=["dense", "iterative"])
@pytest.mark.parametrize("seed", range(3))
def test_the_four_cuts_agree_with_brute_force(seed, dense_sites, monkeypatch):
    monkeypatch.setattr(spectral_module, "DENSE_SITES", dense_sites)
    graph = nx.connected_watts_strogatz_graph(80, 4, 0.2, seed=seed)
    network = network_of(graph)
    vector = nx.fiedler_vector(graph, tol=1e-10, method="tracemin_lu", seed=0)
    assert abs(fiedler_vector(network) @ vector) == pytest.approx(1)
    order = np.argsort(vector).tolist()
    below = {
        "bisection": 40,
        "sign": sum(vector < 0),
        "gap": max(range(1, 80), key=lambda k: vector[order[k]] - vector[order[k - 1]]),
        "ratio": min(range(1, 80), key=lambda k: nx.edge_expansion(graph, order[:k])),
    }
    for cut, k in below.items():
        assert as_sets(spectral(network, cut)) == {frozenset(order[:k]), frozenset(order[k:])}, cut


@pytest.mark.parametrize("dense_sites", [2000, 0], ids=["dense", "iterative"])
def test_regularizing_looks_past_a_dangling_path(dense_sites, monkeypatch):
    monkeypatch.setattr(spectral_module, "DENSE_SITES", dense_sites)
    graph = nx.planted_partition_graph(2, 50, 0.4, 0.04, seed=1)
    nx.add_path(graph, [0, 100, 101, 102])
    graph.add_edge(103, 104)
    network = network_of(graph)
    assert np.bincount(spectral(network)).tolist() == [100, 3, 2]
    assert frozenset(range(50, 100)) in as_sets(spectral(network, "sign", regularize=True))


@pytest.mark.parametrize("seed", range(5))
def test_agreement_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=80)
    clusters = np.where(rng.random(80) < 0.5, truth, rng.integers(2 + seed, size=80))
    table = np.zeros((6, 3))
    np.add.at(table, (clusters, truth), 1 / 80)
    chance = np.outer(table.sum(axis=1), table.sum(axis=0))
    mutual = sum(p * np.log(p / q) for p, q in zip(table.flat, chance.flat, strict=True) if p)
    entropies = -sum(p * np.log(p) for p in [*table.sum(axis=0), *table.sum(axis=1)] if p)

    scores = agreement(membership(clusters), flat(truth))
    assert scores["nmi"] == pytest.approx(2 * mutual / entropies)
    assert scores["purity"] == pytest.approx(table.max(axis=1).sum())
    assert scores["accuracy"] == pytest.approx(max(table[rows, range(3)].sum() for rows in permutations(range(6), 3)))
    assert scores["path_similarity"] is None


def test_overlapping_communities_and_missing_labels():
    communities = sparse.csr_array([[1.0, 1, 1, 0, 0, 1], [0, 0, 1, 1, 0, 0]])
    scores = agreement(communities, [*flat("aabbb"), frozenset()])
    assert (scores["labelled_sites"], scores["coverage"], scores["purity"]) == (5, 4 / 5, 4 / 5)
    assert without_overlap(communities).tolist() == [0, 0, 0, 1, 6, 0]


def test_the_tutorials_example_of_path_similarity():
    spain = ("Regional", "Europe", "Spain")
    barcelona = (*spain, "Autonomous Communities", "Catalonia", "Barcelona")
    assert path_similarity({spain}, {barcelona, ("Sports",)}) == 1 / 2


def test_mean_path_similarity_exactly_and_by_sample(monkeypatch):
    rng = np.random.default_rng(0)
    clusters = rng.integers(3, size=150)
    labels = [frozenset({(str(top), *map(str, rng.integers(2, size=rng.integers(3))))}) for top in clusters]
    fellows = [[b for b in range(150) if b != a and clusters[b] == clusters[a]] for a in range(150)]
    within = np.mean([np.mean([path_similarity(labels[a], labels[b]) for b in fellows[a]]) for a in range(150)])
    overall = np.mean([path_similarity(*pair) for pair in permutations(labels, 2)])

    expected = {"within_communities": within, "any_pair": overall, "estimated": False}
    assert agreement(membership(clusters), labels)["path_similarity"] == pytest.approx(expected)
    monkeypatch.setattr(agreement_module, "MOST_PAIRS", 3000)
    sampled = agreement(membership(clusters), labels)["path_similarity"]
    assert sampled == pytest.approx(expected | {"estimated": True}, abs=0.02)
