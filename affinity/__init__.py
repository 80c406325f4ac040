"""Website communities from access logs, after Liu and Ansari (2014).

>>> import affinity
>>> result = affinity.run(spark.read.parquet("logs"), "out", top=500)  # doctest: +SKIP
>>> result.communities  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

from affinity.errors import AffinityError
from affinity.version import __version__

if TYPE_CHECKING:
    from affinity.pipeline import communities, count, find_communities, run
    from affinity.storage.result import Result, load

__all__ = ["AffinityError", "Result", "__version__", "communities", "count", "find_communities", "load", "run"]


def __getattr__(name: str) -> Any:
    # On first use, since every Spark task and every command imports this package.
    if name not in __all__:
        raise AttributeError(f"module 'affinity' has no attribute {name!r}")
    module = "affinity.storage.result" if name in ("Result", "load") else "affinity.pipeline"
    return getattr(importlib.import_module(module), name)


def __dir__() -> list[str]:
    return __all__
