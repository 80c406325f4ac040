"""Locations on HDFS or any other Hadoop file system. Only the driver can use them."""

import io
import os
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from affinity.errors import InputError, StorageError
from affinity.storage.hadoop_client import client, trying_to
from affinity.storage.location import Entry, Location

if TYPE_CHECKING:
    import pyarrow as pa

ATOMIC_RENAME_SCHEMES = ("hdfs", "viewfs", "webhdfs", "swebhdfs")
SETTINGS_FOLDERS = ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR")
URI = re.compile(r"(?P<root>[^:/]+:(//[^/]*)?)(?P<path>.*)", re.DOTALL)
# FileStatus.toString(). Asking for each field of each file would take minutes in a large folder.
STATUS = re.compile(
    r"\{path=(?P<uri>.*); isDirectory=(?:true|false; length=(?P<size>\d+)).*?; modification_time=(?P<modified>\d+)",
    re.DOTALL,
)
# Bytes cross to the JVM as Base64 text, so they go in pieces.
PIECE_BYTES = 4 << 20
READ_AHEAD_BYTES = 256 << 10


@dataclass(frozen=True)
class HadoopLocation(Location):
    root: str  # Such as hdfs://namenode:8020
    path: str

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.root, posixpath.normpath(posixpath.join(self.path, name)))

    @property
    def uri(self) -> str:
        return self.root + self.path

    @property
    def parent(self) -> Self:
        return self / ".."

    @property
    def renames_atomically(self) -> bool:
        return self.root.partition(":")[0].lower() in ATOMIC_RENAME_SCHEMES

    def entry(self) -> Entry | None:
        with suppress(InputError), trying_to("reach", self):
            return _parse_status(self._file_system.getFileStatus(self._java_path).toString(), self)
        return None

    def entries(self) -> list[Entry]:
        with trying_to("list", self):
            statuses = self._file_system.listStatus(self._java_path)
            listing = client().java_class("scala.Predef").genericWrapArray(statuses).mkString("\0")
        found = [_parse_status(status, self, is_child=True) for status in listing.split("\0") if status]
        return sorted(found, key=lambda entry: entry.location.name)

    def open(self) -> "pa.NativeFile":
        import pyarrow as pa

        return pa.PythonFile(io.BufferedReader(self._reader(), READ_AHEAD_BYTES), mode="r")

    def read_bytes(self) -> bytes:
        with self._reader() as reader:
            return b"".join(iter(lambda: reader.read(PIECE_BYTES), b""))

    def write_bytes(self, data: bytes) -> None:
        with trying_to("write", self):
            stream = self._file_system.create(self._java_path, True)
            try:
                for start in range(0, len(data), PIECE_BYTES):
                    stream.write(bytes(data[start : start + PIECE_BYTES]))
            finally:
                stream.close()

    def make_folder(self, like: Location | None = None) -> None:
        with trying_to("create", self):
            self._file_system.mkdirs(self._java_path)
            if like is None:
                return
            model_path = client().path(like.uri)
            model = self._file_system.getFileStatus(model_path)
            with suppress(StorageError), trying_to("create", self):  # Only a member may give a folder to a group.
                self._file_system.setOwner(self._java_path, None, model.getGroup())
            self._file_system.setPermission(self._java_path, model.getPermission())
            if model.hasAcl():
                rules = self._file_system.getAclStatus(model_path).getEntries()
                self._file_system.modifyAclEntries(self._java_path, rules)
                self._file_system.setPermission(self._java_path, model.getPermission())

    def rename(self, target: Location) -> None:
        # FileSystem.rename would move a folder into an existing target, and report success.
        with trying_to("rename", self):
            hadoop = client()
            files = hadoop.java_class("org.apache.hadoop.fs.FileContext").getFileContext(
                self._file_system.getUri(), hadoop.settings
            )
            no_overwrite = hadoop.new_array(hadoop.java_class("org.apache.hadoop.fs.Options$Rename"), 0)
            files.rename(self._java_path, hadoop.path(target.uri), no_overwrite)

    def delete(self) -> None:
        with trying_to("delete", self):
            self._file_system.delete(self._java_path, True)

    @property
    def _file_system(self) -> Any:
        return client().file_system(self.root + "/")

    @property
    def _java_path(self) -> Any:
        return client().path(self.uri)

    def _reader(self) -> "_Reader":
        with trying_to("read", self):
            size = self._file_system.getFileStatus(self._java_path).getLen()
            return _Reader(self, self._file_system.open(self._java_path), size)


class _Reader(io.RawIOBase):
    def __init__(self, location: Location, stream: Any, size: int) -> None:
        self._location, self._stream, self._size, self._position = location, stream, size, 0
        self._java_io = client().java_class("org.apache.commons.io.IOUtils")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position, PIECE_BYTES)
        if count <= 0:
            return 0
        with trying_to("read", self._location):
            self._stream.seek(self._position)
            buffer[:count] = self._java_io.toByteArray(self._stream, count)
        self._position += count
        return count

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()


def default_file_system_is_remote() -> bool:
    """Asks Hadoop only if there is a JVM anyway, or there are Hadoop settings for it to read."""
    from affinity.spark import on_cluster

    folders = [os.environ[name] for name in SETTINGS_FOLDERS if os.environ.get(name)]
    has_settings = any(Path(folder, "core-site.xml").exists() for folder in folders)
    return (has_settings or on_cluster()) and not client().default_uri.startswith("file:")


def qualify(path: str) -> HadoopLocation:
    """Fill in what `path` leaves to the cluster's settings: the scheme, the NameNode and the home folder."""
    with trying_to("reach", path):
        typed = URI.fullmatch(path) if ":/" in path else None
        file_system = client().file_system((typed["root"] if typed else client().default_uri.rstrip("/")) + "/")
        qualified = URI.fullmatch(file_system.makeQualified(client().path(path)).toString())
    assert qualified is not None
    return HadoopLocation(qualified["root"], qualified["path"] or "/")


def _parse_status(text: str, asked: Location, is_child: bool = False) -> Entry:
    status = STATUS.search(text)
    if status is None:
        raise StorageError(f"Cannot list {asked}: its connector describes files in an unknown way. Copy them to HDFS.")
    location = asked / status["uri"].rpartition("/")[2] if is_child else asked
    return Entry(location, status["size"] is None, int(status["size"] or 0), int(status["modified"]) / 1000)
