"""Parquet. A span of the file holds the row groups that begin in it."""

from collections.abc import Iterator
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq

from affinity.logs.formats.tables import holders

READ_AHEAD_BYTES = 1 << 20
# Codes into a dictionary take at most this much, and plain strings that compress as well are mostly repeats.
# A dictionary that takes more than this a row has too few repeats to pay for building it.
MAX_BYTES_PER_CODE = 2.6
LEAST_CODED_ROWS = 1 << 16


class Table:
    def __init__(self, stream: pa.NativeFile) -> None:
        self._stream = stream
        # INT96 holds UTC instants, and in nanoseconds far dates would wrap around.
        self._options = {"coerce_int96_timestamp_unit": "us", "pre_buffer": False, "buffer_size": READ_AHEAD_BYTES}
        file = pq.ParquetFile(stream, **self._options)
        self._metadata, self.schema = file.metadata, file.schema_arrow
        self._leaves = {file.schema.column(position).path: position for position in range(len(file.schema))}

    def __len__(self) -> int:
        return int(self._metadata.num_rows)

    def batches(self, columns: dict[str, str], span: tuple[int, int], rows: int) -> Iterator[pa.RecordBatch]:
        groups = [group for group in range(self._metadata.num_row_groups) if span[0] <= self._start(group) < span[1]]
        needed = holders(self.schema, columns)
        text = [columns[role] for role in ("user", "host") if columns[role] in self._leaves]
        for coded, alike in groupby(groups, lambda group: [name for name in text if self._is_coded(group, name)]):
            file = pq.ParquetFile(
                self._stream,
                metadata=self._metadata,
                read_dictionary=coded,
                page_checksum_verification=True,
                **self._options,
            )
            # Each batch repeats its row group's dictionaries, so those are larger. Small plain groups share a batch.
            together = list(alike)
            for run in [[group] for group in together] if coded else [together]:
                batches = file.iter_batches(4 * rows if coded else rows, run, needed, use_threads=False)
                yield from map(self._with_utc, batches)

    def _start(self, group: int) -> int:
        chunk = self._metadata.row_group(group).column(0)
        return int(chunk.dictionary_page_offset or chunk.data_page_offset)

    def _is_coded(self, group: int, name: str) -> bool:
        """Writers fall back to plain pages when a dictionary fills, and asking for one then costs a hash a row."""
        chunk = self._metadata.row_group(group).column(self._leaves[name])
        if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
            return False
        dictionary = chunk.data_page_offset - chunk.dictionary_page_offset
        larger_part = max(dictionary, chunk.total_compressed_size - dictionary)
        return bool(chunk.num_values >= LEAST_CODED_ROWS and larger_part <= MAX_BYTES_PER_CODE * chunk.num_values)

    def _with_utc(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Spark and Hive write instants as INT96, which pyarrow takes for times with no zone."""
        for position, name in enumerate(batch.schema.names):
            if name in self._leaves and self._metadata.schema.column(self._leaves[name]).physical_type == "INT96":
                batch = batch.set_column(position, name, batch.column(position).view(pa.timestamp("us", "UTC")))
        return batch
