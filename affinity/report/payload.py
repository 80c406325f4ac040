"""What the page's scripts draw from, cut to a size that mail and browsers take."""

import base64
import gzip
import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from affinity.analysis.plan import traffic_measure
from affinity.analysis.wording import printable
from affinity.graph.counts import Counts
from affinity.graph.findings import Community, Edges, Findings
from affinity.graph.labels import label
from affinity.graph.threshold import GOOD_FIT
from affinity.report.views import Slider, View

# Past these, each community lists only its largest members. The tables of the result are always whole.
MEMBERS_IN_A_VIEW = 20_000
MEMBERS_IN_A_COMMUNITY = 1_000
PARTS_IN_A_COMMUNITY = 12
ONWARD_SITES = 5_000
ONWARD_LINKS = 6


def payload(counts: Counts, findings: Findings, method: str, sliders: Mapping[str, Slider]) -> str:
    """JSON, gzipped and in base64: a third of the size, and no name in it can be taken for markup."""
    measure = traffic_measure(counts.bytes)
    traffic = getattr(counts, measure)
    data = {
        "names": [printable(name) for name in counts.sites],
        "users": counts.users,
        "traffic": traffic,
        "measure": measure,
        "total_users": counts.total_users,
        "total_traffic": max(traffic.sum(), 1),
        "universal": findings.universal,
        "onward": _onward(findings.edges),
        "good_fit": GOOD_FIT,
        "method": method,
        "methods": {name: _method(counts, traffic, slider) for name, slider in sliders.items()},
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=lambda value: value.tolist())
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _method(counts: Counts, traffic: np.ndarray, slider: Slider) -> dict[str, Any]:
    views = [_view(counts, traffic, view) for view in slider.views]
    listed = (part for view in views for top in view["communities"] for part in (top, *top["nested"]))
    return {
        "chosen": slider.position,
        "reason": slider.threshold.reason,
        "taus": slider.threshold.taus,
        "edges": slider.threshold.edges,
        "fit": [None if np.isnan(fit) else round(fit, 3) for fit in slider.threshold.fit.tolist()],
        "views": views,
        "links": _links(slider.candidates, len(counts.sites), listed),
    }


def _view(counts: Counts, traffic: np.ndarray, view: View) -> dict[str, Any]:
    def parts(community: Community) -> tuple[Community, ...]:
        return community.nested[:PARTS_IN_A_COMMUNITY]

    sizes = np.array([len(part.members) for top in view.communities for part in (top, *parts(top))], int)
    limits = range(2, MEMBERS_IN_A_COMMUNITY + 1)
    most = 1 + bisect_left(limits, True, key=lambda limit: np.minimum(sizes, limit).sum() > MEMBERS_IN_A_VIEW)

    def describe(community: Community) -> dict[str, Any]:
        return {
            "seed": community.seed,
            "label": printable(label(counts, community)),
            "influence": round(community.influence),
            "size": len(community.members),
            "traffic": traffic[community.members].sum(),
            "members": community.members[:most],
            "nested": [describe(part) for part in parts(community)],
        }

    return view.figures | {
        "tau": view.tau,
        "degrees": np.column_stack(np.unique(view.in_degrees[view.in_degrees > 0], return_counts=True)),
        "communities": [describe(community) for community in view.communities],
    }


def _links(candidates: Edges, sites: int, communities: Iterable[dict[str, Any]]) -> dict[int, Any]:
    """Each listed member's affinity and lift towards its seed. They are the same at every tau, so are sent once."""
    members: dict[int, list[np.ndarray]] = {}
    for community in communities:
        members.setdefault(community["seed"], []).append(community["members"][1:])
    keys = candidates.src.astype(np.int64) * sites + candidates.dst
    links = {}
    for seed, lists in members.items():
        listed = np.unique(np.concatenate(lists)).astype(np.int64)
        places = np.searchsorted(keys, listed * sites + seed)
        links[seed] = {
            "sites": listed,
            "affinity": candidates.affinity[places].round(2),
            "lift": candidates.lift[places].round(2),
        }
    return links


def _onward(edges: Edges) -> dict[int, list[tuple[int, float]]]:
    """For the search's card: the heaviest out-edges of the largest sites, with their affinities."""
    starts = np.searchsorted(edges.src, np.arange(ONWARD_SITES + 1))
    onward = {}
    for site in np.flatnonzero(np.diff(starts)).tolist():
        best = starts[site] + np.argsort(-edges.weight[starts[site] : starts[site + 1]], kind="stable")[:ONWARD_LINKS]
        onward[site] = list(zip(edges.dst[best].tolist(), edges.affinity[best].round(2).tolist(), strict=True))
    return onward
