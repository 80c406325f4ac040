"""Invented logs, and a store read the plain way."""

import hashlib
import hmac
import json
import random
from collections import Counter
from typing import NamedTuple

import pyarrow.parquet as pq

KEY = b"invented-key-0123456789abcdef-for-tests"
DAYS = ["2024-03-01", "2024-03-02", "2024-03-03"]
HEADER = "user,timestamp,url,bytes\n"


class Record(NamedTuple):
    user: str
    time: str
    site: str
    bytes: int

    @property
    def day(self):
        return self.time[:10]

    @property
    def line(self):
        return f"{self.user},{self.time},https://www.{self.site}/private-path?q=private-query,{self.bytes}\n"


def invent(count=1500, users=60, seed=0):
    """Records in order of time. Users prefer one of three groups of sites."""
    rng = random.Random(seed)
    records = []
    for _ in range(count):
        user = rng.randrange(users)
        group = user % 3 if rng.random() < 0.97 else rng.randrange(3)
        time = f"{rng.choice(DAYS)}T{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}Z"
        site = f"{('chess', 'news', 'travel')[group]}-{rng.randrange(5)}.com"
        records.append(Record(f"subscriber-{user:04}", time, site, rng.randrange(10**6)))
    return sorted(records, key=lambda record: record.time)


def text_of(records):
    return (HEADER + "".join(record.line for record in records)).encode()


def write_log(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text_of(records))
    return path


def pseudonym(user):
    return hmac.new(KEY, user.encode(), hashlib.sha256).digest()[:16]


def expected_visits(records):
    visits = Counter()
    for record in records:
        visit = record.day, pseudonym(record.user), record.site
        visits.update({(*visit, "requests"): 1, (*visit, "bytes"): record.bytes})
    return visits


def catalogue_of(store):
    return json.loads(max((store / "commits").glob("*.json")).read_bytes())


def stored_visits(store):
    """As docs/daily.md describes the format."""
    visits = Counter()
    for day, listed in catalogue_of(store)["days"].items():
        for row in (row for part in listed["parts"] for row in pq.ParquetFile(store / part).read().to_pylist()):
            visit = day, row["user"], row["site"]
            visits.update({(*visit, "requests"): row["requests"], (*visit, "bytes"): row["bytes"]})
    return visits


def unlisted_files(store):
    listed = {store / part for day in catalogue_of(store)["days"].values() for part in day["parts"]}
    return {path for path in (store / "visits").rglob("*") if path.is_file()} - listed


def every_byte(folder):
    """The files' names and bytes, and the decoded values of Parquet, whose compression would hide them."""
    found = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        found += [str(path.relative_to(folder)).encode(), path.read_bytes()]
        if found[-1].startswith(b"PAR1"):
            values = (value for column in pq.ParquetFile(path).read().columns for value in column.to_pylist())
            found += [value if isinstance(value, bytes) else str(value).encode() for value in values]
    return b"\n".join(found)


def assert_same_result(one, other):
    for name in ("sites", "pairs", "strata", "edges", "communities"):
        assert one.table(name).equals(other.table(name)), name
    assert one.manifest["users"] == other.manifest["users"]
