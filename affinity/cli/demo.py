"""`affinity demo --out DIR`: a whole run on a small capture whose truth is known."""

import argparse
import tempfile
from pathlib import Path

from affinity import pipeline, spark
from affinity.cli.options import add_master, add_out, add_settings, given_settings
from affinity.cli.summary import print_summary
from affinity.graph.settings import MethodSettings
from affinity.progress import log
from affinity.synthetic.capture import write_capture
from affinity.synthetic.settings import DEMO


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_out(parser)
    add_master(parser)
    add_settings(parser, MethodSettings, "method")


def run(args: argparse.Namespace) -> None:
    spark.configure(args.master)
    with tempfile.TemporaryDirectory(prefix="affinity-demo-") as folder:
        log.info("Making %s records with %d planted communities", f"{DEMO.records:,}", DEMO.planted)
        write_capture(Path(folder), DEMO)
        print_summary(pipeline.run(Path(folder), args.out, **given_settings(args, MethodSettings)))
