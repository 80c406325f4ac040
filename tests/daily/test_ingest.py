import gzip
import json
import shutil

import pytest

from affinity.daily import change
from affinity.daily.expire import expire
from affinity.daily.ingest import ingest
from affinity.errors import ConflictError, InputError
from affinity.storage.commits import Store
from tests.daily.support import (
    DAYS,
    Record,
    catalogue_of,
    every_byte,
    expected_visits,
    stored_visits,
    text_of,
    unlisted_files,
    write_log,
)

NEXT_DAY = [Record(f"newcomer-{n}", f"2024-03-04T00:00:{n:02}Z", "news-1.com", n) for n in range(20)]


def test_the_store_holds_each_days_visits(store, records):
    assert stored_visits(store) == expected_visits(records)
    assert not unlisted_files(store)
    assert [len(day["parts"]) for day in catalogue_of(store)["days"].values()] == [1, 1, 1]


def test_a_retry_reads_no_log_and_changes_nothing(cli, store, logs, key_file, monkeypatch):
    monkeypatch.setattr("affinity.daily.identify.spark_context", lambda: pytest.fail("Spark was needed"))
    before = every_byte(store)
    outcome = cli("ingest", logs, "--store", store, "--key-file", key_file)
    assert (outcome.code, every_byte(store)) == (0, before)
    assert "Nothing to add" in outcome.out


def test_copies_count_once_and_late_records_add_to_their_day(cli, store, records, key_file, tmp_path):
    late = [record._replace(time=f"{DAYS[0]}T23:59:59Z") for record in records[:30]]
    write_log(tmp_path / "more/late.csv", late)
    (tmp_path / "more/late.csv.1.gz").write_bytes(gzip.compress(text_of(late)))
    (tmp_path / "more/renamed.gz").write_bytes(gzip.compress(text_of(records[:750])))
    write_log(tmp_path / "more/quiet-hour.csv", [])
    said = json.loads(cli("ingest", tmp_path / "more", "--store", store, "--key-file", key_file, "--json").out)
    assert (said["files"], said["files_read"], said["days"][0]["records"]) == (4, 1, 30)
    assert stored_visits(store) == expected_visits(records + late)


def test_a_grown_file_is_refused_until_its_days_are_replaced(cli, store, logs, records, key_file, tmp_path):
    grown = write_log(tmp_path / "grown.csv", records[750:] + NEXT_DAY)
    command = "ingest", grown, "--store", store, "--key-file", key_file
    refusal = cli(*command)
    assert refusal.code == 3
    assert f"--replace-days {DAYS[1]},{DAYS[2]}" in refusal.err
    assert stored_visits(store) == expected_visits(records)

    assert "spans midnight" in cli(*command, "--replace-days", f"{DAYS[1]},{DAYS[2]}").out
    first_day = [record for record in records if record.day == DAYS[0]]
    assert stored_visits(store) == expected_visits(first_day + records[750:] + NEXT_DAY)
    assert list(ingest(logs / "early.csv", store, key_file).days) == [DAYS[1]]
    assert stored_visits(store) == expected_visits(records + NEXT_DAY)
    assert not unlisted_files(store)


def test_a_reused_path_is_accepted_for_new_days_only(spark, records, key_file, tmp_path):
    store, log = tmp_path / "store", tmp_path / "access.log"
    for part in (records[:700], records[700:]):
        ingest(write_log(log, part), store, key_file)
    with pytest.raises(InputError, match="has changed since it was ingested"):
        ingest(write_log(log, records[:699:-1]), store, key_file)
    assert stored_visits(store) == expected_visits(records)


def test_days_outside_from_and_to_can_be_added_later(spark, logs, records, key_file, tmp_path):
    store = tmp_path / "store"
    assert list(ingest(logs, store, key_file, from_=DAYS[0], to=DAYS[0]).days) == DAYS[:1]
    arrived = [logs, write_log(tmp_path / "next.csv", NEXT_DAY)]
    assert not ingest(arrived, store, key_file, from_=DAYS[0], to=DAYS[0]).days
    assert list(ingest(logs, store, key_file).days) == DAYS[1:]
    assert stored_visits(store) == expected_visits(records)


