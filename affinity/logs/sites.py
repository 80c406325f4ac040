"""Host to site, worked out once for each distinct host that a task meets."""

from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays
from affinity.logs.hosts import host_names, without_paths
from affinity.logs.suffixes import registrable_domains, suffix_list_version
from affinity.logs.tally import Skip

SUFFIX_LIST_VERSION = suffix_list_version()
MAX_REMEMBERED_HOSTS = 1_000_000  # about 130 MB
UNSEEN = np.iinfo(np.int32).min


def site_of(text: str, level: str = "domain", private_suffixes: bool = False) -> str | None:
    """The site of a host or URL, or None if a record with it would be skipped.

    >>> site_of("https://shop.example.co.uk:8081/cart")
    'example.co.uk'
    """
    return sites_of([text], level, private_suffixes)[0]


def sites_of(hosts: Sequence[str], level: str, private_suffixes: bool) -> list[str | None]:
    table = SiteTable(level, private_suffixes)
    positions = table.positions(arrays.texts(host.encode(errors="replace").decode() for host in hosts))
    names = table.names.to_pylist()
    return [names[position] if position >= 0 else None for position in positions]


class SiteTable:
    """Numbers sites in the order that they are met. `merged` gives a site's other name, or None to exclude it."""

    def __init__(self, level: str, private_suffixes: bool, merged: Mapping[str, str | None] | None = None) -> None:
        self._level, self._private_suffixes, self._merged = level, private_suffixes, merged or {}
        self._forget()

    def positions(self, hosts: pa.Array) -> np.ndarray:
        """For each row, its site's position in `names` as they are after this call, or a Skip code."""
        if len(self._by_host) > MAX_REMEMBERED_HOSTS:
            self._forget()
        if pa.types.is_dictionary(hosts.type):
            rows, distinct = arrays.encode(hosts)
            distinct = self._shorten(distinct)
        else:
            rows, distinct = arrays.encode(self._shorten(hosts))
        keys = distinct.view(pa.binary()).to_pylist()
        found = np.fromiter(map(self._by_host.get, keys, repeat(UNSEEN)), np.int32, len(keys))
        unseen = np.flatnonzero(found == UNSEEN)
        if len(unseen):
            found[unseen] = learnt = self._learn(distinct.take(arrays.to_arrow(unseen)))
            self._by_host.update(zip(map(keys.__getitem__, unseen.tolist()), learnt.tolist(), strict=True))
        return arrays.spread(found, rows, Skip.NO_HOST)

    def _forget(self) -> None:
        self.names = arrays.texts([])
        self._by_host: dict[bytes | None, int] = {None: Skip.NO_HOST}
        self._by_site: dict[str, int] = {}

    def _shorten(self, hosts: pa.Array) -> pa.Array:
        return arrays.as_text(hosts) if self._level == "raw" else without_paths(arrays.as_text(hosts))

    def _learn(self, hosts: pa.Array) -> np.ndarray:
        valid = ~arrays.invalid_text(hosts)
        reasons, sites = self._sites(arrays.select(hosts, valid))
        rows, distinct = arrays.encode(sites)
        reasons[reasons == 0] = self._number(distinct.to_pylist())[rows]
        found = np.full(len(hosts), Skip.MALFORMED, np.int32)
        found[valid] = reasons
        return found

    def _sites(self, hosts: pa.Array) -> tuple[np.ndarray, pa.Array]:
        if self._level == "raw":
            items = pc.utf8_trim_whitespace(hosts)
            empty = np.diff(arrays.text_bytes(items)[1]) == 0
            return np.where(empty, Skip.NO_HOST, 0), arrays.select(items, ~empty)
        reasons, names = host_names(hosts)
        return reasons, registrable_domains(names, self._private_suffixes) if self._level == "domain" else names

    def _number(self, sites: list[str]) -> np.ndarray:
        merged = list(map(self._merged.get, sites, sites))
        new = [site for site in dict.fromkeys(merged) if site not in self._by_site and site is not None]
        if new:
            self._by_site.update(zip(new, range(len(self.names), len(self.names) + len(new)), strict=True))
            self.names = pa.concat_arrays([self.names, arrays.texts(new)])
        return np.array([self._by_site[site] if site else Skip.EXCLUDED_SITE for site in merged], np.int32)
