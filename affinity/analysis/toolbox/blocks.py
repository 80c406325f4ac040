"""Blocks of visits as sparse matrices, on the executors."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from affinity.counting.visits import Visits


def requests_to(block: Visits, names: pa.Array) -> sparse.csr_array:
    """The block's users by `names`. The block may hold a name twice, and then its requests add up."""
    columns = pc.index_in(block.site_names, names).fill_null(-1).to_numpy()[block.sites]
    users = np.repeat(np.arange(len(block.users), dtype=np.int32), block.site_counts)
    wanted = columns >= 0
    requests = block.requests[wanted].astype(np.int64)
    return sparse.csr_array((requests, (users[wanted], columns[wanted])), shape=(len(block.users), len(names)))
