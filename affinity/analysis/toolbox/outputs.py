"""The folders that the toolbox's commands write."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from affinity.storage.location import Location, locate
from affinity.storage.publish import MANIFEST, check_output, publish
from affinity.storage.tables import to_csv, to_parquet
from affinity.version import __version__

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Output:
    """A folder replaces only an earlier one of its own kind."""

    folder: Location
    kind: str

    @classmethod
    def checked(cls, path: str, kind: str, inputs: Iterable[str]) -> "Output":
        """Fails before the work, if publishing would fail after it."""
        check_output(locate(path), kind, [locate(given).uri for given in inputs])
        return cls(locate(path), kind)

    def publish(self, files: Mapping[str, bytes], details: Mapping[str, Any]) -> None:
        manifest = {"format_version": FORMAT_VERSION, "kind": self.kind, "version": __version__, **details}
        publish(self.folder, {**files, MANIFEST: json_bytes(manifest)})


def table_files(tables: Mapping[str, pa.Table]) -> dict[str, bytes]:
    """Each table as Parquet for programs and as CSV for spreadsheets."""
    writers = {"parquet": to_parquet, "csv": to_csv}
    return {f"{name}.{ending}": write(table) for name, table in tables.items() for ending, write in writers.items()}


def json_bytes(answer: Any) -> bytes:
    return json.dumps(answer, indent=2, allow_nan=False, default=lambda value: value.tolist()).encode() + b"\n"
