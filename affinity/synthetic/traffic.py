"""Visits as records. A burst is one user's run of requests to one site; bursts take the slots in a scattered turn."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from affinity.synthetic import names
from affinity.synthetic.population import Population, scramble
from affinity.synthetic.settings import CaptureSettings

START = datetime(2024, 3, 4, tzinfo=UTC)
DAY_MILLISECONDS = 86_400_000
HOURLY_LOAD = np.array([4, 3, 2, 1, 1, 2, 3, 5, 7, 8, 8, 8, 9, 9, 8, 8, 8, 9, 10, 11, 12, 12, 10, 7])
CHUNK_RECORDS = 2**20
MEAN_BURST = 6
BURST_SPREAD = 2000  # records of other users come between those of a burst
TYPICAL_BYTES = 4000


class Traffic:
    def __init__(self, settings: CaptureSettings) -> None:
        self.settings = settings
        self.population = population = Population(settings)
        # Given enough records, every slot has a burst, so the visits do not depend on the number or order of records.
        self._bursts = settings.records
        if settings.order == "time":
            self._bursts = min(settings.records, max(population.slots, settings.records // MEAN_BURST))
        self._stride = round(population.slots * 0.6180339887)
        while math.gcd(self._stride, population.slots) != 1:
            self._stride += 1

        rng = np.random.default_rng([settings.seed, 2])
        pull = population.world.popularity.max(axis=0)
        popular = (pull == 0) | (pull > 0.002)
        self._host_counts = np.where(popular, len(names.HOSTS), rng.integers(1, 8, settings.sites))
        self._first_hosts = self._host_counts.cumsum() - self._host_counts
        site = np.repeat(np.arange(settings.sites), self._host_counts)
        prefixes = pa.array(names.HOSTS).take(np.arange(len(site)) - self._first_hosts[site])
        self._hosts = pc.binary_join_element_wise(prefixes, pa.array(population.world.names).take(site), ".")
        self._paths = pa.array([path.format(number) for number in range(600) for path in names.PATHS])
        self._site_bytes = TYPICAL_BYTES * rng.lognormal(0, 1, settings.sites)
        self._byte_factors = rng.lognormal(0, 1.3, 2**16)
        ids = scramble(np.arange(population.size), population.key // 2).astype("<u8").tobytes().hex().encode()
        self._users = pa.array(np.frombuffer(ids, "S16"), pa.binary()).cast(pa.string())

    def tables(self, day: int, wanted: range) -> Iterator[pa.Table]:
        """Some of a day's records. They are made in fixed chunks, so they do not depend on how files are cut."""
        whole = self.settings.records_of(day)
        for first in range(wanted.start - (wanted.start - whole.start) % CHUNK_RECORDS, wanted.stop, CHUNK_RECORDS):
            chunk = self._chunk(day, range(first, min(first + CHUNK_RECORDS, whole.stop)))
            yield chunk[max(wanted.start - first, 0) : wanted.stop - first]

    def visit_matrix(self) -> sparse.csr_array:
        """Users by sites: 1 where the whole capture has a record."""
        slots = np.sort(self._slots(0, min(self._bursts, self.population.slots)))
        parts = [
            np.array(self.population.visits(part), np.int32)
            for part in np.array_split(slots, len(slots) // CHUNK_RECORDS + 1)
        ]
        users, sites = np.concatenate(parts, axis=1)
        shape = self.population.size, self.settings.sites
        return sparse.csr_array((np.ones(len(users), bool), (users, sites)), shape).astype(np.int8)

    def _slots(self, first_burst: int, bursts: int) -> np.ndarray:
        slots = self.population.slots
        return (first_burst * self._stride % slots + np.arange(bursts) * self._stride) % slots

    def _chunk(self, day: int, records: range) -> pa.Table:
        rng, size = np.random.default_rng([self.settings.seed, 3, records.start]), len(records)
        # A chunk too short to have a burst of its own goes on with the one before.
        first, end = (-(-edge * self._bursts // self.settings.records) for edge in (records.start, records.stop))
        first = min(first, end - 1)
        users, sites = self.population.visits(np.sort(self._slots(first, end - first)))
        burst = rng.permutation(len(users))[self._burst_of_each_record(len(users), size, rng)]
        site = sites[burst]
        noise = rng.integers(0, 2**16, (3, size), np.uint16)
        hosts = self._hosts.take(self._first_hosts[site] + (noise[0] * self._host_counts[site] >> 16))
        columns = {"user": self._users.take(users).take(burst), "time": self._times(day, records, rng), "host": hosts}
        if self.settings.urls:
            paths = self._paths.take(noise[1] % len(self._paths))
            columns["url"] = pc.binary_join_element_wise("http://", hosts, paths, "")
        columns["bytes"] = (self._site_bytes[site] * self._byte_factors[noise[2]]).astype(np.int64) + 200
        return pa.table(columns)

    @staticmethod
    def _burst_of_each_record(bursts: int, records: int, rng: np.random.Generator) -> np.ndarray:
        """Every burst gets one record, and a heavy-tailed share of the rest. Neighbouring bursts interleave."""
        heft = rng.lognormal(0, 1.2, bursts).cumsum()
        extra = np.diff(np.rint(heft / heft[-1] * (records - bursts)).astype(np.int64), prepend=0)
        places = np.arange(records) + rng.integers(0, BURST_SPREAD, records)
        return np.sort(places << 32 | np.repeat(np.arange(bursts), 1 + extra)) & 0xFFFFFFFF

    def _times(self, day: int, records: range, rng: np.random.Generator) -> pa.Array:
        whole, through = self.settings.records_of(day), rng.random(len(records))
        if self.settings.order == "time":
            through = (through + np.arange(records.start, records.stop) - whole.start) / len(whole)
        load = np.r_[0, HOURLY_LOAD.cumsum()] / HOURLY_LOAD.sum()
        clock = np.interp(through, load, np.linspace(0, DAY_MILLISECONDS - 1, len(load))).astype(np.int64)
        return pa.array(clock + (int(START.timestamp()) * 1000 + day * DAY_MILLISECONDS), pa.timestamp("ms", "UTC"))
