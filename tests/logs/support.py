"""Reading logs in tests, into plain Python values."""

import datetime
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from affinity.logs.cleaning import Cleaner
from affinity.logs.reading import read_file
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally


@dataclass
class Read:
    tally: Tally
    visits: list = field(default_factory=list)  # (user, site) of each kept record, in order
    bytes: list = field(default_factory=list)
    days: list = field(default_factory=list)

    @property
    def sites(self):
        return Counter(site for _, site in self.visits)

    @property
    def users(self):
        return [user for user, _ in self.visits]

    @property
    def skipped(self):
        return dict(self.tally.skipped)

    def add(self, batches):
        for records in batches:
            kept = (records.site >= 0).nonzero()[0]
            users, names = records.user.to_pylist(), records.site_names.to_pylist()
            assert len(set(names)) == len(names)
            self.visits += [(users[row], names[records.site[row]]) for row in kept]
            if records.bytes is not None:
                self.bytes += records.bytes[kept].tolist()
            if records.day is not None:
                self.days += [
                    str(datetime.date(1970, 1, 1) + datetime.timedelta(int(day))) for day in records.day[kept]
                ]
        assert self.tally.read == self.tally.kept + sum(self.tally.skipped.values())
        return self


def cleaner_for(by_day=False, **settings):
    return Cleaner(ReadSettings(**settings), lambda path: Path(path).read_bytes(), by_day)


def read(content, name="log", spans=(None,), by_day=False, **settings):
    """`content` is text, bytes or a path."""
    if isinstance(content, Path):
        content, name = content.read_bytes(), str(content)
    data = content.encode() if isinstance(content, str) else content
    cleaner, result = cleaner_for(by_day, **settings), Read(Tally())
    for span in spans:
        result.add(read_file(name, pa.BufferReader(data), cleaner, result.tally, span))
    assert result.tally.kept == len(result.visits)
    return result


def spans_of(content, count):
    size = len(content.encode() if isinstance(content, str) else content)
    return [(size * part // count, size * (part + 1) // count) for part in range(count)]


def parquet_bytes(columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue().to_pybytes()


def read_table(columns, name="log", **settings):
    return read(parquet_bytes(columns), name, **settings)
