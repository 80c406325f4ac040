"""What a store holds at one moment: its days, their parts, and the files that they came from."""

import dataclasses
import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from affinity.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Terms:
    """What makes a user, a site and a day. Visits on different terms cannot be counted together."""

    level: str
    private_suffixes: bool
    timezone: str


@dataclass(frozen=True)
class Day:
    parts: dict[str, int] = field(default_factory=dict)  # path inside the store, and size
    kept: int = 0  # records, which the parts' requests add up to
    bytes: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # records, by reason

    def __add__(self, other: "Day") -> "Day":
        skipped = Counter(self.skipped) + Counter(other.skipped)
        return Day(self.parts | other.parts, self.kept + other.kept, self.bytes + other.bytes, dict(skipped))


@dataclass(frozen=True)
class Source:
    """A log's content, under any name. All but the days are keyed hashes, since even a path can name a user."""

    digest: str
    opening: list[str]  # of its first record, its first two, and so on
    closing: str  # of its last few records
    paths: list[str]  # where it was seen lately
    stamps: list[str]  # the same with size and time, so that an untouched file need not be read
    days: list[str] = field(default_factory=list)  # that it has records of
    stored: list[str] = field(default_factory=list)  # those of them whose records are in the store


@dataclass(frozen=True)
class Catalogue:
    key_fingerprint: str
    terms: Terms
    columns: dict[str, list[str]] = field(default_factory=dict)  # "format", "user", "host"...: what the logs had
    days: dict[str, Day] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)  # pseudonyms, in hexadecimal
    expired_before: str = ""
    number: int = 0  # of the commit that it was read from

    def without(self, days: Collection[str]) -> Self:
        return replace(
            self,
            days={name: day for name, day in self.days.items() if name not in days},
            sources=[replace(each, stored=[day for day in each.stored if day not in days]) for each in self.sources],
        )

    def adding(self, days: Mapping[str, Day]) -> Self:
        names = sorted({*self.days, *days})
        return replace(self, days={name: self.days.get(name, Day()) + days.get(name, Day()) for name in names})

    def span(self) -> str:
        return f"{min(self.days)} to {max(self.days)}" if self.days else "no days"

    def as_json(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION} | dataclasses.asdict(self)).encode() + b"\n"

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        try:
            fields = json.loads(data)
            if (version := fields.pop("format_version")) > FORMAT_VERSION:
                raise InputError(
                    f"{name} is in format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade affinity."
                )
            fields["terms"] = Terms(**fields["terms"])
            fields["days"] = {day: Day(**values) for day, values in fields["days"].items()}
            fields["sources"] = [Source(**values) for values in fields["sources"]]
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{name} is damaged. Restore the store from a copy, or ingest the logs into a new one."
            ) from None
