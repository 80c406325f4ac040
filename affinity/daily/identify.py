"""From listed files to sources. Executors hash the content of every file that the store has not seen untouched."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame

from affinity.counting.file_feeders import whole_files
from affinity.counting.jobs import task_errors, watching
from affinity.counting.row_feeders import joined_lines, map_batches, read_lines, read_tables, select_columns
from affinity.counting.scan import by_feeder
from affinity.daily.contents import Content, file_content, table_content, text_content
from affinity.daily.key import Key
from affinity.logs.layout import TABLE_FORMATS, format_module, sniff
from affinity.logs.settings import ReadSettings
from affinity.spark import spark_context
from affinity.storage.catalogue import Source
from affinity.storage.inputs import InputFile
from affinity.storage.location import locate

TASKS_PER_CORE = 8
MARK_DIGITS = 16
Named = tuple[str, Content]


def identify(
    files: Sequence[InputFile], known: Iterable[Source], key: Key, settings: ReadSettings
) -> dict[InputFile, Source]:
    """Each file's content, with only its present path and stamp. Files with no records are left out."""
    stamps = {file: stamp(file, key) for file in files}
    untouched = {each: source for source in known for each in source.stamps}
    contents = _read_contents([file for file in files if stamps[file] not in untouched], settings)
    found = {}
    for file in files:
        place = [key.tag("path", file.uri.encode(errors="surrogateescape"))], [stamps[file]]
        if source := untouched.get(stamps[file]):
            found[file] = replace(source, paths=place[0], stamps=place[1])
        elif (content := contents[file.uri]).opening:
            *opening, closing = (key.tag("records", mark)[:MARK_DIGITS] for mark in (*content.opening, content.closing))
            found[file] = Source(key.tag("content", content.digest), opening, closing, *place)
    return found


def stamp(file: InputFile, key: Key) -> str:
    # On a disk, a program can set the time of modification back, but not the time of the last change.
    changed = file.local_path.stat().st_ctime_ns if file.local_path and file.local_path.exists() else None
    return key.tag("stamp", ascii((file.uri, file.size, file.modified, changed)).encode())


def _read_contents(files: Sequence[InputFile], settings: ReadSettings) -> dict[str, Content]:
    """By the same three ways as the scan."""
    if not files:
        return {}

    def of_local(uri: str) -> Named:
        with task_errors(), locate(uri).open() as stream:
            return uri, file_content(str(locate(uri)), stream, settings)

    def of_fetched(file: tuple[str, bytes]) -> Named:
        with task_errors():
            return file[0], file_content(file[0], pa.BufferReader(file[1]), settings)

    context = spark_context()
    local, small, large = by_feeder(context, files)
    jobs = [_of_large(file.uri, settings) for file in large]
    if local:
        tasks = min(len(local), TASKS_PER_CORE * context.defaultParallelism)
        jobs.append(context.parallelize([file.uri for file in local], tasks).map(of_local))
    if small:
        jobs.append(whole_files(context, small).map(of_fetched))
    with watching(context):
        return dict(context.union(jobs).collect())


def _of_large(uri: str, settings: ReadSettings) -> "RDD[Named]":
    with locate(uri).open() as stream:
        layout = sniff(uri, stream, settings)
        schema = format_module(layout.format).Table(stream).schema if layout.format in TABLE_FORMATS else None
    if schema is None:
        return _in_one_task(uri, read_lines(uri), lambda batches: text_content(uri, joined_lines(batches), settings))
    table, restore = select_columns(read_tables([uri], layout.format, schema), schema, layout.needed)
    return _in_one_task(uri, table, lambda batches: table_content(uri, map(restore, batches), layout))


def _in_one_task(uri: str, frame: DataFrame, read: Callable[[Iterable[pa.RecordBatch]], Content]) -> "RDD[Named]":
    def named(batches: Iterable[pa.RecordBatch]) -> Iterator[Named]:
        with task_errors():
            yield uri, read(batches)

    return map_batches(frame.coalesce(1), named)
