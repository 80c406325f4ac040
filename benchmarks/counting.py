"""`affinity run` beside Spark SQL, MLlib and DuckDB on the same Parquet files, with the counts checked equal.

python -m benchmarks.counting [CASE...] [--repeats N] [--peers NAME...]
"""

import argparse
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import affinity
from benchmarks.harness import AFFINITY, capture, measure, median, print_table
from benchmarks.peers import PEERS, same_pairs
from benchmarks.quality_scores import best_f1

DUCKDB = ("duckdb-join", "duckdb-scipy")


@dataclass(frozen=True)
class Case:
    records: int
    users: int
    peers: tuple[str, ...] = ("spark-sql", "mllib", *DUCKDB)
    top: str = "1000"
    sites: int = 65_000
    flags: tuple[object, ...] = ()

    def folder(self):
        return capture(
            "--records", self.records, "--users", self.users, "--sites", self.sites, "--no-urls", *self.flags
        )


CASES = {
    "1m": Case(10**6, 5000),
    "100m": Case(10**8, 136_000, tuple(PEERS)),
    "100m-shuffled": Case(10**8, 136_000, flags=("--order", "shuffled")),
    "500m": Case(5 * 10**8, 3_000_000),
    "1b": Case(10**9, 3_000_000, DUCKDB),
    "2.2b": Case(22 * 10**8, 3_000_000, ()),
    "million-sites": Case(10**8, 1_000_000, DUCKDB, sites=1_000_000),
    "all-sites": Case(10**8, 136_000, ("spark-sql", *DUCKDB), "all", flags=("--crawlers", 20, "--crawler-sites", 9000)),
}


def compare(logs, peers, top="1000", repeats=1, patience=None, truth=None):
    """Print one table. A peer is stopped after `patience` seconds."""
    runs, gave_up = {name: [] for name in ("affinity", *peers)}, {}
    with tempfile.TemporaryDirectory() as scratch:
        out, pairs = Path(scratch, "result"), Path(scratch, "peer.parquet")
        for _ in range(repeats):
            runs["affinity"].append(measure([*AFFINITY, "run", logs, "--out", out.as_uri(), "--top", top]))
            result = affinity.load(out)
            floor = result.manifest["pair_floor"]
            job = ["--top", 10**9 if top == "all" else top, "--floor", floor["share"], floor["users"]]
            for peer in (peer for peer in peers if peer not in gave_up):
                command = [sys.executable, "-m", "benchmarks.peers", peer, logs, pairs, *job]
                try:
                    runs[peer].append(measure(command, timeout=patience))
                except (TimeoutError, RuntimeError) as error:
                    if isinstance(error, RuntimeError) and not re.search("out ?of ?memory|no space", str(error), re.I):
                        raise
                    gave_up[peer] = str(error).strip().splitlines()[-1][:70]
                    continue
                if not same_pairs(out / "pairs.parquet", pairs):
                    raise SystemExit(f"{peer} and affinity disagree on {logs}")
        ours = median(runs["affinity"])
        times = {name: median(measured) for name, measured in runs.items() if name not in gave_up}
        print_table(
            ["way", "seconds", "times affinity's", "peak GB", "note"],
            [[name, m.seconds, m.seconds / ours.seconds, m.peak_bytes / 1e9, ""] for name, m in times.items()]
            + [[name, None, None, None, why] for name, why in gave_up.items()],
        )
        print(_describe(result, ours, truth), flush=True)


def _describe(result, measured, truth):
    text = "{sites:,} sites, {pairs:,} pairs; steps in seconds: {timings}".format_map(result.manifest)
    text += f"; driver's Python {measured.driver_peak_bytes / 1e9:.2f} GB"
    if truth:
        analysed = set(result.names)
        planted = [set(community["sites"]) & analysed for community in json.loads(truth.read_text())["communities"]]
        found = [set(members) for _, members in result.communities.groupby("rank")["site"]]
        text += f"; F1 of planted communities {best_f1(filter(None, planted), found):.3f}"
    return text + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["100m"], metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="default: those that suit the case")
    parser.add_argument("--patience", type=float, help="seconds after which a peer is stopped")
    args = parser.parse_args()
    for name in args.cases:
        case = CASES[name]
        logs = case.folder()
        print(f"{name}: {case.records:,} records, {case.users:,} users, top {case.top}")
        peers = case.peers if args.peers is None else args.peers
        compare(logs, peers, case.top, args.repeats, args.patience, logs / "_truth.json")


if __name__ == "__main__":
    main()
