from itertools import permutations

import numpy as np
import pytest
from scipy import sparse

from affinity.analysis.toolbox import click_graph
from affinity.analysis.toolbox.click_graph import Clicks, mine
from affinity.analysis.toolbox.query_text import is_shown, normalise
from affinity.analysis.toolbox.settings import QuerySettings
from affinity.errors import LimitError


def clicks_of(matrix):
    queries, urls = matrix.shape
    names = np.array([f"q{number:02}" for number in range(queries)], dtype=object)
    sites = np.array([f"site{number}.example" for number in range(urls)], dtype=object)
    return Clicks(names, np.full(queries, 5), sparse.csr_array(matrix), sites, 5 * matrix.any(axis=0))


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("seed", range(4))
def test_every_table_agrees_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 9, (40, 12)) * (rng.random((40, 12)) < 0.15)
    clicks = clicks_of(matrix)
    tables, _ = mine(clicks, QuerySettings(gamma=0.3, related=3))
    vector = dict(zip(clicks.queries, matrix, strict=True))
    unit = {query: row / max(np.linalg.norm(row), 1) for query, row in vector.items()}
    urls = {query: set(np.flatnonzero(row)) for query, row in vector.items()}
    joined = [(a, b) for a, b in permutations(vector, 2) if urls[a] & urls[b]]

    cosines = {(a, b): cosine for a, b, cosine in tuples(tables["click_graph"])}
    assert cosines == pytest.approx({(a, b): unit[a] @ unit[b] for a, b in joined if a < b})
    assert [row[:2] for row in tuples(tables["equivalent"])] == [
        (a, b) for a, b in joined if a < b and urls[a] == urls[b]
    ]
    assert [row[:2] for row in tuples(tables["specific"])] == [(a, b) for a, b in joined if urls[a] < urls[b]]

    cluster = {row["query"]: row["cluster"] for row in tables["queries"].to_pylist()}
    for query in vector:
        centre = sum(unit[other] for other in vector if cluster[other] == cluster[query])
        ranks = {
            b: 0.3 * vector[a][list(urls[b])].sum() / vector[a].sum() + 0.7 * unit[b] @ centre / np.linalg.norm(centre)
            for a, b in joined
            if a == query and cluster[a] == cluster[b]
        }
        best = sorted(ranks, key=lambda other: (-round(ranks[other], 9), other))[:3]
        found = [row for row in tables["related"].to_pylist() if row["query"] == query]
        assert [row["related"] for row in found] == best
        assert [row["rank"] for row in found] == pytest.approx([ranks[other] for other in best])

    mixed = {}
    for url, site in enumerate(clicks.url_sites):
        asked = [query for query in vector if url in urls[query]]
        topics = np.bincount([cluster[query] for query in asked], [vector[query][url] for query in asked])
        if asked and topics.max() <= 0.8 * topics.sum():
            mixed[site] = (np.count_nonzero(topics), len(asked), len(set().union(*map(urls.get, asked))) - 1)
    assert {row[0]: row[1:4] for row in tuples(tables["multi_topic"])} == mixed


def test_queries_with_no_click_give_empty_tables():
    tables, _ = mine(clicks_of(np.zeros((3, 0), int)), QuerySettings())
    assert {name: len(table) for name, table in tables.items() if len(table)} == {"queries": 3}


def test_inclusion_can_forgive_a_stray_click():
    clicks = clicks_of(np.array([[20, 20, 1], [9, 9, 0]]))
    assert len(mine(clicks, QuerySettings())[0]["specific"]) == 1
    assert len(mine(clicks, QuerySettings(inclusion=0.9))[0]["equivalent"]) == 1


def test_a_portal_relates_no_queries_and_too_many_pairs_are_refused(monkeypatch):
    clicks = clicks_of(np.ones((6, 1), int))
    tables, portals = mine(clicks, QuerySettings(max_queries_per_url=5))
    assert (portals, len(tables["click_graph"]), tables["multi_topic"]["topics"].to_pylist()) == (1, 0, [6])
    monkeypatch.setattr(click_graph, "MOST_PAIRS", 35)
    with pytest.raises(LimitError, match="--max-queries-per-url"):
        mine(clicks, QuerySettings())


@pytest.mark.parametrize(
    "query",
    [
        "123-45-6789",
        "call (555) 010 4477",
        "4111 1111 1111 1111 balance",
        "\uff11\uff12\uff13\uff14\uff15\uff16",
        "Someone@Example.com",
        "someone @ example",
        "someone%40example.com",
        "someone [at] example.com",
        "someone at example dot com",
        "example.com/private/page",
        "http://intranet/reset",
        "example.com:8080?token=abc",
        "10.0.0.1/admin",
        "-",
    ],
)
def test_personal_queries_are_withheld(query):
    assert not is_shown(normalise(query))


@pytest.mark.parametrize(
    "query", ["world cup 2006", "1080p vs 720p", "ac/dc", "www.example.com", "http://example.com/"]
)
def test_ordinary_queries_are_shown(query):
    assert is_shown(normalise(query))
