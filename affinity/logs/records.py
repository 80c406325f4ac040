"""What every reader hands to the reducing kernel."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

SKIPPED = -1


@dataclass(frozen=True)
class Records:
    """A batch of records, as parallel columns.

    A skipped record stays in place with the site SKIPPED, since dropping it would copy every user id.
    """

    user: pa.Array  # trimmed ids as string or binary, or a dictionary array of those; null only where skipped
    site: np.ndarray  # int32 positions in `site_names`, or SKIPPED
    site_names: pa.Array  # distinct strings, perhaps with unused ones; batches may share one array
    bytes: np.ndarray | None = None  # int64, never negative; None if the log has none
    day: np.ndarray | None = None  # int32 days since 1970-01-01 in --timezone; None unless asked for
    requests: np.ndarray | None = None  # for rows that stand for several records, as the store's do
