"""Delta, Hudi and Iceberg keep superseded files beside the live ones. Read as plain files, rows would count twice."""

from collections.abc import Sequence
from contextlib import suppress

from affinity.errors import InputError, StorageError
from affinity.storage.location import Entry, Location

FORMAT_BY_FOLDER = {"_delta_log": "Delta", ".hoodie": "Hudi"}
DEEPEST_PARTITION = 6  # As in data/year/month/day/hour/file.


def refuse_table(folder: Location, entries: Sequence[Entry]) -> None:
    for inner in (entry.location for entry in entries if entry.is_folder):
        kind = FORMAT_BY_FOLDER.get(inner.name)
        if inner.name == "metadata" and any(file.name.endswith(".metadata.json") for file in inner.children()):
            kind = "Iceberg"
        if kind:
            raise InputError(
                f"{folder} is a table ({kind}), whose files include replaced and deleted rows. "
                "Read it from Spark's catalog with --table, or pass it as a DataFrame from Python."
            )


def refuse_table_above(location: Location, checked: set[Location]) -> None:
    """For a partition or file named inside a table. `checked` saves listing a folder for each of its files."""
    for _ in range(DEEPEST_PARTITION):
        location = location.parent
        if location in checked:
            return
        checked.add(location)
        with suppress(StorageError):  # A user may read a folder without the right to list those above it.
            refuse_table(location, location.entries() if location.is_folder() else ())
