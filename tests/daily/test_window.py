import gzip
import json
import random
from itertools import combinations, pairwise

import pytest

import affinity
from affinity.daily.ingest import ingest
from affinity.daily.window import run_window
from affinity.errors import InputError
from tests.daily.support import DAYS, Record, assert_same_result, invent, write_log


@pytest.mark.parametrize("seed", range(2))
def test_any_order_repeats_and_splits_give_the_raw_result(spark, key_file, tmp_path, seed):
    rng = random.Random(seed)
    records = invent(seed=seed) + [Record(f"lost-{n}", f"{DAYS[1]}T12:00:00Z", "invalid..", 1) for n in range(4)]
    if seed % 2:
        rng.shuffle(records)
    cuts = [0, *sorted(rng.sample(range(1, len(records)), 4)), len(records)]
    files = [write_log(tmp_path / f"logs/{start}.csv", records[start:end]) for start, end in pairwise(cuts)]
    files[0].write_bytes(files[0].read_bytes() + b"a line cut short\n")
    for number, file in enumerate(rng.sample(files, 3)):
        files.append(tmp_path / f"copy-{number}.gz")
        files[-1].write_bytes(gzip.compress(file.read_bytes()))
    rng.shuffle(files)
    for some in (files[:3], files[2:6], files[5:]):
        ingest(some, tmp_path / "store", key_file)
    raw = affinity.run(tmp_path / "logs", tmp_path / "raw")
    window = run_window(tmp_path / "store", tmp_path / "window", from_=DAYS[0], to=DAYS[-1])
    assert_same_result(window, raw)
    assert len(raw.findings.communities) == 3
    assert window.manifest["records"] == raw.manifest["records"]
    assert raw.manifest["records"]["skipped"] == {"invalid_host": 4, "malformed": 1}


def test_a_window_obeys_lists_as_a_raw_run_does(cli, store, logs, records, key_file, tmp_path):
    (tmp_path / "users.txt").write_text("subscriber-0001\nsubscriber-0002\n")
    (tmp_path / "aliases.csv").write_text("www.chess-1.com,chess-0.com\nnews-1.com,The News\n")
    flags = ["--from", DAYS[1], "--to", DAYS[2], "--exclude-sites", "WWW.travel-0.com"]
    flags += ["--exclude-users", tmp_path / "users.txt", "--aliases", tmp_path / "aliases.csv"]
    assert "--key-file" in cli("run", "--store", store, "--out", tmp_path / "window", *flags).err
    outcome = cli("run", "--store", store, "--key-file", key_file, "--out", tmp_path / "window", *flags)
    assert cli("run", logs, "--out", tmp_path / "raw", *flags).code == 0
    window, raw = affinity.load(tmp_path / "window"), affinity.load(tmp_path / "raw")
    assert_same_result(window, raw)
    assert window.manifest["settings"] == raw.manifest["settings"]
    assert window.manifest["aliases"] == {"chess-1.com": "chess-0.com", "news-1.com": "The News"}
    assert window.manifest["records"]["kept"] == raw.manifest["records"]["kept"]
    assert f"{DAYS[1]}      {sum(record.day == DAYS[1] for record in records)}" in outcome.out


def test_a_missing_day_stops_the_run_unless_allowed(cli, store, tmp_path):
    command = "run", "--store", store, "--from", "2024-02-29", "--to", DAYS[0], "--out", tmp_path / "out"
    refusal = cli(*command)
    assert (refusal.code, (tmp_path / "out").exists()) == (3, False)
    assert "lacks 1 day of the window: 2024-02-29." in refusal.err
    assert "2024-02-29" in cli(*command, "--allow-missing-days").out


@pytest.mark.parametrize("flags", [["--user-column", "imsi"], ["--level", "host"], ["--max-malformed", "0"]])
def test_flags_that_cannot_apply_are_refused(cli, store, tmp_path, flags):
    outcome = cli("run", "--store", store, "--out", tmp_path / "out", *flags)
    assert outcome.code == 2
    assert flags[0] in outcome.err


def test_a_swapped_part_is_noticed(store, tmp_path):
    first, second, _ = sorted(store.glob("visits/*/*/*.parquet"), key=lambda part: part.stat().st_size)
    second.write_bytes(first.read_bytes())
    with pytest.raises(InputError, match="is damaged"):
        run_window(store, tmp_path / "out")


def test_overlap_agrees_with_sets(cli, store, records):
    sites = ["chess-0.com", "chess-1.com", "news-2.com"]
    users = {site: {each.user for each in records if each.site == site and each.day >= DAYS[1]} for site in sites}
    typed = ["https://www.chess-0.com/a", *sites[1:]]
    found = json.loads(cli("overlap", "--store", store, "--from", DAYS[1], *typed, "--json").out)
    assert found["total"] == len(set.union(*users.values()))
    assert found["shared"] == len(set.intersection(*users.values()))
    for site, row in zip(sites, found["sites"], strict=True):
        alone = users[site].difference(*(users[other] for other in sites if other != site))
        assert row == {"site": site, "users": len(users[site]), "exclusive": len(alone)}
    assert [pair["shared_users"] for pair in found["pairs"]] == [
        len(users[a] & users[b]) for a, b in combinations(sites, 2)
    ]


def test_overlap_treats_a_small_site_as_an_unseen_one(cli, store):
    small, unseen = (cli("overlap", "--store", store, "--min-users", 50, site) for site in ("news-1.com", "never.com"))
    assert (small.code, small.out) == (unseen.code, unseen.out) == (2, "")
    assert small.err.splitlines()[-1] == unseen.err.splitlines()[-1].replace("never.com", "news-1.com")


def test_the_proxy_log_gives_the_raw_result(spark, shared, key_file, tmp_path):
    log, zone = shared / "data/proxy.csv.gz", {"timezone": "Europe/Paris"}
    ingest(log, tmp_path / "store", key_file, **zone)
    window = run_window(tmp_path / "store", tmp_path / "window", allow_missing_days=True)
    raw = affinity.run(log, tmp_path / "raw", **zone)
    assert_same_result(window, raw)
    assert window.manifest["records"] == raw.manifest["records"]
