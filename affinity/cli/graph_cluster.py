"""`affinity graph cluster`."""

import argparse
from typing import Any

import pyarrow as pa

from affinity.analysis.toolbox.grouping import cluster
from affinity.analysis.toolbox.labels import read_labels
from affinity.analysis.toolbox.outputs import table_files
from affinity.analysis.toolbox.settings import ClusterSettings, LabelSettings, SourceSettings
from affinity.analysis.wording import percent, plural
from affinity.cli.graph_source import add_source, check_flags_apply, details, size_of, source_and_output
from affinity.cli.limit import add_limit, limit_of, say_rest
from affinity.cli.options import add_settings
from affinity.cli.output import print_json, print_table, say

METHODS_OF_FLAG = {"resolution": ("leiden", "louvain"), "cut": ("spectral",), "regularize": ("spectral",)}
SITES_SHOWN = 4
SCHEMA = pa.schema({"site": pa.string(), "cluster": pa.int64()})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser, "each site's cluster as Parquet and CSV")
    add_settings(parser, ClusterSettings, "the clusters")
    add_settings(parser, LabelSettings, "known categories")
    add_limit(parser)


def run(args: argparse.Namespace) -> None:
    settings, known, limit = ClusterSettings.pick(vars(args)), LabelSettings.pick(vars(args)), limit_of(args)
    check_flags_apply(args, settings.by, METHODS_OF_FLAG)
    source, out = source_and_output(args, "cluster")
    encoding = SourceSettings.pick(vars(args)).encoding
    answer = cluster(source, settings, read_labels(known.labels, source, known, encoding) if known.labels else None)
    clusters = answer.pop("clusters")
    if out:
        members = [{"site": site, "cluster": found["cluster"]} for found in clusters for site in found["sites"]]
        files = table_files({"clusters": pa.Table.from_pylist(members, SCHEMA)})
        out.publish(files, details(args, settings, known) | answer)
    if args.json:
        print_json(answer | {"clusters": clusters[:limit]})
        return
    say(f"{plural(answer['count'], 'cluster')} among {size_of(answer)}, by {settings.by}", "bold")
    say(f"Modularity {answer['modularity']:.3f}, worst cut ratio {answer['cut_ratio']:,.2f}.")
    if answer["unclustered_sites"]:
        say(f"In no cluster: {plural(answer['unclustered_sites'], 'site')}.")
    if answer["agreement"]:
        _print_agreement(answer["agreement"])
    say()
    print_table(
        ["cluster", "sites", "cut ratio", "best linked"],
        [
            [found["cluster"], found["size"], found["cut_ratio"], ", ".join(found["sites"][:SITES_SHOWN])]
            for found in clusters[:limit]
        ],
    )
    say_rest(len(clusters), len(clusters[:limit]))


def _print_agreement(scores: dict[str, Any]) -> None:
    say(
        f"Against {plural(scores['categories'], 'category', 'categories')}: NMI {scores['nmi']:.3f}, "
        f"accuracy {scores['accuracy']:.3f}, purity {scores['purity']:.3f}; clusters cover "
        f"{percent(scores['coverage'])} of {plural(scores['labelled_sites'], 'labelled site')}."
    )
    paths = scores["path_similarity"]
    if paths and paths["within_communities"] is not None:
        say(
            f"Path similarity {paths['within_communities']:.3f} within clusters, and {paths['any_pair']:.3f} "
            f"for any two sites{' (estimates, from sampled pairs)' if paths['estimated'] else ''}."
        )
