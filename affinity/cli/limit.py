"""`--limit`, for answers whose lists can be long."""

import argparse

from affinity.cli.output import say
from affinity.errors import UsageError
from affinity.settings import whole_number, word_or

TABLE_ROWS = 15


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", metavar="N", help=f"rows in a list, or all (default: {TABLE_ROWS}; all with --json)")


def limit_of(args: argparse.Namespace) -> int | None:
    if args.limit is None:
        return None if args.json else TABLE_ROWS
    try:
        limit = word_or("all", whole_number())(args.limit)
    except ValueError as error:
        raise UsageError(f"--limit {error}, not {args.limit!r}") from None
    return None if limit == "all" else limit


def say_rest(total: int, shown: int) -> None:
    if total > shown:
        say(f"and {total - shown:,} more; --limit all shows them.", "dim")
