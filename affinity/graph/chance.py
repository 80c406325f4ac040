"""How many users two sites would share by chance alone.

Within a stratum, each site's visitors are taken to be a random draw, so the overlap is a sum of hypergeometric counts.
Each of its first three cumulants is a sum over strata of one factor for each site: a dot product.
"""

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
        size = strata.sizes.astype(float)
        visitors = np.ascontiguousarray(strata.visitors.T, dtype=float)
        spread = visitors * (size - visitors)
        # In a stratum of one or two users the numerators are 0 already.
        m, m1, m2 = (np.maximum(size - less, 1) for less in range(3))
        self._mean = visitors / np.sqrt(m)
        self._variance = spread / (m * np.sqrt(m1))
        self._third = spread * (size - 2 * visitors) / np.sqrt(m**3 * m1 * m2)

    def expected(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """e(a,b) = sum of h(s,a) h(s,b) / m(s), for each pair of sites."""
        return _dots(self._mean, a, b)

    def z(self, a: np.ndarray, b: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """How unlikely `excess` more shared users than expected are, in standard deviations of a normal curve.

        Small overlaps have a long right tail, which excess / sqrt(v) would mistake for evidence. So this is the signed
        root deviance of a Poisson count with the same variance and skew, which is that quotient when there is no skew.
        """
        variance = _dots(self._variance, a, b)
        varies = variance > 1e-12
        variance = np.where(varies, variance, 1)
        surplus = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
        u = np.maximum(surplus * np.maximum(_dots(self._third, a, b), 0) / variance**2, 1e-6)
        damping = np.sqrt(2 * ((1 + u) * np.log1p(u) - u)) / u
        return np.where(varies, surplus / np.sqrt(variance) * damping, 0)


def least_z(sites: int) -> float:
    """The bar that about one pair of all would pass by chance."""
    return max(LEAST_Z, -NormalDist().inv_cdf(1 / max(sites * (sites - 1) // 2, 2)))


def _dots(factors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if len(a):
        first, rows, columns = int(a.min()), int(a.max() - a.min()) + 1, int(b.max()) + 1
        if rows * columns <= min(PRODUCT_GAIN * len(a), CELLS_AT_ONCE):
            return (factors[first : first + rows] @ factors[:columns].T)[a - first, b]
    dots = np.empty(len(a))
    for start in range(0, len(a), DOTS_AT_ONCE):
        part = slice(start, start + DOTS_AT_ONCE)
        dots[part] = np.einsum("ij,ij->i", factors.take(a[part], axis=0), factors.take(b[part], axis=0))
    return dots
