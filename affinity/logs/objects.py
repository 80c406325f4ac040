"""Values in JSON lines, found from the positions of quotes and brackets.

A JSON parser would build every field, fail a whole block for one bad line, and turn long ids into floats. Here a
line is sound if it is one object whose strings and brackets all close, and a value is the text that was written.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays
from affinity.logs.lines import Lines, following

MAX_PADDING = 64  # white space around a key, a value or a line
LOWER_CASE = 0x20  # also turns [ and ] into { and }


class Keys(NamedTuple):
    """The places where one key occurs."""

    quote: np.ndarray  # the index of its closing quote
    bracket: np.ndarray  # the index of the last bracket before it
    value: np.ndarray  # where its value begins

    def where(self, chosen: np.ndarray) -> "Keys":
        return self if chosen.all() else Keys(*(column[chosen] for column in self))


class Objects:
    """`sound` tells which of the given lines are objects, and `lines` holds those."""

    def __init__(self, lines: Lines) -> None:
        self._block = lines
        self._quotes = lines.unescaped_quotes()
        counts = np.diff(np.searchsorted(self._quotes[:-1], lines.starts), append=len(self._quotes) - 1)
        paired = counts % 2 == 0
        if not paired.all():
            self._quotes = self._quotes[np.append(np.repeat(paired, counts), True)]
        self._closes = self._quotes[1::2]
        self._lengths = self._closes - self._quotes[:-1:2] - 1

        folded = lines.data | LOWER_CASE
        brackets = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
        self._brackets = brackets = brackets[np.searchsorted(self._quotes, brackets) % 2 == 0]
        self._opens = folded[brackets] == ord("{")
        depths = np.append(0, np.cumsum(np.where(self._opens, 1, -1)))
        first = np.searchsorted(brackets, lines.starts)
        per_line = np.diff(first, append=len(brackets))
        self._depths = depths[1:] - np.repeat(depths[first], per_line)  # after each bracket

        starts, last = self._past_spaces(lines.starts), self._past_spaces(lines.ends - 1, step=-1)
        first_close = following(np.append(brackets[self._depths == 0], len(lines.block) - 1), starts)
        self.sound = paired & (lines.at(starts) == ord("{")) & (lines.at(last) == ord("}")) & (first_close == last)
        self.lines = lines[self.sound]
        self._rows = np.repeat(np.where(self.sound, np.cumsum(self.sound) - 1, -1), per_line)  # of each bracket
        self._found: dict[str, Keys] = {}

    def values(self, *paths: str) -> pa.Array:
        """For each sound line, the text at the first of `paths` that it has: empty for none, null or a container."""
        starts, ends = self.lines.starts.copy(), self.lines.starts.copy()
        quoted = np.zeros(len(starts), bool)
        for path in dict.fromkeys(spelled for name in paths for spelled in (name, json.dumps(name)[1:-1])):
            for keys in self._at_path(path, self._rows >= 0, depth=1):
                opening = self._block.at(keys.value)
                rows, is_text = self._rows[keys.bracket], opening == ord('"')
                usable = (starts == ends)[rows] & (opening != ord("n")) & (opening | LOWER_CASE != ord("{"))
                rows, is_text, keys = rows[usable], is_text[usable], keys.where(usable)
                starts[rows], quoted[rows] = keys.value + is_text, is_text
                ends[rows] = np.minimum(self._quotes.take(keys.quote + 1 + is_text, mode="clip"), self.lines.ends[rows])
            if (starts < ends).all():
                break
        values = self._block.cut((starts, ends))
        if not (quoted | (starts == ends)).all():  # a number runs up to the next key
            values = pc.if_else(arrays.to_arrow(quoted), values, pc.ascii_rtrim(values, ",}] \t"))
        if ord("\\") in arrays.text_bytes(values)[0]:
            # Some writers escape every slash, and nearly all URLs are distinct.
            plain = arrays.to_arrow(~arrays.to_numpy(pc.match_substring(values, "\\\\")))
            values = arrays.map_escaped(pc.if_else(plain, pc.replace_substring(values, "\\/", "/"), values), _unescape)
        return values

    def _at_path(self, path: str, parents: np.ndarray, depth: int) -> Iterator[Keys]:
        """In the objects whose opening brackets `parents` marks. A dot may part keys, or be in one."""
        if not parents.any():
            return
        at_depth = self._depths == depth
        enclosing = np.maximum.accumulate(np.arange(len(parents)) * (at_depth & self._opens))
        inside = at_depth & parents[enclosing] & (self._rows >= 0)
        for end in [len(path), *(position for position, character in enumerate(path) if character == ".")]:
            keys = self._named(path[:end])
            keys = keys.where(inside[keys.bracket])
            if end < len(path):
                children = np.zeros(len(parents), bool)
                children[keys.bracket[self._block.at(keys.value) == ord("{")] + 1] = True
                yield from self._at_path(path[end + 1 :], children, depth + 1)
            elif len(keys.value):
                yield keys

    def _named(self, key: str) -> Keys:
        if key not in self._found:
            spelled, data = key.encode(errors="replace"), self._block.data
            strings = np.flatnonzero(self._lengths == len(spelled))
            closes = self._closes[strings]
            for back, byte in enumerate(reversed(spelled), start=1):
                same = data.take(closes - back) == byte
                if not same.all():
                    strings, closes = strings[same], closes[same]
            colons = self._past_spaces(closes + 1)
            keys = Keys(2 * strings + 1, np.searchsorted(self._brackets, colons) - 1, self._past_spaces(colons + 1))
            self._found[key] = keys.where(self._block.at(colons) == ord(":"))
        return self._found[key]

    def _past_spaces(self, places: np.ndarray, step: int = 1) -> np.ndarray:
        for _ in range(MAX_PADDING):
            found = self._block.at(places)
            blank = (found == ord(" ")) | (found == ord("\t"))
            if not blank.any():
                break
            places = places + step * blank
        return places


def _unescape(value: bytes) -> bytes:
    try:
        return str(json.loads(b'"' + value + b'"', strict=False)).encode()
    except ValueError:
        return b"\xff"  # not UTF-8, and so malformed
