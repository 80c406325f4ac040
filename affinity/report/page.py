"""report.html: one file that works offline. Its text is written here, and its scripts add the pictures."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2

from affinity.analysis import wording
from affinity.graph.counts import Counts
from affinity.graph.findings import Findings
from affinity.graph.settings import MethodSettings
from affinity.report.payload import payload
from affinity.report.story import story
from affinity.report.views import sliders
from affinity.version import __version__

LIBRARY = "vendor/d3-7.9.2.min.js"
LIBRARY_LICENCE = "vendor/d3-LICENSE.txt"
SCRIPTS = ("format", "layout", "map", "community", "charts", "search", "main")


def render(counts: Counts, findings: Findings, method_settings: MethodSettings, details: Mapping[str, Any]) -> bytes:
    methods = sliders(counts, findings, method_settings)
    view = methods[method_settings.method].chosen
    parts = [f"/* D3: {_read(LIBRARY_LICENCE)}*/", _read(LIBRARY), *(_read(f"assets/{name}.js") for name in SCRIPTS)]
    script = "\n".join(parts)
    page = _templates().get_template("page.html")
    return page.render(
        counts=counts,
        findings=findings,
        method=method_settings.method,
        method_settings=method_settings,
        methods=methods,
        view=view,
        details=details,
        version=__version__,
        data=payload(counts, findings, method_settings.method, methods),
        script=script,
        # The page's security policy runs this script alone, and lets nothing be fetched.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **story(counts, view, findings.universal, methods["adjusted"].candidates),
    ).encode()


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: _read(f"assets/{name}")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        printable=wording.printable,
        percent=wording.percent,
        plural=wording.plural,
        traffic=wording.traffic_text,
        number="{:,.0f}".format,
    )
    return templates
