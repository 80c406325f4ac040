import argparse
from pathlib import Path

from affinity.cli.options import add_settings
from affinity.cli.output import say
from affinity.errors import UsageError
from affinity.synthetic.capture import TRUTH, write_capture
from affinity.synthetic.settings import CaptureSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="a local folder: new, empty or an earlier capture")
    add_settings(parser, CaptureSettings, "capture")


def run(args: argparse.Namespace) -> None:
    settings = CaptureSettings.pick(vars(args))
    if "://" in args.out or not args.out:
        raise UsageError(f"--out must be a local folder, not '{args.out}'. Copy it afterwards with 'hdfs dfs -put'.")
    parts = write_capture(Path(args.out), settings)
    records = sum(len(part.records) for part in parts)
    say(f"Wrote {records:,} records in {len(parts):,} {'file' if len(parts) == 1 else 'files'} to {args.out}.")
    say(f"The planted communities are in {Path(args.out) / TRUTH}.")
