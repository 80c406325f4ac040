"""Settings of an ingest, and how any command's flags meet those that a store was made with."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from affinity.errors import UsageError
from affinity.logs.settings import ReadSettings, day
from affinity.settings import Settings, flag_name, setting, switch
from affinity.storage.catalogue import Catalogue, Terms


def days(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list | tuple) else re.split(r"[\s,;]+", str(value).strip())
    return tuple(sorted(set(map(day, listed))))


@dataclass(frozen=True, kw_only=True)
class IngestSettings(Settings):
    replace_days: tuple[str, ...] = setting(
        (), days, "drop what the store has for these days, and take them from the given logs alone", "DAY,DAY"
    )
    as_new: bool = setting(False, switch, "add files that look like changed versions of known ones")


def terms_of(reading: ReadSettings) -> Terms:
    return Terms(reading.level, reading.private_suffixes, reading.timezone)


def on_terms_of(catalogue: Catalogue, settings: Mapping[str, Any]) -> ReadSettings:
    """The store's level and time zone stand in for flags that are not given, and no others are allowed."""
    stored = dataclasses.asdict(catalogue.terms)
    reading = ReadSettings.pick(stored | dict(settings))
    if mistakes := [
        f"The store was made with {flag_name(name)} {value}, not {getattr(reading, name)}. "
        "Leave out the flag, or use another store."
        for name, value in stored.items()
        if getattr(reading, name) != value
    ]:
        raise UsageError("\n".join(mistakes))
    return reading


def refuse_flags(settings: Mapping[str, Any], reasons: Mapping[str, str]) -> None:
    if mistakes := [f"{flag_name(name)} {why}" for name, why in reasons.items() if settings.get(name) is not None]:
        raise UsageError("\n".join(mistakes))
