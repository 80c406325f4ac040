"""Which files an ingest must read, for which days, and which it must refuse.

The store holds the records of each source and day at most once.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from affinity.errors import InputError
from affinity.storage.catalogue import Catalogue, Source
from affinity.storage.inputs import InputFile
from affinity.storage.location import locate

REMEMBERED_PLACES = 4
IF_NEW = "If it repeats no record at all, give --as-new."


@dataclass(frozen=True)
class Admission:
    """One file for each distinct content."""

    new: dict[InputFile, Source]
    known: dict[InputFile, Source]

    @classmethod
    def of(cls, files: Mapping[InputFile, Source], catalogue: Catalogue) -> "Admission":
        known = {source.digest: source for source in catalogue.sources}
        distinct: dict[str, tuple[InputFile, Source]] = {}
        for file, seen in files.items():
            first, source = distinct.get(seen.digest) or (file, known.get(seen.digest, seen))
            paths, stamps = _latest(source.paths + seen.paths), _latest(source.stamps + seen.stamps)
            distinct[seen.digest] = first, replace(source, paths=paths, stamps=stamps)
        return cls(
            new={file: source for file, source in distinct.values() if source.digest not in known},
            known={file: source for file, source in distinct.values() if source.digest in known},
        )

    def refuse_other_versions(self, catalogue: Catalogue) -> None:
        """A file that begins or ends as another does would count their common records twice."""
        # A known file with nothing in the store may be the very version that was replaced.
        returning = {file: source for file, source in self.known.items() if source.days and not source.stored}
        others = _Ends()
        for source in catalogue.sources:
            if source.stored:
                others.add(source, source)
        for file, source in (returning | self.new).items():
            match others.like(source):
                case Source() as stored:
                    raise _changed(file, stored, "is a grown, cut or edited version of a file that the store holds")
                case InputFile() as twin:
                    raise InputError(
                        f"{locate(file.uri)} and {locate(twin.uri)} are versions of one file: they begin or end with "
                        f"the same records. Leave out the older one. {IF_NEW}"
                    )
            others.add(source, file)
        as_if_read = {file: replace(each, paths=each.paths[-1:], stored=each.days) for file, each in returning.items()}
        refuse_rewritten(as_if_read, catalogue)


def refuse_rewritten(read: Mapping[InputFile, Source], catalogue: Catalogue) -> None:
    """Rotation fills a path with later days. Other content for the same days is a correction."""
    by_path: dict[str, list[Source]] = {}
    for source in catalogue.sources:
        for path in source.paths if source.stored else ():
            by_path.setdefault(path, []).append(source)
    for file, source in read.items():
        for earlier in (earlier for path in source.paths for earlier in by_path.get(path, ())):
            if set(source.days) <= set(earlier.days) and set(source.stored) & set(earlier.stored):
                raise _changed(file, earlier, "has changed since it was ingested, and holds the same days")


def wanted_days(
    catalogue: Catalogue, window: tuple[str | None, str | None], named: Collection[str]
) -> Callable[[str], bool]:
    """An expired day stays out, unless it is asked for or an earlier ingest has brought it back."""
    first, last = window

    def is_wanted(day: str) -> bool:
        current = day >= catalogue.expired_before or day in catalogue.days or day in named or first is not None
        return current and (first or day) <= day <= (last or day)

    return is_wanted


def lacking(
    known: Mapping[InputFile, Source],
    catalogue: Catalogue,
    window: tuple[str | None, str | None],
    named: Collection[str],
) -> dict[frozenset[str], dict[InputFile, Source]]:
    """Known files, grouped by the days of theirs that the store lacks."""
    is_wanted = wanted_days(catalogue, window, named)
    groups: dict[frozenset[str], dict[InputFile, Source]] = {}
    for file, source in known.items():
        if days := frozenset(filter(is_wanted, source.days)).difference(source.stored):
            groups.setdefault(days, {})[file] = source
    return groups


def with_sources(catalogue: Catalogue, sources: Iterable[Source]) -> Catalogue:
    latest = {source.digest: source for source in (*catalogue.sources, *sources)}
    return replace(catalogue, sources=list(latest.values()))


class _Ends:
    """Finds a source whose first or last records are those of another."""

    def __init__(self) -> None:
        self._by_end: dict[str, Source | InputFile] = {}
        self._by_beginning: dict[str, Source | InputFile] = {}

    def add(self, source: Source, owner: Source | InputFile) -> None:
        self._by_end |= {source.opening[-1]: owner, "last " + source.closing: owner}
        self._by_beginning |= dict.fromkeys(source.opening, owner)

    def like(self, source: Source) -> Source | InputFile | None:
        longer = self._by_beginning.get(source.opening[-1])
        return longer or next(filter(None, map(self._by_end.get, [*source.opening, "last " + source.closing])), None)


def _latest(places: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(places)))[:REMEMBERED_PLACES][::-1]


def _changed(file: InputFile, stored: Source, finding: str) -> InputError:
    return InputError(
        f"{locate(file.uri)} {finding}, so nothing was ingested. To use this version, ingest it with all other logs of "
        f"its days and --replace-days {','.join(stored.stored)}. Otherwise leave it out. {IF_NEW}"
    )
