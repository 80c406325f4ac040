"""The sparsified graph as GraphML, for Gephi, Cytoscape and NetworkX."""

from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from affinity.analysis.wording import printable
from affinity.storage.result import Result
from affinity.storage.tables import EDGE_MEASURES

NODE_KEYS = {
    "label": "string",
    "users": "long",
    "requests": "long",
    "bytes": "long",
    "community": "int",
    "communities": "string",
    "seed": "boolean",
}
EDGE_KEYS = {name: "long" if name == "shared_users" else "double" for name in EDGE_MEASURES}


def graphml(result: Result, sites: np.ndarray | None = None) -> bytes:
    """All analysed sites, or only `sites` and the edges among them."""
    chosen = np.arange(len(result.names)) if sites is None else np.sort(sites)
    return "\n".join(_lines(result, chosen)).encode("ascii", "xmlcharrefreplace")


def _lines(result: Result, sites: np.ndarray) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for owner, keys in (("node", NODE_KEYS), ("edge", EDGE_KEYS)):
        for name, kind in keys.items():
            yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'

    node = _template('<node id="n%d">', NODE_KEYS, "</node>")
    communities = result.findings.communities
    seeds = {community.seed: rank for rank, community in enumerate(communities, 1)}
    ranks: dict[int, list[int]] = {}
    for rank, community in enumerate(communities, 1):
        for site in community.members.tolist():
            ranks.setdefault(site, []).append(rank)
    measures = [result.measure(name) for name in ("users", "requests", "bytes")]
    for site, *amounts in _rows(sites, *(measure[sites] for measure in measures)):
        homes = ranks.get(site, [])
        name, main = escape(printable(result.names[site])), seeds.get(site, min(homes, default=0))
        yield node % (site, name, *amounts, main, " ".join(map(str, homes)), str(site in seeds).lower())

    edge = _template('<edge source="n%d" target="n%d">', EDGE_KEYS, "</edge>")
    edges = result.findings.edges
    inside = np.isin(edges.src, sites) & np.isin(edges.dst, sites)
    yield from (edge % row for row in _rows(*(getattr(edges, name)[inside] for name in ("src", "dst", *EDGE_KEYS))))
    yield "</graph>\n</graphml>\n"


def _template(opening: str, keys: dict[str, str], closing: str) -> str:
    cells = (f'<data key="{name}">{"%.6g" if kind == "double" else "%s"}</data>' for name, kind in keys.items())
    return opening + "".join(cells) + closing


def _rows(*columns: np.ndarray) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)
