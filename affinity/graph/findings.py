"""What the method finds. Sites are their numbers in `Counts`."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Edges:
    """Directed edges, as parallel arrays ordered by src, then dst."""

    src: np.ndarray
    dst: np.ndarray
    shared_users: np.ndarray
    affinity: np.ndarray
    lift: np.ndarray
    weight: np.ndarray  # what is compared with tau

    def take(self, chosen: np.ndarray) -> "Edges":
        """The edges that a mask or an array of positions picks."""
        return Edges(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def strongest_out(self) -> np.ndarray:
        """The weight of each site's strongest out-edge, up to the last site that has one."""
        strongest = np.zeros(self.src.max(initial=0) + 1)
        np.maximum.at(strongest, self.src, self.weight)
        return strongest


@dataclass(frozen=True)
class Threshold:
    """The chosen tau, why, and the sweep behind it."""

    tau: float
    rule: str  # a short code, such as "given"
    reason: str  # the same as a sentence
    taus: np.ndarray
    edges: np.ndarray  # how many at each of `taus`
    fit: np.ndarray  # Eq. 9 at each of `taus`; NaN where it is undefined


@dataclass(frozen=True)
class Community:
    seed: int
    influence: float
    members: np.ndarray  # the seed first, then by falling audience
    nested: tuple["Community", ...] = ()  # seeds that were skipped because they lie inside this one


@dataclass(frozen=True)
class Findings:
    threshold: Threshold
    edges: Edges  # the sparsified graph: weight >= tau
    communities: tuple[Community, ...]  # by rank
    universal: np.ndarray  # sites visited by nearly everyone
    notes: tuple[str, ...]  # sentences that the reader of the result should see
