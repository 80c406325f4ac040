"""Logs to the daily store."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from affinity.analysis.wording import plural
from affinity.daily.admission import Admission
from affinity.daily.change import Change
from affinity.daily.identify import identify, stamp
from affinity.daily.key import Key
from affinity.daily.settings import IngestSettings, on_terms_of, refuse_flags, terms_of
from affinity.errors import InputError
from affinity.logs.settings import ReadSettings
from affinity.pipeline import PathText
from affinity.progress import log
from affinity.settings import refuse_mistakes
from affinity.storage.catalogue import Catalogue, Day
from affinity.storage.commits import Store
from affinity.storage.inputs import InputFile, list_inputs
from affinity.storage.location import locate

NOT_FOR_INGEST = {
    "table": "cannot be ingested, since a store knows its sources by their files. Give the table's folder or, for "
    "Delta, Hudi or Iceberg, an export of it as plain Parquet.",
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

    change = Change(folder, base.without(options.replace_days), key)
    admission = Admission.of(identified, change.catalogue)
    if not options.as_new:
        admission.refuse_other_versions(change.catalogue)
    with folder.relying_on(base):
        try:
            change.admit(admission, reading, options)
            if change.files and not stamps <= {stamp(file, key) for file in _list_logs(patterns, folder, key_file)}:
                raise InputError("A log changed while it was read, so nothing was ingested. Give only finished files.")
        except BaseException:
            change.discard()
            raise
        if change.files:
            folder.commit(change.catalogue)
        else:
            folder.sweep(base)  # in case an earlier run died between its commit and its deletions
    notes = sorted(change.notes) + _left_out(base, admission, options.replace_days)
    return Ingested(len(files), change.files, dict(sorted(change.added.items())), options.replace_days, notes)


def _list_logs(patterns: Sequence[PathText], store: Store, key_file: PathText | None) -> list[InputFile]:
    """The store and its key may lie among the logs."""
    key = locate(key_file).uri if key_file else None
    return [file for file in list_inputs(patterns) if file.uri != key and not file.uri.startswith(store.root.uri + "/")]


def _left_out(base: Catalogue, admission: Admission, replaced: Collection[str]) -> list[str]:
    given = {source.digest for source in admission.known.values()}
    gone = Counter(day for source in base.sources if source.digest not in given for day in source.stored)
    return [
        f"{day} no longer holds the records of {plural(gone[day], 'earlier file')}. "
        "If one is still wanted, such as a file that spans midnight, ingest it again."
        for day in replaced
        if gone[day]
    ]
