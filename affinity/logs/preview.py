"""The first records of some files, summed up for a dry run."""

from collections import Counter, defaultdict
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from affinity.logs.cleaning import Cleaner
from affinity.logs.reading import read_file
from affinity.logs.records import Records
from affinity.logs.tally import Tally

SAMPLED_ROWS = 20_000  # of each file, roughly


class Preview:
    def __init__(self, cleaner: Cleaner) -> None:
        self.tally = Tally()
        self._cleaner = cleaner
        self._users: defaultdict[str, set[str | bytes]] = defaultdict(set)
        self._requests: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._days: set[int] = set()

    def add_file(self, name: str, stream: pa.NativeFile) -> None:
        for records in islice(read_file(name, stream, self._cleaner, self.tally, batch_rows=SAMPLED_ROWS), 1):
            self.add_records(records)

    @property
    def days(self) -> list[str]:
        """The first and the last, if the cleaner finds days."""
        return [str(np.datetime64(pick(self._days), "D")) for pick in (min, max) if self._days]

    def top_sites(self, count: int) -> list[dict[str, Any]]:
        sites = sorted(self._users, key=lambda site: (-len(self._users[site]), site))[:count]
        return [
            {
                "site": site,
                "users": len(self._users[site]),
                "requests": self._requests[site],
                "bytes": self._bytes[site],
            }
            for site in sites
        ]

    def add_records(self, records: Records) -> None:
        kept = np.flatnonzero(records.site >= 0)
        users, names = records.user.to_pylist(), records.site_names.to_pylist()
        sizes = np.zeros(len(users), int) if records.bytes is None else records.bytes
        for row, site, size in zip(kept.tolist(), records.site[kept].tolist(), sizes[kept].tolist(), strict=True):
            self._users[names[site]].add(users[row])
            self._requests[names[site]] += 1
            self._bytes[names[site]] += size
        if records.day is not None:
            self._days.update(np.unique(records.day[kept]).tolist())
