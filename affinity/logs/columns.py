"""Which column plays which role: user, host, time and bytes."""

import functools
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from affinity.errors import InputError, LimitError
from affinity.logs.settings import ReadSettings

MAX_COLUMNS = 10_000
MAX_LISTED = 60
REQUIRED = ("user", "host")
# For each role, ranks of names. The first rank with a match decides, and two matches in it are ambiguous.
Names = Mapping[str, Sequence[str]]
USUAL_NAMES: Names = {
    "user": (
        "user",
        "user_id user_name subscriber subscriber_id msisdn imsi login visitor visitor_id client client_id "
        "client_ip client_address c-ip src_ip source_ip remote_addr id.orig_h",
        "uid ip ip_address",
    ),
    "host": (
        "x-host-header host_header",  # beside it, CloudFront's `host` is the distribution's own name
        "host",
        "host_name http_host request_host client_request_host cs-host server_name sni",
        "domain domain_name site website url.domain",
        "url request_url uri url.full url.original",
    ),
    "time": (
        "timestamp",
        "time",
        "ts",
        "datetime",
        "time_iso8601",
        "time_local",
        "event_time start_time request_time edge_start_timestamp epoch",
    ),
    "date": ("date", "day", "dt", "ds", "event_date log_date"),
    "bytes": ("bytes", "response_bytes bytes_sent body_bytes_sent sc-bytes edge_response_bytes response_size", "size"),
}
NO_COLUMN = "none"  # for --bytes-column
# Splunk, Logstash and Beats add these, and a `host` that names the machine that wrote the log.
SHIPPER_MARKS = {"sourcetype", "_raw", "@timestamp", "@version"}
SHIPPER_HOSTS = {"host", "hostname"}
# An e-mail address, a URL, an IP address or a phone number: a value, and never the name of a column.
PERSONAL = re.compile(r"\w@\w|://|\d+(?:\.\d+){3}|\d{10}")


@functools.lru_cache(maxsize=MAX_COLUMNS)  # thousands of small files ask about the same few names
def plain(name: str) -> str:
    """`Client IP`, `client_ip` and `ClientIP` are one name."""
    return re.sub(r"[\W_]", "", name.casefold())


def candidates(role: str, fields: Sequence[str], flag: str | None, usual: Names = USUAL_NAMES) -> list[str]:
    """The fields that could play `role`, or that `flag` names."""
    if flag in fields:
        return [field for field in fields if field == flag]
    keys = list(map(plain, fields))
    for rank in [[flag]] if flag else map(str.split, usual.get(role, ())):
        wanted = set(map(plain, rank))
        if found := [field for field, key in zip(fields, keys, strict=True) if key and key in wanted]:
            return found
    return []


def choose_columns(
    name: str, fields: Sequence[str], settings: ReadSettings, usual: Names = USUAL_NAMES, numbered: bool = False
) -> dict[str, str]:
    """Role to field. `date` stands in where `time` has no day. With `numbered`, a flag may give a position."""
    check_width(name, len(fields))
    partitions = list(partition_values(name))
    columns = {}
    for role in USUAL_NAMES:
        flag = settings.column(role)
        found = candidates(role, fields, flag, usual) or candidates(role, partitions, flag, usual)
        if role == "host" and not flag and usual is USUAL_NAMES:
            found += _rivals_of_shipper(found, fields)
        if not found and numbered and flag and flag.isdecimal() and 0 < int(flag) <= len(fields):
            found = [fields[int(flag) - 1]]
        if len(found) == 1:
            columns[role] = found[0]
        elif found and (flag or role in REQUIRED):
            advice = "Rename one, or give its position" if len(set(found)) == 1 else "Choose one"
            raise InputError(f"{name}: the {role} could be in {' or '.join(found)}. {advice} with --{role}-column.")
        elif flag and (role, flag) != ("bytes", NO_COLUMN):
            has = _listed([*fields, *partitions])
            raise InputError(f"{name} has no column '{flag}' for --{role}-column. It has: {has}.")
    if missing := [role for role in REQUIRED if role not in columns]:
        flags = " and ".join(f"--{role}-column" for role in missing)
        raise InputError(
            f"{name} has no {' or '.join(missing)} column by a usual name. It has: {_listed(fields)}. Give {flags}."
        )
    if settings.time_column:
        columns.pop("date", None)
    return columns


def _rivals_of_shipper(found: list[str], fields: Sequence[str]) -> list[str]:
    if len(found) != 1 or plain(found[0]) not in SHIPPER_HOSTS or SHIPPER_MARKS.isdisjoint(fields):
        return []
    return candidates("host", [field for field in fields if plain(field) not in SHIPPER_HOSTS], None)


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise LimitError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Check --delimiter.")


def partition_values(name: str) -> dict[str, str]:
    """Hive's `key=value` folders in a path. Those of year, month and day make one `day`."""
    pairs = (unquote(folder).partition("=") for folder in name.split("/")[:-1])
    values = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, equals, value in pairs if equals and key}
    if {"year", "month", "day"} <= values.keys() and len(values["day"]) <= 2:
        values["day"] = f"{values['year']}-{values['month']}-{values['day']}"
    return values


def _listed(fields: Sequence[str]) -> str:
    """The keys of a JSON object may be data."""
    named = [field for field in fields if field]
    shown = [field[:40] for field in named if not PERSONAL.search(field)][:MAX_LISTED]
    return ", ".join(shown) + (f" and {len(named) - len(shown):,} more" if len(named) > len(shown) else "")
