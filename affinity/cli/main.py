"""The `affinity` command: finds the subcommand, runs it, and turns failures into one message and an exit code."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from affinity.analysis.wording import printable
from affinity.cli.options import Parser, parse_arguments
from affinity.errors import AffinityError
from affinity.progress import showing_progress
from affinity.spark import noticing_a_lost_jvm
from affinity.version import __version__

# Each has a module of its name in this package, with `add_arguments(parser)` and `run(args)`.
# Only the chosen one is imported, so that a question about a result does not wait for PySpark.
COMMANDS = {
    "demo": "run on a small synthetic capture with planted communities",
    "run": "find communities in logs, or in a window of stored days",
    "communities": "try another method, threshold or k on saved counts",
    "explain": "show a site's audience and neighbours, or why a pair is or isn't linked",
    "diff": "show what changed between two results",
    "plan": "choose communities to host or cache, under a budget",
    "export": "write the graph as GraphML, or a community as a list of domains",
    "ingest": "add logs to the daily store",
    "overlap": "show the shared, exclusive and total reach of several sites",
    "expire": "drop stored days",
    "erase": "remove given users from the store",
    "graph": "describe, rank or cluster a site graph",
    "queries": "mine a search log",
    "synthesize": "write a seeded operator-like capture, with its planted truth",
}
INTERRUPTED, CLOSED_PIPE = 130, 141  # as for the shell's own signals


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = Parser(prog="affinity", description="Find the websites that belong together, judged by who visits them.")
    parser.add_argument("--version", action="version", version=f"affinity {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            module = importlib.import_module(f"affinity.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        args = parse_arguments(build_parser(argv[0]), argv)
        with showing_progress(), noticing_a_lost_jvm():
            args.run(args)
        sys.stdout.flush()
    except AffinityError as error:
        print("affinity:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("affinity: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    return 0
