import gzip

import pytest

from affinity.analysis.toolbox.edge_lists import read_network
from affinity.analysis.toolbox.labels import read_labels
from affinity.analysis.toolbox.settings import LabelSettings
from affinity.analysis.toolbox.source import Source
from affinity.errors import InputError

ROWS = "a.com,b.org\nb.org,é.fr\né.fr,a.com\n"
EDGES = {("a.com", "b.org"), ("b.org", "é.fr"), ("é.fr", "a.com")}
GML = """Creator "x"
graph [ directed 1
node [ id 1 label "a.com" value 7 ] node [ id 2 label "b.org" value 7 ] node [ id 3 label "&#233;.fr" ]
edge [ source 1 target 2 ] edge [ source 1 target 2 ] edge [ source 2 target 3 ] edge [ source 3 target 1 ] ]"""
FORMS = {
    "clean": "source,target\n" + ROWS,
    "no header": ROWS,
    "gzip": gzip.compress(ROWS.encode()),
    "Excel": ("\ufeffsep=;\nSource;Target\n" + ROWS.replace(",", ";") + ";\n").replace("\n", "\r\n"),
    "UTF-16": ROWS.encode("utf-16"),
    "title": "Links, by host\n\nfrom,to\n" + ROWS,
    "comments and spaces": "# Directed graph\n# Nodes: 3, Edges: 3\n" + ROWS.replace(",", " "),
    "numbered headings": "Article_Name1\tArticle_Name2\n" + ROWS.replace(",", "\t"),
    "other columns": ",dst,weight,src\n0,b.org,1,a.com\n1,é.fr,2,b.org\n2,a.com,3,é.fr\n",
    "quotes and padding": 'source,target\n"a.com", b.org \nb.org,"é.fr"\né.fr,a.com',
    "repeats, loops and case": "source,target\n" + ROWS + "source,target\nA.com,B.ORG\nb.org,b.org\n",
    "GML": GML,
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="edges"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


def edges_of(network):
    return set(zip(*(network.names[ends] for ends in network.links.nonzero()), strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_network(form, write):
    network = read_network(write(FORMS[form]))
    assert network.names.tolist() == ["a.com", "b.org", "é.fr"]
    assert edges_of(network) == EDGES
    assert set(network.links.data) == {1}


def test_names_that_look_like_headings_or_nulls_are_sites(write):
    assert ("node1", "node2") in edges_of(read_network(write("node1,node2\nnode3,node4\nnode4,node5\n")))
    assert read_network(write("source,target\nnull,NA\n007,7\n")).names.tolist() == ["007", "7", "NA", "null"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a.com\nb.org\n", "only one column"),
        ("source,target\n" + ROWS + "a.com\n", "line 5: expected 2 columns"),
        ("source,target\n" + ROWS + "a.com,\n", "line 5: an edge needs both"),
        ("a.com\n" + ROWS, "line 1: expected 2 columns"),
        ("linker,linked\n" + ROWS, "line 1: this could be a header or an edge"),
        ("V1,V2\n" + ROWS, "line 1: this could be a header or an edge"),
        ("x,y\n1,2\n2,3\n", "line 1: this could be a header or an edge"),
        ("x.com,y.org\nsource,target\n" + ROWS, "line 1: this looks like an edge, but line 2"),
        ("go,from\nfrom,to\nto,go\n", "line 1: this looks like an edge, but line 2"),
        (ROWS.encode("cp1252"), "not UTF-8. Give --encoding"),
        (b"PK\x03\x04", "workbook"),
        ("graph [ node [ id 1 ", "not valid GML"),
        (GML.replace("b.org", "a.com"), "one label to several nodes"),
    ],
)
def test_bad_edge_lists_name_their_cause(content, message, write):
    with pytest.raises(InputError, match=message):
        read_network(write(content))


@pytest.fixture
def labels(write):
    source = Source("edges", read_network(write(ROWS)))
    return lambda content, **given: read_labels(write(content, "labels"), source, LabelSettings(**given), "utf-8")


@pytest.mark.parametrize(
    "content",
    [
        "blog,leaning\na.com,7\nb.org,7\nother.net,8\n",
        "a.com\t7\nB.ORG\t7\né.fr\t\n",
        "My labels\n\nleaning;blog\n7;a.com\n7;b.org\n",
        "id,site,note,category\n1,a.com,x,7\n2,b.org,y,7\n",
        GML,
    ],
)
def test_every_form_gives_the_same_labels(content, labels):
    assert labels(content) == [{("7",)}, {("7",)}, set()]


def test_a_site_matches_however_its_accents_are_stored(labels):
    assert labels("e\u0301.fr,x\n")[2] == {("x",)}


def test_hierarchies_and_several_labels_for_a_site(labels):
    content = "a.com,Arts/Music\na.com,News\nb.org,arts / Film\n"
    assert labels(content)[:2] == [{("arts", "music"), ("news",)}, {("arts", "film")}]
    assert labels(content, label_depth=1)[1] == {("arts",)}
    assert labels(content, label_separator="none")[1] == {("arts / film",)}
    assert labels("a.com,1.5\nb.org,1.0\n")[0] == {("1.5",)}
    assert labels("a.com,rolls/buns\nb.org,fruit/juice\n")[0] == {("rolls/buns",)}


def test_the_label_column_can_be_chosen(labels):
    content = "labels,level2,level1\na.com,sausage,meat\nb.org,beef,meat\n"
    assert labels(content)[0] == {("sausage",)}
    assert labels(content, label_column="Level1")[0] == labels(content, label_column=3)[0] == {("meat",)}
    with pytest.raises(InputError, match="no column 'level3'"):
        labels(content, label_column="level3")
    with pytest.raises(InputError, match="labels none of the sites"):
        labels("site,label\nother.net,1\n")
