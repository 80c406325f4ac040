"""`affinity plan`: which communities and sites to host or cache."""

import argparse
from typing import Any

from affinity.analysis.plan import DEFAULT_SITES, Budget, plan
from affinity.analysis.wording import percent, plural, size_text, traffic_text
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_json
from affinity.cli.output import print_json, print_table, say
from affinity.storage.result import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result folder")
    parser.add_argument(
        "--budget",
        metavar="N",
        default=str(DEFAULT_SITES),
        help="a number of sites, or traffic over the result's period, such as 500GB (default: %(default)s)",
    )
    parser.add_argument("--check", metavar="LATER_RESULT", help="score the plan on a later period")
    parser.add_argument("--single-sites", action="store_true", help="also take heavy sites that need no community")
    add_limit(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    budget, limit = Budget.parse(args.budget), limit_of(args)
    answer = plan(load(args.result), budget, None if args.check is None else load(args.check), args.single_sites)
    if args.json:
        print_json(answer)
        return
    if answer["plan"]["sites"]:
        _print_steps(answer, budget, limit)
    if answer["cheapest_community"] is None:
        say("The result has no community to host.")
    elif answer["cheapest_community"] > budget.amount:
        cheapest = _amount(answer["cheapest_community"], budget)
        say(f"No community fits in {_amount(budget.amount, budget)}. The smallest needs {cheapest}.")
    elif answer["single_sites"] and not answer["communities"]:
        say("Single sites carry more than any community at this budget.")
    say()
    _print_scores(answer)
    if not args.single_sites and answer["top_sites"]["traffic"] > answer["plan"]["traffic"]:
        say("--single-sites lets the plan take heavy sites that are in no community.")


def _amount(amount: int, budget: Budget) -> str:
    return size_text(amount) if budget.unit == "bytes" else plural(amount, "site")


def _print_steps(answer: dict[str, Any], budget: Budget, limit: int | None) -> None:
    communities, singles, measure = answer["communities"], answer["single_sites"], answer["measure"]
    parts = [plural(len(communities), "community", "communities")] if communities else []
    parts += [plural(len(singles), "single site")] if singles else []
    spent = f"{_amount(answer['spent'], budget)}, within a budget of {_amount(budget.amount, budget)}"
    say(f"Host or cache {' and '.join(parts)}: {spent}", "bold")
    if measure != "bytes":
        say("The logs had no bytes, so traffic is counted in requests.")

    def gain(step: dict[str, Any]) -> list[str]:
        return [traffic_text(step["marginal"], measure), percent(step["marginal"] / answer["total"])]

    if communities:
        say()
        rows = [[step["rank"], step["label"], len(step["new_sites"]), *gain(step)] for step in communities]
        print_table(["rank", "community", "new sites", f"new {measure}", "share"], rows)
    if singles:
        say()
        rows = [[step["site"], *gain(step)] for step in singles[:limit]]
        print_table(["single site", measure, "share"], rows)
        say_rest(len(singles), len(rows))


def _print_scores(answer: dict[str, Any]) -> None:
    measure, check = answer["measure"], answer.get("check")
    titles = {"plan": "this plan", "top_sites": f"top sites by {measure}"}
    rows = []
    for name, title in titles.items():
        row = [title, len(answer[name]["sites"]), answer[name]["whole_communities"]]
        for score in [answer[name], check[name]] if check else [answer[name]]:
            row += [traffic_text(score["traffic"], measure), percent(score["share"])]
        rows.append([*row, check[name]["not_analysed"]] if check else row)
    later = [f"later {measure}", "later share", "sites gone"] if check else []
    print_table(["choice", "sites", "whole communities", measure, "share", *later], rows)
    say("Shares are of the analysed sites' traffic.")
    if check:
        winner = titles.get(check["winner"])
        say(f"Better in the later period: {winner}." if winner else "The two tie in the later period.", "bold")
