"""`affinity run`: logs, or a window of stored days, to a result."""

import argparse

from affinity import pipeline, spark
from affinity.cli.options import add_inputs, add_master, add_out, add_settings, add_stored_days, given_settings
from affinity.cli.summary import print_summary
from affinity.counting.settings import CountSettings
from affinity.errors import UsageError
from affinity.graph.settings import MethodSettings
from affinity.logs.settings import ReadSettings
from affinity.settings import refuse_mistakes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_out(parser, required=False)
    add_stored_days(parser)
    parser.add_argument("--dry-run", action="store_true", help="show how a sample of the logs is read, and stop")
    parser.add_argument("--json", action="store_true", help="print the manifest, or the dry run, as JSON")
    add_master(parser)
    add_settings(parser, ReadSettings, "reading")
    add_settings(parser, CountSettings, "counting")
    add_settings(parser, MethodSettings, "method")


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args, ReadSettings, CountSettings, MethodSettings)
    refuse_mistakes(settings, ReadSettings, CountSettings, MethodSettings)
    if sum(map(bool, (args.inputs, settings.get("table"), args.store))) != 1:
        raise UsageError("Give one of these to read: log files, --table or --store. See 'affinity run --help'.")
    if args.store and args.dry_run:
        raise UsageError("--dry-run samples logs, and cannot be used with --store.")
    if (args.allow_missing_days or args.key_file) and not args.store:
        raise UsageError("--allow-missing-days and --key-file go with --store.")
    if not (args.out or args.dry_run):
        raise UsageError("Give --out, the folder for the result.")
    spark.configure(args.master, works_on_rows="table" in settings or CountSettings.pick(settings).pairs == "join")
    if args.dry_run:
        from affinity.cli.dry_run import dry_run

        dry_run(args.inputs, ReadSettings.pick(settings), args.json)
    elif args.store:
        from affinity.daily.window import run_window

        result = run_window(args.store, args.out, args.allow_missing_days, args.key_file, **settings)
        print_summary(result, args.json)
    else:
        print_summary(pipeline.run(args.inputs or None, args.out, **settings), args.json)
