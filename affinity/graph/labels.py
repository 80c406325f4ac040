"""Names for communities. A seed is often plumbing, such as an image host, so its best-known members are named too."""

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.findings import Community

NAMED_MEMBERS = 2


def label(counts: Counts, community: Community) -> str:
    """The seed, then the members that share most users with it."""
    seed, members = community.seed, community.members[1:]
    shared = counts.shared[np.maximum(members, seed), np.minimum(members, seed)] if len(members) else members
    return ", ".join(counts.sites[[seed, *members[np.argsort(-shared, kind="stable")[:NAMED_MEMBERS]]]])


def some_names(counts: Counts, sites: np.ndarray, most: int = 3) -> str:
    """'a, b, c and 4 more'."""
    rest = len(sites) - most
    return ", ".join(counts.sites[sites[:most]]) + (f" and {rest:,} more" if rest > 0 else "")
