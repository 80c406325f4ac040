"""`affinity expire`: drop stored days."""

import argparse

from affinity import spark
from affinity.analysis.wording import plural
from affinity.cli.options import add_json, add_master
from affinity.cli.output import print_json, say
from affinity.daily.expire import expire


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="the store")
    parser.add_argument("--before", required=True, metavar="DAY", help="the first day to keep")
    add_json(parser)
    add_master(parser)


def run(args: argparse.Namespace) -> None:
    spark.configure(args.master)
    days = expire(args.store, args.before)
    if args.json:
        print_json({"expired": days})
    elif days:
        say(f"Deleted {plural(len(days), 'day')}: {' to '.join(dict.fromkeys([days[0], days[-1]]))}.")
    else:
        say(f"The store has no day before {args.before}.")
