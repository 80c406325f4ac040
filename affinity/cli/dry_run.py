"""`affinity run --dry-run`: how the inputs would be read, from a sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

from affinity.cli.output import print_json, print_table, say
from affinity.logs.cleaning import Cleaner
from affinity.logs.preview import SAMPLED_ROWS, Preview
from affinity.logs.records import Records
from affinity.logs.settings import ReadSettings
from affinity.logs.tally import Tally
from affinity.storage.inputs import list_inputs
from affinity.storage.location import locate

SAMPLED_FILES = 20
SHOWN_SITES = 10


def dry_run(inputs: Sequence[str], read_settings: ReadSettings, as_json: bool = False) -> None:
    """Print what a sample holds, and then fail if a run on that sample would."""
    has_window = bool(read_settings.from_ or read_settings.to)
    cleaner = Cleaner(read_settings, lambda path: locate(path).read_bytes(), by_day=has_window)
    preview, source = _table(read_settings.table, cleaner) if read_settings.table else _files(inputs, cleaner)
    tally = preview.tally
    answer = source | {
        "columns": tally.columns,
        "records": tally.as_json(),
        "days": preview.days,
        "sites": preview.top_sites(SHOWN_SITES),
        "notes": sorted(tally.notes) + ([f"Malformed records: {tally.worst_damage()}"] if tally.damage else []),
    }
    (print_json if as_json else _print)(answer)
    # The window may well begin after the first records of every file.
    if tally.kept or tally.damage or not tally.skipped["outside_window"]:
        tally.check(read_settings)


def _files(inputs: Sequence[str], cleaner: Cleaner) -> tuple[Preview, dict[str, Any]]:
    files, preview = list_inputs(inputs), Preview(cleaner)
    # Evenly spread, since the files of one day or one format lie together.
    step = max((len(files) - 1) / (SAMPLED_FILES - 1), 1)
    sampled = [locate(files[round(position * step)].uri) for position in range(min(len(files), SAMPLED_FILES))]
    for location in sampled:
        with location.open() as stream:
            preview.add_file(str(location), stream)
    return preview, {"files": len(files), "sampled_files": len(sampled)}


def _table(name: str, cleaner: Cleaner) -> tuple[Preview, dict[str, Any]]:
    from affinity.counting.jobs import watching
    from affinity.counting.row_feeders import feed_frame, open_table

    def summarise(read: Callable[[Cleaner, Tally], Iterable[Records]]) -> Iterator[Preview]:
        preview = Preview(cleaner)
        for records in read(cleaner, preview.tally):
            preview.add_records(records)
        yield preview

    rows = open_table(name).limit(SAMPLED_ROWS).coalesce(1)
    previews = feed_frame(rows, name, cast(Any, summarise), cleaner)
    with watching(previews.context):
        return cast(Preview, next(iter(previews.collect()), Preview(cleaner))), {"table": name}


def _print(answer: dict[str, Any]) -> None:
    records = answer["records"]
    source = answer.get("table") or f"{answer['sampled_files']:,} of {answer['files']:,} files"
    say(f"Sampled {records['read']:,} records from {source}.", "bold")
    for role, name in answer["columns"].items():
        say(f"  {role:<7} {name}")
    if answer["days"]:
        say(f"  {'days':<7} {' to '.join(answer['days'])}")
    if records["read"]:
        outcomes = {"kept": records["kept"]} | {f"skipped: {why}": count for why, count in records["skipped"].items()}
        say()
        print_table(
            ["Outcome", "Records", "Share"], [(k, n, f"{n / records['read']:.1%}") for k, n in outcomes.items()]
        )
    if answer["sites"]:
        say()
        print_table(["Site", "Users", "Requests", "Bytes"], [site.values() for site in answer["sites"]])
    for note in answer["notes"]:
        say()
        say(note)
