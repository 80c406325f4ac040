"""Whether a tie between two sites moved between two periods by more than sampling explains."""

import numpy as np

from affinity.graph.counts import Counts
from affinity.graph.weights import Scales

STANDARD_ERRORS = 3
# An audience that shrinks takes the evidence for its ties along, even if their weights stay.
AUDIENCE_FACTOR = 2


def moved(has: Counts, lacks: Counts, method: str, pairs_has: np.ndarray, pairs_lacks: np.ndarray) -> np.ndarray:
    """For each tie, whether it is clearly stronger in `has`. Pairs are src and dst, in each period's numbers."""
    if not pairs_has.size:
        return np.zeros(0, bool)
    (strong, strong_error), (weak, weak_error) = (
        _weights(has, method, *pairs_has),
        _weights(lacks, method, *pairs_lacks),
    )
    many, few = has.users[pairs_has[0]], lacks.users[pairs_lacks[0]]
    shrank = (many >= AUDIENCE_FACTOR * few) & (many - few > STANDARD_ERRORS * np.sqrt(many + few))
    return shrank | (strong - weak > STANDARD_ERRORS * np.hypot(strong_error, weak_error))


def _weights(counts: Counts, method: str, src: np.ndarray, dst: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each weight and its standard error, with the shared users as a binomial count of the source's audience."""
    scales, floor, audience = Scales(counts, method), counts.floor, counts.users[src]
    shared = np.asarray(counts.shared[np.maximum(src, dst), np.minimum(src, dst)])
    # A pair that was not saved may lie just below the floor.
    unsaved = np.ceil(np.maximum(floor.users, floor.share * np.minimum(audience, counts.users[dst]))) - 1
    shared = np.where(shared > 0, shared, unsaved)
    # One more user each way, so that none and all have an error too.
    share = (shared + 1) / (audience + 2)
    expected = scales.chance.expected(src, dst)
    weight = scales.weight(src, shared, expected)
    return weight, scales.weight(src, shared + np.sqrt(audience * share * (1 - share)), expected) - weight
