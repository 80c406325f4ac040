"""Website communities from access logs, after Liu and Ansari (2014).

import affinity
result = affinity.run(spark.read.parquet("logs"), "out", top=500)
result.communities
"""

import importlib
from typing import TYPE_CHECKING, Any

from affinity.errors import AffinityError
from affinity.version import __version__

if TYPE_CHECKING:
    from affinity.daily.erase import erase
    from affinity.daily.expire import expire
    from affinity.daily.ingest import ingest
    from affinity.daily.overlap import overlap
    from affinity.daily.window import run_window
    from affinity.pipeline import communities, count, find_communities, run
    from affinity.storage.result import Result, load

__all__ = [
    "AffinityError",
    "Result",
    "__version__",
    "communities",
    "count",
    "erase",
    "expire",
    "find_communities",
    "ingest",
    "load",
    "overlap",
    "run",
    "run_window",
]
_MODULES = {
    "Result": "storage.result",
    "load": "storage.result",
    "run_window": "daily.window",
    **{name: f"daily.{name}" for name in ("erase", "expire", "ingest", "overlap")},
    **dict.fromkeys(("communities", "count", "find_communities", "run"), "pipeline"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, since every Spark task and every command imports this package.
    if name not in _MODULES:
        raise AttributeError(f"module 'affinity' has no attribute {name!r}")
    return getattr(importlib.import_module(f"affinity.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
