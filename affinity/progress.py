"""Progress on standard error, through `logging`, and the time that each step took."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("affinity")


@contextmanager
def showing_progress() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", datefmt="%H:%M:%S"))
    level, silence = log.level, logging.NullHandler()
    logging.root.addHandler(silence)  # or Py4J prints a traceback for each interrupted call
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        logging.root.removeHandler(silence)
        log.removeHandler(handler)
        log.setLevel(level)


class Steps:
    """Announces the steps of one run, and keeps their seconds for the manifest."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str, announcement: str) -> Iterator[None]:
        log.info("%s", announcement)
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)
