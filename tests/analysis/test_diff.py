import json

import pytest

from affinity.analysis.diff import diff
from affinity.analysis.matching import Group, match
from tests.results import TOPICS, audiences, counts_of, save

SITES = audiences()


@pytest.fixture
def results(tmp_path):
    """Two results, each from its counts and its settings."""
    return lambda old, new, before=None, **after: (
        save(tmp_path / "old", old, **(before or {})),
        save(tmp_path / "new", new, **after),
    )


def causes(answer):
    communities = answer["communities"]
    rows = [row for holder in (communities, *communities["matched"]) for row in holder["gained"] + holder["lost"]]
    rows += answer["edges"]["gained"]["list"] + answer["edges"]["lost"]["list"]
    return {row["cause"] for row in rows} | {pair["seed_change"] for pair in communities["matched"]} - {None}


def matched(answer, seed):
    return next(pair for pair in answer["communities"]["matched"] if pair["old"]["seed"] == seed)


def test_the_same_result_has_no_change(results, cli):
    old, new = results(counts_of(SITES), counts_of(SITES))
    assert causes(diff(old, new)) == set()
    assert "No community, seed, member or edge changed." in cli("diff", old.path, new.path).out


def test_edges_gained_and_lost_are_the_differences_of_the_tables(results):
    old, new = results(counts_of(SITES), counts_of(audiences(seed=1)))
    before, after = (set(zip(result.edges.src, result.edges.dst, strict=True)) for result in (old, new))
    edges = diff(old, new)["edges"]
    assert {(row["src"], row["dst"]) for row in edges["gained"]["list"]} == after - before != set()
    assert {(row["src"], row["dst"]) for row in edges["lost"]["list"]} == before - after != set()
    assert diff(old, new, limit=1)["edges"]["lost"] == edges["lost"] | {"list": edges["lost"]["list"][:1]}


@pytest.mark.parametrize("method", ["adjusted", "paper"])
def test_another_sample_of_the_same_habits_is_noise(results, method):
    samples = (counts_of(audiences(seed)) for seed in (0, 1))
    settings = {"method": method, "tau": 0.3}
    edges = diff(*results(*samples, before=settings, **settings))["edges"]
    rows = edges["gained"]["list"] + edges["lost"]["list"]
    assert len(rows) > 5
    assert sum(row["cause"] == "noise" for row in rows) > 0.95 * len(rows)


@pytest.mark.parametrize(("fans", "cause"), [(58, "noise"), (15, "real")])
def test_a_member_that_falls_below_tau_is_real_only_if_it_falls_far(results, fans, cause):
    def period(fans):
        return counts_of(SITES | {"edge.com": {*range(fans), *range(1000, 1100 - fans)}})

    settings = {"method": "paper", "tau": 0.6, "communities": 5}
    answer = diff(*results(period(62), period(fans), before=settings, **settings))
    assert matched(answer, "news.com")["lost"] == [{"site": "edge.com", "cause": cause}]
    lost = {(row["src"], row["dst"]): row["cause"] for row in answer["edges"]["lost"]["list"]}
    assert lost["edge.com", "news.com"] == cause


@pytest.mark.parametrize(("fans", "cause"), [(56, "noise"), (10, "real")])
def test_a_community_that_falls_below_tau_is_real_only_if_it_falls_far(results, fans, cause):
    def period(fans):
        return counts_of(SITES | {"hub.fr": set(range(1000, 1120)), "cdn.fr": set(range(1120 - fans, 1220 - fans))})

    lost = diff(*results(period(68), period(fans), before={"tau": 0.6}, tau=0.6))["communities"]["lost"]
    assert [(row["seed"], row["cause"]) for row in lost] == [("hub.fr", cause)]


def test_an_audience_that_collapses_is_real(results):
    answer = diff(*results(counts_of(SITES), counts_of(SITES | {"news2.com": {1, 2, 3, 4, 1500}})))
    assert matched(answer, "news.com")["lost"] == [{"site": "news2.com", "cause": "real"}]


