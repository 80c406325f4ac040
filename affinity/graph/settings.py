"""Settings of the method: all that can change without counting again."""

from dataclasses import dataclass
from typing import Literal

from affinity.settings import Settings, one_of, setting, share, switch, whole_number, word_or


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings):
    method: str = setting(
        "adjusted",
        one_of("adjusted", "paper"),
        "adjusted: affinity beyond chance; paper: Liu and Ansari's own rule",
        "NAME",
    )
    tau: float | Literal["auto"] = setting(
        "auto", word_or("auto", share), "the least weight of an edge, or auto to choose it by a sweep", "NUMBER"
    )
    communities: int = setting(20, whole_number(), "how many communities to find: the paper's k", "K")
    weighted: bool = setting(False, switch, "spread a site's users over its edges by weight (Eq. 12), not evenly")
