"""Dropping stored days. It needs no key and no executors."""

from dataclasses import replace

from affinity.errors import UsageError
from affinity.logs.settings import day
from affinity.pipeline import PathText
from affinity.storage.commits import Store


def expire(store: PathText, before: str) -> list[str]:
    """Delete the days before this one, and name them."""
    try:
        before = day(before)
    except ValueError as error:
        raise UsageError(f"--before {error}, not {before!r}") from None
    folder = Store.at(store)
    base = folder.read()
    expired = [name for name in base.days if name < before]
    if not expired:
        folder.sweep(base)  # in case an earlier run died between its commit and its deletions
        return []
    rest = base.without(expired)
    sources = [source for source in rest.sources if max(source.days, default="") >= before]
    with folder.relying_on(base):
        folder.commit(replace(rest, sources=sources, expired_before=max(before, base.expired_before)))
    return expired
