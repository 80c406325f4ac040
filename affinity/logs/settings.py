"""Settings that decide which records are read, and what a user and a site are."""

import codecs
import datetime
import re
import zoneinfo
from dataclasses import dataclass
from typing import Any

from affinity.errors import UsageError
from affinity.settings import Settings, one_of, setting, share, switch, text

FORMATS = ("parquet", "orc", "csv", "jsonl", "squid", "zeek", "w3c", "combined", "suricata")
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "\\|": "|", "space": " "}


def delimiter(value: Any) -> str:
    written = DELIMITER_NAMES.get(text(value).lower(), text(value))
    if code := re.fullmatch(r"\\(?:x|u00|0)([01][0-9a-fA-F])", written):
        written = chr(int(code[1], 16))
    if re.search(r'["\r\n\w]', written):
        raise ValueError("must be a separator such as , ; | tab or \\x01")
    return written


def encoding(value: Any) -> str:
    try:
        "".encode(text(value))
    except LookupError:
        raise ValueError("must be a text encoding such as utf-8, cp1252 or utf-16") from None
    return codecs.lookup(value).name.removesuffix("-sig")


def timezone(value: Any) -> str:
    if re.fullmatch(r"[+-](0\d|1[0-4]):[0-5]\d", text(value)):
        return str(value)
    if str(value).upper() == "UTC":
        return "UTC"
    try:
        return zoneinfo.ZoneInfo(str(value)).key
    except (LookupError, ValueError, OSError):
        raise ValueError("must be a zone such as Europe/Paris, or an offset such as +08:00") from None


def day(value: Any) -> str:
    try:
        return datetime.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise ValueError("must be a day such as 2024-01-31") from None


def file_or_list(value: Any) -> str:
    return text(",".join(map(str, value)) if isinstance(value, list | tuple) else value)


@dataclass(frozen=True, kw_only=True)
class ReadSettings(Settings):
    format: str | None = setting(None, one_of(*FORMATS), f"{', '.join(FORMATS)} (default: from each file)", "NAME")
    table: str | None = setting(None, text, "read this catalog table instead of files", "NAME")
    user_column: str | None = setting(None, text, "a name, or a position from 1 (default: the usual one)", "COLUMN")
    host_column: str | None = setting(None, text, "the column of hosts or URLs", "COLUMN")
    time_column: str | None = setting(None, text, "the column of times, read only when days matter", "COLUMN")
    bytes_column: str | None = setting(None, text, "the column of response sizes, or none", "COLUMN")
    level: str = setting(
        "domain", one_of("domain", "host", "raw"), "a site is a registrable domain, a host, or any raw item", "LEVEL"
    )
    private_suffixes: bool = setting(False, switch, "keep a.github.io and b.github.io apart")
    delimiter: str | None = setting(None, delimiter, "between columns of text (default: from each file)", "TEXT")
    encoding: str = setting("utf-8", encoding, "of text files", "NAME")
    timezone: str = setting("UTC", timezone, "where days begin, and the zone of times with no offset", "ZONE")
    date_order: str | None = setting(None, one_of("dmy", "mdy"), "dmy or mdy, for dates such as 01/02/2024", "ORDER")
    from_: str | None = setting(None, day, "the first day to keep", "DAY")
    to: str | None = setting(None, day, "the last day to keep", "DAY")
    max_malformed: float = setting(0.01, share, "fail if a larger share of the records cannot be parsed", "SHARE")
    exclude_sites: str | None = setting(None, file_or_list, "sites to skip: a file, or a.com,b.org", "SITES")
    exclude_users: str | None = setting(None, text, "a file of users to skip, one a line", "FILE")
    aliases: str | None = setting(None, text, "a file of alias,site rows: each alias counts as its site", "FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.from_ and self.to and self.from_ > self.to:
            raise UsageError(f"--from {self.from_} is after --to {self.to}.")

    def column(self, role: str) -> str | None:
        """What the flag for `user`, `host`, `time` or `bytes` says."""
        return getattr(self, f"{role}_column", None)
