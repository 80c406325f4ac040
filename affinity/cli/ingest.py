"""`affinity ingest`: logs to the daily store."""

import argparse

from affinity import spark
from affinity.analysis.wording import plural
from affinity.cli.options import add_inputs, add_json, add_master, add_settings, given_settings
from affinity.cli.output import print_json, print_table, say
from affinity.daily.ingest import NOT_FOR_INGEST, ingest
from affinity.daily.settings import IngestSettings
from affinity.daily.window import volume
from affinity.logs.settings import ReadSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--store", required=True, metavar="DIR", help="on HDFS or a disk; made by the first ingest")
    parser.add_argument("--key-file", metavar="FILE", help="the secret that turns user ids into pseudonyms (required)")
    add_json(parser)
    add_master(parser)
    add_settings(parser, IngestSettings, "changed logs")
    add_settings(
        parser, ReadSettings, "reading (the level and time zone default to the store's)", hidden=NOT_FOR_INGEST
    )


def run(args: argparse.Namespace) -> None:
    spark.configure(args.master)
    done = ingest(args.inputs, args.store, args.key_file, **given_settings(args, ReadSettings, IngestSettings))
    days = [volume(name, day) for name, day in done.days.items()]
    if args.json:
        print_json(vars(done) | {"days": days})
        return
    if not days:
        say(f"Nothing to add: the store already has what was asked for from {plural(done.files, 'file')}.")
    else:
        others = f" {done.files - done.files_read:,} more had nothing new." if done.files > done.files_read else ""
        say(f"Ingested {plural(done.files_read, 'file')} into the pseudonymous store at {args.store}.{others}")
        say()
        rows = [[*day.values(), "replaced" if day["day"] in done.replaced else "added"] for day in days]
        print_table([*days[0], "change"], rows)
    for note in done.notes:
        say()
        say(note)
