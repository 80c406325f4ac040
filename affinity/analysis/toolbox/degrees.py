"""Degree distributions, with a power law fitted by maximum likelihood and tested against a log-normal."""

import warnings
from typing import Any

import numpy as np

from affinity.analysis.toolbox.network import Network

# Below these, a fit says nothing about a tail.
LEAST_SITES = 50
LEAST_DISTINCT_DEGREES = 5
SIGNIFICANCE = 0.1


def degrees(network: Network) -> dict[str, np.ndarray]:
    """Each site's number of neighbours, and in a directed network its links in and out."""
    found = {"all": np.diff(network.undirected.links.indptr)}
    if network.directed:
        found["in"] = np.bincount(network.links.indices, minlength=network.size)
        found["out"] = np.diff(network.links.indptr)
    return found


def distribution(degree: np.ndarray) -> dict[str, Any]:
    values, sites = np.unique(degree, return_counts=True)
    return {
        "mean": degree.mean(),
        "median": np.median(degree),
        "max": degree.max(),
        "power_law": fit_power_law(degree),
        "histogram": np.column_stack([values, sites]),
    }


def fit_power_law(degree: np.ndarray) -> dict[str, Any] | None:
    """Fit C(k) ~ k^-alpha from the xmin with the least Kolmogorov-Smirnov distance, or None with too little to fit.

    The likelihood ratio is positive where the power law beats a log-normal on the same tail, and p is the chance of
    a ratio as large if neither does.
    """
    import powerlaw

    degree = degree[degree > 0]
    if len(degree) < LEAST_SITES or len(np.unique(degree)) < LEAST_DISTINCT_DEGREES:
        return None
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        # Left alone, the library tries no exponent above 3.
        fit = powerlaw.Fit(degree, discrete=True, parameter_ranges={"alpha": [1, None]}, verbose=0)
        ratio, p = fit.distribution_compare("power_law", "lognormal", normalized_ratio=True)
        alpha = fit.power_law.alpha
    if not np.isfinite([alpha, ratio, p]).all():
        return None
    return {
        "alpha": float(alpha),
        "xmin": int(fit.xmin),
        "tail_sites": int((degree >= fit.xmin).sum()),
        "likelihood_ratio": float(ratio),
        "p": float(p),
        "better_fit": "undecided" if p >= SIGNIFICANCE else "power law" if ratio > 0 else "log-normal",
    }


def degree_correlation(network: Network) -> float | None:
    """Pearson's r of the degrees at the two ends of an edge, ignoring direction; None if they are all equal."""
    links = network.undirected.links.tocoo()
    degree = np.bincount(links.row)
    if np.ptp(degree[links.row]) == 0:
        return None
    return float(np.corrcoef(degree[links.row], degree[links.col])[0, 1])
