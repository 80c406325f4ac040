"""`affinity diff`: what changed between two results, and which of it is real."""

import argparse
from collections import Counter
from typing import Any

from affinity.analysis.causes import CAUSES
from affinity.analysis.diff import diff
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_json
from affinity.cli.output import print_json, print_table, say
from affinity.settings import flag_name
from affinity.storage.result import load

CHANGES = ("gained", "lost")
NAMED_MEMBERS = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the earlier result folder")
    parser.add_argument("new", metavar="NEW", help="the later result folder")
    add_limit(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    limit = limit_of(args)
    answer = diff(load(args.old), load(args.new), limit)
    if args.json:
        print_json(answer)
        return
    columns = ["path", "method", "tau", "users", "sites", "edges", "communities"]
    print_table(["", *columns], [[side, *(answer[side][name] for name in columns)] for side in ("old", "new")])
    for name, values in answer["settings"].items():
        say(f"{flag_name(name)} went from {values['old']} to {values['new']}.")
    entered, left = (answer["sites"][change]["total"] for change in CHANGES)
    if entered or left:
        say(f"Analysed sites: {entered:,} came in, {left:,} slipped out.")
    say()
    tallies = _tallies(answer)
    causes = [cause for cause in CAUSES if any(tally[cause] for tally in tallies.values())]
    if not causes:
        say("No community, seed, member or edge changed.", "bold")
        return
    print_table(["change", *causes], [[name, *(tally[cause] for cause in causes)] for name, tally in tallies.items()])
    for cause in causes:
        say(f"{cause}: {CAUSES[cause]}", "dim")
    _print_communities(answer["communities"], None if limit is None else NAMED_MEMBERS)
    _print_edges(answer["edges"])


def _tallies(answer: dict[str, Any]) -> dict[str, Counter[str]]:
    communities = answer["communities"]
    matched = communities["matched"]
    return {
        **{f"communities {change}": Counter(row["cause"] for row in communities[change]) for change in CHANGES},
        "seeds changed": Counter(pair["seed_change"] for pair in matched),
        **{
            f"members {change}": Counter(row["cause"] for pair in matched for row in pair[change]) for change in CHANGES
        },
        **{f"edges {change}": Counter(answer["edges"][change]["by_cause"]) for change in CHANGES},
    }


def _print_communities(communities: dict[str, Any], most: int | None) -> None:
    rows = [
        [change, row["rank"], row["label"], row["sites"], row["cause"]]
        for change in CHANGES
        for row in communities[change]
    ]
    if rows:
        say()
        print_table(["community", "rank", "label", "sites", "cause"], rows)
    for pair in communities["matched"]:
        old, new = pair["old"], pair["new"]
        if not (pair["seed_change"] or pair["gained"] or pair["lost"]):
            continue
        say()
        say(f"{new['rank']}. {new['label']} (was {old['rank']}; {old['sites']:,} -> {new['sites']:,} sites)", "bold")
        if pair["seed_change"]:
            say(f"  seed ({pair['seed_change']}): {old['seed']} -> {new['seed']}")
        for change in CHANGES:
            for cause in CAUSES:
                if sites := [row["site"] for row in pair[change] if row["cause"] == cause]:
                    rest = len(sites) - len(sites[:most])
                    say(f"  {change} ({cause}): {', '.join(sites[:most])}" + (f" and {rest:,} more" if rest else ""))


def _print_edges(edges: dict[str, Any]) -> None:
    for change in CHANGES:
        listed = edges[change]["list"]
        if listed:
            say()
            say(f"Edges {change}", "bold")
            print_table(["from", "to", "shared users", "weight", "cause"], [list(row.values()) for row in listed])
            say_rest(edges[change]["total"], len(listed))
