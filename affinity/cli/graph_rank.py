"""`affinity graph rank`."""

import argparse

import pyarrow as pa

from affinity.analysis.toolbox.outputs import table_files
from affinity.analysis.toolbox.ranking import rank
from affinity.analysis.toolbox.settings import RankSettings
from affinity.cli.graph_source import add_source, check_flags_apply, details, size_of, source_and_output
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_settings
from affinity.cli.output import print_json, print_table, say

METHODS_OF_FLAG = {
    "damping": ("pagerank",),
    "teleport": ("pagerank",),
    "hubs": ("hits", "salsa"),
    "site": ("cocitation",),
    "estimate": ("closeness",),
}
FORMS = {"influence": ",.1f", "cocitation": ","}
SCHEMA = pa.schema({"rank": pa.int64(), "site": pa.string(), "score": pa.float64(), "error": pa.float64()})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser, "the whole ranking as Parquet and CSV")
    add_settings(parser, RankSettings, "the ranking")
    add_limit(parser)


def run(args: argparse.Namespace) -> None:
    settings, limit = RankSettings.pick(vars(args)), limit_of(args)
    check_flags_apply(args, settings.by, METHODS_OF_FLAG)
    source, out = source_and_output(args, "rank")
    answer = rank(source, settings)
    if out:
        out.publish(table_files({"ranking": pa.Table.from_pylist(answer["ranking"], SCHEMA)}), details(args, settings))
    shown = answer["ranking"][:limit]
    if args.json:
        print_json(answer | {"ranking": shown})
        return
    role = (" hubs" if settings.hubs else " authorities") if settings.by in METHODS_OF_FLAG["hubs"] else ""
    say(f"{size_of(answer)}, by {settings.by}{role}", "bold")
    if not shown:
        say("No site is cited together with that one.")
        return
    columns = {"score": "estimate", "error": "± (99%)"} if answer["estimated"] else {"score": "score"}
    form = FORMS.get(settings.by, ".6f")
    print_table(
        ["rank", "site", *columns.values()],
        [[row["rank"], row["site"], *(format(row[name], form) for name in columns)] for row in shown],
    )
    say_rest(len(answer["ranking"]), len(shown))
