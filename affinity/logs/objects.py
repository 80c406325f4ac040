"""Values in JSON lines, found from the positions of quotes and brackets.

A JSON parser would build every field, fail a whole block for one bad line, and turn long ids into floats. Here a
line is sound if it is one object whose strings and brackets all close, and a value is the text that was written.
"""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays
from affinity.logs.lines import Lines, following

MAX_PADDING = 64  # white space around a key, a value or a line
LOWER_CASE = 0x20  # also turns [ and ] into { and }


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
        self._depths = depths[1:] - np.repeat(depths[first], np.diff(first, append=len(brackets)))

        starts, last = self._past_spaces(lines.starts), self._past_spaces(lines.ends - 1, step=-1)
        first_close = following(np.append(brackets[self._depths == 0], -1 + len(lines.block)), starts)
        self.sound = paired & (lines.at(starts) == ord("{")) & (lines.at(last) == ord("}")) & (first_close == last)
        self.lines, self._starts = lines[self.sound], starts[self.sound]

    def values(self, *paths: str) -> pa.Array:
        """For each sound line, the text at the first of `paths` that it has: empty for none, null or a container."""
        starts = np.full(len(self.lines), -1)
        for path in paths:
            places = self._places(path, self._starts, depth=1)
            line = np.searchsorted(self._starts, places, "right") - 1
            opening = self._block.at(places)
            usable = (starts[line] < 0) & (opening != ord("n")) & (opening | LOWER_CASE != ord("{"))
            starts[line[usable]] = places[usable]
            if (starts >= 0).all():
                break
        missing = starts < 0
        quoted = (self._block.at(starts) == ord('"')) & ~missing
        starts = np.where(missing, self._starts, starts + quoted)
        ends = np.where(missing, starts, np.minimum(following(self._quotes, starts), self.lines.ends))
        values = self._block.cut((starts, ends))
        if not (quoted | missing).all():  # a number runs up to the next key
            values = pc.if_else(arrays.to_arrow(quoted), values, pc.ascii_rtrim(values, ",}] \t"))
        if ord("\\") in arrays.text_bytes(values)[0]:
            # Some writers escape every slash, and nearly all URLs are distinct.
            plain = arrays.to_arrow(~arrays.to_numpy(pc.match_substring(values, "\\\\")))
            values = arrays.map_escaped(pc.if_else(plain, pc.replace_substring(values, "\\/", "/"), values), _unescape)
        return values

    def _places(self, path: str, parents: np.ndarray, depth: int) -> np.ndarray:
        """Where values begin, in the objects that open at `parents`. A dot may part keys, or be in one."""
        if not len(parents):
            return parents
        found = [self._children(path, parents, depth)]
        for dot in (position for position, character in enumerate(path) if character == "."):
            found.append(self._places(path[dot + 1 :], self._children(path[:dot], parents, depth), depth + 1))
        return np.sort(np.concatenate(found)) if len(found) > 1 else found[0]

    def _children(self, key: str, parents: np.ndarray, depth: int) -> np.ndarray:
        spelled, data = key.encode(errors="replace"), self._block.data
        closes = self._closes[np.flatnonzero(self._lengths == len(spelled))]
        for back, byte in enumerate(reversed(spelled), start=1):
            same = data[closes - back] == byte
            closes = closes if same.all() else closes[same]
        colons = self._past_spaces(closes + 1)
        colons = colons[self._block.at(colons) == ord(":")]
        colons = colons[self._depths[np.searchsorted(self._brackets, colons) - 1] == depth]
        openers = np.append(-1, self._brackets[self._opens & (self._depths == depth)])
        enclosing = openers[np.searchsorted(openers, colons) - 1]
        line = np.searchsorted(self._starts, colons, "right") - 1
        inside = (following(parents, enclosing) == enclosing) & (colons < self.lines.ends[line])
        return self._past_spaces(colons[inside] + 1)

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
