"""SOURCE: a result's sparsified graph, or an edge list."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affinity.analysis.toolbox.edge_lists import read_network
from affinity.analysis.toolbox.network import Network, from_edges
from affinity.analysis.toolbox.settings import SourceSettings
from affinity.errors import InputError, UsageError
from affinity.logs.sites import sites_of
from affinity.storage.location import locate
from affinity.storage.publish import published
from affinity.storage.result import Result, load


@dataclass(frozen=True)
class Source:
    path: str
    network: Network
    result: Result | None = None

    def needs_result(self, method: str, instead: str) -> tuple[Result, np.ndarray]:
        """The result, and its number for each site of the network."""
        if self.result is None:
            raise UsageError(
                f"--by {method} needs audiences, which an edge list lacks. Give a result folder, or use --by {instead}."
            )
        return self.result, np.array([self.result.numbers[name] for name in self.network.names])

    def find(self, entries: Sequence[str]) -> np.ndarray:
        """The number of the site that each entry means, or -1. For a result, an entry may be a host or a URL."""
        sites: Sequence[str | None] = entries
        if self.result is not None:
            settings = self.result.manifest["settings"]
            sites = sites_of(entries, settings.get("level", "domain"), settings.get("private_suffixes", False))
        numbers = self._numbers
        spellings = ((entry, _folded(entry), site) for entry, site in zip(entries, sites, strict=True))
        return np.array([next((numbers[name] for name in tried if name in numbers), -1) for tried in spellings], int)

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        exact: dict[str | None, int] = {name: number for number, name in enumerate(self.network.names)}
        return {_folded(name): number for number, name in enumerate(self.network.names)} | exact


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def open_source(path: str, settings: SourceSettings) -> Source:
    result = load(path) if published(locate(path)).is_folder() else None
    if result is None:
        network = read_network(path, settings.encoding)
    else:
        network = from_edges(result.names, result.findings.edges.src, result.findings.edges.dst)
    if not network.edges:
        advice = " Try a lower --tau with 'affinity communities'." if result else ""
        raise InputError(f"{path} has no edge between two sites.{advice}")
    if settings.undirected:
        network = network.undirected
    return Source(path, network.largest_component() if settings.largest_component else network, result)
