"""A network from a file of `source,target` rows, with or without a header, or from GML."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.analysis.toolbox.files import TOP_ROWS, Table, gml_names, read_table_or_gml
from affinity.analysis.toolbox.network import Network, from_edges
from affinity.analysis.wording import plural
from affinity.errors import InputError
from affinity.logs.columns import plain
from affinity.progress import log

# Headings, as `plain` spells them.
THING = "(?:node|vertex|site|host|domain|url|page|article|blog|query|id|name)"
SOURCE = re.compile(f"{THING}*(?:source|src|from|origin){THING}*")
TARGET = re.compile(f"{THING}*(?:target|dst|dest|destination|to){THING}*")
# These could as well be the names of two nodes.
NUMBERED = re.compile(f"{THING}+[12ab]|[uvij]")
WORDS = re.compile(r"[^\W\d]{2}(?:[^\W\d]|[ -])+")
HOST = re.compile(r"(?:[\w-]+\.)+[^\W\d_]{2,}")


def read_network(path: str, encoding: str = "utf-8") -> Network:
    found = read_table_or_gml(path, encoding)
    if isinstance(found, Table):
        names, (source, target), directed = *_edges(found), True
    else:
        names, directed = gml_names(found), found.is_directed()
        if len(set(names)) < len(names):
            raise InputError(f"{path} gives one label to several nodes. Make the labels differ, or remove them.")
        number = {node: position for position, node in enumerate(found)}
        source, target = np.array([(number[u], number[v]) for u, v in found.edges()], int).reshape(-1, 2).T
    network = from_edges(np.array(names, dtype=object), source, target, directed)
    if dropped := len(source) - network.edges:
        log.info("%s: left out %s", path, plural(dropped, "repeated edge or loop", "repeated edges or loops"))
    return network


def _edges(table: Table) -> tuple[list[str], np.ndarray]:
    """The distinct names, and the positions among them of the sources and of the targets."""
    header, positions = _header(table)
    table.check_below(header)
    if len(table.columns) > 2:
        log.info("%s: reading columns %d and %d; weights are not used", table.name, *np.add(positions, 1))
    coded = pa.concat_arrays([table.columns[position][header:] for position in positions]).dictionary_encode()
    names, ends = coded.dictionary.to_pylist(), coded.indices.to_numpy().reshape(2, -1)
    lines = table.lines[header:]
    if header is not None:
        # Files joined with `cat` repeat their header.
        edge = (ends != ends[:, :1]).any(axis=0)
        ends, lines = ends[:, edge], lines[edge]
    if "" in names and (empty := (ends == names.index("")).any(axis=0)).any():
        raise InputError(f"{table.name}, line {lines[empty.argmax()]:,}: an edge needs both a source and a target.")
    used, ends = np.unique(ends, return_inverse=True)
    coded = pa.array(_with_hosts_merged([names[position] for position in used]), pa.string()).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()[ends].reshape(2, -1)


def _header(table: Table) -> tuple[int | None, list[int]]:
    """The header's row, if there is one, and the columns of the sources and the targets."""
    rows = table.top_rows()
    for number, row in enumerate(rows):
        found = [[at for at, cell in enumerate(row) if role.fullmatch(plain(cell))] for role in (SOURCE, TARGET)]
        if all(found):
            positions = [found[0][0], found[1][0]]
            _check_no_edge_above(table, number, positions)
            return number, positions
    number = next((number for number, row in enumerate(rows) if row[0] and row[1]), 0)
    first, below = rows[number][:2], pa.concat_arrays([column[number + 1 :] for column in table.columns[:2]])
    if not len(below) or pc.any(pc.is_in(below, pa.array(first, below.type))).as_py():
        return None, [0, 1]
    if all(NUMBERED.fullmatch(plain(cell)) and "." not in cell for cell in first) and not any(
        NUMBERED.fullmatch(plain(cell)) or re.fullmatch(rf"{THING}+\d+", plain(cell))
        for cell in below[:TOP_ROWS].to_pylist()
    ):
        return number, [0, 1]
    if all(map(WORDS.fullmatch, first)) or _stands_out(first, below[:TOP_ROWS].to_pylist()):
        raise InputError(
            f"{table.name}, line {table.lines[number]:,}: this could be a header or an edge, since its two names occur "
            "nowhere else. Give the file a header that names the columns source and target."
        )
    return None, [0, 1]


def _stands_out(first: list[str], below: list[str]) -> bool:
    """As `V1,V2` or `x,y` does above hosts or numbers."""
    return any(all(map(kind, below)) and not any(map(kind, first)) for kind in (HOST.fullmatch, str.isdecimal))


def _check_no_edge_above(table: Table, header: int, positions: list[int]) -> None:
    """Rows above a header are dropped as a title, which must not befall edges."""
    ends = [table.columns[position] for position in positions]
    below = pa.concat_arrays([column[header + 1 :] for column in ends])
    for number, cells in enumerate(zip(*(column[:header].to_pylist() for column in ends), strict=True)):
        if all(cells) and (all(map(HOST.fullmatch, cells)) or pc.any(pc.is_in(below, pa.array(cells))).as_py()):
            raise InputError(
                f"{table.name}, line {table.lines[number]:,}: this looks like an edge, but line "
                f"{table.lines[header]:,} looks like the header. Put a source,target header on the first line."
            )


def _with_hosts_merged(names: list[str]) -> list[str]:
    """Names are kept as written, but hosts that differ only in letter case are one site."""
    spellings = Counter(map(str.lower, names))
    return [name.lower() if spellings[name.lower()] > 1 and HOST.fullmatch(name) else name for name in names]
