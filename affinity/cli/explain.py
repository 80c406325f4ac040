"""`affinity explain`: a site's audience and neighbours, what it depends on, or why a pair is or isn't linked."""

import argparse
from typing import Any

from affinity.analysis.explain import NEARLY_ALWAYS, explain_dependencies, explain_pair, explain_site
from affinity.analysis.lookup import find_site
from affinity.analysis.wording import percent, plural, size_text
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_json
from affinity.cli.output import print_json, print_table, say
from affinity.errors import UsageError
from affinity.settings import share
from affinity.storage.result import load

EDGE_WORDS = {(True, True): "both ways", (True, False): "to it", (False, True): "from it"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result folder")
    parser.add_argument("site", metavar="SITE", help="a site, host or URL")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a second site: explain the pair")
    parser.add_argument(
        "--dependencies", action="store_true", help="the services behind SITE, and the sites that lean on it"
    )
    parser.add_argument(
        "--min-affinity",
        type=share,
        metavar="SHARE",
        help=f"with --dependencies: the share of users that counts as nearly always (default: {NEARLY_ALWAYS})",
    )
    add_limit(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    if args.dependencies and args.other is not None:
        raise UsageError("--dependencies takes one site, not two.")
    if args.min_affinity is not None and not args.dependencies:
        raise UsageError("--min-affinity needs --dependencies.")
    limit, result = limit_of(args), load(args.result)
    site = find_site(result, args.site)
    if args.other is not None:
        answer, show = explain_pair(result, site, find_site(result, args.other)), _print_pair
    elif args.dependencies:
        least = NEARLY_ALWAYS if args.min_affinity is None else args.min_affinity
        answer, show = explain_dependencies(result, site, least, limit), _print_dependencies
    else:
        answer, show = explain_site(result, site, limit), _print_site
    if args.json:
        print_json(answer)
    else:
        show(answer)


def _print_audience(site: dict[str, Any]) -> None:
    say(site["site"], "bold")
    sent = f", {size_text(site['bytes'])}" if site["bytes"] else ""
    say(
        f"{plural(site['users'], 'user')} ({percent(site['reach'])} of all; number {site['audience_rank']:,} by "
        f"audience), {plural(site['requests'], 'request')}{sent}"
    )


def _print_site(answer: dict[str, Any]) -> None:
    _print_audience(answer)
    edges = f"{plural(answer['out_edges'], 'edge')} out and {answer['in_edges']:,} in"
    say(f"{edges}, by the {answer['method']} method at tau {answer['tau']:g}")
    if answer["universal"]:
        say("Nearly everyone visits it, so visiting it says little about a user.")
    say()
    say("Communities" if answer["communities"] else "It is in no community.", "bold")
    if answer["communities"]:
        rows = [
            [home["rank"], home["label"], home["sites"], "seed" if home["seed"] == answer["site"] else "member"]
            for home in answer["communities"]
        ]
        print_table(["rank", "community", "sites", "role"], rows)
    say()
    say("Its users also visit" if answer["neighbours"] else "No saved pair joins it to another site.", "bold")
    if answer["neighbours"]:
        numbers = ("site", "shared_users", "affinity", "reverse_affinity", "lift", "weight")
        rows = [[*(row[name] for name in numbers), _edge_word(row)] for row in answer["neighbours"]]
        print_table(["site", "shared users", "affinity", "reverse", "lift", "weight", "edge"], rows)
        say_rest(answer["totals"]["neighbours"], len(rows))


def _edge_word(row: dict[str, Any]) -> str:
    return EDGE_WORDS.get((row["edge_to"], row["edge_from"]), "no: below tau" if row["passes_tests"] else "no: chance")


def _print_pair(answer: dict[str, Any]) -> None:
    for site in answer["sites"]:
        _print_audience(site)
    say()
    shared = answer["shared_users"]
    say(f"Shared users: {'below the floor' if shared is None else f'{shared:,}'}", "bold")
    say(f"Chance predicts {answer['expected']:,.1f}" + (f", so the lift is {answer['lift']:,.2f}." if shared else "."))
    if answer["shared_communities"]:
        say(f"Communities that hold both: {', '.join(map(str, answer['shared_communities']))}")
    for edge in answer["directions"]:
        say()
        say(f"{edge['src']} -> {edge['dst']}: {'an edge' if edge['kept'] else 'no edge'}", "bold")
        if shared is not None:
            say(f"Affinity {edge['affinity']:.3f}; weight {edge['weight']:.3f} by the {answer['method']} method.")
        say(edge["reason"])


def _print_dependencies(answer: dict[str, Any]) -> None:
    _print_audience(answer)
    least = percent(answer["min_affinity"])
    titles = {
        "services": f"Services that {least} or more of its users reach too",
        "dependants": f"Sites that lean on it: {least} or more of their users reach it",
    }
    for name, title in titles.items():
        say()
        say(title, "bold")
        rows = [[row[key] for key in ("site", "users", "shared_users", "affinity", "lift")] for row in answer[name]]
        if rows:
            print_table(["site", "its users", "users affected", "affinity", "lift"], rows)
            say_rest(answer["totals"][name], len(rows))
        else:
            say("None beyond chance.")
        if name == "services" and answer["by_chance"]:
            others = ", ".join(row["site"] for row in answer["by_chance"][:5])
            say(f"Left out, because chance can explain them: {answer['totals']['by_chance']:,}, such as {others}.")
    if answer["totals"]["dependants"] > 1:
        say("Together: between {at_least:,} and {at_most:,} users.".format_map(answer["users_affected"]))
    say()
    say(answer["caveat"])
