"""Times each `affinity graph` method, as a whole command, on a result and on a million edges.

python -m benchmarks.toolbox RESULT
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from affinity.analysis.toolbox.settings import SourceSettings
from affinity.analysis.toolbox.source import open_source
from affinity.errors import LimitError, UsageError
from benchmarks.harness import AFFINITY, measure, print_table

GROUP = 500
METHODS = (
    "stats --out {out}",
    *(f"rank --by {by}" for by in ("influence", "prestige", "pagerank", "hits", "salsa", "closeness", "betweenness")),
    "rank --by cocitation --site {site}",
    *(f"cluster --by {by}" for by in ("leiden", "louvain", "spectral", "girvan-newman", "affinity")),
)


def write_links(path: Path, edges: int) -> None:
    """Ten distinct links a site, with power-law in-degrees; four in five stay inside a group of 500 sites."""
    rng, sites, drawn = np.random.default_rng(0), edges // 10, 2 * edges
    appeal = rng.pareto(1.5, sites) + 1
    target = rng.choice(sites, drawn, p=appeal / appeal.sum())
    nearby = (target // GROUP * GROUP + rng.integers(GROUP, size=drawn)) % sites
    source = np.where(rng.random(drawn) < 0.8, nearby, rng.integers(sites, size=drawn))
    links = pd.DataFrame({"source": source, "target": target})[source != target].drop_duplicates()[:edges]
    links.map("site{}.example".format).to_csv(path, index=False)


def write_visits(path: Path, edges: int) -> None:
    """Ten sites for each user, on Zipf's law, and one core of 40 users and 6 sites."""
    rng, users = np.random.default_rng(0), edges // 10
    appeal = 1 / np.arange(1, users + 1)
    user, site = np.arange(edges) // 10, rng.choice(users, edges, p=appeal / appeal.sum())
    site.reshape(users, 10)[:40, :6] = users + np.arange(6)
    pd.DataFrame({"user": user, "host": map("site{}.com".format, site)}).to_csv(path, index=False)


def write_searches(path: Path, clicks: int) -> None:
    """Topics of ten queries and eight URLs, on Zipf's law; one click in twenty goes to a portal."""
    rng, topics = np.random.default_rng(0), clicks // 200
    appeal = 1 / np.arange(1, topics + 1)
    topic = rng.choice(topics, clicks, p=appeal / appeal.sum())
    url = pd.Series(map("https://site{}.com/page{}".format, topic, rng.integers(8, size=clicks)))
    searches = {
        "user": rng.integers(clicks // 10, size=clicks),
        "query": list(map("topic {} word {}".format, topic, rng.integers(10, size=clicks))),
        "url": url.mask(rng.random(clicks) < 0.05, "https://portal.com/"),
    }
    pd.DataFrame(searches).to_csv(path, index=False)


def timed(*arguments: object) -> str:
    start = time.perf_counter()
    try:
        found = measure([*AFFINITY, *arguments])
    except RuntimeError as failure:
        if f"exited with {LimitError.exit_code}:" in str(failure):
            return f"refused in {time.perf_counter() - start:.1f} s"
        if f"exited with {UsageError.exit_code}:" in str(failure) and "needs audiences" in str(failure):
            return "only for a result"
        raise
    return f"{found.seconds:.1f} s, {found.peak_bytes / 1e9:.2f} GB"


def time_methods(source: str, out: Path) -> tuple[str, list[str]]:
    network = open_source(source, SourceSettings()).network
    site = network.names[network.links.sum(axis=0).argmax()]
    times = [
        timed("graph", *(word.format(out=out, site=site) for word in method.split()), source) for method in METHODS
    ]
    return f"{network.size:,} sites, {network.edges:,} edges", times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", help="a result folder, such as one of 65,000 sites")
    parser.add_argument("--edges", type=int, default=1_000_000, help="also the number of visits and of clicks")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        links, visits, searches = (Path(scratch, f"{name}.csv") for name in ("links", "visits", "searches"))
        write_links(links, args.edges)
        write_visits(visits, args.edges)
        write_searches(searches, args.edges)
        of_result, of_links = (time_methods(str(source), Path(scratch, "stats")) for source in (args.result, links))
        names = ["graph " + method.split(" --site")[0].removesuffix(" {out}") for method in METHODS]
        rows = [
            *zip(names, of_result[1], of_links[1], strict=True),
            ("graph cores (edges are visits)", "", timed("graph", "cores", visits)),
            ("queries (edges are clicks)", "", timed("queries", searches, "--out", Path(scratch, "queries"))),
        ]
    print_table(["command", f"result: {of_result[0]}", f"edge list: {of_links[0]}"], rows)


if __name__ == "__main__":
    main()
