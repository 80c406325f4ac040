"""How estimates state their error: as half the width of a 99% confidence interval."""

import numpy as np
from scipy import special

CONFIDENCE = 0.99
RUNS = 8  # independent runs of an estimator; their spread gives its error
# Exact distances need a search from every site. Up to this many steps, that takes under half a minute.
EXACT_STEPS = 800_000_000
SAMPLED_STEPS = 150_000_000


def sources_per_run(steps: int) -> int:
    """How many sites a run searches from, when one search takes `steps`."""
    return int(np.clip(SAMPLED_STEPS // (RUNS * steps), 10, 100))


def mean_and_error(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Student's interval for the mean of independent runs, which lie along the first axis."""
    factor = special.stdtrit(len(runs) - 1, (1 + CONFIDENCE) / 2)
    return runs.mean(axis=0), factor * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))


def share_error(share: float, trials: int) -> float:
    """The longer side of Wilson's interval, which holds even when no trial succeeds."""
    z = special.ndtri((1 + CONFIDENCE) / 2)
    spread = z * np.sqrt(trials * share * (1 - share) + z * z / 4)
    return float((spread + z * z * abs(0.5 - share)) / (trials + z * z))
