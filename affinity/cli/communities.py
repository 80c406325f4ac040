"""`affinity communities RESULT --out DIR`."""

import argparse

from affinity import pipeline
from affinity.cli.options import add_out, add_settings, given_settings
from affinity.cli.summary import print_summary
from affinity.graph.settings import MethodSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="an earlier result, whose counts are used")
    add_out(parser)
    add_settings(
        parser, MethodSettings, "method (default: as in RESULT; a new --method chooses tau afresh)", defaults=False
    )


def run(args: argparse.Namespace) -> None:
    print_summary(pipeline.communities(args.result, args.out, **given_settings(args, MethodSettings)))
