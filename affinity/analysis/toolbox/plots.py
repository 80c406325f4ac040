"""Plots of `stats.describe`, as PNG files."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import special

DEGREE_NAMES = {"all": "neighbours", "in": "links in", "out": "links out"}


def plots(stats: dict[str, Any]) -> dict[str, bytes]:
    files = {}
    for name, draw in (("degrees", _degrees), ("components", _components), ("hops", _hops)):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        axes = figure.subplots()
        draw(axes, stats)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(framealpha=1, edgecolor="none")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=130)
        files[f"{name}.png"] = image.getvalue()
    return files


def _degrees(axes: Axes, stats: dict[str, Any]) -> None:
    for kind, distribution in stats["degrees"].items():
        degree, sites = distribution["histogram"][distribution["histogram"][:, 0] > 0].T
        (points,) = axes.loglog(degree, sites[::-1].cumsum()[::-1], ".", markersize=5, label=DEGREE_NAMES[kind])
        if fit := distribution["power_law"]:
            tail = degree[degree >= fit["xmin"]]
            expected = fit["tail_sites"] * special.zeta(fit["alpha"], tail) / special.zeta(fit["alpha"], fit["xmin"])
            label = f"power law, exponent {fit['alpha']:.2f} from {fit['xmin']}"
            axes.loglog(tail, expected, "--", color=points.get_color(), linewidth=1, label=label)
    axes.set(title="Degree distribution", xlabel="degree", ylabel="sites with at least this degree")
    axes.set_ylim(bottom=0.7)


def _components(axes: Axes, stats: dict[str, Any]) -> None:
    for (kind, found), marker in zip(stats["components"].items(), "ox", strict=False):
        axes.loglog(*found["histogram"].T, marker, label=f"{kind}: {found['count']:,} in all")
    most = max(found["count"] for found in stats["components"].values())
    axes.set(title="Connected components", xlabel="sites in the component", ylabel="components")
    axes.set(xlim=(0.7, max(10, 2 * stats["sites"])), ylim=(0.7, max(10, 2 * most)))


def _hops(axes: Axes, stats: dict[str, Any]) -> None:
    found = stats["distances"]
    within, error = found["hop_plot"], found["error"]["hop_plot"]
    hops = np.arange(1, len(within) + 1)
    label = f"estimate by {found['method']}, with its 99% interval" if found["estimated"] else "exact"
    axes.plot(hops, within, marker="o" if len(hops) <= 50 else None, markersize=4, label=label)
    axes.fill_between(hops, within - error, within + error, alpha=0.25, linewidth=0)
    effective = found["effective_diameter"]
    axes.axvline(effective, color="grey", linestyle="--", linewidth=1, label=f"effective diameter: {effective:,}")
    axes.set(title="Hop plot of the largest component", xlabel="hops", ylabel="pairs of sites within reach")
    axes.set_ylim(0, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
