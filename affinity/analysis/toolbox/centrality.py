"""Scores from shortest paths, which follow the direction of links."""

from collections.abc import Iterator

import numpy as np

from affinity.analysis.toolbox.estimates import EXACT_STEPS, RUNS, mean_and_error, sources_per_run
from affinity.analysis.toolbox.libraries import distances_from, in_networkit
from affinity.analysis.toolbox.network import Network, by_falling_size, membership, rows
from affinity.errors import LimitError

MOST_EDGES = 5_000_000  # for sampled closeness
STEPS_PER_SITE = 3  # a search spends about three times as long on a site as on a link
# Small components are searched together, up to about this many sites, to spread the cost of a call.
BUNDLE = 100


def closeness(network: Network, estimate: bool = False, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """One over the mean distance from the sites that can reach a site, times their share of all other sites.

    Also gives the errors. They are 0 except in a component so large that only a sample of it is searched from.
    """
    if network.edges > MOST_EDGES:
        raise LimitError(
            f"Closeness takes up to {MOST_EDGES:,} edges, and this graph has {network.edges:,}. Use --by pagerank."
        )
    parts = list(_parts(network))
    steps = sum(_steps(part) for _, part in parts)
    scores, errors = np.zeros(network.size), np.zeros(network.size)
    for sites, part in parts:
        if part.size > 2 * BUNDLE and (estimate or part.size * steps > EXACT_STEPS):
            scores[sites], errors[sites] = _sampled_closeness(part, sources_per_run(steps), seed)
            continue
        with in_networkit(part.reversed) as (networkit, graph):
            variant = networkit.centrality.ClosenessVariant.GENERALIZED
            scores[sites] = networkit.centrality.Closeness(graph, True, variant).run().scores()
        scores[sites] *= part.size - 1
    return scores / (network.size - 1), errors / (network.size - 1)


def betweenness(network: Network) -> np.ndarray:
    """The share of shortest paths that pass through a site, as a mean over all pairs of other sites.

    It is never sampled: on a million directed edges, a minute's samples leave errors as large as the top scores.
    """
    parts = list(_parts(network))
    if sum(part.size * _steps(part) for _, part in parts) > EXACT_STEPS:
        raise LimitError(
            f"Betweenness searches from every site, which would take too long with {network.size:,} sites and "
            f"{network.edges:,} edges. Use --by pagerank."
        )
    scores = np.zeros(network.size)
    for sites, part in parts:
        with in_networkit(part) as (networkit, graph):
            scores[sites] = networkit.centrality.Betweenness(graph).run().scores()
    return scores / max((network.size - 1) * (network.size - 2), 1)


def _sampled_closeness(part: Network, sources: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    samples = np.random.default_rng(seed).integers(part.size, size=(RUNS, sources))
    with in_networkit(part) as (networkit, graph):
        searched = (distances_from(networkit, graph, sample) for sample in samples)
        sums = np.array([(np.count_nonzero(hops, axis=0), hops.sum(axis=0)) for hops in searched])
    # Closeness is reached^2 / hops. A ratio of small samples is biased, so runs are linearised at their mean.
    reached, hops = sums[:, 0], sums[:, 1]
    nearness = reached.sum(axis=0) / np.maximum(hops.sum(axis=0), 1)
    return mean_and_error((2 * nearness * reached - nearness**2 * hops) * part.size / sources)


def _parts(network: Network) -> Iterator[tuple[np.ndarray, Network]]:
    """No path leaves a component, so each is searched by itself: a graph in many pieces is cheap at any size."""
    sizes = np.bincount(network.components)
    bundles = np.where(sizes > BUNDLE, np.arange(len(sizes)), len(sizes) + (sizes.cumsum() - sizes) // BUNDLE)
    for sites in rows(membership(by_falling_size(bundles[network.components]))):
        if (part := network.among(sites)).edges:
            yield sites, part


def _steps(part: Network) -> int:
    return part.links.nnz + STEPS_PER_SITE * part.size
