"""From listed files to sources. Executors hash the content of every file that the store has not seen untouched."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from affinity.counting.file_feeders import literal_path
from affinity.counting.jobs import task_errors, watching
from affinity.counting.scan import WHOLE_FILE_BYTES, WHOLE_FILE_SETTING
from affinity.daily.contents import Content, file_content, table_content, text_content
from affinity.daily.key import Key
from affinity.logs import arrays
from affinity.logs.layout import TABLE_FORMATS, format_module, sniff
from affinity.logs.settings import ReadSettings
from affinity.spark import spark_context, spark_session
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
    limit = int(context.getConf().get(WHOLE_FILE_SETTING) or WHOLE_FILE_BYTES)
    remote = [file for file in files if file.local_path is None]
    jobs = [_of_large(file.uri, settings) for file in remote if file.size > limit]
    if local := [file.uri for file in files if file.local_path]:
        tasks = min(len(local), TASKS_PER_CORE * context.defaultParallelism)
        jobs.append(context.parallelize(local, tasks).map(of_local))
    if small := [literal_path(file.uri).replace(",", r"{\,}") for file in remote if file.size <= limit]:
        jobs.append(context.binaryFiles(",".join(small)).map(of_fetched))
    with watching(context):
        return dict(context.union(jobs).collect())


def _of_large(uri: str, settings: ReadSettings) -> "RDD[Named]":
    with locate(uri).open() as stream:
        layout = sniff(uri, stream, settings)
        schema = format_module(layout.format).Table(stream).schema if layout.format in TABLE_FORMATS else None
    reader = spark_session().read
    if schema is None:
        lines = reader.text(literal_path(uri), lineSep="\n")
        lines = lines.select(F.concat(F.col("value").cast("binary"), F.lit(b"\n")))
        return _in_one_task(uri, lines, lambda batches: text_content(uri, map(_joined, batches), settings))
    table = reader.format(layout.format).load(literal_path(uri))
    table = table.select([F.col("`{}`".format(column.replace("`", "``"))) for column in layout.needed])
    return _in_one_task(uri, table, lambda batches: table_content(uri, map(partial(_timed, schema), batches), layout))


def _in_one_task(uri: str, frame: DataFrame, read: Callable[[Iterable[pa.RecordBatch]], Content]) -> "RDD[Named]":
    def pickled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with task_errors():
            yield pa.record_batch({"content": [pickle.dumps(read(batches))]})

    return frame.coalesce(1).mapInArrow(pickled, "content binary").rdd.map(lambda row: (uri, pickle.loads(row.content)))


def _joined(lines: pa.RecordBatch) -> bytes:
    return arrays.text_bytes(lines[0].cast(pa.binary()))[0].tobytes()


def _timed(schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark reads times in nanoseconds as numbers."""
    for position, name in enumerate(batch.schema.names):
        if pa.types.is_timestamp(kind := schema.field(name).type) and batch[position].type == pa.int64():
            batch = batch.set_column(position, name, batch[position].view(kind))
    return batch
