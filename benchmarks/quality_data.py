"""The logs that the quality benchmark runs on: public, planted, shuffled and halved, and the paper's Table 4 graphs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from affinity.graph.counts import Counts
from affinity.graph.findings import Edges
from affinity.logs.sites import sites_of
from affinity.synthetic.settings import CaptureSettings
from affinity.synthetic.traffic import Traffic
from benchmarks.in_memory import count_matrix

OF_HOSTS = ("proxy", "third-parties")
CURVEBALL_ROUNDS = 32
TABLE_4_TAU = 0.69


@dataclass(frozen=True)
class Log:
    visits: sparse.csr_array  # users by sites
    names: list[str]

    def counts(self, top: int = 1000) -> Counts:
        return count_matrix(self.visits, self.names, top)

    def halves(self, rng: np.random.Generator) -> list["Log"]:
        return [Log(self.visits[half], self.names) for half in np.array_split(rng.permutation(self.visits.shape[0]), 2)]

    def shuffled(self, rng: np.random.Generator) -> "Log":
        """Curveball: pairs of users deal out afresh the sites that only one of them has. Every total is kept."""
        users, sites = (axis.astype(np.int64) for axis in self.visits.nonzero())
        for _ in range(CURVEBALL_ROUNDS):
            pair = (rng.permutation(self.visits.shape[0]) // 2)[users]
            keys = pair * len(self.names) + sites
            order = np.argsort(keys)
            twice = np.diff(keys[order]) == 0
            free = order[~(np.r_[twice, False] | np.r_[False, twice])]
            users[free] = users[free[np.argsort(pair[free] + rng.random(len(free)))]]
        return Log(sparse.csr_array((np.ones(len(users), np.int8), (users, sites)), self.visits.shape), self.names)


def public_log(data: Path, name: str) -> Log:
    """The first column is the user, and the last is the host."""
    path, level = next(data.glob(f"{name}.?sv.gz")), "domain" if name in OF_HOSTS else "raw"
    table = pd.read_csv(path, sep="\t" if ".tsv" in path.suffixes else ",", dtype=str, keep_default_na=False)
    host_codes, hosts = pd.factorize(table.iloc[:, -1])
    site_codes, names = pd.factorize(pd.Series(sites_of(list(hosts), level, False)), sort=True)
    users, sites = pd.factorize(table.iloc[:, 0])[0], site_codes[host_codes]
    kept = sites >= 0
    return Log(sparse.csr_array((np.ones(kept.sum(), bool), (users[kept], sites[kept]))).astype(np.int8), list(names))


def public_labels(data: Path, name: str) -> dict[str, set[str]]:
    """The 55 product groups of groceries, or the second-level subjects of wikispeedia."""
    if name == "groceries":
        table = pd.read_csv(data / "groceries-labels.csv")
        items, labels = table["labels"].str.strip(), table["level2"]
    else:
        table = pd.read_csv(data / "wikispeedia-labels.tsv.gz", sep="\t")
        items, labels = table["Article_Name"], table["Category"].str.split(".").str[1:3].str.join(".")
    return labels.groupby(items).agg(set).to_dict()


def planted_log(settings: CaptureSettings) -> Log:
    traffic = Traffic(settings)
    return Log(traffic.visit_matrix(), traffic.population.world.names)


def thinned(log: Log, most_sites: int, rng: np.random.Generator) -> Log:
    """Each user keeps from one to `most_sites` of their sites, as in a very short capture."""
    users, sites = log.visits.nonzero()
    order = np.argsort(users + rng.random(len(users)))
    quota = rng.integers(1, most_sites + 1, log.visits.shape[0])
    kept = order[np.arange(len(users)) - log.visits.indptr[users] < quota[users]]
    return Log(sparse.csr_array((np.ones(len(kept), np.int8), (users[kept], sites[kept])), log.visits.shape), log.names)


def table_4_graph(nodes: int, rng: np.random.Generator) -> Edges:
    """A preferential-attachment tree, whose edges weigh 0.69 or more, among n(n-1)/4 lighter random edges."""
    weight = np.zeros((nodes, nodes))
    lots = [0]  # one for each node, and one for each of its in-edges
    for node in range(1, nodes):
        target = lots[rng.integers(len(lots))]
        weight[node, target] = rng.uniform(TABLE_4_TAU, 1)
        lots += [target, node]
    vacant = np.flatnonzero((weight == 0) & ~np.eye(nodes, dtype=bool))
    noise = rng.choice(vacant, nodes * (nodes - 1) // 4, replace=False)
    weight.flat[noise] = rng.uniform(0, TABLE_4_TAU, len(noise))
    src, dst = weight.nonzero()
    return Edges(src, dst, np.ones(len(src), int), weight[src, dst], np.ones(len(src)), weight[src, dst])
