"""A file or folder on a local disk or any Hadoop file system, and how a typed path becomes one."""

import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from affinity.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

# The slash tells `hdfs:/logs` from a local name such as `access-10:00.log`.
SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)
LOCAL_SCHEME = re.compile(r"file:(//(localhost)?)?(?=/)", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """What a listing tells of one file or folder. `modified` is in seconds since 1970."""

    location: "Location"
    is_folder: bool
    size: int
    modified: float


class Location(ABC):
    """Like `pathlib.Path`, and picklable.

    A missing file raises InputError, a taken name ConflictError, and any other failure StorageError.
    """

    @property
    @abstractmethod
    def uri(self) -> str:
        """Absolute, with its scheme. As in Hadoop, nothing is percent-encoded."""

    @property
    def local_path(self) -> Path | None:
        return None

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    @abstractmethod
    def parent(self) -> Self: ...

    @abstractmethod
    def __truediv__(self, name: str) -> Self: ...

    @property
    def renames_atomically(self) -> bool:
        """False on object stores, where a rename is a copy."""
        return True

    def resolve(self) -> Self:
        """Where symbolic links lead."""
        return self

    @abstractmethod
    def entry(self) -> Entry | None:
        """None if nothing is here."""

    @abstractmethod
    def entries(self) -> list[Entry]:
        """What this folder holds, hidden names included, sorted by name."""

    def exists(self) -> bool:
        return self.entry() is not None

    def is_folder(self) -> bool:
        entry = self.entry()
        return entry is not None and entry.is_folder

    def children(self) -> list["Location"]:
        return [entry.location for entry in self.entries()]

    @abstractmethod
    def open(self) -> "pa.NativeFile":
        """A seekable stream of the bytes as they are stored."""

    @abstractmethod
    def read_bytes(self) -> bytes: ...

    @abstractmethod
    def write_bytes(self, data: bytes) -> None:
        """Create or replace this file, and the folders above it."""

    @abstractmethod
    def make_folder(self, like: "Location | None" = None) -> None:
        """Create this folder and those above it. It takes its group and permissions from the folder `like`."""

    @abstractmethod
    def rename(self, target: "Location") -> None:
        """Move within one file system. Of several runs that race for `target`, all but one get ConflictError."""

    @abstractmethod
    def delete(self) -> None:
        """Remove a file or a whole folder, if it is there."""


def locate(path: "str | os.PathLike[str] | Location") -> Location:
    """Text with no scheme is on Hadoop's `fs.defaultFS`, as for Spark. A `pathlib.Path` is always local."""
    from affinity.storage.hadoop import default_file_system_is_remote, qualify
    from affinity.storage.local import LocalLocation

    if isinstance(path, Location):
        return path
    if isinstance(path, str):
        if not path or "\0" in path:
            raise UsageError(f"{path!r} is not a path. Name a file or folder.")
        if local := LOCAL_SCHEME.match(path):
            path = path[local.end() :]
        elif SCHEME.match(path) or default_file_system_is_remote():
            return qualify(path)
    return LocalLocation.of(path)
