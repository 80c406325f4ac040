import json

import pytest

from tests.results import HOSTILE, audiences, counts_of, hostile_audiences, save

SITES = audiences()


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return save(tmp_path_factory.mktemp("explain") / "result", counts_of(SITES))


@pytest.fixture
def explain(cli, result):
    return lambda *arguments: json.loads(cli("explain", result.path, *arguments, "--json").out)


def test_a_site_has_its_audience_communities_and_neighbours(explain, result):
    answer = explain("pay.com")
    assert (answer["users"], answer["bytes"]) == (len(SITES["pay.com"]), 1000 * len(SITES["pay.com"]))
    assert {home["seed"] for home in answer["communities"]} == {"shop.com", "game.com"}
    assert answer["neighbours"][0]["site"].startswith(("shop", "game"))
    for row in answer["neighbours"]:
        shared = len(SITES["pay.com"] & SITES[row["site"]])
        assert (row["shared_users"], row["reverse_affinity"]) == (shared, shared / len(SITES[row["site"]]))
    edges = result.edges
    assert {row["site"] for row in answer["neighbours"] if row["edge_to"]} == set(edges.dst[edges.src == "pay.com"])
    assert {row["site"] for row in answer["neighbours"] if row["edge_from"]} == set(edges.src[edges.dst == "pay.com"])


@pytest.mark.parametrize("typed", ["NEWS.com", " www.news.com. ", "https://user@m.news.com:8443/a?b=c"])
def test_hosts_and_urls_mean_their_site(explain, typed):
    assert explain(typed)["site"] == "news.com"


@pytest.mark.parametrize(
    ("a", "b", "rule"),
    [
        ("news1.com", "news.com", "kept"),
        ("news.com", "search.com", "chance"),
        ("news.com", "game.com", "no_shared_users"),
    ],
)
def test_a_pair_has_its_numbers_and_its_rule(explain, cli, result, a, b, rule):
    answer, shared = explain(a, b), len(SITES[a] & SITES[b])
    assert answer["shared_users"] == shared
    assert [edge["affinity"] for edge in answer["directions"]] == [shared / len(SITES[a]), shared / len(SITES[b])]
    assert answer["directions"][0]["rule"] == rule
    printed = cli("explain", result.path, a, b).out
    assert f"Chance predicts {answer['expected']:,.1f}" in printed
    assert answer["directions"][0]["reason"] in printed


def test_the_aliases_of_the_run_apply(cli, tmp_path):
    aliases = {"zeitung.de": "news.com", "store.news.com": "shop.com", "seldom.org": "rare.org"}
    result = save(tmp_path / "result", counts_of(SITES), aliases=aliases)
    for typed, site in ("https://www.zeitung.de/a", "news.com"), ("eu.store.news.com", "shop.com"):
        assert json.loads(cli("explain", result.path, typed, "--json").out)["site"] == site
    assert "rare.org" not in json.dumps(result.manifest) + cli("explain", result.path, "seldom.org").err


def test_a_pair_below_the_floor_is_not_called_zero(cli, tmp_path):
    floored = save(tmp_path / "result", counts_of(SITES, floor=0.15))
    assert "Shared users: below the floor" in cli("explain", floored.path, "news.com", "game.com").out
    assert cli("explain", floored.path, "news.com", "--dependencies", "--min-affinity", "0.1").code == 2


def test_dependencies_leave_out_what_everyone_visits(explain, cli, result):
    answer = explain("news.com", "--dependencies")
    assert [row["site"] for row in answer["services"]] == ["news-cdn.net"]
    assert [row["site"] for row in answer["by_chance"]] == ["search.com"]
    leaning = {name: len(users) for name, users in SITES.items() if name.startswith("news") and name != "news.com"}
    assert {row["site"]: row["shared_users"] for row in answer["dependants"]} == leaning
    affected = len(set().union(*(SITES[name] for name in leaning)))
    assert (
        max(leaning.values()) == answer["users_affected"]["at_least"] <= affected <= answer["users_affected"]["at_most"]
    )
    assert "not proof" in cli("explain", result.path, "news.com", "--dependencies").out


def test_a_site_below_min_users_looks_like_one_never_seen(cli, result, tmp_path):
    without = save(tmp_path / "result", counts_of({name: users for name, users in SITES.items() if name != "rare.org"}))
    for typed in "rare.org", "rare.or", "rare":
        seen, unseen = (cli("explain", each.path, typed) for each in (result, without))
        assert seen.code == unseen.code == 2
        assert seen.err.replace(result.path, "") == unseen.err.replace(without.path, "")


def test_near_names_are_suggested_and_urls_are_not_repeated(cli, result):
    assert "Did you mean shop.com" in cli("explain", result.path, "shpo.com").err
    assert "game-cdn.net" in cli("explain", result.path, "game-").err
    for url in "https://nowhere.org/secret", "http://10.0.0.1/secret", "10.0.0.1?secret", "secret@10.0.0.1":
        assert "secret" not in cli("explain", result.path, url).err


@pytest.mark.parametrize(
    "arguments",
    [
        ["news.com", "www.news.com"],
        ["news.com", "shop.com", "--dependencies"],
        ["news.com", "--limit", "0"],
        ["news.com", "--min-affinity", "0.5"],
        ["news.com", "--dependencies", "--min-affinity", "80"],
        [""],
    ],
)
def test_mistakes_get_one_message(cli, result, arguments):
    outcome = cli("explain", result.path, *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_long_lists_are_cut_and_say_so(cli, result, explain):
    total = len(explain("news.com")["neighbours"])
    assert f"and {total - 3} more" in cli("explain", result.path, "news.com", "--limit", 3).out


def test_names_cannot_steer_the_terminal(cli, tmp_path):
    path = save(tmp_path / "result", counts_of(hostile_audiences()), level="raw").path
    plain = save(tmp_path / "plain", counts_of(SITES), level="raw").path
    questions = [
        ["explain", path, HOSTILE[3]],
        ["explain", path, HOSTILE[0], "--dependencies"],
        ["explain", path, HOSTILE[3], HOSTILE[4]],
        ["explain", path, "red"],
        ["export", path, "--community", HOSTILE[0]],
        ["diff", plain, path, "--limit", "all"],
    ]
    for question in questions:
        outcome = cli(*question)
        assert r"\x1b[2J\x07red\u202e[bold]" in outcome.out + outcome.err
        assert (outcome.out + outcome.err).replace("\n", "").isprintable()
