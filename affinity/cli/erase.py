"""`affinity erase`: remove given users from the store."""

import argparse

from affinity import spark
from affinity.analysis.wording import plural
from affinity.cli.options import add_json, add_master
from affinity.cli.output import print_json, say
from affinity.daily.erase import erase


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="the store")
    parser.add_argument("--users", required=True, metavar="FILE", help="one id a line, as the logs write it")
    parser.add_argument("--key-file", metavar="FILE", help="the key that the store was made with (required)")
    add_json(parser)
    add_master(parser)


def run(args: argparse.Namespace) -> None:
    spark.configure(args.master)
    done = erase(args.store, args.users, args.key_file)
    if args.json:
        print_json(vars(done))
        return
    removed = f"{plural(sum(done.records.values()), 'record')} from {plural(len(done.records), 'day')}"
    say(f"Found {done.found:,} of {plural(done.listed, 'listed user')}, and removed {removed}.")
    if done.found < done.listed:
        say("If the others should have been there, check that their ids are written exactly as in the logs.")
    say("Later ingests leave out every listed user.")
