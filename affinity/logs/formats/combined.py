"""Apache's and nginx's common and combined logs.

[vhost[:port]] client ident user [10/Feb/2012:16:42:07 -0500] "GET target HTTP/1.1" status bytes ...
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from affinity.errors import InputError
from affinity.logs import arrays
from affinity.logs.columns import choose_columns
from affinity.logs.lines import Lines, Sample, Source, Span, following, numbered_lines
from affinity.logs.rows import Layout, Rows

FIELDS = ("client", "ident", "user", "time", "request", "status", "bytes", "host")
USUAL = {"user": ("client",), "host": ("host",), "time": ("time",), "bytes": ("bytes",)}
LINE = re.compile(r'\S+ \S+ (?:[^\["]|"")+ \[\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}\] "')
PROXIED = r'^"(CONNECT |[A-Z]+ [a-z]+://)'
TIME_LENGTH = len("10/Feb/2012:16:42:07 -0500")
# A web server's log has a few absolute requests too, from scanners that look for open proxies.
LEAST_SHARE_WITH_HOST = 0.1
NAMES_NOTE = "User names exist in field 3. Users are client addresses; to count names instead, give --user-column 3."


def recognise(sample: Sample) -> bool:
    return sample.is_like(LINE)


def describe(sample: Sample) -> Layout:
    columns = choose_columns(sample.name, FIELDS, sample.settings, USUAL, numbered=True)
    lines = Lines.of(sample.block)
    spans, sound = _spans(lines)
    with_host, with_request = (np.count_nonzero(sound & np.less(*spans[name])) for name in ("host", "request"))
    if columns["host"] == "host" and with_host < LEAST_SHARE_WITH_HOST * with_request:
        raise InputError(
            f"{sample.name} is a combined log with no host: its lines begin with no virtual host, and its requests "
            "are bare paths. Log the host first (Apache's vhost_combined, or $host in nginx)."
        )
    return Layout("combined", columns, True, FIELDS)


def parse(blocks: Iterable[bytes], layout: Layout, source: Source) -> Iterator[Rows]:
    columns = source.wanted(layout.columns)
    for lines in map(Lines.without_blanks, numbered_lines(blocks)):
        spans, sound = _spans(lines)
        source.reject(lines, sound, "it is not in the combined format")
        if columns["user"] == "client" and (sound & np.less(*spans["user"]) & ~lines.is_dash(spans["user"])).any():
            source.tally.notes.add(NAMES_NOTE)
        values = {
            role: lines.field((spans[name][0][sound], spans[name][1][sound]))
            for role, name in columns.items()
            if name in spans
        }
        yield source.rows(lines[sound], values, columns)


def _spans(lines: Lines) -> tuple[dict[str, Span], np.ndarray]:
    """Each field's place, and which lines have them all."""
    at, spaces, quotes = lines.at, lines.find(" "), lines.unescaped_quotes()
    after_time = np.flatnonzero((at(quotes - 2) == ord("]")) & (at(quotes - 1) == ord(" ")))
    opening = following(np.append(after_time, len(quotes) - 1), np.searchsorted(quotes, lines.starts))
    opens, closes = quotes[opening], quotes.take(opening + 1, mode="clip")
    time = opens - 2 - TIME_LENGTH

    def next_spaces(places: np.ndarray, count: int) -> list[np.ndarray]:
        first = np.searchsorted(spaces, places)
        return [np.minimum(spaces.take(first + step, mode="clip"), lines.ends) for step in range(count)]

    one, two, three = next_spaces(lines.starts, 3)
    # X-Forwarded-For in the client's place is a list, "client, proxy", whose first address is the client.
    has_vhost = (three < time - 2) & ~lines.is_dash((one + 1, two)) & (at(one - 1) != ord(","))
    client_end = np.where(has_vhost, two, one)
    ident_end = np.where(has_vhost, three, two)
    method_end, target_end = (np.minimum(space, closes) for space in next_spaces(opens, 2))
    target = np.minimum(method_end + 1, target_end)
    _, status_end, bytes_end = next_spaces(closes, 3)

    # A request of "-" never named a host: the virtual host is then only the server's default.
    # Where a request names its host, the virtual host is a proxy's own name.
    absolute = (at(target) != ord("/")) & (at(target) != ord("*"))
    from_vhost = has_vhost & (target < target_end)
    if (from_vhost & absolute).any():
        requests = lines.cut((opens[from_vhost & absolute], closes[from_vhost & absolute]))
        from_vhost[from_vhost & absolute] = ~arrays.matches(requests, PROXIED)
    host_end = np.where(from_vhost, one, np.where(absolute, target_end, target))
    spans = {
        "client": (np.where(has_vhost, one + 1, lines.starts), client_end - (at(client_end - 1) == ord(","))),
        "ident": (client_end + 1, ident_end),
        "user": (
            ident_end + 1,
            np.where(at(ident_end + 1) == ord('"'), ident_end + 1, time - 2),
        ),  # Apache's "" is none
        "time": (time, opens - 2),
        "request": (target, target_end),
        "status": (closes + 2, status_end),
        "bytes": (status_end + 1, bytes_end),
        "host": (np.where(from_vhost, lines.starts, target), host_end),
    }
    framed = (at(time - 1) == ord("[")) & (at(closes + 1) == ord(" "))
    return spans, framed & (ident_end < time - 2) & (closes + 2 < status_end) & (status_end + 1 < bytes_end)
