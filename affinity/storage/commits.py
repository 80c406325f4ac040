"""A store's folder. Every change writes new parts, commits by renaming one file into place, and only then deletes.

commits/00000007.json                       the catalogue; only the highest number counts
visits/00000007-<random>/day=DAY/*.parquet  parts written for that commit
"""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Self

from affinity.errors import AffinityError, ConflictError, InputError, StorageError
from affinity.storage.catalogue import Catalogue
from affinity.storage.hadoop_client import client, trying_to
from affinity.storage.inputs import InputFile
from affinity.storage.location import Entry, Location, locate
from affinity.storage.publish import DESKTOP_FILES

COMMITS, VISITS = "commits", "visits"
COMMIT = re.compile(r"(\d{8})\.json")
BATCH = re.compile(r"(\d{8})-[0-9a-f]{16}")


@dataclass(frozen=True)
class Store:
    root: Location

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Self:
        return cls(locate(path))

    def __str__(self) -> str:
        return str(self.root)

    def read(self) -> Catalogue:
        if catalogue := self.latest():
            return catalogue
        raise InputError(f"There is no store at {self}. Check --store, or make one with 'affinity ingest'.")

    def latest(self) -> Catalogue | None:
        while number := self._latest_number():
            file = self._commit_file(number)
            try:
                return replace(Catalogue.from_json(file.read_bytes(), str(file)), number=number)
            except AffinityError:
                if number == self._latest_number():  # or a newer commit has just emptied it
                    raise
        return None

    def check_vacant(self) -> None:
        """Before the first ingest."""
        if not self.root.renames_atomically:
            raise StorageError(f"A store needs HDFS or a disk: {self} cannot rename a file in one step.")
        names = {entry.location.name for entry in _entries(self.root)} - {COMMITS, VISITS, *DESKTOP_FILES}
        if names or (self.root.exists() and not self.root.is_folder()):
            raise StorageError(f"{self} is not a store, and is not empty. Give --store a new folder.")

    def files(self, parts: dict[str, int]) -> list[InputFile]:
        located = [(self.root / path, size) for path, size in parts.items()]
        return [InputFile(part.uri, size, 0, part.local_path) for part, size in located]

    def parts_in(self, folder: Location) -> dict[str, int]:
        files = [entry for entry in _entries(folder) if re.fullmatch(r"part-.*\.parquet", entry.location.name)]
        return {file.location.uri.removeprefix(self.root.uri + "/"): file.size for file in files}

    def new_batch(self, base: Catalogue) -> Location:
        """A folder for parts. It bears the number of their commit, so once that is taken they are dead."""
        if not base.number:
            # A folder that the user made keeps its permissions, and so decides whether its group may read.
            for folder, mode in ((self.root, 0o700), (self.root / VISITS, 0o750), (self.root / COMMITS, 0o750)):
                if not folder.exists():
                    _make_closed_folder(folder, mode)
        return self.root / VISITS / f"{base.number + 1:08}-{secrets.token_hex(8)}"

    def commit(self, changed: Catalogue) -> Catalogue:
        """`changed` still has the number of the catalogue that it was made from."""
        draft = self.new_batch(changed) / "catalogue.json"
        changed = replace(changed, number=changed.number + 1)
        draft.write_bytes(changed.as_json())
        draft.rename(self._commit_file(changed.number))
        self.sweep(changed)
        return changed

    def sweep(self, committed: Catalogue) -> None:
        """Delete what neither this catalogue nor any later one can refer to."""
        live = {(self.root / path).parent for day in committed.days.values() for path in day.parts}
        batches = {folder.parent for folder in live}
        for batch in (entry.location for entry in _entries(self.root / VISITS)):
            if (named := BATCH.fullmatch(batch.name)) and int(named[1]) <= committed.number:
                for dead in {entry.location for entry in _entries(batch)} - live if batch in batches else [batch]:
                    dead.delete()
        for entry in _entries(self.root / COMMITS):
            # Emptied and not deleted, or a slow run could take the number again.
            if entry.size and (named := COMMIT.fullmatch(entry.location.name)) and int(named[1]) < committed.number:
                entry.location.write_bytes(b"")

    @contextmanager
    def relying_on(self, base: Catalogue) -> Iterator[None]:
        """A run that commits meanwhile takes our number, and may delete files under us. Say so, whatever failed."""
        try:
            yield
        except Exception:
            if (latest := self.latest()) is None or latest.number == base.number:
                raise
            self.sweep(latest)
            raise ConflictError(f"Another run changed the store at {self} meanwhile. Run this again.") from None

    def _commit_file(self, number: int) -> Location:
        return self.root / COMMITS / f"{number:08}.json"

    def _latest_number(self) -> int:
        names = (COMMIT.fullmatch(entry.location.name) for entry in _entries(self.root / COMMITS))
        return max((int(name[1]) for name in names if name), default=0)


def _make_closed_folder(folder: Location, mode: int) -> None:
    folder.make_folder()
    if folder.local_path:
        folder.local_path.chmod(mode | folder.local_path.stat().st_mode & stat.S_ISGID)
        return
    with trying_to("create", folder):
        hadoop = client()
        path, permission = hadoop.path(folder.uri), hadoop.java_class("org.apache.hadoop.fs.permission.FsPermission")
        path.getFileSystem(hadoop.settings).setPermission(path, permission(f"{mode:o}"))


def _entries(folder: Location) -> list[Entry]:
    with suppress(InputError):  # Another run is sweeping too.
        return folder.entries() if folder.is_folder() else []
    return []
