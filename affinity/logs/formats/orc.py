"""ORC. A span of the file holds its share of the stripes."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.orc

from affinity.logs.formats.tables import holders


class Table:
    def __init__(self, stream: pa.NativeFile) -> None:
        self._size = stream.size()
        self._file = pyarrow.orc.ORCFile(stream)
        self.schema = self._file.schema

    def __len__(self) -> int:
        return int(self._file.nrows)

    def batches(self, columns: dict[str, str], span: tuple[int, int], rows: int) -> Iterator[pa.RecordBatch]:
        for stripe in range(self._file.nstripes):
            # pyarrow does not tell where stripes begin, and they are about equal in size.
            if span[0] <= stripe * self._size // self._file.nstripes < span[1]:
                batch = self._file.read_stripe(stripe, holders(self.schema, columns))
                yield from (batch.slice(start, 2 * rows) for start in range(0, len(batch), 2 * rows))
