"""`affinity plan`: which communities to host or cache."""

import argparse
from itertools import accumulate
from typing import Any

from affinity.analysis.plan import Budget, plan
from affinity.analysis.wording import percent, plural, size_text, traffic_text
from affinity.cli.options import add_json
from affinity.cli.output import print_json, print_table, say
from affinity.storage.result import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result folder")
    parser.add_argument(
        "--budget",
        metavar="N",
        help="a number of sites, such as 100, or traffic over the result's period, such as 500GB (default: no limit)",
    )
    parser.add_argument("--check", metavar="LATER_RESULT", help="score the plan on a later period")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    budget = None if args.budget is None else Budget.parse(args.budget)
    answer = plan(load(args.result), budget, None if args.check is None else load(args.check))
    if args.json:
        print_json(answer)
        return
    if answer["communities"]:
        _print_steps(answer, budget)
    elif budget is None or answer["cheapest_community"] is None:
        say("The result has no community to host.")
    else:
        cheapest = _amount(answer["cheapest_community"], budget)
        say(f"No community with traffic fits in {_amount(budget.amount, budget)}. The smallest needs {cheapest}.")
    say()
    _print_scores(answer)


def _amount(amount: int, budget: Budget) -> str:
    return size_text(amount) if budget.unit == "bytes" else plural(amount, "site")


def _print_steps(answer: dict[str, Any], budget: Budget | None) -> None:
    steps, measure = answer["communities"], answer["measure"]
    spent = (
        f": {_amount(answer['spent'], budget)}, within a budget of {_amount(budget.amount, budget)}" if budget else ""
    )
    say(f"Host or cache {plural(len(steps), 'community', 'communities')}{spent}", "bold")
    if measure != "bytes":
        say("The logs had no bytes, so traffic is counted in requests.")
    running = accumulate(step["marginal"] for step in steps)
    print_table(
        ["rank", "community", "new sites", f"new {measure}", "share so far"],
        [
            [
                step["rank"],
                step["label"],
                len(step["new_sites"]),
                traffic_text(step["marginal"], measure),
                percent(so_far / answer["total"]),
            ]
            for step, so_far in zip(steps, running, strict=True)
        ],
    )


def _print_scores(answer: dict[str, Any]) -> None:
    measure, check = answer["measure"], answer.get("check")
    titles = {"plan": "this plan", "top_sites": f"top sites by {measure}"}
    rows = []
    for name, title in titles.items():
        row = [title, len(answer[name]["sites"])]
        for score in [answer[name], check[name]] if check else [answer[name]]:
            row += [traffic_text(score["traffic"], measure), percent(score["share"])]
        rows.append([*row, check[name]["not_analysed"]] if check else row)
    later = [f"later {measure}", "later share", "sites gone"] if check else []
    print_table(["choice", "sites", measure, "share", *later], rows)
    say("Shares are of the analysed sites' traffic.")
    if check:
        winner = titles.get(check["winner"])
        say(f"Better in the later period: {winner}." if winner else "The two tie in the later period.", "bold")
