"""The account of every record: read = kept + skipped, by reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Self

from affinity.errors import InputError
from affinity.logs.settings import ReadSettings


class Skip(IntEnum):
    """Why a record is skipped. The codes are negative, so that they can stand in for a site's position."""

    NO_HOST = -1
    IP_ADDRESS = -2
    SINGLE_LABEL = -3
    REVERSE_LOOKUP = -4
    INVALID_HOST = -5
    EXCLUDED_SITE = -6
    NO_USER = -7
    EXCLUDED_USER = -8
    OUTSIDE_WINDOW = -9
    OTHER_EVENT = -10
    MALFORMED = -11


# The limit on malformed records holds for each file too, except that a small file may have a few.
ROTTEN_FILE_RECORDS = 20
ADVICE = {
    "no_user": "Check --user-column.",
    "outside_window": "Check --from, --to and --timezone.",
    "excluded_site": "Check --exclude-sites.",
    "excluded_user": "Check --exclude-users.",
    "other_event": "Only Suricata's http and tls events count.",
    "single_label": "Check --host-column, or give --level raw if the items are not hosts.",
    "invalid_host": "Check --host-column, or give --level raw if the items are not hosts.",
}


@dataclass(frozen=True)
class Damage:
    """The malformed records of one file, and the first of them."""

    count: int
    line: int | None
    cause: str

    def __add__(self, other: "Damage") -> "Damage":
        first = min(self, other, key=lambda damage: (damage.line is None, damage.line, damage.cause))
        return Damage(self.count + other.count, first.line, first.cause)


@dataclass
class Tally:
    read: int = 0
    kept: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    used: dict[str, set[str]] = field(default_factory=dict)  # "format", "user", "host"...: what files had for each
    notes: set[str] = field(default_factory=set)
    by_file: Counter[str] = field(default_factory=Counter)  # records read
    damage: dict[str, Damage] = field(default_factory=dict)
    by_day: Counter[tuple[str, int, str]] = field(default_factory=Counter)  # file, day, and "kept" or a reason

    def __iadd__(self, other: "Tally") -> Self:
        self.read += other.read
        self.kept += other.kept
        self.skipped.update(other.skipped)
        self.by_file.update(other.by_file)
        self.by_day.update(other.by_day)
        self.notes |= other.notes
        for role, names in other.used.items():
            self.used.setdefault(role, set()).update(names)
        for name, damage in other.damage.items():
            self._add_damage(name, damage)
        return self

    @property
    def columns(self) -> dict[str, str]:
        """The format and the columns used, such as {"format": "csv", "user": "msisdn", "host": "url"}."""
        roles = ("format", "user", "host", "time", "bytes")
        return {role: ", ".join(sorted(self.used[role])) for role in roles if role in self.used}

    def use(self, role: str, name: str) -> None:
        self.used.setdefault(role, set()).add(name)

    def count(self, name: str, records: int) -> None:
        self.read += records
        self.by_file[name] += records

    def skip(self, reason: Skip, count: int) -> None:
        if count:
            self.skipped[reason.name.lower()] += int(count)

    def skip_malformed(self, name: str, count: int, line: int | None, cause: str) -> None:
        self.skip(Skip.MALFORMED, count)
        self._add_damage(name, Damage(int(count), line, cause))

    def check(self, settings: ReadSettings) -> None:
        malformed, limit = self.skipped["malformed"], settings.max_malformed
        advice = f"Mend it, leave it out, or raise --max-malformed from {limit:g}."
        if malformed and (malformed / self.read > limit or malformed == self.read):
            found = f"{malformed:,} of {self.read:,} records ({malformed / self.read:.1%}) are malformed."
            raise InputError(f"{found} {self.worst_damage()} {advice}")
        rotten = [
            name
            for name, damage in self.damage.items()
            if damage.count >= ROTTEN_FILE_RECORDS and damage.count / self.by_file[name] > limit
        ]
        if rotten:
            raise InputError(f"Too many of a file's records are malformed. {self.worst_damage(rotten)} {advice}")
        if not self.read:
            raise InputError("The input holds no records.")
        if not self.kept:
            reasons = sorted(self.skipped.items(), key=lambda item: (-item[1], item[0]))
            found = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
            advice = ADVICE.get(reasons[0][0], "Check --host-column.")
            raise InputError(f"No usable records: all {self.read:,} were skipped ({found}). {advice}")

    def worst_damage(self, among: Iterable[str] = ()) -> str:
        name = min(among or self.damage, key=lambda name: (-self.damage[name].count, name))
        worst = self.damage[name]
        where = "" if worst.line is None else f", the first at line {worst.line:,}"
        return f"{name} has {worst.count:,} in {self.by_file[name]:,}{where}: {worst.cause}."

    def as_json(self) -> dict[str, Any]:
        """The manifest's `records`."""
        return {"read": self.read, "kept": self.kept, "skipped": dict(sorted(self.skipped.items()))}

    def _add_damage(self, name: str, damage: Damage) -> None:
        self.damage[name] = self.damage[name] + damage if name in self.damage else damage
