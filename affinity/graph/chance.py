"""How many users two sites would share by chance alone.

Within a stratum, each site's visitors are taken to be a random draw, so the overlap is a sum of hypergeometric counts.
Each of its first three cumulants is a sum over strata of one factor for each site: a dot product.
"""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from affinity.graph.counts import Strata

LEAST_Z = 4.6
# A matrix product costs about this many times less for each cell than a lone dot product does.
PRODUCT_GAIN = 16
CELLS_AT_ONCE = 4_000_000
DOTS_AT_ONCE = 4096


class Chance:
    def __init__(self, strata: Strata) -> None:
        self._visitors = strata.visitors
        self._size = strata.sizes.astype(float)
        # In a stratum of one or two users the numerators are 0 already.
        self._m, self._m1, self._m2 = (np.maximum(self._size - less, 1) for less in range(3))

    def expected(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """e(a,b) = sum of h(s,a) h(s,b) / m(s), for each pair of sites."""
        return self._dots(self._mean, a, b)

    def z(self, a: np.ndarray, b: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """How unlikely `excess` more shared users than expected are, in standard deviations of a normal curve.

        Small overlaps have a long right tail, which excess / sqrt(v) would mistake for evidence. So this is the signed
        root deviance of a Poisson count with the same variance and skew, which is that quotient when there is no skew.
        """
        variance = self._dots(self._variance, a, b)
        varies = variance > 1e-12
        variance = np.where(varies, variance, 1)
        surplus = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        u = np.maximum(surplus * np.maximum(self._dots(self._third, a, b), 0) / variance**2, 1e-6)
        damping = np.sqrt(2 * ((1 + u) * np.log1p(u) - u)) / u
        return np.where(varies, surplus / np.sqrt(variance) * damping, 0)

    def _mean(self, h: np.ndarray) -> np.ndarray:
        return h / np.sqrt(self._m)

    def _variance(self, h: np.ndarray) -> np.ndarray:
        return h * (self._size - h) / (self._m * np.sqrt(self._m1))

    def _third(self, h: np.ndarray) -> np.ndarray:
        return self._variance(h) * (self._size - 2 * h) / np.sqrt(self._m * self._m2)

    def _dots(self, factor: Callable[[np.ndarray], np.ndarray], a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Factors are made for the sites at hand only: those of millions of sites would take gigabytes."""
        (a, left), (b, right) = (self._factors(factor, sites) for sites in (a, b))
        if len(left) * len(right) <= min(PRODUCT_GAIN * len(a), CELLS_AT_ONCE):
            return (left @ right.T)[a, b]
        dots = np.empty(len(a))
        for start in range(0, len(a), DOTS_AT_ONCE):
            part = slice(start, start + DOTS_AT_ONCE)
            dots[part] = np.einsum("ij,ij->i", left.take(a[part], axis=0), right.take(b[part], axis=0))
        return dots

    def _factors(self, factor: Callable[[np.ndarray], np.ndarray], sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of each of `sites` in a table of factors, and that table: distinct sites by strata."""
        wanted = np.zeros(self._visitors.shape[1], bool)
        wanted[sites] = True
        return (wanted.cumsum() - 1)[sites], factor(np.ascontiguousarray(self._visitors[:, wanted].T, dtype=float))


def least_z(sites: int) -> float:
    """The bar that about one pair of all would pass by chance."""
    return max(LEAST_Z, -NormalDist().inv_cdf(1 / max(sites * (sites - 1) // 2, 2)))
