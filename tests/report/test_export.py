import networkx as nx
import pytest

from affinity.analysis.wording import printable
from tests.results import HOSTILE, audiences, counts_of, hostile_audiences, save


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return save(tmp_path_factory.mktemp("export") / "result", counts_of(audiences()))


def by_label(graph):
    return nx.relabel_nodes(graph, dict(graph.nodes(data="label")))


def test_graphml_holds_every_site_and_edge(cli, result, tmp_path):
    assert cli("export", result.path, "--out", tmp_path / "graph.graphml").code == 0
    graph = by_label(nx.read_graphml(tmp_path / "graph.graphml"))
    assert graph.is_directed()
    assert dict(graph.nodes(data="users")) == dict(zip(result.sites.site, result.sites.users, strict=True))
    assert len(graph.edges) == len(result.edges)
    for edge in result.edges.itertuples():
        assert graph.edges[edge.src, edge.dst]["weight"] == pytest.approx(edge.weight, rel=1e-5)
    marks = {name: (node["community"], node["seed"]) for name, node in graph.nodes(data=True)}
    assert (marks["news.com"], marks["pay.com"], marks["search.com"]) == ((1, True), (2, False), (0, False))
    assert graph.nodes["pay.com"]["communities"] == "2 3"


def test_names_stay_text_in_graphml(cli, tmp_path):
    result = save(tmp_path / "result", counts_of(hostile_audiences()))
    assert set(by_label(nx.parse_graphml(cli("export", result.path).out))) >= set(map(printable, HOSTILE))


@pytest.mark.parametrize("which", ["2", "shop.com", "https://www.shop.com/"])
def test_a_community_is_a_plain_list_of_domains(cli, result, which):
    members = result.communities.query("rank == 2").site
    assert cli("export", result.path, "--community", which).out == "".join(f"{site}\n" for site in members)


def test_a_list_of_domains_holds_the_aliases(cli, tmp_path):
    sites = {name.replace("shop1.com", "Market"): users for name, users in audiences().items()}
    result = save(tmp_path / "result", counts_of(sites), aliases={"shop.de": "shop.com", "market.fr": "Market"})
    listed = cli("export", result.path, "--community", "shop.de").out.split()
    assert set(listed) == set(result.communities.query("rank == 2").site) - {"Market"} | {"shop.de", "market.fr"}


def test_a_community_as_a_graph(cli, result):
    graph = by_label(nx.parse_graphml(cli("export", result.path, "--community", 2, "--format", "graphml").out))
    assert set(graph) == set(result.communities.query("rank == 2").site)
    assert graph.has_edge("shop1.com", "shop.com")


def test_mistakes_say_what_to_do(cli, result, tmp_path):
    mistakes = {
        "ranks 1 to 3": ["--community", 4],
        "holds it: 2, 3": ["--community", "pay.com"],
        "needs --community": ["--format", "domains"],
        "is a folder": ["--out", tmp_path],
        "must lie outside": ["--out", f"{result.path}/more/graph.graphml"],
    }
    for message, arguments in mistakes.items():
        outcome = cli("export", result.path, *arguments)
        assert (outcome.code, message in outcome.err) == (2, True)
