"""Names for communities. A seed is often plumbing, such as an image host, so its best-known members are named too."""

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Community

NAMED_MEMBERS = 2


def label(counts: Counts, community: Community) -> str:
    """The seed, then the members with most users."""
    return ", ".join(counts.sites[community.members[: 1 + NAMED_MEMBERS]])


def some_names(counts: Counts, sites: np.ndarray, most: int = 3) -> str:
    """'a, b, c and 4 more'."""
    rest = len(sites) - most
    return ", ".join(counts.sites[sites[:most]]) + (f" and {rest:,} more" if rest > 0 else "")
