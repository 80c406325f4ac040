"""What changed between two results: communities matched up, and seeds, members and edges gained and lost."""

from dataclasses import asdict
from typing import Any

from affinity.analysis.causes import NEW, OLD, Comparison
from affinity.analysis.matching import match
from affinity.storage.result import Result


def diff(old: Result, new: Result, limit: int | None = None) -> dict[str, Any]:
    """`limit` cuts the lists of sites and edges; their totals stay whole."""
    old.require_same_level(new)
    comparison = Comparison(old, new)
    before, after = (snapshot.groups for snapshot in comparison.saved)
    matches = match(before, after, comparison.comparable)
    settings = [result.manifest["settings"] | {"tau": result.manifest["tau"]} for result in (old, new)]
    return {
        "old": _outline(old),
        "new": _outline(new),
        "settings": {
            name: {"old": settings[OLD].get(name), "new": settings[NEW].get(name)}
            for name in (*asdict(old.method_settings), "top", "min_users", "max_sites_per_user")
            if settings[OLD].get(name) != settings[NEW].get(name)
        },
        "sites": {"gained": _only_in(new, old, limit), "lost": _only_in(old, new, limit)},
        "communities": {
            "matched": [comparison.pair(*pair) for pair in sorted(matches.items(), key=lambda pair: pair[NEW].rank)],
            "gained": [comparison.single(group, NEW) for group in after if group not in matches.values()],
            "lost": [comparison.single(group, OLD) for group in before if group not in matches],
        },
        "edges": {"gained": comparison.edges_only_in(NEW, limit), "lost": comparison.edges_only_in(OLD, limit)},
    }


def _outline(result: Result) -> dict[str, Any]:
    return {"path": result.path} | {
        key: result.manifest[key] for key in ("method", "tau", "users", "sites", "edges", "communities")
    }


def _only_in(result: Result, other: Result, limit: int | None) -> dict[str, Any]:
    names = [name for name in result.names if name not in other.numbers]
    return {"total": len(names), "list": names[:limit]}