def test_a_file_that_spans_midnight_brings_back_an_expired_day_only_on_request(cli, store, logs, records, key_file):
    assert cli("expire", "--store", store, "--before", DAYS[1]).out == f"Deleted 1 day: {DAYS[0]}.\n"
    assert not ingest(logs, store, key_file).days
    assert stored_visits(store) == expected_visits(record for record in records if record.day > DAYS[0])
    assert not unlisted_files(store)
    ingest(logs, store, key_file, from_=DAYS[0])
    assert stored_visits(store) == expected_visits(records)


def test_a_day_is_not_replaced_with_nothing(store, logs, records, key_file):
    with pytest.raises(InputError, match=f"no records of {DAYS[2]}"):
        ingest(logs / "early.csv", store, key_file, replace_days=DAYS[2])
    assert stored_visits(store) == expected_visits(records)


def test_the_loser_of_a_race_leaves_nothing_behind(store, records, key_file, tmp_path, monkeypatch):
    write_days = change.write_days

    def overtaken(*arguments):
        written = write_days(*arguments)
        expire(store, DAYS[1])
        return written

    monkeypatch.setattr(change, "write_days", overtaken)
    with pytest.raises(ConflictError, match="Run this again"):
        ingest(write_log(tmp_path / "next.csv", NEXT_DAY), store, key_file)
    assert stored_visits(store) == expected_visits(record for record in records if record.day > DAYS[0])
    assert not unlisted_files(store)


def test_a_log_that_grows_while_it_is_read_is_refused(store, records, key_file, tmp_path, monkeypatch):
    log, scan_logs = write_log(tmp_path / "live.csv", NEXT_DAY[:10]), change.scan_logs
    monkeypatch.setattr(
        change, "scan_logs", lambda *given, **named: write_log(log, NEXT_DAY) and scan_logs(*given, **named)
    )
    with pytest.raises(InputError, match="changed while it was read"):
        ingest(log, store, key_file)
    assert stored_visits(store) == expected_visits(records)
    assert not unlisted_files(store)


def test_dates_are_read_in_the_given_order(cli, spark, key_file, tmp_path):
    log = write_log(tmp_path / "log.csv", [Record("someone", "01/02/2024 10:00:00", "news-1.com", 1)])
    assert cli("ingest", log, "--store", tmp_path / "store", "--key-file", key_file, "--date-order", "dmy").code == 0
    assert list(catalogue_of(tmp_path / "store")["days"]) == ["2024-02-01"]


def test_another_user_column_is_refused(store, key_file, tmp_path):
    (tmp_path / "ips.csv").write_bytes(text_of(NEXT_DAY).replace(b"user,", b"client_ip,"))
    with pytest.raises(InputError, match="column user, and these logs' from client_ip"):
        ingest(tmp_path / "ips.csv", store, key_file)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--level", "host"], "made with --level domain, not host"),
        (["--timezone", "Europe/Paris"], "made with --timezone UTC"),
        (["--private-suffixes"], "--private-suffixes"),
        (["--aliases", "aliases.csv"], "affinity run --store"),
        (["--replace-days", "yesterday"], "must be a day"),
    ],
)
def test_flags_that_would_mix_days_are_refused(cli, store, logs, key_file, flags, message):
    outcome = cli("ingest", logs, "--store", store, "--key-file", key_file, *flags)
    assert outcome.code == 2
    assert message in outcome.err


def test_a_store_needs_its_key(cli, store, logs, tmp_path):
    assert "openssl rand" in cli("ingest", logs, "--store", tmp_path / "new").err
    assert not (tmp_path / "new").exists()
    (tmp_path / "other.key").write_text("another key, just as long as any")
    outcome = cli("ingest", logs, "--store", store, "--key-file", tmp_path / "other.key")
    assert outcome.code == 3
    assert Store.at(store).read().key_fingerprint in outcome.err


def test_a_folder_of_other_things_does_not_become_a_store(cli, logs, key_file, tmp_path):
    folder = shutil.copytree(logs, tmp_path / "documents")
    assert "is not a store" in cli("ingest", logs, "--store", folder, "--key-file", key_file).err
    assert every_byte(folder) == every_byte(logs)


def test_ingesting_old_logs_again_does_not_undo_an_expiry(cli, store, logs, records, key_file):
    assert cli("expire", "--store", store, "--before", DAYS[2]).code == 0
    again = cli("ingest", logs, "--store", store, "--key-file", key_file)
    assert "Expired days were left out" in again.out
    assert stored_visits(store) == expected_visits(record for record in records if record.day >= DAYS[2])
    ingest(logs, store, key_file, from_=DAYS[0])
    assert stored_visits(store) == expected_visits(records)
