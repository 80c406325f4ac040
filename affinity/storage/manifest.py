"""manifest.json: how a result came to be, and what its tables cannot hold."""

import dataclasses
import json
import zlib
from collections.abc import Mapping
from typing import Any

from affinity.errors import InputError
from affinity.graph.counts import Counts
from affinity.graph.findings import Findings
from affinity.graph.metrics import paper_metrics
from affinity.graph.settings import MethodSettings

FORMAT_VERSION = 1
# Keys that follow from the counts and findings. Any other is one of the run's details, and outlives a new tau.
DERIVED = {
    "format_version": int,
    "method": str,
    "tau": float | int,
    "tau_rule": str,
    "tau_reason": str,
    "users": int,
    "sites": int,
    "pairs": int,
    "edges": int,
    "communities": int,
    "pair_floor": dict,
    "universal": list,
    "method_notes": list,
    "metrics": dict,
    "checksums": dict,
}
# Added when the folder is published.
RECEIPT = ("written_by", "kind", "files")


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def write_manifest(
    counts: Counts, findings: Findings, method: MethodSettings, details: Mapping[str, Any], files: Mapping[str, bytes]
) -> bytes:
    analysed = set(counts.sites)
    manifest = {
        "format_version": FORMAT_VERSION,
        "method": method.method,
        "tau": float(findings.threshold.tau),
        "tau_rule": findings.threshold.rule,
        "tau_reason": findings.threshold.reason,
        "users": int(counts.total_users),
        "sites": len(counts.sites),
        "pairs": int(counts.shared.nnz),
        "edges": len(findings.edges.src),
        "communities": len(findings.communities),
        "pair_floor": {"share": float(counts.floor.share), "users": int(counts.floor.users)},
        "universal": counts.sites[findings.universal].tolist(),
        "method_notes": list(findings.notes),
        **details_of(details),
        "aliases": {alias: site for alias, site in sorted(details.get("aliases", {}).items()) if site in analysed},
        "settings": {**details.get("settings", {}), **dataclasses.asdict(method)},
        "metrics": paper_metrics(counts, findings),
        "checksums": {name: checksum(data) for name, data in files.items()},
    }
    return json.dumps(manifest, indent=2, allow_nan=False, default=_plain).encode() + b"\n"


def details_of(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in manifest.items() if key not in DERIVED and key not in RECEIPT}


def read_manifest(data: bytes, folder: str) -> dict[str, Any]:
    try:
        manifest = json.loads(data)
    except ValueError:
        raise damaged(folder, "manifest.json is not valid JSON") from None
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise not_a_result(folder, "its manifest.json has no format_version")
    if manifest.get("kind", "result") != "result":
        raise not_a_result(folder, f"it holds the output of 'affinity {manifest['kind']}'")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format version {version}, and this release reads up to {FORMAT_VERSION}. Upgrade affinity."
        )
    if "tau" not in manifest:
        raise not_a_result(folder, "its manifest.json describes something else")
    for key, kind in (DERIVED | {"settings": dict}).items():
        if not isinstance(manifest.get(key), kind):
            raise damaged(folder, f"manifest.json has no valid '{key}'")
    if not all(isinstance(manifest["pair_floor"].get(key), float | int) for key in ("share", "users")):
        raise damaged(folder, "manifest.json has no valid 'pair_floor'")
    aliases = manifest.get("aliases", {})
    if not (isinstance(aliases, dict) and all(isinstance(site, str) for site in aliases.values())):
        raise damaged(folder, "manifest.json has no valid 'aliases'")
    return manifest


def damaged(folder: str, cause: str) -> InputError:
    return InputError(f"The result in {folder} is damaged: {cause}. Copy it afresh, or run affinity again.")


def not_a_result(folder: str, cause: str) -> InputError:
    return InputError(f"{folder} is not a result: {cause}. Give the folder that 'affinity run --out' wrote.")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
