"""Which columns of a search log hold the user, the query and the clicked URL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from affinity.analysis.toolbox.settings import SearchLogSettings
from affinity.counting.row_feeders import open_table, outline
from affinity.errors import InputError, UsageError
from affinity.logs.columns import USUAL_NAMES
from affinity.logs.formats.tables import describe_schema
from affinity.logs.layout import sniff
from affinity.logs.settings import ReadSettings
from affinity.storage.inputs import InputFile
from affinity.storage.location import locate

USUAL_COLUMNS = {
    "user": ["user", "anon_id", "cookie", *" ".join(USUAL_NAMES["user"][1:]).split()],
    "query": ["query", "search_query", "query_text", "search_term", "search", "keywords", "q"],
    # Beside a column of clicked URLs, a plain `url` is the search page's own.
    "url": ["click_url", "clicked_url", "result_url", "url"],
}


def find_columns(files: Sequence[InputFile] | None, reading: SearchLogSettings, common: ReadSettings) -> dict[str, str]:
    """For each role, what its flag says, or else the first of its usual names that the log has."""
    if (files is None) == (reading.table is None):
        raise UsageError("Give either search logs or --table. See 'affinity queries --help'.")
    return {role: _column(role, getattr(reading, f"{role}_column"), files, common) for role in USUAL_COLUMNS}


def _column(role: str, given: str | None, files: Sequence[InputFile] | None, common: ReadSettings) -> str:
    refusals = []
    for name in [given] if given else USUAL_COLUMNS[role]:
        try:
            with speaking_of(role, role):
                _check_columns(files, replace(common, user_column=name, host_column=name))
        except InputError as refusal:
            refusals.append(refusal)
        else:
            return name
    raise refusals[0]


def _check_columns(files: Sequence[InputFile] | None, settings: ReadSettings) -> None:
    if files is None:
        describe_schema(str(settings.table), pa.schema(outline(open_table(str(settings.table)).schema)), settings)
        return
    location = locate(files[0].uri)
    with location.open() as stream:
        sniff(str(location), stream, settings)


@contextmanager
def speaking_of(user: str, site: str) -> Iterator[None]:
    """The readers' messages speak of users and hosts. Name the columns that stand in for them."""
    try:
        yield
    except InputError as error:
        roles = {"user": user, "host": site}
        text = re.sub(r"(?<=--|e |o_)(user|host)(?=-column|\)|,|\.| and )", lambda found: roles[found[1]], str(error))
        raise InputError(re.sub(r"(--\w+-column|the \w+) and \1\b", r"\1", text)) from None
