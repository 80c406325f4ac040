"""A capture as Arrow tables, or as a folder of files beside its planted truth."""

import dataclasses
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import lru_cache, partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv, parquet

from affinity.errors import StorageError
from affinity.progress import log
from affinity.synthetic import names
from affinity.synthetic.settings import CaptureSettings
from affinity.synthetic.traffic import START, Traffic
from affinity.synthetic.world import build_world

# Readers of logs pass over names that begin with "_" or ".".
TRUTH = "_truth.json"
WRITTEN_BY = "affinity synthesize"
OUR_FILE = re.compile(r"\.?capture-\d{4}-\d\d-\d\d-\d{5}\.(parquet|csv)")
WORTH_PROCESSES = 3_000_000


class Part(NamedTuple):
    name: str
    day: int
    records: range


def capture_tables(settings: CaptureSettings) -> Iterator[pa.Table]:
    """The records that `write_capture` writes, in order, about a million at a time."""
    traffic = Traffic(settings)
    for part in _parts(settings):
        yield from traffic.tables(part.day, part.records)


def planted_truth(settings: CaptureSettings) -> dict[str, Any]:
    world = build_world(settings)
    return {
        "written_by": WRITTEN_BY,
        "settings": {name: value for name, value in dataclasses.asdict(settings).items() if name != "day"},
        "universal": world.names[: len(names.UNIVERSAL)],
        "communities": [
            {
                "seed": world.names[planted.sites[0]],
                "region": planted.region + 1,
                "sites": [world.names[site] for site in planted.sites],
            }
            for planted in world.communities
        ],
    }


def write_capture(folder: Path, settings: CaptureSettings) -> list[Part]:
    """Replaces an earlier capture, except that one day joins the other days of the same capture."""
    parts, truth = list(_parts(settings)), planted_truth(settings)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if _earlier_truth(folder) != truth or settings.day is None:
            for path in folder.iterdir():
                if OUR_FILE.fullmatch(path.name):
                    path.unlink()
        (folder / TRUTH).write_text(json.dumps(truth, indent=2) + "\n")
        for done, part in enumerate(_write_parts(folder, settings, parts), 1):
            if settings.records >= WORTH_PROCESSES:
                log.info("Wrote %s (%d of %d)", part.name, done, len(parts))
    except OSError as error:
        raise StorageError(f"Cannot write a capture to {folder}: {error.strerror or error}.") from None
    finally:
        _traffic.cache_clear()
    return parts


def _parts(settings: CaptureSettings) -> Iterator[Part]:
    for day in range(settings.days) if settings.day is None else [settings.day - 1]:
        records, step = settings.records_of(day), settings.records_per_file
        for number, first in enumerate(range(0, len(records), step)):
            name = f"capture-{START + timedelta(day):%Y-%m-%d}-{number:05}.{settings.format}"
            yield Part(name, day, records[first : first + step])


def _earlier_truth(folder: Path) -> dict[str, Any] | None:
    """None for an empty folder. Refuses one that holds anything but a capture."""
    held = sorted(path.name for path in folder.iterdir())
    try:
        truth = json.loads((folder / TRUTH).read_bytes())
    except (OSError, ValueError):
        truth = None
    if isinstance(truth, dict) and truth.get("written_by") == WRITTEN_BY:
        held = [name for name in held if name != TRUTH and not OUR_FILE.fullmatch(name)]
    if held:
        raise StorageError(f"{folder} holds {held[0]}, which is not part of a capture. Choose a new or empty --out.")
    return truth


def _write_parts(folder: Path, settings: CaptureSettings, parts: list[Part]) -> Iterator[Part]:
    write = partial(_write_part, folder, settings)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if min(cores, len(parts)) <= 1 or sum(len(part.records) for part in parts) < WORTH_PROCESSES:
        yield from map(write, parts)
        return
    # A fork would copy Arrow's thread pools in whatever state they are in.
    with ProcessPoolExecutor(min(cores, len(parts)), get_context("spawn")) as pool:
        yield from pool.map(write, parts)


_traffic = lru_cache(maxsize=1)(Traffic)


def _write_part(folder: Path, settings: CaptureSettings, part: Part) -> Part:
    hidden = folder / f".{part.name}"
    with hidden.open("wb") as sink:
        encode(_traffic(settings).tables(part.day, part.records), settings.format, sink)
    hidden.replace(folder / part.name)
    return part


def encode(tables: Iterator[pa.Table], format: str, sink: Any) -> None:
    """Write one file's bytes to a binary stream, with the writer's defaults."""
    first = next(tables)
    with (csv.CSVWriter if format == "csv" else parquet.ParquetWriter)(sink, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
