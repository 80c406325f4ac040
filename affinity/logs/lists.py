"""Lists that people write: sites or users to leave out, and aliases."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence

from affinity.errors import AffinityError, InputError, UsageError
from affinity.logs.columns import USUAL_NAMES, plain
from affinity.logs.settings import ReadSettings
from affinity.logs.sites import sites_of
from affinity.logs.text import encoding_of
from affinity.logs.users import ROUNDED, rounded_ids

ALIAS_HEADINGS = {"alias", "aliases", "from", "old", "source"}
HEADINGS = {plain(name) for role in ("user", "host") for rank in USUAL_NAMES[role] for name in rank.split()}
HEADINGS |= {f"{heading}s" for heading in HEADINGS} | {"id", "item", "name"}
TARGET_HEADINGS = {"to", "new", "target", "canonical"}
SPECIAL = re.compile(r'[,;\t|"]')
ENTRY = re.compile(r"(?!id\.)\S*[.@]\S+|\d{5,}")  # a host, an address or a number, and so no heading
REMARK = re.compile(r'\s+#\s[^"]*$')
TITLE_ROWS = 10
ReadFile = Callable[[str], bytes]
Row = tuple[int, list[str]]


def parse_list(name: str, data: bytes) -> list[str]:
    """The entries of a one-column file, less its title, heading, blank lines and # comments."""
    entries = [cells[0] for _, cells in _table(name, data, width=1)]
    if any(map(re.compile(ROUNDED).match, entries)):
        raise rounded_ids(name)
    return entries


def excluded_users(settings: ReadSettings, read_file: ReadFile) -> list[str]:
    """An accent may be one character or two, and an opt-out must hold either way."""
    name = settings.exclude_users
    listed = parse_list(name, read_file(name)) if name else []
    accented = [user for user in listed if not user.isascii()]
    return listed + [unicodedata.normalize(form, user) for user in accented for form in ("NFC", "NFD")]


def merged_sites(settings: ReadSettings, read_file: ReadFile) -> dict[str, str | None]:
    """Each alias with the site that it counts as, and each excluded site with None."""
    aliases = _aliases(settings.aliases, read_file(settings.aliases), settings) if settings.aliases else {}
    excluded = _excluded_sites(settings.exclude_sites, read_file, settings) if settings.exclude_sites else []
    merged: dict[str, str | None] = dict.fromkeys(excluded)
    return {alias: merged.get(site, site) for alias, site in aliases.items()} | merged


def _excluded_sites(given: str, read_file: ReadFile, settings: ReadSettings) -> list[str]:
    try:
        data = read_file(given)
    except (AffinityError, OSError):
        if re.search(r"(?i)^[./~]|^(?!http)\w+://|\.(txt|csv|tsv|lst|list)$", given):
            raise
        entries = [entry for entry in given.split(",") if entry.strip()]
        sites = _listed_names(entries, settings)
        if None in sites:
            raise UsageError(f"--exclude-sites: '{entries[sites.index(None)]}' is neither a file nor a site.") from None
        return list(filter(None, sites))
    return _sites(given, _table(given, data, width=1), settings)


def _aliases(name: str, data: bytes, settings: ReadSettings) -> dict[str, str]:
    rows = _table(name, data, width=2)
    targets = [cells[1] for _, cells in rows]
    # A target that is no host is a name of the user's own, such as "Google".
    sites = sites_of(targets, settings.level, settings.private_suffixes)
    direct: dict[str, str] = {}
    for (line, _), alias, site, target in zip(rows, _sites(name, rows, settings), sites, targets, strict=True):
        if alias != site and direct.setdefault(alias, site or target) != (site or target):
            raise InputError(f"{name}, line {line}: {alias} is already an alias of {direct[alias]}. Keep one of them.")
    for start in direct:
        chain = {start: None}
        site = direct[start]
        while site in direct:
            if site in chain:
                raise InputError(f"{name}: the aliases of {site} lead back to it. Remove one of them.")
            chain[site], site = None, direct[site]
        direct.update(dict.fromkeys(chain, site))
    return direct


def _sites(name: str, rows: Sequence[Row], settings: ReadSettings) -> list[str]:
    sites = _listed_names([cells[0] for _, cells in rows], settings)
    if None in sites:
        raise InputError(f"{name}, line {rows[sites.index(None)][0]}: expected a site, such as example.com.")
    return list(filter(None, sites))


def _listed_names(entries: list[str], settings: ReadSettings) -> list[str | None]:
    """A blocklist's ads.example.com is not all of example.com, whereas www.example.com is."""
    if settings.level == "raw":
        return sites_of(entries, "raw", False)
    hosts = sites_of([entry.strip().lstrip("*.") for entry in entries], "host", False)
    if settings.level == "host":
        return hosts
    sites = sites_of([host or "" for host in hosts], "domain", settings.private_suffixes)
    return [site if host == f"www.{site}" else host for host, site in zip(hosts, sites, strict=True)]


def _table(name: str, data: bytes, width: int) -> list[Row]:
    try:
        lines = data.decode(encoding_of(data, "utf-8-sig")).splitlines()
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    rows = [(number, _cells(name, number, line)) for number, line in enumerate(lines, start=1)]
    rows = [(number, cells) for number, cells in rows if any(cells) and not cells[0].startswith(("#", "sep="))]
    rows = [(number, list(filter(None, cells))) for number, cells in _below_heading(rows, width)]
    for number, cells in rows:
        if width == 2 and len(cells) == 1:
            cells[:] = cells[0].split()
        if len(cells) != width:
            expected = "one entry" if width == 1 else "an alias and its site"
            raise InputError(f"{name}, line {number}: expected {expected}, and the line has {len(cells)}.")
    return rows


def _cells(name: str, number: int, line: str) -> list[str]:
    if "#" in line:
        line = REMARK.sub("", line)
    if not SPECIAL.search(line):
        return [line.strip()]
    separator = re.search(r"[,;\t|]", re.sub(r'"[^"]*"', "", line))
    try:
        cells = next(csv.reader([line], delimiter=separator[0] if separator else ",", skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{name}, line {number}: {error}.") from None
    return [cell.strip() for cell in cells]


def _below_heading(rows: list[Row], width: int) -> list[Row]:
    """Where a heading tells which columns matter, the others may hold remarks."""
    for position, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        if any(map(ENTRY.fullmatch, cells)):
            break
        kinds = [HEADINGS] if width == 1 else [ALIAS_HEADINGS, HEADINGS | TARGET_HEADINGS]
        found = [[at for at, cell in enumerate(cells) if plain(cell) in headings] for headings in kinds]
        below = rows[position + 1 :]
        if all(len(places) == 1 for places in found) and len(list(filter(None, cells))) > 1:
            return [(number, [cell for (at,) in found for cell in row[at : at + 1]]) for number, row in below]
        if any(found):
            return below
        if " " not in "".join(cells):  # an entry, not a title
            break
    return rows
