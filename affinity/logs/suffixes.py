"""Registrable domains by the Public Suffix List's algorithm (publicsuffix.org/list), for many hosts at once."""

import functools
import re
from importlib import resources
from itertools import repeat

import numpy as np
import pyarrow as pa

from affinity.logs.arrays import cut, encode, text_bytes

RULE, EXCEPTION, HAS_WILDCARD, HAS_LONGER_RULES = 1, 2, 4, 8


@functools.cache
def suffix_list() -> str:
    return resources.files("publicsuffixlist").joinpath("public_suffix_list.dat").read_text(encoding="utf-8")


def suffix_list_version() -> str:
    return suffix_list().partition("// VERSION:")[2].partition("\n")[0].strip() or "unknown"


def registrable_domains(hosts: pa.Array, private: bool) -> pa.Array:
    """`hosts` are lower-case ASCII names with no empty label. One that is itself a suffix stays as it is."""
    data, offsets = text_bytes(hosts)
    starts, ends = offsets[:-1], offsets[1:]
    dots = np.append(np.flatnonzero(data == ord(".")), -1)
    dots_before = np.searchsorted(dots[:-1], offsets)
    labels = np.diff(dots_before) + 1

    def tails(rows: np.ndarray, length: int | np.ndarray) -> pa.Array:
        dot = dots[np.maximum(dots_before[rows + 1] - length, -1)]
        return cut(data, np.where(labels[rows] > length, dot + 1, starts[rows]), ends[rows])

    rules = _rules(private)
    suffix_length = np.ones(len(hosts), int)
    rows = everything = np.arange(len(hosts))
    under_wildcard, length = np.zeros(len(hosts), bool), 1
    while len(rows):
        positions, distinct = encode(tails(rows, length))
        flags = np.fromiter(map(rules.get, distinct.to_pylist(), repeat(0)), np.uint8)[positions]
        suffix_length[rows[under_wildcard | (flags & RULE > 0)]] = length
        suffix_length[rows[flags & EXCEPTION > 0]] = length - 1
        goes_on = (flags & HAS_LONGER_RULES > 0) & (labels[rows] > length)
        rows, under_wildcard, length = rows[goes_on], flags[goes_on] & HAS_WILDCARD > 0, length + 1
    return tails(everything, suffix_length + 1)


@functools.cache
def _rules(private: bool) -> dict[str, int]:
    section = suffix_list() if private else suffix_list().partition("===END ICANN DOMAINS===")[0]
    rules: dict[str, int] = {}
    for rule in re.findall(r"(?m)^[^/\s]+", section):
        name = ".".join(map(_punycode, rule.lstrip("!*.").split(".")))
        rules[name] = rules.get(name, 0) | {"!": EXCEPTION, "*": HAS_WILDCARD | HAS_LONGER_RULES}.get(rule[0], RULE)
        while name := name.partition(".")[2]:
            rules[name] = rules.get(name, 0) | HAS_LONGER_RULES
    return rules


def _punycode(label: str) -> str:
    return label if label.isascii() else "xn--" + label.encode("punycode").decode()
