"""`affinity queries`: mine a log of (user, query, clicked URL) records."""

import argparse
import dataclasses
from itertools import groupby, islice
from operator import itemgetter

import pyarrow as pa

from affinity import spark
from affinity.analysis.toolbox.click_graph import mine
from affinity.analysis.toolbox.libraries import require_extra
from affinity.analysis.toolbox.outputs import Output, table_files
from affinity.analysis.toolbox.search_logs import read_clicks
from affinity.analysis.toolbox.settings import QuerySettings, SearchLogSettings
from affinity.analysis.wording import plural
from affinity.cli.options import add_inputs, add_json, add_master, add_out, add_settings
from affinity.cli.output import print_json, print_table, say
from affinity.storage.inputs import list_inputs

CLUSTERS_SHOWN = 10
QUERIES_SHOWN = 4
CONTENTS = {
    "queries": "queries, with their clusters",
    "click_graph": "pairs that share a clicked URL",
    "equivalent": "pairs with the same URLs",
    "specific": "pairs where one query's URLs lie inside the other's",
    "related": "suggestions, by support and closeness",
    "multi_topic": "URLs that serve several clusters, by host",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_out(parser)
    add_json(parser)
    add_master(parser)
    add_settings(parser, SearchLogSettings, "reading")
    add_settings(parser, QuerySettings, "mining")


def run(args: argparse.Namespace) -> None:
    require_extra()
    reading, settings = SearchLogSettings.pick(vars(args)), QuerySettings.pick(vars(args))
    spark.configure(args.master)
    files = list_inputs(args.inputs) if args.inputs else None
    out = Output.checked(args.out, "queries", [file.uri for file in files or ()])
    clicks, details = read_clicks(files, reading, settings)
    tables, portals = mine(clicks, settings)
    details |= {
        "rows": {name: len(table) for name, table in tables.items()},
        "portal_urls": portals,
        "settings": dataclasses.asdict(reading) | dataclasses.asdict(settings),
    }
    out.publish(table_files(tables), details)
    if args.json:
        print_json(details)
        return
    records = details["records"]
    say(f"Mined {records['kept']:,} of {plural(records['read'], 'record')} into {args.out}", "bold")
    say(f"Left out: queries with fewer than {settings.min_users} users, and those that look personal.")
    if portals:
        say(f"Not used to relate queries: {plural(portals, 'URL')} with over {settings.max_queries_per_url:,} of them.")
    say()
    print_table(["table", "rows", "holds"], [[name, len(tables[name]), holds] for name, holds in CONTENTS.items()])
    say()
    _print_clusters(tables["queries"])


def _print_clusters(queries: pa.Table) -> None:
    rows = []
    for number, members in islice(groupby(queries.to_pylist(), itemgetter("cluster")), CLUSTERS_SHOWN):
        names = [member["query"] for member in members]
        rows.append([number, len(names), ", ".join(names[:QUERIES_SHOWN])])
    print_table(["cluster", "queries", "most typed"], rows)
