import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from affinity.analysis.coverage import choose, greedy_steps
from affinity.analysis.plan import Budget
from affinity.graph.findings import Community
from tests.results import TOPICS, audiences, counts_of, save

SITES = audiences()
NO_SITES = np.empty(0, int)


def community(*members):
    return Community(members[0], 1.0, np.array(members))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    heavy = {"pay.com": 10**8, "game.com": 10**7, "shop.com": 6 * 10**6, "other1.org": 10**9}
    return save(tmp_path_factory.mktemp("plan") / "result", counts_of(SITES, site_bytes=heavy))


@pytest.fixture
def plan(cli, result):
    return lambda *arguments: json.loads(cli("plan", result.path, *arguments, "--json").out)


@pytest.mark.parametrize(
    ("text", "amount", "unit"),
    [
        ("100", 100, "sites"),
        ("1,000 sites", 1000, "sites"),
        ("500GB", 500 * 10**9, "bytes"),
        ("1.5 tb", 15 * 10**11, "bytes"),
        ("2GiB", 2**31, "bytes"),
    ],
)
def test_budgets(text, amount, unit):
    assert Budget.parse(text) == Budget(amount, unit)


@pytest.mark.parametrize("text", ["0", "1.5", "1,5GB", "10k", "500G", "10Gb", "lots", "", "9" * 5000, "9" * 400 + "GB"])
def test_unclear_budgets_are_refused(cli, result, text):
    outcome = cli("plan", result.path, "--budget", text)
    assert outcome.code == 2
    assert "such as 500GB" in outcome.err


def test_an_overlapping_site_counts_once(plan, result):
    answer = plan("--budget", 17)
    game, shop = answer["communities"]
    assert (game["seed"], shop["seed"]) == ("game.com", "shop.com")
    assert "pay.com" in game["new_sites"]
    assert "pay.com" not in shop["new_sites"]
    sent = result.sites.set_index("site")["bytes"]
    assert answer["plan"]["traffic"] == game["marginal"] + shop["marginal"] == sent[answer["plan"]["sites"]].sum()
    assert answer["top_sites"]["traffic"] == sent.nlargest(17).sum()


def test_a_heavy_site_outside_every_community_is_hosted_alone(plan, cli, result):
    answer = plan("--budget", 11, "--single-sites")
    assert [step["seed"] for step in answer["communities"]] == ["game.com"]
    assert [step["site"] for step in answer["single_sites"]] == ["other1.org", "search.com"]
    assert (answer["plan"]["whole_communities"], answer["top_sites"]["whole_communities"]) == (1, 0)
    assert answer["top_sites"]["share"] > answer["plan"]["share"] > 0.98
    assert "1 community and 2 single sites: 11 sites" in cli("plan", result.path, "--budget", 11, "--single-sites").out


def test_a_site_that_everyone_visits_needs_no_community(cli, tmp_path):
    path = save(tmp_path / "result", counts_of(SITES), method="paper", tau=0.8).path
    assert json.loads(cli("plan", path, "--budget", 1, "--single-sites", "--json").out)["plan"]["sites"] == [
        "search.com"
    ]


@pytest.mark.parametrize("per_site", [False, True])
def test_single_sites_are_chosen_as_communities_of_one_would_be(per_site):
    rng = np.random.default_rng(0)
    for _ in range(60):
        groups = [community(*rng.choice(30, rng.integers(2, 6), replace=False)) for _ in range(4)]
        singles, terms = rng.choice(30, 12, replace=False), (rng.integers(1, 10**9, 30), rng.integers(1, 4, 30), 25)
        fast = greedy_steps(groups, singles, *terms, per_site)
        plain = greedy_steps([*groups, *map(community, singles)], NO_SITES, *terms, per_site)
        assert [step.added.tolist() for step in fast] == [step.added.tolist() for step in plain]


def test_a_budget_in_bytes_is_never_exceeded(plan):
    answer = plan("--budget", "5MB")
    assert [step["seed"] for step in answer["communities"]] == ["news.com"]
    assert answer["plan"]["traffic"] <= answer["top_sites"]["traffic"] <= 5_000_000


def test_neither_a_tiny_nor_a_huge_community_crowds_out_a_better_choice():
    groups, ones = [community(0, 1), community(2, 3), community(4, 5, 6, 7)], np.ones(8, int)
    assert [step.rank for step in choose(groups, NO_SITES, np.array([9, 9, 0, 1, 8, 8, 8, 8]), ones, 4)] == [3]
    assert [step.rank for step in choose(groups, NO_SITES, np.array([9, 9, 9, 9, 6, 6, 6, 6]), ones, 4)] == [1, 2]


def test_the_choice_is_close_to_the_best_of_all_subsets():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(60):
        groups = [community(*rng.choice(30, rng.integers(2, 8), replace=False)) for _ in range(7)]
        traffic, budget = rng.integers(1, 100, 30), rng.integers(7, 20)
        unions = [{site for one in some for site in one.members} for n in range(8) for some in combinations(groups, n)]
        best = max(traffic[list(union)].sum() for union in unions if len(union) <= budget)
        steps = choose(groups, NO_SITES, traffic, np.ones(30, int), budget)
        assert sum(len(step.added) for step in steps) <= budget
        ratios.append(sum(step.gain for step in steps) / best)
    assert 0.7 < min(ratios) <= max(ratios) <= 1
    assert np.mean(ratios) > 0.97


@pytest.mark.parametrize(("busy", "winner"), [("game3.com", "plan"), ("other1.org", "top_sites")])
def test_a_later_period_names_whichever_wins(plan, cli, result, tmp_path, busy, winner):
    later_sites = {name: users for name, users in audiences(seed=1).items() if name != "game5.com"}
    later = save(tmp_path / "later", counts_of(later_sites, site_bytes={busy: 10**10}))
    answer = plan("--budget", 9, "--check", later.path)
    sent = later.sites.set_index("site")["bytes"]
    assert answer["check"]["winner"] == winner
    assert answer["check"]["plan"]["not_analysed"] == 1
    for choice in "plan", "top_sites":
        assert answer["check"][choice]["traffic"] == sent.reindex(answer[choice]["sites"]).sum()
    printed = cli("plan", result.path, "--budget", 9, "--check", later.path).out
    assert f"Better in the later period: {'this plan' if winner == 'plan' else 'top sites'}" in printed


def test_logs_without_bytes_are_planned_by_requests(cli, result, tmp_path):
    counts = counts_of(SITES)
    path = save(tmp_path / "result", replace(counts, bytes=0 * counts.bytes)).path
    assert "counted in requests" in cli("plan", path).out
    assert "had no bytes" in cli("plan", path, "--budget", "1GB").err
    assert "has none" in cli("plan", result.path, "--check", path).err


def test_an_empty_plan_says_why(cli, result, tmp_path):
    assert "The smallest needs 8 sites" in cli("plan", result.path, "--budget", 3).out
    noise = {name: users for name, users in SITES.items() if not name.startswith((*TOPICS, "pay"))}
    assert "no community" in cli("plan", save(tmp_path / "result", counts_of(noise)).path, "--budget", 3).out
