"""`affinity run --dry-run`: how the inputs would be read, from a sample."""

from collections.abc import Sequence
from typing import Any

from affinity.cli.output import print_json, print_table, say
from affinity.errors import UsageError
from affinity.logs.cleaning import Cleaner
from affinity.logs.preview import Preview
from affinity.logs.settings import ReadSettings
from affinity.storage.inputs import list_inputs
from affinity.storage.location import locate

SAMPLED_FILES = 20
SHOWN_SITES = 10


def dry_run(inputs: Sequence[str], read_settings: ReadSettings, as_json: bool = False) -> None:
    """Print what a sample holds, and then fail if a run on that sample would."""
    if read_settings.table:
        raise UsageError("--dry-run samples files, not --table. Give it the table's folder instead.")
    files = list_inputs(inputs)
    # Evenly spread, since the files of one day or one format lie together.
    step = max((len(files) - 1) / (SAMPLED_FILES - 1), 1)
    sampled = [files[round(position * step)] for position in range(min(len(files), SAMPLED_FILES))]
    has_window = bool(read_settings.from_ or read_settings.to)
    preview = Preview(Cleaner(read_settings, lambda path: locate(path).read_bytes(), by_day=has_window))
    for file in sampled:
        location = locate(file.uri)
        with location.open() as stream:
            preview.add(str(location), stream)

    tally = preview.tally
    answer = {
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "sampled_files": len(sampled),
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


def _print(answer: dict[str, Any]) -> None:
    records = answer["records"]
    say(f"Sampled {records['read']:,} records from {answer['sampled_files']:,} of {answer['files']:,} files.", "bold")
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
