"""A result folder: its files as bytes to publish, and `load` to open one."""

import os
from collections.abc import Mapping
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from affinity.errors import InputError
from affinity.graph.counts import Counts, PairFloor
from affinity.graph.findings import Findings, Threshold
from affinity.graph.settings import MethodSettings
from affinity.logs.arrays import texts
from affinity.settings import flag_name
from affinity.storage import tables
from affinity.storage.location import Location, locate
from affinity.storage.manifest import checksum, damaged, details_of, not_a_result, read_manifest, write_manifest
from affinity.storage.publish import MANIFEST, published

if TYPE_CHECKING:
    import pandas as pd


def result_files(
    counts: Counts, findings: Findings, method_settings: MethodSettings, details: Mapping[str, Any]
) -> dict[str, bytes]:
    """Every table, and the manifest last."""
    arrow = tables.to_tables(counts, findings)
    files = {f"{name}.parquet": tables.to_parquet(table) for name, table in arrow.items()}
    manifest = write_manifest(counts, findings, method_settings, details, files)
    return files | {"communities.csv": tables.to_csv(arrow["communities"]), MANIFEST: manifest}


def load(path: str | os.PathLike[str]) -> "Result":
    """Open a result folder, local or on any Hadoop file system. Each table is read when it is first used."""
    name = os.fspath(path)
    folder = published(locate(path))
    if not folder.exists():
        raise not_a_result(name, "there is no such folder")
    if not folder.is_folder():
        raise not_a_result(name, "it is a file")
    if not (folder / MANIFEST).exists():
        raise not_a_result(name, f"it has no {MANIFEST}")
    return Result(name, folder, read_manifest((folder / MANIFEST).read_bytes(), name))


def _frame(name: str, description: str) -> "cached_property[pd.DataFrame]":
    def read(result: "Result") -> "pd.DataFrame":
        return result.table(name).to_pandas()

    read.__doc__ = description
    return cached_property(read)


class Result:
    """The tables as pandas DataFrames, and `counts` and `findings` as the method's own types."""

    sites = _frame("sites", "The analysed sites, by falling audience.")
    pairs = _frame("pairs", "The users that two sites share; each pair once.")
    strata = _frame("strata", "Each site's users by stratum, from which the adjusted method expects overlaps.")
    thresholds = _frame("thresholds", "Edges and scale-free fit at each tau of the sweep.")
    edges = _frame("edges", "The sparsified graph.")
    communities = _frame("communities", "One row for each member, the seed included.")
    subcommunities = _frame("subcommunities", "Communities that lie inside a ranked one.")

    def __init__(self, path: str, folder: Location, manifest: dict[str, Any]) -> None:
        self.path = path
        self.manifest = manifest
        self._folder = folder

    def table(self, name: str) -> pa.Table:
        """One of the tables in Arrow, which takes far less memory than pandas."""
        return pq.ParquetFile(tables.arrow_copy(self._read(name))).read()

    @property
    def details(self) -> dict[str, Any]:
        """What `result_files` was told about the run."""
        return details_of(self.manifest)

    @property
    def method_settings(self) -> MethodSettings:
        return MethodSettings.pick(self.manifest["settings"])

    @cached_property
    def names(self) -> np.ndarray:
        """The sites' names, by number."""
        return self._sites["site"]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def measure(self, name: str) -> np.ndarray:
        """Each site's `users`, `requests` or `bytes`."""
        return self._sites[name]

    @cached_property
    def labels(self) -> list[str]:
        """Of the communities, by rank."""
        rows = self._columns("communities")
        return rows["label"][np.unique(rows["rank"], return_index=True)[1]].tolist()

    @cached_property
    def counts(self) -> Counts:
        return Counts(
            sites=self.names,
            users=self.measure("users"),
            requests=self.measure("requests"),
            bytes=self.measure("bytes"),
            total_users=self.manifest["users"],
            shared=tables.shared_from(self._columns("pairs"), len(self.names)),
            strata=tables.strata_from(self._columns("strata"), len(self.names)),
            floor=PairFloor(self.manifest["pair_floor"]["share"], self.manifest["pair_floor"]["users"]),
        )

    @cached_property
    def findings(self) -> Findings:
        manifest, sweep = self.manifest, self._columns("thresholds")
        if not all(isinstance(name, str) and name in self.numbers for name in manifest["universal"]):
            raise damaged(self.path, "manifest.json has no valid 'universal'")
        return Findings(
            threshold=Threshold(
                manifest["tau"],
                manifest["tau_rule"],
                manifest["tau_reason"],
                sweep["tau"],
                sweep["edges"],
                sweep["fit"],
            ),
            edges=tables.edges_from(self._columns("edges")),
            communities=tables.communities_from(self._columns("communities"), self._columns("subcommunities")),
            universal=np.array([self.numbers[name] for name in manifest["universal"]], np.int64),
            notes=tuple(manifest["method_notes"]),
        )

    def require_same_level(self, other: "Result") -> None:
        """Sites of two results compare by name only if hosts were turned into sites alike."""
        for setting in ("level", "private_suffixes"):
            own, theirs = (result.manifest["settings"].get(setting) for result in (self, other))
            if own != theirs:
                raise InputError(
                    f"{self.path} and {other.path} name their sites differently: {flag_name(setting)} was {own} in one "
                    f"and {theirs} in the other. Run one of them again with the other's setting."
                )

    @cached_property
    def _sites(self) -> dict[str, np.ndarray]:
        return tables.read_columns(self._read("sites"))

    def _columns(self, name: str) -> dict[str, np.ndarray]:
        return tables.read_columns(self._read(name), texts(self.names))

    def _read(self, table: str) -> bytes:
        name = f"{table}.parquet"
        if not (self._folder / name).exists() or (self._folder / name).is_folder():
            raise damaged(self.path, f"{name} is missing")
        data = (self._folder / name).read_bytes()
        # This also notices a run that replaced the folder after `load`: tables of two runs must never mix.
        if checksum(data) != self.manifest["checksums"].get(name):
            raise damaged(self.path, f"{name} is not the file that its manifest describes, or has just been replaced")
        return data

    def _summary(self) -> str:
        return (
            "{communities:,} communities among {sites:,} sites and {users:,} users; "
            "{edges:,} edges by the {method} method at tau {tau:g}"
        ).format_map(self.manifest)

    def __repr__(self) -> str:
        return f"<Result {self.path!r}: {self._summary()}>"

    def _repr_html_(self) -> str:
        ranked = self.communities.groupby("rank").agg(
            seed=("seed", "first"), label=("label", "first"), sites=("site", "size"), influence=("influence", "first")
        )
        return (
            f"<p><b>{escape(self.path)}</b>: {escape(self._summary())}.</p>"
            + ranked.to_html(max_rows=40, float_format="{:,.0f}".format, border=0)
            + "<p>Tables: <code>.sites .pairs .edges .communities .subcommunities .thresholds .strata</code></p>"
        )
