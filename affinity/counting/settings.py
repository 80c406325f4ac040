"""Settings of the count: which sites and users take part."""

from dataclasses import dataclass
from typing import Literal

from affinity.settings import Settings, one_of, setting, whole_number, word_or


@dataclass(frozen=True, kw_only=True)
class CountSettings(Settings):
    top: int | Literal["all"] = setting(
        1000, word_or("all", whole_number()), "analyse the N sites with most users, or all", "N"
    )
    min_users: int = setting(5, whole_number(), "leave sites with fewer users out of everything", "N")
    max_sites_per_user: int = setting(
        10_000, whole_number(), "leave users with more sites (crawlers, NAT gateways) out of the counts", "N"
    )
    pairs: str = setting(
        "auto", one_of("auto", "join"), "join forces the plain Spark SQL self-join; the counts are the same", "WAY"
    )
