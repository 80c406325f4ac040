"""Are the communities true? Prints the tables of docs/quality.md.

python -m benchmarks.quality [TABLE ...] [--data FOLDER] [--quick]
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from affinity.synthetic.capture import planted_truth
from affinity.synthetic.settings import CaptureSettings
from benchmarks.quality_data import Log, planted_log, public_labels, public_log, table_4_graph, thinned
from benchmarks.quality_scores import find, label_agreement, planted_f1, table_4_score, two_way_f1

Rows = Iterator[list[object]]
METHODS = ("adjusted", "paper", "leiden")
BROWSING_SETS = ("proxy", "third-parties", "msweb", "wikispeedia")
LINK_SETS = ("polblogs", "wikispeedia-links")
PROXY_PAIRS = (
    ("stackoverflow.com", "sstatic.net"),
    ("amazon.fr", "images-amazon.com"),
    ("blogger.com", "blogblog.com"),
)
# With this many records, every planted visit has one. They are never written.
BASE = CaptureSettings(records=10**10)
# Each with the most sites that a user keeps, if the capture is thinned.
PLANTED = {
    "5,000 users": (BASE, None),
    "5,000 users in two regions": (replace(BASE, regions=2), None),
    "30,000 users in five regions": (replace(BASE, users=30_000, regions=5), None),
    "5,000 users, a fleet of 40 on 300 sites": (replace(BASE, fleet=40, crawler_sites=300), None),
    "1,000 users": (replace(BASE, users=1000), None),
    "A million users": (replace(BASE, users=10**6, sites=65_000), None),
    "A million users in two regions": (replace(BASE, users=10**6, sites=65_000, regions=2), None),
    "A million users, 1 to 4 sites each": (replace(BASE, users=10**6), 4),
    "A million users, 1 or 2 sites each": (replace(BASE, users=10**6), 2),
}


class Tables:
    def __init__(self, data: Path | None, quick: bool) -> None:
        self.data, self.quick = data, quick
        self.trials = range(1 if quick else 5)
        self.log = cache(lambda name: public_log(data, name))
        self.shuffle = cache(lambda name, trial: self.log(name).shuffled(np.random.default_rng([1, trial])))

    def table4(self) -> Rows:
        yield ["Nodes", "Rule III: tau", "Rule III: F1", "Adjusted: tau", "Adjusted: F1"]
        for nodes in range(100, 700, 100):
            graphs = [table_4_graph(nodes, np.random.default_rng([nodes, n])) for n in range(4 * len(self.trials))]
            scores = [[table_4_score(graph, nodes, method) for method in ("paper", "adjusted")] for graph in graphs]
            yield [nodes, *(f"{mean:.3f}" for mean in np.mean(scores, axis=0).ravel())]

    def planted(self) -> Rows:
        yield ["Capture", "Adjusted", "Adjusted, worst seed", "Paper", "Leiden"]
        for title, (settings, most_sites) in PLANTED.items():
            if self.quick and settings.users > BASE.users:
                continue
            seeds = self.trials[: 2 if settings.users >= 10**6 else None]
            scores = np.array([_planted_scores(replace(settings, seed=seed), most_sites) for seed in seeds])
            adjusted, *others = scores.mean(axis=0)
            yield [title, *(f"{score:.3f}" for score in (adjusted, scores[:, 0].min(), *others))]

    def shape(self) -> Rows:
        yield ["Log", "Sites", "Method", "Tau", "Largest community", "Highest Jaccard", "Sites covered"]
        for name in BROWSING_SETS:
            counts = self.log(name).counts()
            for method in METHODS:
                found = find(counts, method)
                yield [name, len(counts.sites), method, found.tau, found.largest, found.most_jaccard, found.covered]

    def shuffled(self) -> Rows:
        yield ["Log", "Method", "Edges", "Most after a shuffle", "Share"]
        for name in BROWSING_SETS:
            counts, shuffles = self.log(name).counts(), [self.shuffle(name, trial).counts() for trial in self.trials]
            for method in METHODS[:2]:
                real, left = find(counts, method).edges, max(find(shuffle, method).edges for shuffle in shuffles)
                yield [name, method, real, left, f"{left / real:.2%}"]

    def links(self) -> Rows:
        return self.halves(LINK_SETS)

    def halves(self, names: tuple[str, ...] = BROWSING_SETS) -> Rows:
        yield ["Log", "Method", "Agreement", "Worst split", "Agreement when shuffled", "Widest gap in tau"]
        for name in names:
            real = [_halves(self.log(name), trial) for trial in self.trials]
            junk = [_halves(self.shuffle(name, trial), trial) for trial in self.trials]
            for method in METHODS:
                agreements, gaps = zip(*(split[method] for split in real), strict=True)
                by_chance = np.mean([split[method][0] for split in junk])
                gap = None if method == "leiden" else max(gaps)
                yield [name, method, np.mean(agreements), min(agreements), by_chance, gap]

    def labels(self) -> Rows:
        yield ["Log", "Method", "Communities", "Label agreement", "Sites covered"]
        for name in "groceries", "wikispeedia":
            counts, labels = self.log(name).counts(), public_labels(self.data, name)
            for method in METHODS:
                found = find(counts, method)
                yield [name, method, len(found.communities), label_agreement(found.communities, labels), found.covered]
            yield [name, "all sites as one", 1, label_agreement([set(counts.sites)], labels), len(counts.sites)]

    def pairs(self) -> Rows:
        yield ["Pair", "First of 50 communities with both"]
        communities = find(self.log("proxy").counts(), "adjusted", 50).communities
        for pair in PROXY_PAIRS:
            ranks = (rank for rank, sites in enumerate(communities, 1) if sites.issuperset(pair))
            yield [" and ".join(pair), next(ranks, "none")]


def _planted_scores(settings: CaptureSettings, most_sites: int | None) -> list[float]:
    log = planted_log(settings)
    counts = (thinned(log, most_sites, np.random.default_rng(settings.seed)) if most_sites else log).counts()
    truth = [set(community["sites"]) for community in planted_truth(settings)["communities"]]
    return [planted_f1(truth, find(counts, method).communities) for method in METHODS]


def _halves(log: Log, trial: int) -> dict[str, tuple[float, float]]:
    """For each method, how well the halves agree and how far apart their values of tau are."""
    halves = [half.counts() for half in log.halves(np.random.default_rng([2, trial]))]
    found = {method: [find(counts, method) for counts in halves] for method in METHODS}
    return {
        method: (two_way_f1(one.communities, other.communities), abs((one.tau or 0) - (other.tau or 0)))
        for method, (one, other) in found.items()
    }


def _markdown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell or "")


def main() -> None:
    synthetic, public = ["table4", "planted"], ["shape", "shuffled", "halves", "links", "labels", "pairs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(synthetic + public)}")
    parser.add_argument("--data", default=os.environ.get("AFFINITY_TEST_DATA"), help="holds the public sets in data/")
    parser.add_argument("--quick", action="store_true", help="one trial of each, and no large capture")
    args = parser.parse_args()
    possible = synthetic + public if args.data else synthetic
    if not set(args.tables) <= set(possible):
        parser.error(f"choose from {', '.join(synthetic)}; with --data or AFFINITY_TEST_DATA also {', '.join(public)}")
    tables = Tables(Path(args.data) / "data" if args.data else None, args.quick)
    for name in args.tables or possible:
        print(f"\n## {name}\n")
        for number, row in enumerate(getattr(tables, name)()):
            print("|", " | ".join(map(_markdown, row)), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
