"""`affinity graph`: describe, rank or cluster a site graph, or trawl logs for cores."""

import argparse

from affinity.analysis.toolbox.libraries import require_extra
from affinity.cli import graph_cluster, graph_cores, graph_rank, graph_stats
from affinity.cli.options import add_json

ACTIONS = {
    "stats": (graph_stats, "describe degrees, components, triangles and distances"),
    "rank": (graph_rank, "rank sites by influence, link analysis or centrality"),
    "cluster": (graph_cluster, "cluster sites, and score communities against known labels"),
    "cores": (graph_cores, "trawl logs for sets of sites that many users visit in full"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, summary) in ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        module.add_arguments(action)
        add_json(action)
        action.set_defaults(action=module.run)


def run(args: argparse.Namespace) -> None:
    require_extra()
    args.action(args)
