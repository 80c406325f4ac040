"""From the files, folders and globs that a user names to one fixed list of files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from affinity.errors import InputError, UsageError
from affinity.storage.lakehouse import refuse_table, refuse_table_above
from affinity.storage.location import Entry, Location, locate
from affinity.storage.publish import DESKTOP_FILES, MANIFEST, read_receipt

WILDCARD = re.compile(r"[*?\[]")
CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# Left out of folders and globs. `_day=1` is a partition.
HIDDEN = re.compile(r"\..*|_[^=]*", re.DOTALL)
# Left out even when named, since a shell expands `logs/*` to these too. `._COPYING_` is an unfinished upload.
MARKER = re.compile(
    r"_(SUCCESS|DONE|READY|temporary|truth\.json|(common_|spark_)?metadata|(started|committed)_\w+)"
    r"|.*(\.crc|\._COPYING_|_\$folder\$)",
    re.DOTALL,
)


@dataclass(frozen=True)
class InputFile:
    uri: str
    size: int
    modified: float
    local_path: Path | None


def list_inputs(patterns: Iterable[str | os.PathLike[str] | Location]) -> list[InputFile]:
    """Every file once, sorted. Folders are read to any depth, and globs know `*`, `?`, `[]`, `{a,b}` and `**`.

    Markers, hidden files, empty files and affinity's own results are left out. A name that exists is never a glob.
    """
    found: dict[Location, Entry] = {}
    patterns = list(patterns)
    if not patterns:
        raise UsageError("Name at least one log file, folder or glob.")
    checked: set[Location] = set()
    for pattern in patterns:
        location = locate(pattern)
        named = location.entry()
        matches = [named] if named else list(_glob(location))
        if not matches:
            hint = " For a file on this machine, start the path with file://." if location.local_path is None else ""
            raise InputError(f"Found nothing at {location}. Check the path.{hint}")
        if named and named.location.local_path and not (named.is_folder or named.location.local_path.is_file()):
            raise InputError(f"{location} is a pipe or a device, and logs are read more than once. Save it to a file.")
        refuse_table_above(location, checked)
        for entry in (file for match in matches for file in _files_in(match, above=())):
            if entry.location.local_path is None and entry.location.name.startswith((".", "_")):
                raise InputError(f"Hadoop does not read {entry.location}, whose name starts with . or _. Rename it.")
            # A link and its target, such as `current.log`, are one file.
            found.setdefault(entry.location.resolve(), entry)
    if not found:
        raise InputError(f"Found no logs in {', '.join(map(str, patterns))}: only results, or empty or hidden files.")
    files = [InputFile(e.location.uri, e.size, e.modified, e.location.local_path) for e in found.values()]
    return sorted(files, key=lambda file: file.uri)


def _files_in(entry: Entry, above: tuple[Location, ...]) -> Iterator[Entry]:
    if _is_marker(entry):
        return
    if not entry.is_folder:
        if entry.size:
            yield entry
    elif (real := entry.location.resolve()) not in above:
        for child in _visible_entries(entry.location):
            yield from _files_in(child, (*above, real))


def _visible_entries(folder: Location) -> list[Entry]:
    entries = folder.entries()
    refuse_table(folder, entries)
    receipt = read_receipt(folder) if any(entry.location.name == MANIFEST for entry in entries) else None
    ours = receipt.names if receipt else frozenset()
    return [entry for entry in entries if not HIDDEN.fullmatch(entry.location.name) and entry.location.name not in ours]


def _is_marker(entry: Entry) -> bool:
    return bool(MARKER.fullmatch(entry.location.name)) or entry.location.name in DESKTOP_FILES


def _glob(pattern: Location) -> Iterator[Entry]:
    base = pattern
    parts: list[str] = []
    while (start := base.entry()) is None and base != base.parent:
        parts.insert(0, base.name)
        base = base.parent
    if start is not None:
        for choice in _spell_out("/".join(parts)):
            yield from _match(start, choice.split("/"))


def _spell_out(pattern: str) -> list[str]:
    choices = CHOICES.search(pattern)
    if choices is None:
        return [pattern]
    before, after = pattern[: choices.start()], pattern[choices.end() :]
    return [spelling for choice in choices[1].split(",") for spelling in _spell_out(before + choice + after)]


def _match(entry: Entry, parts: list[str], above: tuple[Location, ...] = ()) -> Iterator[Entry]:
    if not parts:
        yield entry
    elif not entry.is_folder:
        return
    elif parts[0] == "**":
        if (real := entry.location.resolve()) not in above:
            yield from _match(entry, parts[1:])
            for child in _visible_entries(entry.location):
                yield from _match(child, parts, (*above, real))
    elif WILDCARD.search(parts[0]):
        for child in _visible_entries(entry.location):
            if fnmatchcase(child.location.name, parts[0]):
                yield from _match(child, parts[1:])
    elif named := (entry.location / parts[0]).entry():
        yield from _match(named, parts[1:])
