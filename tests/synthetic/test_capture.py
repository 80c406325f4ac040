import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

from affinity.logs.sites import sites_of
from affinity.synthetic import capture, traffic
from affinity.synthetic.capture import capture_tables, planted_truth, write_capture
from affinity.synthetic.settings import CaptureSettings
from affinity.synthetic.traffic import Traffic

SMALL = CaptureSettings(records=30_001, users=400, sites=300, days=3, planted=5, crawlers=2, crawler_sites=200)
FLAGS = ("--records", 600, "--users", 10, "--sites", 50, "--days", 2)


def whole(settings):
    return pa.concat_tables(capture_tables(settings))


def visits(table):
    return set(zip(table["user"].to_pylist(), sites_of(table["host"].to_pylist(), "domain", False), strict=True))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_records_look_like_a_capture():
    frame = whole(SMALL).to_pandas()
    assert list(frame) == ["user", "time", "host", "url", "bytes"]
    assert (len(frame), frame.user.nunique(), frame.time.dt.date.nunique()) == (30_001, 402, 3)
    assert frame.user.str.fullmatch("[0-9a-f]{16}").all()
    assert frame.time.is_monotonic_increasing
    assert (frame.url.str.split("/").str[2] == frame.host).all()
    assert frame.host.nunique() > 3 * SMALL.sites
    assert frame.bytes.min() > 0
    assert frame.bytes.max() > 100 * frame.bytes.median()


@pytest.mark.parametrize("changes", [{}, {"order": "shuffled"}, {"records": 5000}, {"regions": 3, "fleet": 4}])
def test_the_matrix_holds_the_visits_of_the_records(changes, monkeypatch):
    monkeypatch.setattr(traffic, "CHUNK_RECORDS", 1000)
    settings = replace(SMALL, **changes)
    source = Traffic(settings)
    ids, names = source._users.to_pylist(), source.population.world.names
    cells = zip(*source.visit_matrix().nonzero(), strict=True)
    assert visits(whole(settings)) == {(ids[user], names[site]) for user, site in cells}


def test_shuffled_order_has_the_same_visits_and_another_seed_has_not():
    shuffled = whole(replace(SMALL, order="shuffled"))
    assert not shuffled.to_pandas().time.is_monotonic_increasing
    assert visits(shuffled) == visits(whole(SMALL)) != visits(whole(replace(SMALL, seed=1)))


def test_what_is_planted():
    settings = CaptureSettings(crawlers=2, fleet=3, crawler_sites=500)
    source, truth = Traffic(settings), planted_truth(settings)
    matrix, names = source.visit_matrix().toarray().astype(bool), source.population.world.names
    people, crawlers, fleet = np.split(matrix, [5000, 5002])
    assert sites_of(names, "domain", False) == names
    assert len(set(names)) == 5000
    assert people[:, [names.index(site) for site in truth["universal"]]].mean(axis=0).min() > 0.8
    assert people.sum(axis=1).max() > 5 * np.median(people.sum(axis=1))
    assert matrix[5000:].sum(axis=1).tolist() == [500] * 5
    assert (fleet == fleet[0]).all()
    assert (crawlers[0] & crawlers[1]).sum() < 100
    members = [site for community in truth["communities"] for site in community["sites"]]
    assert (len(truth["communities"]), len(members) - len(set(members))) == (20, 40)
    for community in truth["communities"]:
        hub, *others = (people[:, names.index(site)] for site in community["sites"])
        assert min(hub[site].mean() for site in others) > 1.5 * hub.mean()


def test_files_hold_the_records_however_they_are_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "CHUNK_RECORDS", 3000)
    for format, read in ("parquet", parquet.read_table), ("csv", csv.read_csv):
        write_capture(tmp_path, replace(SMALL, format=format, records_per_file=4000))
        tables = [read(path) for path in sorted(tmp_path.glob("capture-*"))]
        assert [len(table) for table in tables] == [4000, 4000, 2000] * 2 + [4000, 4000, 2001]
        assert pa.concat_tables(tables).cast(whole(SMALL).schema).equals(whole(SMALL))


def test_processes_write_the_same_bytes(tmp_path, monkeypatch):
    write_capture(tmp_path / "alone", SMALL)
    monkeypatch.setattr(capture, "WORTH_PROCESSES", 1)
    write_capture(tmp_path / "pool", SMALL)
    assert files(tmp_path / "pool") == files(tmp_path / "alone")


def test_days_written_one_by_one_make_the_whole_capture(cli, tmp_path):
    assert cli("synthesize", *FLAGS, "--no-urls", "--out", tmp_path / "whole").code == 0
    for day in 2, 1:
        assert (
            "300 records in 1 file" in cli("synthesize", *FLAGS, "--no-urls", "--day", day, "--out", tmp_path / "d").out
        )
    assert files(tmp_path / "d") == files(tmp_path / "whole")
    assert parquet.read_table(tmp_path / "d").column_names == ["user", "time", "host", "bytes"]
    assert json.loads((tmp_path / "d" / "_truth.json").read_text())["settings"]["users"] == 10


@pytest.mark.parametrize("name", ["notes.txt", "_truth.json", "capture-2024-03-04-00000.parquet"])
def test_a_folder_that_holds_anything_else_is_left_alone(cli, tmp_path, name):
    if name == "notes.txt":
        cli("synthesize", *FLAGS, "--out", tmp_path)
    (tmp_path / name).write_text("[1]")
    before = files(tmp_path)
    outcome = cli("synthesize", *FLAGS, "--seed", 1, "--out", tmp_path)
    assert (outcome.code, files(tmp_path)) == (4, before)
    assert name in outcome.err


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (("--day", 3), 2, "2 days"),
        (("--users", 10**9), 6, "at most 20,000,000"),
        (("--regions", 6), 2, "--sites 60"),
        (("--records", 10**9, "--records-per-file", 1), 6, "--records-per-file"),
        (("--out", "s3a://bucket/capture"), 2, "local folder"),
    ],
)
def test_bad_settings_get_one_message(cli, tmp_path, flags, code, words):
    outcome = cli("synthesize", *FLAGS, "--out", tmp_path / "capture", *flags)
    assert (outcome.code, files(tmp_path)) == (code, {})
    assert words in outcome.err


@pytest.mark.parametrize(
    "changes", [{"records": 1}, {"users": 1, "crawlers": 0}, {"sites": 20, "regions": 2}, {"sites_per_user": 1}]
)
def test_extreme_settings_give_the_records_asked_for(changes):
    settings = replace(SMALL, **changes)
    assert len(whole(settings)) == settings.records
