"""Logs to the daily store."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from affinity.analysis.wording import plural
from affinity.counting.scan import scan_logs
from affinity.daily.admission import Admission, lacking, refuse_rewritten, with_sources
from affinity.daily.identify import identify, stamp
from affinity.daily.key import Key
from affinity.daily.parts import day_name, pseudonymise, without_users, write_days
from affinity.daily.settings import IngestSettings, on_terms_of, refuse_flags, terms_of
from affinity.errors import InputError
from affinity.logs.columns import plain
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally
from affinity.pipeline import PathText
from affinity.progress import log
from affinity.settings import refuse_mistakes
from affinity.storage.catalogue import Catalogue, Day, Source
from affinity.storage.commits import Store
from affinity.storage.inputs import InputFile, list_inputs
from affinity.storage.location import locate

NOT_FOR_INGEST = {
    "table": "cannot be ingested, since a store knows its sources by their files. Give the table's folder.",
    "aliases": "would make the stored days differ in what a site is. Give it to 'affinity run --store'.",
}


@dataclass(frozen=True)
class Ingested:
    files: int
    files_read: int  # the others were in the store already, were copies of these, or had no records
    days: dict[str, Day]  # what was added
    replaced: tuple[str, ...]
    notes: list[str]


def ingest(
    logs: PathText | Sequence[PathText], store: PathText, key_file: PathText | None = None, **settings: Any
) -> Ingested:
    """Add whatever the store lacks of these logs, in one commit. Settings are the command line's flags."""
    refuse_mistakes(settings, ReadSettings, IngestSettings)
    refuse_flags(settings, NOT_FOR_INGEST)
    folder, options = Store.at(store), IngestSettings.pick(settings)
    stored = folder.latest()
    key = Key.read(key_file, stored)
    if stored is None:
        folder.check_vacant()
    base = stored or Catalogue(key.fingerprint, terms_of(ReadSettings.pick(settings)))
    reading = on_terms_of(base, settings)
    patterns = [logs] if isinstance(logs, str | os.PathLike) else logs
    files = _list_logs(patterns, folder, key_file)
    stamps = {stamp(file, key) for file in files}
    log.info("Checking %s against the store", plural(len(files), "file"))
    if not (identified := identify(files, base.sources, key, reading)):
        raise InputError("The input holds no records.")

    change = _Change(folder, base.without(options.replace_days), key)
    admission = Admission.of(identified, change.catalogue)
    if not options.as_new:
        admission.refuse_other_versions(change.catalogue)
    change.catalogue = with_sources(change.catalogue, admission.known.values())
    with folder.relying_on(base):
        if admission.new:
            change.add(admission.new, reading, check_paths=not options.as_new)
        window = reading.from_, reading.to
        for days, known in lacking(admission.known, change.catalogue, window, options.replace_days).items():
            change.add(known, replace(reading, from_=None, to=None, max_malformed=1), only=days)
        if lost := [day for day in options.replace_days if day not in change.added]:
            raise InputError(f"These logs have no records of {', '.join(lost)}, so nothing was replaced or ingested.")
        if not change.files:
            folder.sweep(base)
        elif not stamps <= {stamp(file, key) for file in _list_logs(patterns, folder, key_file)}:
            raise InputError("A log changed while it was read, so nothing was ingested. Ingest only finished files.")
        else:
            folder.commit(change.catalogue)
    notes = sorted(change.notes) + _left_out(base, admission, options.replace_days)
    return Ingested(len(files), change.files, dict(sorted(change.added.items())), options.replace_days, notes)