def test_a_site_that_changes_its_audience_is_a_real_change(results, cli):
    old, new = results(counts_of(SITES), counts_of(SITES | {"news2.com": set(range(550, 750, 3))}))
    answer = json.loads(cli("diff", old.path, new.path, "--json").out)
    assert matched(answer, "news.com")["lost"] == [{"site": "news2.com", "cause": "real"}]
    assert matched(answer, "game.com")["gained"] == [{"site": "news2.com", "cause": "real"}]
    assert "lost (real): news2.com" in cli("diff", old.path, new.path).out


@pytest.mark.parametrize(("settings", "cause"), [({"tau": 0.95}, "tau"), ({"method": "paper"}, "settings")])
def test_other_settings_on_the_same_counts_are_no_real_change(results, settings, cause):
    old, new = results(counts_of(SITES), counts_of(SITES), **settings)
    assert causes(diff(old, new)) == causes(diff(new, old)) == {cause}


def test_a_real_change_shows_through_a_new_tau(results):
    old, new = results(counts_of(SITES), counts_of(SITES | {"news2.com": set(range(550, 750, 3))}), tau=0.95)
    answer = diff(old, new)
    assert matched(answer, "game.com")["gained"] == [{"site": "news2.com", "cause": "real"}]
    assert matched(answer, "game.com")["lost"] == [{"site": "pay.com", "cause": "tau"}]
    assert answer["settings"] == {"tau": {"old": 0.3, "new": 0.95}}


def test_a_tau_below_the_other_floor_still_compares(results):
    old, new = results(counts_of(SITES, floor=0.15), counts_of(SITES), tau=0.1)
    assert causes(diff(old, new)) == {"tau"}


def test_a_site_that_slips_out_of_the_top_is_no_real_change(results):
    whole = counts_of(SITES)
    old, new = results(whole, counts_of(SITES, top=len(whole.sites) - 2))
    answer = diff(old, new)
    assert answer["sites"]["lost"]["list"] == list(whole.sites[-2:])
    assert causes(answer) == {"top"}


def test_a_community_is_matched_after_its_seed_is_gone(results):
    old, new = results(counts_of(SITES), counts_of({name: SITES[name] for name in SITES if name != "news.com"}))
    pair = matched(diff(old, new), "news.com")
    assert (pair["new"]["seed"], pair["seed_change"]) == ("news-cdn.net", "top")


def test_a_community_that_dissolves_is_real_and_one_outranked_is_not(results):
    scattered = {
        name: {(user * (37 + 2 * n) + n * 97) % 2000 for user in SITES[name]}
        for n, name in enumerate(SITES)
        if "news" in name
    }
    old, new = results(counts_of(SITES), counts_of(SITES | scattered))
    assert [(row["seed"], row["cause"]) for row in diff(old, new)["communities"]["lost"]] == [("news.com", "real")]

    grown = audiences(topics=TOPICS | {"game": range(550, 1000)})
    old, new = results(counts_of(SITES), counts_of(grown), before={"communities": 2}, communities=2)
    communities = diff(old, new)["communities"]
    assert [(row["seed"], row["cause"]) for row in communities["gained"]] == [("game.com", "rank")]
    assert [(row["seed"], row["cause"]) for row in communities["lost"]] == [("shop.com", "rank")]


def test_each_community_is_matched_once_and_only_if_alike():
    first, second, stranger = (
        Group(1, 0, frozenset(range(6))),
        Group(2, 1, frozenset(range(1, 8))),
        Group(3, 20, frozenset({20, 2})),
    )
    later, unlike = Group(1, 2, frozenset(range(2, 8))), Group(2, 9, frozenset({9, 10, 11, 20}))
    assert match([first, second, stranger], [later, unlike], frozenset(range(30))) == {second: later}


def test_results_at_different_levels_are_refused(results, cli):
    old, new = results(counts_of(SITES), counts_of(SITES), level="host")
    outcome = cli("diff", old.path, new.path)
    assert outcome.code == 3
    assert "--level was domain in one and host in the other" in outcome.err
