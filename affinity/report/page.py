"""report.html: one file that works offline."""

from collections.abc import Mapping
from html import escape
from typing import Any

from affinity.graph.counts import Counts
from affinity.graph.findings import Findings
from affinity.graph.labels import label
from affinity.graph.settings import MethodSettings


def render(counts: Counts, findings: Findings, method_settings: MethodSettings, details: Mapping[str, Any]) -> bytes:
    items = "".join(f"<li>{escape(label(counts, community))}</li>" for community in findings.communities)
    return f'<!doctype html><meta charset="utf-8"><title>Website communities</title><ol>{items}</ol>'.encode()
