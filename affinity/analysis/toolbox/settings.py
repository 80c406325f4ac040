"""Settings of the toolbox's commands."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal

from affinity.counting.settings import CountSettings
from affinity.errors import UsageError
from affinity.logs.settings import ReadSettings, encoding
from affinity.settings import Settings, one_of, setting, share, switch, text, whole_number, word_or

RANKINGS = ("pagerank", "influence", "prestige", "hits", "salsa", "closeness", "betweenness", "cocitation")
CLUSTERINGS = ("leiden", "louvain", "spectral", "girvan-newman", "affinity")
CUTS = ("ratio", "bisection", "sign", "gap")


def _above_zero(value: Any) -> float:
    try:
        if 0 < float(str(value)) < math.inf:
            return float(value)
    except ValueError:
        pass
    raise ValueError("must be a number above 0")


def _seed(value: Any) -> int:
    if (seed := whole_number(0)(value)) >= 2**32:
        raise ValueError("must be below 2^32")
    return seed


@dataclass(frozen=True, kw_only=True)
class SourceSettings(Settings):
    undirected: bool = setting(False, switch, "let every edge run both ways")
    largest_component: bool = setting(False, switch, "keep only the largest weakly connected component")
    encoding: str = setting("utf-8", encoding, "of the edge list and the label file", "NAME")


@dataclass(frozen=True, kw_only=True)
class Seeded(Settings):
    seed: int = setting(0, _seed, "for all that is random; the same seed gives the same output", "N")


@dataclass(frozen=True, kw_only=True)
class Estimable(Seeded):
    estimate: bool = setting(False, switch, "sample even where an exact answer is in reach")


@dataclass(frozen=True, kw_only=True)
class RankSettings(Estimable):
    by: str = setting("pagerank", one_of(*RANKINGS), ", ".join(RANKINGS), "METHOD")
    damping: float = setting(0.85, share, "pagerank: the chance of following a link", "NUMBER")
    teleport: str | None = setting(
        None, text, "pagerank: jump only to the sites in this list, such as a topic's or trusted ones", "FILE"
    )
    hubs: bool = setting(False, switch, "hits and salsa: rank hubs instead of authorities")
    site: str | None = setting(None, text, "cocitation: the site whose neighbours to find", "SITE")


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Seeded):
    by: str = setting(
        "leiden", one_of(*CLUSTERINGS), ", ".join(CLUSTERINGS) + " (a result's own communities)", "METHOD"
    )
    resolution: float = setting(1.0, _above_zero, "leiden and louvain: higher gives smaller clusters", "NUMBER")
    cut: str = setting("ratio", one_of(*CUTS), "spectral: where to cut the Fiedler vector: " + ", ".join(CUTS), "RULE")
    regularize: bool = setting(False, switch, "spectral: correct for uneven degrees")


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    labels: str | None = setting(None, text, "score against known categories: rows of site and label, or GML", "FILE")
    label_column: str | None = setting(
        None, text, "the label's column, by name or position (default: the second; in GML, value)", "COLUMN"
    )
    label_separator: str = setting("auto", text, "between the levels of a hierarchical label, or none", "TEXT")
    label_depth: int | None = setting(None, whole_number(), "keep only the first N levels of each label", "N")


@dataclass(frozen=True, kw_only=True)
class CoreSettings(Settings):
    users: int = setting(10, whole_number(2), "the i of K(i,j): the fewest users of a core", "I")
    sites: int = setting(4, whole_number(2), "the j of K(i,j): the fewest sites of a core", "J")
    max_audience: int | Literal["auto"] = setting(
        "auto",
        word_or("auto", whole_number()),
        "leave out sites with more users; auto leaves out none unless the search could not finish with them",
        "N",
    )
    min_users: int = setting(CountSettings.min_users, whole_number(), "never list a core with fewer users", "N")
    max_sites_per_user: int = setting(
        CountSettings.max_sites_per_user, whole_number(), "leave out users with more sites, such as crawlers", "N"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.users < self.min_users:
            raise UsageError(
                f"--users {self.users} is below --min-users {self.min_users}, and a core shows all the sites that its "
                "users share. Raise --users, or lower --min-users."
            )


def _as_for_logs(name: str) -> Any:
    (field,) = (field for field in fields(ReadSettings) if field.name == name)
    return setting(field.default, field.metadata["parse"], field.metadata["help"], field.metadata["metavar"])


@dataclass(frozen=True, kw_only=True)
class SearchLogSettings(Settings):
    """Those of `ReadSettings` that mean something in a search log, and its own columns."""

    user_column: str | None = _as_for_logs("user_column")
    query_column: str | None = setting(None, text, "the column of queries", "COLUMN")
    url_column: str | None = setting(None, text, "the column of clicked URLs, empty where there was no click", "COLUMN")
    format: str | None = _as_for_logs("format")
    table: str | None = _as_for_logs("table")
    delimiter: str | None = _as_for_logs("delimiter")
    encoding: str = _as_for_logs("encoding")
    time_column: str | None = _as_for_logs("time_column")
    timezone: str = _as_for_logs("timezone")
    date_order: str | None = _as_for_logs("date_order")
    from_: str | None = _as_for_logs("from_")
    to: str | None = _as_for_logs("to")
    max_malformed: float = _as_for_logs("max_malformed")


@dataclass(frozen=True, kw_only=True)
class QuerySettings(Seeded):
    min_users: int = setting(
        CountSettings.min_users,
        whole_number(),
        "never show a query, or the host of a page, that fewer people used",
        "N",
    )
    top: int | Literal["all"] = setting(
        100_000, word_or("all", whole_number()), "analyse the N queries with most users, or all", "N"
    )
    max_queries_per_url: int = setting(
        1000, whole_number(), "let no URL that is clicked for more queries, such as a portal, relate them", "N"
    )
    inclusion: float = setting(
        1.0, share, "a query lies inside another if this share of its clicks go to the other's URLs", "NUMBER"
    )
    min_cosine: float = setting(0.1, share, "cluster on the edges with at least this weight", "NUMBER")
    gamma: float = setting(0.5, share, "the weight of support against closeness in ranking related queries", "NUMBER")
    related: int = setting(10, whole_number(), "how many related queries to give for each", "N")
