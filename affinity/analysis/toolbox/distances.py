"""The hop plot and the diameters that follow from it, on the largest component and ignoring direction."""

from typing import Any

import numpy as np

from affinity.analysis.toolbox.estimates import EXACT_STEPS, RUNS, mean_and_error, sources_per_run
from affinity.analysis.toolbox.libraries import distances_from, in_networkit
from affinity.analysis.toolbox.network import Network

EFFECTIVE = 0.9
SKETCHES = 64
# ANF passes over all edges once for each hop. Past this many steps a run, searching from sampled sites is cheaper.
ANF_STEPS = 25_000_000
# The sketches overstate small neighbourhoods, so ANF is given only components with at least this many sites.
ANF_LEAST_SITES = 1_000
# All runs can miss the same few most distant pairs, which their spread does not show.
UNSEEN_SHARE = 0.002


def distances(network: Network, estimate: bool = False, seed: int = 0) -> dict[str, Any]:
    """The hop plot is the share of pairs of sites within 1, 2, ... hops: the tutorial's N(h), scaled to end at 1.

    The effective diameter is the fewest hops that join 90% of the pairs, and the average diameter their mean distance.
    """
    component = network.undirected.largest_component()
    method, runs = _hop_plots(component, estimate, seed)
    averages = 1 + (1 - runs).sum(axis=1)
    if method == "exact":
        within, error, average, average_error = runs[0], np.zeros_like(runs[0]), averages[0], np.zeros(())
    else:
        (within, error), (average, average_error) = mean_and_error(runs), mean_and_error(averages)
        error, average_error = error + UNSEEN_SHARE, average_error + UNSEEN_SHARE
    effective = _hops_to_join(within, EFFECTIVE)
    bounds = _hops_to_join(within + error, EFFECTIVE), _hops_to_join(within - error, EFFECTIVE)
    return {
        "estimated": method != "exact",
        "method": method,
        "sites": component.size,
        "hop_plot": within,
        "effective_diameter": effective,
        "average_diameter": float(average),
        "diameter": len(within) if method == "exact" else None,
        "error": {
            "hop_plot": error,
            "effective_diameter": max(abs(bound - effective) for bound in bounds),
            "average_diameter": float(average_error),
        },
    }


def _hop_plots(component: Network, estimate: bool, seed: int) -> tuple[str, np.ndarray]:
    """The method that suits the component, and one hop plot for each of its runs."""
    steps = component.size + component.edges
    with in_networkit(component, seed) as (networkit, graph):
        if not estimate and component.size * steps <= EXACT_STEPS:
            method, runs = "exact", [networkit.distance.NeighborhoodFunction(graph).run().getNeighborhoodFunction()]
        elif component.size >= ANF_LEAST_SITES and _longest_path_found(networkit, graph) * steps <= ANF_STEPS:
            method, runs = "ANF", [_anf(networkit, graph, seed * RUNS + run) for run in range(RUNS)]
        else:
            samples = np.random.default_rng(seed).integers(component.size, size=(RUNS, sources_per_run(steps)))
            searched = (distances_from(networkit, graph, sources) for sources in samples)
            method, runs = "sampled searches", [np.bincount(hops.ravel())[1:].cumsum() for hops in searched]
    within = np.ones((len(runs), max(map(len, runs))))
    for row, pairs in zip(within, runs, strict=True):
        row[: len(pairs)] = np.divide(pairs, pairs[-1])
    return method, within


def _anf(networkit: Any, graph: Any, seed: int) -> list[int]:
    """Palmer, Gibbons and Faloutsos (2002). The library restarts from its seed, so each run needs its own."""
    networkit.setSeed(seed, False)
    return networkit.distance.NeighborhoodFunctionApproximation(graph, SKETCHES).run().getNeighborhoodFunction()


def _longest_path_found(networkit: Any, graph: Any) -> int:
    """Two searches give at least half the diameter, and usually all of it."""
    farthest = distances_from(networkit, graph, np.array([0])).argmax(axis=1)
    return int(distances_from(networkit, graph, farthest).max())


def _hops_to_join(within: np.ndarray, share: float) -> int:
    return int(np.argmax(within >= share)) + 1
