"""`affinity export`: the graph for Gephi, or a community for a proxy's or a cache's list of domains."""

import argparse
import sys

from affinity.analysis.lookup import domains_of, find_community
from affinity.analysis.wording import printable
from affinity.errors import UsageError
from affinity.report.graphml import graphml
from affinity.storage.location import locate
from affinity.storage.result import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result folder")
    parser.add_argument("--community", metavar="RANK|SEED", help="only this community, by its rank or its seed")
    parser.add_argument(
        "--format", choices=("graphml", "domains"), help="default: domains for one community, else graphml"
    )
    parser.add_argument("--out", metavar="FILE", help="where to write (default: standard output)")


def run(args: argparse.Namespace) -> None:
    result = load(args.result)
    members = None if args.community is None else find_community(result, args.community).members
    named_graphml = (args.out or "").lower().endswith(".graphml")
    if (args.format or ("graphml" if members is None or named_graphml else "domains")) == "graphml":
        data = graphml(result, members)
    elif members is None:
        raise UsageError("A list of domains needs --community RANK or --community SEED.")
    else:
        data = "".join(f"{printable(name)}\n" for name in domains_of(result, members)).encode()
    if args.out is None:
        sys.stdout.buffer.write(data)
        return
    out = locate(args.out)
    if out.is_folder():
        raise UsageError(f"--out must name a file, and {args.out} is a folder.")
    if out.resolve().uri.startswith(locate(args.result).resolve().uri + "/"):
        raise UsageError(f"--out must lie outside {args.result}: a run replaces only a folder that it wrote alone.")
    out.write_bytes(data)
