"""`affinity graph cores --store`: the visits of a window of stored days."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from affinity.counting.scan import Scan
from affinity.daily.key import Key
from affinity.daily.settings import on_terms_of, refuse_flags
from affinity.daily.stored import days_between, scan_days
from affinity.daily.window import NOT_FOR_A_STORE, excluding
from affinity.progress import log
from affinity.storage.commits import Store


@contextmanager
def stored_visits(
    path: str, given: Mapping[str, Any], allow_missing_days: bool, key_file: str | None
) -> Iterator[Scan]:
    """`given` holds those of `ReadSettings` that the user set. The key is needed only for `exclude_users`."""
    refuse_flags(given, NOT_FOR_A_STORE)
    store = Store.at(path)
    catalogue = store.read()
    reading = on_terms_of(catalogue, given)
    excluded = Key.read(key_file, catalogue).listed_users(reading.exclude_users) if reading.exclude_users else ()
    days, missing = days_between(store, catalogue, reading, allow_missing_days)
    if missing:
        log.warning("%s", missing)
    site_lists = {name: given[name] for name in ("exclude_sites", "aliases") if name in given}
    with store.relying_on(catalogue), scan_days(store, catalogue, days, site_lists, keep_ids=bool(excluded)) as scan:
        yield excluding(scan, excluded)
