import json
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from affinity.analysis.toolbox import cores, trawling
from affinity.analysis.toolbox.cores import Core, find_cores

NAMES = np.array([f"s{site:03}.com" for site in range(400)], dtype=object)


def brute_force(visited, users, sites):
    fans = (visited[visited[:, chosen].all(axis=1)] for chosen in combinations(range(visited.shape[1]), sites))
    return {Core(tuple(NAMES[np.flatnonzero(own.all(axis=0))]), len(own)) for own in fans if len(own) >= users}


def write_log(path, visited):
    rows = (f"person{user},https://www.{NAMES[site]}/secret\n" for user, site in np.argwhere(visited))
    path.write_text("user,url\n" + "".join(rows))
    return path


@pytest.mark.parametrize(("users", "sites"), [(2, 2), (3, 3), (2, 5), (5, 2), (40, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_agrees_with_brute_force(seed, users, sites, monkeypatch):
    monkeypatch.setattr(cores, "STEPS_AT_ONCE", 200)
    visited = np.random.default_rng(seed).random((30, 12)) < 0.4
    found = find_cores(sparse.csr_array(visited.astype(np.int32)), NAMES, users, sites)
    assert len(found) == len(set(found))
    assert set(found) == brute_force(visited, users, sites)


def test_a_large_core_is_one_core_and_a_flood_is_refused():
    assert find_cores(sparse.csr_array(np.ones((50, 300), np.int32)), NAMES, 10, 8) == [Core(tuple(NAMES[:300]), 50)]
    dense = np.random.default_rng(0).random((200, 400)) < 0.5
    assert find_cores(sparse.csr_array(dense.astype(np.int32)), NAMES, 5, 4) is None


def test_variants_of_a_core_come_after_other_cores():
    visited = np.zeros((30, 10), np.int32)
    visited[:20, :5] = visited[:19, 5] = visited[20:, 6:] = 1
    found = find_cores(sparse.csr_array(visited), NAMES, 10, 4)
    assert [(core.users, len(core.sites)) for core in found] == [(19, 6), (10, 4), (20, 5)]


def test_pruning_on_spark_loses_no_core(spark, cli, tmp_path):
    visited = np.random.default_rng(1).random((80, 16)) < np.linspace(0.02, 0.4, 16)
    log = write_log(tmp_path / "log.csv", visited)
    found = json.loads(cli("graph", "cores", log, "--users", 4, "--sites", 3, "--min-users", 1, "--json").out)
    assert {Core(tuple(core["sites"]), core["users"]) for core in found["cores"]} == brute_force(visited, 4, 3) != set()
    assert found["users_after_pruning"] < 80
    assert found["sites_after_pruning"] < 16


def test_planted_cores_are_found_and_no_user_is_named(spark, cli, tmp_path, monkeypatch):
    visited = np.random.default_rng(0).random((1000, 400)) < 0.005
    visited[:30, 10:16] = visited[25:37, 100:104] = True
    visited[500:, 300:340] = True  # popular sites, too many to search under the lowered limit
    monkeypatch.setattr(trawling, "MOST_STEPS", 100_000)
    log = write_log(tmp_path / "log.csv", visited)

    outcome = cli("graph", "cores", log)
    assert [line.split(None, 2) for line in outcome.out.splitlines()[5:]] == [
        ["30", "6", ", ".join(NAMES[10:16])],
        ["12", "4", ", ".join(NAMES[100:104])],
    ]
    assert "Left out 40 sites with over" in outcome.out
    assert not any(word in outcome.out + outcome.err for word in ("person", "secret"))

    refused = cli("graph", "cores", log, "--max-audience", 1000)
    assert refused.code == 6
    assert "--max-audience" in refused.err
    assert cli("graph", "cores", log, "--users", 900).out.startswith("0 cores")


def test_a_core_is_found_across_the_days_of_a_stored_window(spark, cli, tmp_path):
    rows = (f"person{user},{NAMES[site]},2024-03-0{site + 1}T12:00:00Z\n" for user in range(12) for site in range(5))
    (tmp_path / "log.csv").write_text("user,host,timestamp\n" + "".join(rows))
    (tmp_path / "key").write_text(bytes(range(32)).hex())
    store = ("--store", tmp_path / "store")
    assert cli("ingest", tmp_path / "log.csv", *store, "--key-file", tmp_path / "key").code == 0
    found = json.loads(cli("graph", "cores", *store, "--from", "2024-03-02", "--json").out)
    assert found["cores"] == [{"sites": NAMES[1:5].tolist(), "users": 12}]
    assert cli("graph", "cores", *store, tmp_path / "log.csv").code == 2

    (tmp_path / "out.txt").write_text("person3\n")
    excluding = ("graph", "cores", *store, "--exclude-users", tmp_path / "out.txt", "--json")
    assert "needs --key-file" in cli(*excluding).err
    found = json.loads(cli(*excluding, "--key-file", tmp_path / "key").out)
    assert found["cores"] == [{"sites": NAMES[:5].tolist(), "users": 11}]
    assert found["records"]["kept"] == 55


@pytest.mark.parametrize("flags", ["--users 2", "--min-users 50"])
def test_no_core_has_fewer_than_min_users(flags, cli, tmp_path):
    outcome = cli("graph", "cores", write_log(tmp_path / "log.csv", np.ones((12, 5))), *flags.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert "is below --min-users" in outcome.err
