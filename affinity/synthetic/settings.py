"""The size and shape of a synthetic capture."""

from dataclasses import dataclass

from affinity.errors import LimitError, UsageError
from affinity.settings import Settings, flag_name, one_of, setting, switch, whole_number

# Memory grows with users and sites, never with records.
LIMITS = {
    "records": 10**12,
    "users": 20_000_000,
    "sites": 2_000_000,
    "days": 3660,
    "sites_per_user": 100,
    "planted": 1000,
    "regions": 20,
    "crawlers": 10_000,
    "fleet": 10_000,
    "crawler_sites": 50_000,
}
MOST_FILES = 100_000


@dataclass(frozen=True, kw_only=True)
class CaptureSettings(Settings):
    records: int = setting(1_000_000, whole_number(), "how many records, over all days", "N")
    users: int = setting(5000, whole_number(), "how many users, crawlers aside", "N")
    sites: int = setting(5000, whole_number(20), "how many sites", "N")
    days: int = setting(5, whole_number(), "how many days, from 2024-03-04", "N")
    seed: int = setting(0, whole_number(0), "the same settings and seed give the same records", "N")
    planted: int = setting(20, whole_number(0), "how many communities to plant; fewer if sites are scarce", "K")
    sites_per_user: int = setting(21, whole_number(), "a user's mean number of picks among ordinary sites", "N")
    regions: int = setting(1, whole_number(), "populations that mostly keep to their own sites", "N")
    crawlers: int = setting(3, whole_number(0), "crawlers that each visit their own random sites", "N")
    fleet: int = setting(0, whole_number(0), "crawlers that all visit one list of sites", "N")
    crawler_sites: int = setting(2000, whole_number(), "the distinct sites of each crawler; at most all", "N")
    format: str = setting("parquet", one_of("parquet", "csv"), "parquet or csv", "NAME")
    urls: bool = setting(True, switch, "write the url column (default: yes)")
    order: str = setting(
        "time",
        one_of("time", "shuffled"),
        "time: in bursts and in order; shuffled: the same visits, with no bursts and no order within a day",
        "NAME",
    )
    records_per_file: int = setting(5_000_000, whole_number(), "the most records in one file", "N")
    day: int | None = setting(None, whole_number(), "write only this day of the capture, counted from 1", "N")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, most in LIMITS.items():
            if getattr(self, name) > most:
                raise LimitError(f"{flag_name(name)} can be at most {most:,}, not {getattr(self, name):,}.")
        if self.records > MOST_FILES * self.records_per_file:
            raise LimitError(f"That would be more than {MOST_FILES:,} files. Raise --records-per-file.")
        if self.day is not None and self.day > self.days:
            raise UsageError(f"--day {self.day} is not among the capture's {self.days} days. Raise --days.")
        if self.sites < 10 * self.regions:
            raise UsageError(f"{self.regions} regions need --sites {10 * self.regions} or more.")

    def records_of(self, day: int) -> range:
        """The numbers of a day's records. Here days count from 0."""
        return range(self.records * day // self.days, self.records * (day + 1) // self.days)


DEMO = CaptureSettings(records=150_000, users=3000, sites=600, days=3, planted=12, crawler_sites=300)
