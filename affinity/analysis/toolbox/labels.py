"""Known categories of sites, from rows of site and label or from the nodes of a GML file."""

import re
from typing import Any

from affinity.analysis.toolbox.agreement import Category
from affinity.analysis.toolbox.files import Table, gml_names, read_table_or_gml
from affinity.analysis.toolbox.settings import LabelSettings
from affinity.analysis.toolbox.source import Source
from affinity.errors import InputError
from affinity.logs.columns import plain
from affinity.progress import log

HEADINGS = {"label", "labels", "category", "categories", "class", "group", "community", "cluster", "topic"}
SEPARATORS = (">", "/", ":", ".")


def read_labels(path: str, source: Source, settings: LabelSettings, encoding: str) -> list[frozenset[Category]]:
    """Each site's categories: one for each of its rows. Letter case makes no difference to a label."""
    found = read_table_or_gml(path, encoding)
    if isinstance(found, Table):
        names, labels = _columns(found, source, settings.label_column)
    else:
        names, labels = gml_names(found), _attribute(path, found, settings.label_column or "value")
    known = [(site, label) for site, label in zip(source.find(names), labels, strict=True) if site >= 0 and label]
    if not known:
        raise InputError(f"{path} labels none of the sites in {source.path}. Check that both name sites alike.")
    separator = _separator({label.casefold() for _, label in known}, settings.label_separator)
    categories: list[set[Category]] = [set() for _ in range(source.network.size)]
    for site, label in known:
        levels = [level.strip() for level in (label.split(separator) if separator else [label]) if level.strip()]
        categories[site].add(tuple(map(str.casefold, levels or [label]))[: settings.label_depth])
    return list(map(frozenset, categories))


def _columns(table: Table, source: Source, wanted: str | None) -> tuple[list[str], list[str]]:
    """The sites are in the column that names most of them. A header names none, and so drops out by itself."""
    columns = [column.to_pylist() for column in table.columns]
    matches = [len(set(source.find(list(set(column)))) - {-1}) for column in columns]
    sites = matches.index(max(matches))
    others = [position for position in range(len(columns)) if position != sites and any(columns[position])]
    rows = table.top_rows()
    above = next((number for number, row in enumerate(rows) if source.find([row[sites]])[0] >= 0), len(rows) - 1)
    table.check_below(above - 1 if above else None)
    headings = {plain(wanted)} if wanted else HEADINGS
    chosen = [position for row in rows[:above] for position in others if plain(row[position]) in headings]
    if wanted:
        chosen += [position for position in others if str(position + 1) == wanted]
    else:
        chosen += sorted(others, key=lambda position: position < sites)
    if not chosen:
        column = f"no column '{wanted}'" if wanted else "no labels"
        raise InputError(f"{table.name} has {column} beside the sites in column {sites + 1}. Check --label-column.")
    if len(others) > 1:
        log.info("%s: sites are in column %d and labels in column %d", table.name, sites + 1, chosen[0] + 1)
    return columns[sites], columns[chosen[0]]


def _attribute(path: str, graph: Any, name: str) -> list[str]:
    labels = [str(value).strip() for _, value in graph.nodes(data=name, default="")]
    if not any(labels):
        raise InputError(f"No node in {path} has a '{name}'. Name the attribute with --label-column.")
    return labels


def _separator(labels: set[str], given: str) -> str | None:
    """Unless given, the one that most labels hold, provided that some of them begin alike, as in a hierarchy."""
    if given.lower() != "auto":
        return None if given.lower() == "none" else given
    for separator in SEPARATORS:
        roots = [label.strip(separator).split(separator)[0].strip() for label in labels if _is_path(label, separator)]
        if 2 * len(roots) >= len(labels) and len(set(roots)) < len(roots):
            log.info("Reading labels as a hierarchy, with '%s' between levels", separator)
            return separator
    return None


def _is_path(label: str, separator: str) -> bool:
    return separator in label.strip(separator) and not re.fullmatch(r"-?\d+\.\d+", label)
