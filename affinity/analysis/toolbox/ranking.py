"""Everything that `affinity graph rank` says of a source."""

from typing import Any

import numpy as np

from affinity.analysis.toolbox.centrality import betweenness, closeness
from affinity.analysis.toolbox.link_analysis import cocitation, hits, pagerank, prestige, salsa
from affinity.analysis.toolbox.settings import RankSettings
from affinity.analysis.toolbox.source import Source
from affinity.errors import InputError, UsageError
from affinity.graph.communities import influence
from affinity.logs.lists import parse_list
from affinity.progress import log
from affinity.storage.location import locate


def rank(source: Source, settings: RankSettings) -> dict[str, Any]:
    """Sites by falling score, ties by name. Co-citation lists only the sites that are cited with the given one."""
    network = source.network
    if settings.by == "closeness":
        scores, errors = closeness(network, settings.estimate, settings.seed)
    else:
        scores, errors = _scores(source, settings), np.zeros(network.size)
    # Rounded, so that the order of a sum does not break what is really a tie.
    order = np.argsort(-(scores / (scores.max() or 1)).round(10), kind="stable")
    if settings.by == "cocitation":
        order = order[scores[order] > 0]
    rows = zip(network.names[order], scores[order].tolist(), errors[order].tolist(), strict=True)
    return {
        "by": settings.by,
        "estimated": bool(errors.any()),
        "sites": network.size,
        "edges": network.edges,
        "ranking": [
            {"rank": place, "site": site, "score": score, "error": error}
            for place, (site, score, error) in enumerate(rows, start=1)
        ],
    }


def _scores(source: Source, settings: RankSettings) -> np.ndarray:
    network = source.network
    match settings.by:
        case "influence":
            result, numbers = source.needs_result("influence", instead="pagerank")
            return influence(result.measure("users"), result.findings.edges, result.method_settings.weighted)[numbers]
        case "prestige":
            return prestige(network)
        case "hits" | "salsa":
            authorities, hubs = (hits if settings.by == "hits" else salsa)(network)
            return hubs if settings.hubs else authorities
        case "betweenness":
            return betweenness(network)
        case "cocitation":
            return cocitation(network, _site(source, settings.site))
    return pagerank(network, settings.damping, _teleport(source, settings.teleport) if settings.teleport else None)


def _site(source: Source, text: str | None) -> int:
    if text is None:
        raise UsageError("--by cocitation finds the neighbours of one site. Name it with --site.")
    if (site := source.find([text.strip()])[0]) < 0:
        raise UsageError(f"The --site is not among the {source.network.size:,} sites of {source.path}.")
    return int(site)


def _teleport(source: Source, path: str) -> np.ndarray:
    sites = source.find(parse_list(path, locate(path).read_bytes()))
    if not (sites >= 0).any():
        raise InputError(f"{path} names none of the sites in {source.path}. Check that both name sites alike.")
    if (sites < 0).any():
        log.warning("%s: the graph lacks %d of its %d sites", path, (sites < 0).sum(), len(sites))
    return sites[sites >= 0]
