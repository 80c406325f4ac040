"""How long each question about a saved result takes, start-up included, and what the report costs a run.

python -m benchmarks.answers [--records N] [--users N] [--sites N] [--top N|all] [--repeats N]
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from affinity.analysis.wording import size_text
from affinity.report.page import render
from affinity.storage.result import Result, load, result_files
from benchmarks.harness import AFFINITY, capture, measure, measure_in_turn, print_table


def questions(old: Result, new: Result, scratch: Path) -> dict[str, list[object]]:
    seed, member = old.names[old.findings.communities[0].members[:2]]
    return {
        "explain SITE": ["explain", old.path, seed],
        "explain URL": ["explain", old.path, f"https://www.{seed}/index.html"],
        "explain SITE SITE": ["explain", old.path, member, seed],
        "explain --dependencies": ["explain", old.path, seed, "--dependencies"],
        "plan --budget": ["plan", old.path, "--budget", 100],
        "plan --check": ["plan", old.path, "--budget", 100, "--check", new.path],
        "diff, with another tau": ["diff", old.path, new.path],
        "export GraphML": ["export", old.path, "--out", scratch / "graph.graphml"],
        "export --community": ["export", old.path, "--community", 1],
        "communities --tau": ["communities", old.path, "--tau", 0.5, "--out", scratch / "again"],
    }


def writing_costs(result: Result, repeats: int) -> list[list[object]]:
    parts = result.counts, result.findings, result.method_settings, result.details
    steps = {
        "report.html": lambda: len(render(*parts)),
        "tables and manifest": lambda: sum(map(len, result_files(*parts).values())),
    }
    rows: list[list[object]] = []
    for name, step in steps.items():
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            size = step()
            seconds.append(time.perf_counter() - start)
        rows.append([name, statistics.median(seconds), size_text(size)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--sites", type=int, default=65_000)
    parser.add_argument("--top", default="1000")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    shape = ["--records", args.records, "--users", args.users, "--sites", args.sites, "--days", 2, "--no-urls"]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for day, tau in (1, "auto"), (2, 0.4):
            logs = capture(*shape, "--day", day)
            measure([*AFFINITY, "run", logs, "--top", args.top, "--tau", tau, "--out", scratch / f"day{day}"])
        old, new = load(scratch / "day1"), load(scratch / "day2")
        # With no Java to be found, a command that tried to start a JVM would fail.
        no_java = os.environ | {"PATH": folder, "JAVA_HOME": folder}
        commands = {name: [*AFFINITY, *question] for name, question in questions(old, new, scratch).items()}
        measured = measure_in_turn(commands, args.repeats, no_java)
        print("{sites:,} sites, {pairs:,} pairs, {edges:,} edges; no Java on the path\n".format_map(old.manifest))
        rows = [[name, run.seconds, size_text(run.peak_bytes)] for name, run in measured.items()]
        print_table(["command", "seconds", "peak memory"], rows)
        print()
        print_table(["part of a run", "seconds", "size"], writing_costs(old, args.repeats))


if __name__ == "__main__":
    main()
