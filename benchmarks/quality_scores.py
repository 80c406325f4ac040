"""The methods that the quality benchmark compares, and how their communities are scored."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Edges
from affinity.graph.method import find_communities
from affinity.graph.settings import MethodSettings
from affinity.graph.threshold import choose_threshold
from benchmarks.quality_data import TABLE_4_TAU

NEAREST = 10


@dataclass(frozen=True)
class Found:
    communities: list[set[str]]
    edges: int
    tau: float | None

    @property
    def covered(self) -> int:
        return len(set().union(*self.communities))

    @property
    def largest(self) -> int:
        return max(map(len, self.communities), default=0)

    @property
    def most_jaccard(self) -> float:
        return max((len(a & b) / len(a | b) for a, b in combinations(self.communities, 2)), default=0.0)


def find(counts: Counts, method: str, k: int = 20) -> Found:
    if method == "leiden":
        return _leiden(counts, k)
    findings = find_communities(counts, MethodSettings(method=method, communities=k))
    communities = [set(counts.sites[community.members]) for community in findings.communities]
    return Found(communities, len(findings.edges.src), findings.threshold.tau)


def _leiden(counts: Counts, k: int) -> Found:
    """The k largest clusters of the graph that joins each site to its ten nearest by cosine."""
    import networkit

    networkit.setNumberOfThreads(1)
    networkit.setSeed(0, False)
    cosine = (counts.shared + counts.shared.T).toarray() / np.sqrt(np.outer(counts.users, counts.users))
    near = np.zeros(cosine.shape, bool)
    np.put_along_axis(near, np.argsort(-cosine, axis=1, kind="stable")[:, :NEAREST], True, axis=1)
    graph = networkit.Graph(len(cosine), weighted=True)
    for a, b in np.argwhere(np.triu((near | near.T) & (cosine > 0))).tolist():
        graph.addEdge(a, b, cosine[a, b])
    cluster = np.array(networkit.community.ParallelLeiden(graph, iterations=10).run().getPartition().getVector())
    clusters = sorted((set(counts.sites[cluster == number]) for number in np.unique(cluster)), key=len, reverse=True)
    return Found([sites for sites in clusters[:k] if len(sites) > 1], graph.numberOfEdges(), None)


def best_f1(wanted: Iterable[set[str]], found: list[set[str]]) -> float:
    """The mean, over `wanted`, of the best F1 against `found`."""
    best = [max((2 * len(a & b) / (len(a) + len(b)) for b in found), default=0) for a in wanted]
    return float(np.mean(best)) if best else 0.0


def two_way_f1(one: list[set[str]], other: list[set[str]]) -> float:
    return (best_f1(one, other) + best_f1(other, one)) / 2


def planted_f1(planted: list[set[str]], found: list[set[str]]) -> float:
    """The worse direction, so that both a missed community and an invented one cost."""
    return min(best_f1(planted, found), best_f1(found, planted))


def label_agreement(communities: list[set[str]], labels: dict[str, set[str]]) -> float:
    """The share of a community's pairs of sites that have a label in common, averaged over communities."""
    labelled = ([labels[site] for site in sites if site in labels] for sites in communities)
    shares = [np.mean([bool(a & b) for a, b in combinations(own, 2)]) for own in labelled if len(own) > 1]
    return float(np.mean(shares)) if shares else 0.0


def table_4_score(graph: Edges, nodes: int, method: str) -> tuple[float, float]:
    """The tau that the sweep picks, and the F1 of the edges that it keeps against the tree's."""
    tau = choose_threshold(graph, nodes, MethodSettings(method=method)).tau
    kept, true = graph.weight >= tau, graph.weight >= TABLE_4_TAU
    return tau, 2 * (kept & true).sum() / (kept.sum() + true.sum())
