"""The block of visits: what Spark shuffles and caches in place of rows."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from affinity.logs import arrays


@dataclass(frozen=True)
class Visits:
    """Users, each with a run of the sites that they visited.

    After the shuffle every user is in one block, once, with distinct sites. Before it, either may repeat.
    Integer columns have the narrowest type that holds them, so widen them before adding.
    """

    users: np.ndarray  # hashes of the ids
    site_counts: np.ndarray  # the length of each user's run
    sites: np.ndarray  # positions in `site_names`
    requests: np.ndarray
    bytes: np.ndarray
    site_names: pa.Array  # the block's own: a position means nothing in another block
    user_ids: pa.Array | None = None  # beside `users`, if the scan was asked to keep them
    day: int | None = None  # days since 1970-01-01, if the scan was by day

    def __len__(self) -> int:
        return len(self.sites)

    @property
    def offsets(self) -> np.ndarray:
        """Where each user's run starts, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.site_counts, dtype=np.int64)])

    def of_users(self, chosen: np.ndarray) -> "Visits":
        """The block with only the users that the mask chooses."""
        if chosen.all():
            return self
        visits = np.repeat(chosen, self.site_counts)
        return replace(
            self,
            users=self.users[chosen],
            site_counts=self.site_counts[chosen],
            sites=self.sites[visits],
            requests=self.requests[visits],
            bytes=self.bytes[visits],
            user_ids=None if self.user_ids is None else self.user_ids.filter(arrays.to_arrow(chosen)),
        )


def narrow(counts: np.ndarray) -> np.ndarray:
    """The same values, none negative, in fewer bytes."""
    largest = int(counts.max(initial=0))
    return counts.astype(np.min_scalar_type(largest) if largest < 1 << 32 else np.int64, copy=False)
