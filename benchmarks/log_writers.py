"""One capture in every format, with the other fields that such logs have. The tests use these writers too.

A capture is Arrow tables with `user`, `time`, `host`, `url` and `bytes`.
"""

import string
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip
from pyarrow import orc, parquet

from affinity.logs.arrays import text_bytes

AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
ZEEK_HEADER = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\thttp\n"
    "#fields ts uid id.orig_h id.orig_p id.resp_h id.resp_p trans_depth method host uri referrer version user_agent "
    "request_body_len response_body_len status_code status_msg tags username resp_mime_types\n"
).replace(" ", "\t").replace("#separator\t", "#separator ")  # fmt: skip
XDR_CELLS = [
    *["{short}", "0755", "2", "{serial}", "6", "{user}", "46000{serial}", "", "1", "10.4.0.17", "10.8.2.1", "{short}"],
    *["cmnet", "103", "{epoch_ms}", "{epoch_ms}", "1", "15", "0", "", "0", "10.20.30.40", "", "{short}", "0"],
    *["198.51.100.7", "", "80", "{short}", "{bytes}", *["0", "4", "", "1"] * 5, "3", "200", "{host}", "{url}", ""],
    *["Mozilla/5.0", "text/html", "", "0", "1"],
]
XDR_POSITIONS = {
    role: XDR_CELLS.index(cell) + 1
    for role, cell in {"user": "{user}", "host": "{host}", "time": "{epoch_ms}", "bytes": "{bytes}"}.items()
}


@dataclass(frozen=True)
class Format:
    suffix: str
    line: str = ""  # {name} stands for a field of `_Fields`
    header: str = ""
    settings: dict = field(default_factory=dict)  # what a user must tell the reader
    records_per_file: int = 1_000_000


def _json(line):
    """JSON's own braces are awkward in a template, so its fields are written as <name>."""
    return line.replace("{", "{{").replace("}", "}}").replace("<", "{").replace(">", "}")


FORMATS = {
    "parquet": Format(".parquet"),
    "orc": Format(".orc"),
    "csv": Format(".csv", "{user},{iso},{host},{url},{bytes}", "user,timestamp,host,url,bytes\n"),
    "tsv": Format(".tsv", "{iso}\t{user}\t{url}\t{bytes}", "Time\tUser ID\tURL\tBytes\n"),
    "xdr": Format(
        ".txt.gz",
        "|".join(XDR_CELLS),
        settings={f"{role}_column": position for role, position in XDR_POSITIONS.items()},
        records_per_file=50_000,
    ),
    "jsonl": Format(
        ".jsonl",
        _json(
            '{"ClientIP":"<user>","ClientRequestHost":"<host>","ClientRequestMethod":"GET","ClientRequestURI":"<path>",'
            '"EdgeResponseBytes":<bytes>,"EdgeResponseStatus":200,"EdgeStartTimestamp":<epoch_ms>000000,'
            '"RayID":"<serial>"}'
        ),
    ),
    "squid": Format(
        ".log", "{epoch} {padded} {user} TCP_MISS/200 {bytes} GET {url} - HIER_DIRECT/198.51.100.7 text/html"
    ),
    "zeek": Format(
        ".log",
        "{epoch}000\tC{serial}\t{user}\t{short}\t198.51.100.7\t80\t1\tGET\t{host}\t{path}\t-\t1.1\t"
        + AGENT
        + "\t0\t{bytes}\t200\tOK\t(empty)\t-\ttext/html",
        ZEEK_HEADER,
    ),
    "zeek-json": Format(
        ".log",
        _json(
            '{"ts":<epoch>,"uid":"C<serial>","id.orig_h":"<user>","id.orig_p":<short>,"id.resp_h":"198.51.100.7",'
            '"id.resp_p":80,"method":"GET","host":"<host>","uri":"<path>","response_body_len":<bytes>,"tags":[]}'
        ),
    ),
    "w3c": Format(
        ".log",
        '{date} {clock} {short} {user} - 200 {bytes} GET {host} {path} "' + AGENT + '"',
        "#Version: 1.0\n#Fields: date time time-taken c-ip cs-username sc-status sc-bytes cs-method cs-host "
        "cs-uri-path cs(User-Agent)\n",
    ),
    "combined": Format(
        ".log", '{host}:443 {user} - - [{bracketed}] "GET {path} HTTP/1.1" 200 {bytes} "-" "' + AGENT + '"'
    ),
    "suricata": Format(
        ".json",
        _json(
            '{"timestamp":"<date>T<clock>.000000+0000","flow_id":<serial>,"event_type":"http","src_ip":"<user>",'
            '"src_port":<short>,"dest_ip":"198.51.100.7","dest_port":80,"proto":"TCP","http":{"hostname":"<host>",'
            '"url":"<path>","http_method":"GET","status":200,"length":<bytes>}}'
        ),
    ),
}


def write_logs(name, tables, folder):
    """Write the capture's `tables` to `folder` in the format `name`."""
    format = FORMATS[name]
    folder.mkdir(parents=True, exist_ok=True)
    step = format.records_per_file
    parts = (table[start : start + step] for table in tables for start in range(0, len(table), step))
    for number, part in enumerate(parts):
        path = folder / f"part-{number:05}{format.suffix}"
        if name == "parquet":
            parquet.write_table(part, path)
        elif name == "orc":
            orc.write_table(part, path, compression="snappy")
        else:
            with (igzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
                file.write(format.header.encode())
                file.write(text_bytes(lines_of(format, part))[0])
    return folder


def lines_of(format, table):
    fields, pieces = _Fields(table), []
    for text, name, _, _ in string.Formatter().parse(format.line + "\n"):
        pieces += [text, fields[name]] if name else [text]
    return pc.binary_join_element_wise(*pieces, "")


class _Fields(dict):
    """The texts that lines are made of, each worked out when first asked for."""

    def __init__(self, table):
        self._columns = {name: table[name].combine_chunks() for name in table.column_names}
        self._moments = self._columns["time"].cast(pa.timestamp("ms", "UTC"), safe=False)
        self._noise = np.random.default_rng(0).integers(10**9, 10**10, len(table))

    def __missing__(self, name):
        make = {
            "epoch_ms": lambda: self._moments.cast(pa.int64()),
            "epoch": lambda: pc.binary_replace_slice(self["epoch_ms"], -3, -3, "."),
            "iso": lambda: self._spelled("%Y-%m-%dT%H:%M:%SZ"),
            "date": lambda: self._spelled("%Y-%m-%d"),
            "clock": lambda: self._spelled("%H:%M:%S"),
            "bracketed": lambda: self._spelled("%d/%b/%Y:%H:%M:%S +0000"),
            "path": self._paths,
            "serial": lambda: pa.array(self._noise),
            "short": lambda: pa.array(self._noise % 4001),
            "padded": lambda: pc.ascii_lpad(self["short"], 6),
        }
        self[name] = make.get(name, lambda: self._columns[name])().cast(pa.string())
        return self[name]

    def _spelled(self, pattern):
        seconds = self._moments.cast(pa.timestamp("s", "UTC"), safe=False).dictionary_encode()
        return pc.strftime(seconds.dictionary, pattern).take(seconds.indices)

    def _paths(self):
        after_host = pc.list_element(pc.split_pattern(self["url"], "/", max_splits=3), 3)
        return pc.binary_join_element_wise("/", after_host, "")
