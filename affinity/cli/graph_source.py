"""What `graph stats`, `graph rank` and `graph cluster` share: SOURCE, `--out`, and the flags of single methods."""

import argparse
import dataclasses
from collections.abc import Mapping
from typing import Any

from affinity.analysis.toolbox.outputs import Output
from affinity.analysis.toolbox.settings import SourceSettings
from affinity.analysis.toolbox.source import Source, open_source
from affinity.analysis.wording import plural
from affinity.cli.options import add_settings
from affinity.errors import UsageError
from affinity.settings import Settings, flag_name


def add_source(parser: argparse.ArgumentParser, written: str) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a result folder, a source,target edge list, or a GML file")
    parser.add_argument("--out", metavar="DIR", help=f"also write {written}")
    add_settings(parser, SourceSettings, "the graph")


def source_and_output(args: argparse.Namespace, command: str) -> tuple[Source, Output | None]:
    settings = SourceSettings.pick(vars(args))
    inputs = [getattr(args, name) for name in ("source", "labels", "teleport") if name in args]
    out = None if args.out is None else Output.checked(args.out, f"graph {command}", inputs)
    return open_source(args.source, settings), out


def details(args: argparse.Namespace, *settings: Settings) -> dict[str, Any]:
    """For the manifest."""
    used = (SourceSettings.pick(vars(args)), *settings)
    return {"source": args.source, "settings": dict(item for part in used for item in dataclasses.asdict(part).items())}


def check_flags_apply(args: argparse.Namespace, by: str, methods_of_flag: Mapping[str, tuple[str, ...]]) -> None:
    """A flag that is silently ignored would let its user believe a wrong answer."""
    for flag, methods in methods_of_flag.items():
        if flag in args and by not in methods:
            raise UsageError(f"{flag_name(flag)} goes with --by {' or '.join(methods)}, not with {by}.")


def size_of(answer: Mapping[str, Any]) -> str:
    return f"{plural(answer['sites'], 'site')} and {plural(answer['edges'], 'edge')}"