class _Change:
    """Parts that are written but not committed, and the catalogue that lists them."""

    def __init__(self, store: Store, catalogue: Catalogue, key: Key) -> None:
        self._store, self._key, self.catalogue = store, key, catalogue
        self.added: dict[str, Day] = {}
        self.notes: set[str] = set()
        self.files = 0

    def add(
        self,
        files: Mapping[InputFile, Source],
        reading: ReadSettings,
        only: Collection[str] | None = None,
        check_paths: bool = False,
    ) -> None:
        def is_wanted(day: str) -> bool:
            return (reading.from_ or day) <= day <= (reading.to or day) if only is None else day in only

        log.info("Reading %s", plural(len(files), "file"))
        with scan_logs(list(files), reading, keep_ids=True, by_day=True) as scan:
            columns = _joined_columns(self.catalogue, scan.tally)
            found = _days_of_files(scan.tally)
            names = {file: str(locate(file.uri)) for file in files}
            assert found.keys() <= set(names.values()), "the scan must name each file"
            sources = {}
            for file, source in files.items():
                days = sorted(found.get(names[file], ()))
                sources[file] = replace(source, days=days, stored=sorted({*source.stored, *filter(is_wanted, days)}))
            if check_paths:
                refuse_rewritten(sources, self.catalogue)
            blocks = pseudonymise(scan.visits.filter(lambda block: is_wanted(day_name(block.day))), self._key)
            erased = list(map(bytes.fromhex, self.catalogue.erased))
            written = write_days(without_users(blocks, erased), self._store, self.catalogue)
        added = {}
        for name, records in _records_of_days(scan.tally, found).items():
            if is_wanted(name):
                day = written.get(name, Day())
                records["erased_user"] = records.pop("kept", 0) - day.kept
                added[name] = replace(day, skipped=dict(+records))
                self.added[name] = self.added.get(name, Day()) + added[name]
        self.catalogue = replace(with_sources(self.catalogue.adding(added), sources.values()), columns=columns)
        self.notes |= scan.tally.notes
        self.files += len(files)


def _list_logs(patterns: Sequence[PathText], store: Store, key_file: PathText | None) -> list[InputFile]:
    """The store and its key may lie among the logs."""
    key = locate(key_file).uri if key_file else None
    return [file for file in list_inputs(patterns) if file.uri != key and not file.uri.startswith(store.root.uri + "/")]


def _joined_columns(catalogue: Catalogue, tally: Tally) -> dict[str, list[str]]:
    stored, found = catalogue.columns.get("user"), sorted(tally.used["user"])
    if stored and not set(map(plain, found)) <= set(map(plain, stored)):
        raise InputError(
            f"The store's users come from the column {', '.join(stored)}, and these logs' from {', '.join(found)}. "
            "One person would count as two. Give --user-column, or use another store."
        )
    return {
        role: sorted({*catalogue.columns.get(role, ()), *tally.used.get(role, ())})
        for role in (*catalogue.columns, *tally.columns)
    }


def _days_of_files(tally: Tally) -> dict[str, set[str]]:
    days: dict[str, set[str]] = {}
    for name, day, _ in tally.by_day:
        days.setdefault(name, set()).add(day_name(day))
    return days


def _records_of_days(tally: Tally, days_of_files: Mapping[str, set[str]]) -> dict[str, Counter[str]]:
    """Kept and skipped records. Those with no time of their own go to the first day of their file, or of all."""
    days: dict[str, Counter[str]] = {}
    undated = tally.skipped.copy()
    for (_, day, outcome), count in tally.by_day.items():
        days.setdefault(day_name(day), Counter())[outcome] += count
        undated[outcome] -= count
    for name in tally.damage.keys() & days_of_files.keys():
        days[min(days_of_files[name])]["malformed"] += tally.damage[name].count
        undated["malformed"] -= tally.damage[name].count
    days[min(days)].update(+undated)
    return days


def _left_out(base: Catalogue, admission: Admission, replaced: Collection[str]) -> list[str]:
    given = {source.digest for source in admission.known.values()}
    gone = Counter(day for source in base.sources if source.digest not in given for day in source.stored)
    return [
        f"{day} no longer holds the records of {plural(gone[day], 'earlier file')}. "
        "If one is still wanted, such as a file that spans midnight, ingest it again."
        for day in replaced
        if gone[day]
    ]
