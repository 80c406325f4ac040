"""Typed columns: what Parquet, ORC, catalog tables and DataFrames share."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from affinity.errors import InputError
from affinity.logs.columns import REQUIRED, choose_columns
from affinity.logs.rows import Layout
from affinity.logs.settings import ReadSettings


def describe_schema(name: str, schema: pa.Schema, settings: ReadSettings, format: str = "table") -> Layout:
    """A field of a struct is a column too, named as in `request.host`."""
    leaves = list(_leaves(schema))
    nested = {path for path, kind, _ in leaves if pa.types.is_nested(kind)}
    columns = {
        role: column
        for role, column in choose_columns(name, [path for path, _, _ in leaves], settings).items()
        if column not in nested or role in REQUIRED or settings.column(role)
    }
    needed = []
    for path, kind, top in leaves:
        for role in [role for role, column in columns.items() if column == path]:
            if path in nested:
                raise InputError(f"{name}: '{path}' holds {kind}, not one value a row. Give another --{role}-column.")
            needed.append(top)
    return Layout(format, columns, True, tuple(path for path, _, _ in leaves), needed=list(dict.fromkeys(needed)))


def values_of(batch: pa.RecordBatch, columns: dict[str, str]) -> dict[str, pa.Array]:
    """The batch's arrays by role, for those of `columns` that it has."""
    found = dict(_arrays(batch.schema.names, batch.columns))
    return {role: found[column] for role, column in columns.items() if column in found}


def holders(schema: pa.Schema, columns: dict[str, str]) -> list[str]:
    """The top-level columns to read."""
    return list(dict.fromkeys(top for path, _, top in _leaves(schema) if path in columns.values()))


def _leaves(fields: Iterable[pa.Field]) -> Iterator[tuple[str, pa.DataType, str]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((f"{field.name}.{path}", kind, field.name) for path, kind, _ in _leaves(field.type))
        else:
            yield field.name, field.type, field.name


def _arrays(names: Iterable[str], columns: Iterable[pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    for name, column in zip(names, columns, strict=True):
        if pa.types.is_struct(column.type):
            yield from _arrays([f"{name}.{field.name}" for field in column.type], column.flatten())
        else:
            yield name, column.storage if isinstance(column, pa.ExtensionArray) else column  # such as UUIDs
