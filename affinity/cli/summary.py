"""What a run prints when it ends: what was read, what was chosen, and what was found."""

from collections.abc import Iterator
from typing import Any

from affinity.analysis.wording import plural
from affinity.cli.output import print_json, print_table, say
from affinity.storage.result import Result

SHOWN_COMMUNITIES = 20
SHOWN_SITES = 4


def print_summary(result: Result, as_json: bool = False) -> None:
    manifest = result.manifest
    if as_json:
        print_json(manifest)
        return
    for label, text in _facts(manifest):
        say(f"{label:<11}{text}")
    if days := manifest.get("days"):
        say()
        print_table(list(days[0]), [list(day.values()) for day in days])
    if communities := result.findings.communities:
        say()
        rows = [
            (
                rank,
                result.names[each.seed],
                len(each.members),
                round(each.influence),
                _some(result.names[each.members[1:]]),
            )
            for rank, each in enumerate(communities[:SHOWN_COMMUNITIES], start=1)
        ]
        print_table(["rank", "seed", "sites", "influence", "largest members"], rows)
        if len(communities) > SHOWN_COMMUNITIES:
            say(f"and {len(communities) - SHOWN_COMMUNITIES:,} more in communities.csv")
    for note in (*manifest.get("notes", ()), *manifest["method_notes"]):
        say()
        say(note)
    say()
    say(f"Report: {result.path.rstrip('/')}/report.html", style="bold")


def describe_records(records: dict[str, Any]) -> str:
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in records["skipped"].items())
    return f"{records['read']:,} read, {records['kept']:,} kept" + (f"; skipped: {skipped}" if skipped else "")


def _facts(manifest: dict[str, Any]) -> Iterator[tuple[str, str]]:
    settings = manifest["settings"]
    yield "Records", describe_records(manifest["records"])
    if columns := manifest.get("columns"):
        yield "Columns", ", ".join(f"{role} = {name}" for role, name in columns.items())
    heavy = f"; {manifest['heavy_users']:,} more left out, with over {settings['max_sites_per_user']:,} sites each"
    yield "Users", f"{manifest['users']:,}" + (heavy if manifest["heavy_users"] else "")
    yield "Sites", f"{manifest['sites']:,} analysed, each with {settings['min_users']:,} or more users"
    if universal := manifest["universal"]:
        yield "Universal", _some(universal)
    yield "Threshold", f"{manifest['tau']:g} ({manifest['method']} method). {manifest['tau_reason']}"
    found = plural(manifest["communities"], "community", "communities")
    yield "Found", f"{plural(manifest['edges'], 'edge')}, {found}"


def _some(names: Any) -> str:
    more = f" and {len(names) - SHOWN_SITES:,} more" if len(names) > SHOWN_SITES else ""
    return ", ".join(names[:SHOWN_SITES]) + more
