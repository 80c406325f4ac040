"""JSON lines with fields of the customer's choice, as from Cloudflare or Zscaler. `a.b` names a nested field."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from affinity.errors import InputError
from affinity.logs.columns import USUAL_NAMES, choose_columns
from affinity.logs.lines import Lines, Sample, Source, numbered_lines
from affinity.logs.objects import Objects
from affinity.logs.rows import Layout, Rows

LINE = re.compile(r'\s*\{\s*"')
DOCUMENT = re.compile(rb'\s*(\[\s*\{|\{\s*\n\s*")')


def recognise(sample: Sample) -> bool:
    return sample.is_like(LINE) or bool(DOCUMENT.match(sample.block))


def describe(sample: Sample) -> Layout:
    fields = fields_of(sample)
    return Layout("jsonl", choose_columns(sample.name, fields, sample.settings), True, tuple(fields))


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    columns = source.wanted(layout.columns)
    for objects in objects_of(blocks, source):
        values = {role: objects.values(name) for role, name in columns.items() if name in layout.fields}
        yield source.rows(objects.lines, values, columns)


def objects_of(blocks: Iterable[bytes], source: Source) -> Iterator[Objects]:
    for lines in map(Lines.without_blanks, numbered_lines(blocks)):
        objects = Objects(lines)
        source.reject(lines, objects.sound, "it is not one whole JSON object")
        if len(objects.lines):
            yield objects


def fields_of(sample: Sample) -> list[str]:
    """The paths in the first lines, and in the first line further on that has a key which a flag names."""
    lines = list(sample.lines)
    for flag in filter(None, map(sample.settings.column, USUAL_NAMES)):
        place = sample.block.find(flag.rpartition(".")[2].encode(errors="replace") + b'"')
        start = sample.block.rfind(b"\n", 0, max(place, 0)) + 1
        lines.append(sample.block[start : sample.block.index(b"\n", start)].decode(errors="replace"))
    fields: dict[str, None] = {}
    for line in lines:
        try:
            fields.update(dict.fromkeys(_paths(json.loads(line, strict=False, parse_int=str))))
        except (ValueError, RecursionError):
            continue
    if not fields:
        raise InputError(f"{sample.name} does not have one JSON object on each line. Convert it with: jq -c '.[]'")
    return list(fields)


def _paths(value: Any, prefix: str = "") -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, dict):
            yield from _paths(inner, f"{prefix}{key}.")
        elif not isinstance(inner, list):
            yield prefix + key
