import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.storage.location import locate
from affinity.storage.publish import publish
from affinity.storage.result import load, result_files
from benchmarks.in_memory import count_matrix


@pytest.fixture
def answer(cli):
    def answer(*arguments):
        outcome = cli("graph", *arguments, "--json")
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return answer


@pytest.fixture
def karate(tmp_path):
    nx.write_edgelist(nx.karate_club_graph(), tmp_path / "karate.txt", data=False)
    return tmp_path / "karate.txt"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Four audiences with five sites each, and four sites that belong to none."""
    rng = np.random.default_rng(0)
    chance = np.where(np.arange(1200)[:, None] % 4 == np.arange(24) // 5, 0.7, 0.01)
    chance[:, 20:] = 0.3
    names = np.array([f"t{site // 5}s{site % 5}.com" for site in range(24)], dtype=object)
    counts = count_matrix(sparse.csr_array((rng.random(chance.shape) < chance).astype(np.int32)), names)
    method, folder = MethodSettings(), tmp_path_factory.mktemp("toolbox") / "result"
    publish(locate(folder), result_files(counts, find_communities(counts, method), method, {}))
    return folder


def test_stats_print_and_plot(cli, karate, tmp_path):
    outcome = cli("graph", "stats", karate, "--undirected", "--out", tmp_path / "out")
    assert "34 sites and 78 edges, undirected" in outcome.out
    assert "estimate" not in outcome.out
    assert json.loads((tmp_path / "out/stats.json").read_text())["clustering"]["triangles"] == 45
    for plot in ("degrees", "components", "hops"):
        assert (tmp_path / f"out/{plot}.png").read_bytes().startswith(b"\x89PNG")
    assert cli("graph", "stats", karate, "--estimate").out.count("(estimate)") == 5


def test_rank_from_a_list_of_sites(answer, cli, karate, tmp_path):
    (tmp_path / "trusted.txt").write_text("site\n16\nunknown\n")
    arguments = ("rank", karate, "--undirected", "--teleport", tmp_path / "trusted.txt")
    expected = nx.pagerank(nx.karate_club_graph(), personalization={16: 1}, weight=None, tol=1e-12, max_iter=500)
    ranking = answer(*arguments, "--out", tmp_path / "out")["ranking"]
    assert {int(row["site"]): row["score"] for row in ranking} == pytest.approx(expected, abs=1e-8)
    assert pd.read_parquet(tmp_path / "out/ranking.parquet").to_dict("records") == ranking
    assert [row["site"] for row in ranking[:3]] == ["16", "5", "6"]  # 5 and 6 tie
    assert "and 19 more" in cli("graph", *arguments).out


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ("--by prestige --undirected", "33"),
        ("--by hits", "33"),
        ("--by salsa --hubs", "0"),
        ("--by closeness --undirected", "0"),
        ("--by betweenness --undirected", "0"),
        ("--by cocitation --site 33", "32"),
    ],
)
def test_each_ranking_of_the_karate_club(flags, first, cli, karate):
    assert cli("graph", "rank", karate, *flags.split()).out.splitlines()[2].split()[:2] == ["1", first]


def test_a_results_influence_and_communities(answer, result, tmp_path):
    saved = load(result)
    scores = {row["site"]: row["score"] for row in answer("rank", result, "--by", "influence")["ranking"]}
    assert [scores[seed] for seed in saved.communities["seed"]] == pytest.approx(
        saved.communities["influence"].tolist()
    )

    labels = tmp_path / "labels.csv"
    labels.write_text("".join(f"https://www.{site}/,{site[:2]}\n" for site in saved.names))
    for by in ("affinity", "leiden", "louvain", "girvan-newman"):
        found = answer("cluster", result, "--by", by, "--labels", labels, "--out", tmp_path / "out")
        assert (found["count"], found["unclustered_sites"], found["cut_ratio"]) == (4, 4, 0)
        assert found["modularity"] == pytest.approx(0.75)
        assert [found["agreement"][name] for name in ("nmi", "accuracy", "coverage")] == pytest.approx([1, 1, 20 / 24])
        assert len(pd.read_csv(tmp_path / "out/clusters.csv")) == 20


def test_communities_outside_the_largest_component_are_not_listed(answer, result):
    ranks = load(result).communities.groupby("rank")["site"].agg(set)
    (found,) = answer("cluster", result, "--by", "affinity", "--largest-component")["clusters"]
    assert set(found["sites"]) == ranks[found["cluster"]]


def test_a_result_with_no_edge_says_what_to_try(cli, tmp_path):
    apart = sparse.csr_array(np.eye(3, dtype=np.int32).repeat(10, axis=0))
    counts, method = count_matrix(apart, np.array(["a.com", "b.com", "c.com"], dtype=object)), MethodSettings()
    publish(locate(tmp_path / "apart"), result_files(counts, find_communities(counts, method), method, {}))
    for command in ("stats", "rank", "cluster"):
        outcome = cli("graph", command, tmp_path / "apart")
        assert outcome.code == 3
        assert "lower --tau" in outcome.err


def test_out_never_replaces_the_labels(cli, karate, tmp_path):
    arguments = ("graph", "cluster", karate, "--out", tmp_path / "out")
    assert cli(*arguments).code == 0
    assert "holds the input" in cli(*arguments, "--labels", tmp_path / "out/clusters.csv").err


def test_out_never_replaces_a_result(cli, result, karate):
    assert cli("graph", "rank", karate, "--out", result).code == 4
    assert cli("graph", "stats", result, "--out", result).code == 4
    assert len(load(result).sites) == 24


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rank --by influence", "needs audiences"),
        ("cluster --by affinity", "needs audiences"),
        ("rank --by cocitation", "Name it with --site"),
        ("rank --by cocitation --site nowhere", "not among the 34 sites"),
        ("rank --by hits --teleport list.txt", "--teleport goes with --by pagerank"),
        ("cluster --cut gap", "--cut goes with --by spectral"),
        ("cluster --resolution 0", "must be a number above 0"),
    ],
)
def test_wrong_usage(arguments, message, cli, karate):
    outcome = cli("graph", *arguments.split(), karate)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("command", ["graph stats edges.csv", "queries log.csv --out out"])
def test_without_the_extra_a_command_says_what_to_install(command, tmp_path):
    program = (
        "import sys; extra = 'networkit networkx powerlaw matplotlib threadpoolctl';"
        "sys.modules.update(dict.fromkeys(extra.split()));"
        "from affinity.cli.main import main; sys.exit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *command.split()], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 5
    assert done.stderr.endswith('pip install ".[toolbox]"\n')


@pytest.mark.parametrize("flags", ["", "--by louvain", "--by spectral --cut sign --regularize"])
def test_polblogs_splits_by_leaning(flags, answer, shared):
    graph, labels = shared / "data/polblogs.csv.gz", shared / "data/polblogs-labels.csv"
    found = answer("cluster", graph, "--largest-component", "--labels", labels, *flags.split())
    assert found["sites"] == found["agreement"]["labelled_sites"] == 1222
    assert found["agreement"]["accuracy"] > 0.9


@pytest.mark.parametrize("by", ["leiden", "louvain", "girvan-newman"])
def test_footballs_conferences_come_back(by, answer, shared):
    football = shared / "data/football.gml"
    assert answer("cluster", football, "--by", by, "--labels", football)["agreement"]["nmi"] > 0.85
