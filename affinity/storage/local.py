"""Locations on this machine's disks. They need no JVM."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from affinity.errors import ConflictError, InputError, StorageError
from affinity.storage.location import Entry, Location

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class LocalLocation(Location):
    path: Path

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Self:
        absolute = Path(os.path.expanduser(path)).absolute()
        # Only the disk knows where `link/..` leads.
        return cls(Path(os.path.realpath(absolute)) if ".." in absolute.parts else absolute)

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.path / name)

    @property
    def uri(self) -> str:
        return f"file://{self.path}"

    @property
    def local_path(self) -> Path:
        return self.path

    @property
    def parent(self) -> Self:
        return type(self)(self.path.parent)

    def resolve(self) -> Self:
        return type(self)(Path(os.path.realpath(self.path)))

    def entry(self) -> Entry | None:
        with self._trying_to("reach"), suppress(FileNotFoundError, NotADirectoryError):
            return self._entry(self.path.stat())
        return None

    def entries(self) -> list[Entry]:
        found = []
        with self._trying_to("list"):
            for name in sorted(os.listdir(self.path)):
                child = self / name
                try:
                    found.append(child._entry(child.path.stat()))
                except OSError:
                    # A link that leads nowhere is listed too, so that a log on a missing disk is not passed over.
                    with suppress(FileNotFoundError):  # Removed since the listing.
                        found.append(child._entry(child.path.lstat()))
        return found

    def open(self) -> "pa.NativeFile":
        import pyarrow as pa

        with self._trying_to("read"):
            return pa.OSFile(os.fsencode(self.path))

    def read_bytes(self) -> bytes:
        with self._trying_to("read"):
            return self.path.read_bytes()

    def write_bytes(self, data: bytes) -> None:
        self.parent.make_folder()
        with self._trying_to("write"), self.path.open("wb") as file:
            file.write(data)
            file.flush()
            # Otherwise a power cut could keep the rename that commits this file, and lose its content.
            os.fsync(file.fileno())

    def make_folder(self, like: Location | None = None) -> None:
        with self._trying_to("create"):
            self.path.mkdir(parents=True, exist_ok=True)
            if like is not None and like.local_path is not None:
                with suppress(PermissionError):  # Only a member may give a folder to a group.
                    os.chown(self.path, -1, like.local_path.stat().st_gid)
                shutil.copystat(like.local_path, self.path)

    def rename(self, target: Location) -> None:
        if target.local_path is None:
            raise StorageError(f"Cannot move {self} to {target}, which is on another file system.")
        taken = ConflictError(f"{target} already exists.")
        with self._trying_to("rename"):
            if os.path.lexists(target.local_path):
                raise taken
            try:
                if stat.S_ISDIR(self.path.stat().st_mode):
                    self.path.rename(target.local_path)  # The system refuses if the target holds anything.
                else:
                    os.link(self.path, target.local_path)  # Unlike a rename, this never replaces a file.
                    self.path.unlink(missing_ok=True)
            except OSError as error:
                if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                    raise taken from None
                raise

    def delete(self) -> None:
        with self._trying_to("delete"):
            while os.path.lexists(self.path):
                with suppress(FileNotFoundError):  # Another run is clearing the same folder.
                    if stat.S_ISDIR(self.path.lstat().st_mode):
                        shutil.rmtree(self.path)
                    else:
                        self.path.unlink()

    def _entry(self, status: os.stat_result) -> Entry:
        return Entry(self, stat.S_ISDIR(status.st_mode), status.st_size, status.st_mtime)

    @contextmanager
    def _trying_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            if action in ("create", "write"):
                raise StorageError(f"Cannot {action} {self}: no folder can be made there.") from None
            raise InputError(f"Cannot {action} {self}: there is no such file or folder.") from None
        except (FileExistsError, NotADirectoryError):
            raise StorageError(f"Cannot {action} {self}: a file stands where a folder should be.") from None
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise StorageError(f"Cannot {action} {self}: {reason}.") from None
