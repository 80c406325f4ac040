"""`affinity graph stats`."""

import argparse
from typing import Any

from affinity.analysis.toolbox.outputs import json_bytes
from affinity.analysis.toolbox.settings import Estimable
from affinity.analysis.toolbox.stats import describe
from affinity.analysis.wording import percent, plural
from affinity.cli.graph_source import add_source, details, size_of, source_and_output
from affinity.cli.options import add_settings
from affinity.cli.output import print_json, print_table, say

HOPS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser, "stats.json, and plots of the degrees, components and hops")
    add_settings(parser, Estimable, "estimates")


def run(args: argparse.Namespace) -> None:
    settings = Estimable.pick(vars(args))
    source, out = source_and_output(args, "stats")
    stats = describe(source.network, settings.estimate, settings.seed)
    if out:
        from affinity.analysis.toolbox.plots import plots

        out.publish(plots(stats) | {"stats.json": json_bytes(stats)}, details(args, settings))
    if args.json:
        print_json(stats)
        return
    say(f"{size_of(stats)}, {'directed' if stats['directed'] else 'undirected'}", "bold")
    say()
    print_table(
        ["degree", "mean", "median", "max", "exponent", "from degree", "sites in tail", "power law or log-normal"],
        [_degree_row(kind, found) for kind, found in stats["degrees"].items()],
    )
    say()
    print_table(["measure", "value"], _measures(stats))
    if stats["clustering"]["estimated"] or stats["distances"]["estimated"]:
        say("± gives the 99% confidence interval of an estimate.", "dim")


def _degree_row(kind: str, found: dict[str, Any]) -> list[Any]:
    row = [kind, found["mean"], f"{found['median']:g}", found["max"]]
    if fit := found["power_law"]:
        return [*row, fit["alpha"], fit["xmin"], fit["tail_sites"], f"{fit['better_fit']} (p = {fit['p']:.2g})"]
    return [*row, None, None, None, "too little to fit"]


def _measures(stats: dict[str, Any]) -> list[tuple[str, str]]:
    clustering, distances, correlation = stats["clustering"], stats["distances"], stats["degree_correlation"]
    hops = distances["hop_plot"]
    shown = range(0, len(hops), -(-len(hops) // HOPS_SHOWN))
    way = f"estimated by {distances['method']}" if distances["estimated"] else f"diameter {distances['diameter']:,}"
    return [
        *(
            (f"{kind} components", f"{found['count']:,}; the largest has {plural(found['largest'], 'site')}")
            for kind, found in stats["components"].items()
        ),
        ("degree correlation", "undefined" if correlation is None else f"{correlation:.3f}"),
        ("triangles", _figure(clustering, "triangles", ",")),
        ("transitivity (C1)", _figure(clustering, "transitivity", ".4f")),
        ("average clustering (C2)", _figure(clustering, "average_clustering", ".4f")),
        ("distances", f"in the largest component, ignoring direction; {way}"),
        ("effective diameter", _figure(distances, "effective_diameter", ",")),
        ("average diameter", _figure(distances, "average_diameter", ",.2f")),
        ("pairs within hops", ", ".join(f"{hop + 1}: {percent(hops[hop])}" for hop in shown)),
    ]


def _figure(section: dict[str, Any], name: str, form: str) -> str:
    error = f" ± {section['error'][name]:{form}} (estimate)" if section["estimated"] else ""
    return f"{section[name]:{form}}{error}"
