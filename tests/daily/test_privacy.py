import json
import os
import shutil
import subprocess
import sys

import pytest

from affinity.daily.erase import erase
from affinity.daily.ingest import ingest
from tests.daily.support import (
    DAYS,
    KEY,
    Record,
    catalogue_of,
    every_byte,
    expected_visits,
    pseudonym,
    stored_visits,
    unlisted_files,
    write_log,
)

IN_ONE_JVM = """
import json, sys
from affinity.cli.main import main
sys.exit(max(map(main, json.loads(sys.argv[1]))))
"""


def test_erased_users_are_gone_from_every_file_and_stay_out(cli, store, logs, records, key_file, tmp_path):
    gone = "subscriber-0007"
    (batch,) = (store / "visits").iterdir()
    shutil.copytree(batch, batch.with_name("00000002-0123456789abcdef"))  # as a crashed ingest leaves it
    (tmp_path / "users.csv").write_text(f"User ID\r\n{gone}\r\nnever-seen\r\n")
    assert pseudonym(gone) in every_byte(store)
    outcome = cli("erase", "--store", store, "--key-file", key_file, "--users", tmp_path / "users.csv")
    assert "Found 1 of 2 listed users" in outcome.out
    rest = [record for record in records if record.user != gone]
    assert stored_visits(store) == expected_visits(rest)
    assert not unlisted_files(store)

    ingest(logs, store, key_file, replace_days=DAYS[1])
    assert stored_visits(store) == expected_visits(rest)
    assert pseudonym(gone) not in every_byte(store)
    days = catalogue_of(store)["days"].values()
    assert sum(day["skipped"].get("erased_user", 0) for day in days) == len(records) - len(rest)


def test_a_site_and_a_day_of_one_erased_user_leave_no_trace(store, records, key_file, tmp_path):
    own = [Record("loner", f"{day}T10:00:00Z", "only-mine.org", 1) for day in (DAYS[2], "2024-03-04")]
    ingest(write_log(tmp_path / "own.csv", own), store, key_file)
    (tmp_path / "users.txt").write_text("loner")
    assert erase(store, tmp_path / "users.txt", key_file).records == {DAYS[2]: 1, "2024-03-04": 1}
    assert stored_visits(store) == expected_visits(records)
    assert b"only-mine" not in every_byte(store)


def test_an_accented_id_is_erased_in_both_spellings(spark, key_file, tmp_path):
    visits = [Record(user, f"{DAYS[0]}T10:00:00Z", "news-1.com", 1) for user in ("ren\u00e9", "rene\u0301", "other")]
    ingest(write_log(tmp_path / "log.csv", visits), tmp_path / "store", key_file)
    (tmp_path / "users.txt").write_text("ren\u00e9  # asked by letter\n", encoding="utf-8")
    done = erase(tmp_path / "store", tmp_path / "users.txt", key_file)
    assert (done.listed, done.found) == (1, 1)
    assert stored_visits(tmp_path / "store") == expected_visits(visits[2:])


@pytest.mark.spark
def test_no_user_url_key_or_small_site_is_written_anywhere(records, key_file, tmp_path):
    written = tmp_path / "written"
    (written / "events").mkdir(parents=True)
    rare = [Record(f"subscriber-{n:04}", records[0].time, "rare-clinic.org", 1) for n in range(4)]
    write_log(tmp_path / "logs/of=subscriber-0001/log.csv", records + rare)
    (tmp_path / "users.txt").write_text("subscriber-0007\n")
    (tmp_path / "spark-defaults.conf").write_text(
        f"spark.eventLog.enabled true\nspark.eventLog.compress false\nspark.eventLog.dir {written}/events\n"
        "spark.log.level INFO\n"
    )
    (tmp_path / "log4j2.properties").write_text(
        "rootLogger.appenderRef.all.ref = all\nappender.all.type = File\nappender.all.name = all\n"
        f"appender.all.fileName = {written}/info.log\n"
    )
    store = ["--store", str(written / "store"), "--key-file", str(key_file)]
    commands = [
        ["ingest", str(tmp_path / "logs"), *store],
        ["erase", "--users", str(tmp_path / "users.txt"), *store],
        ["run", "--out", str(written / "result"), *store],
    ]
    environment = os.environ | {"SPARK_CONF_DIR": str(tmp_path), "AFFINITY_SPARK_LOG": str(written / "spark.log")}
    done = subprocess.run(
        [sys.executable, "-c", IN_ONE_JVM, json.dumps(commands)], env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()

    everything = every_byte(written) + done.stdout + done.stderr
    assert b"SparkListenerJobStart" in everything
    assert b"Starting job" in everything
    assert b"rare-clinic.org" in every_byte(written / "store")
    for secret in (b"subscriber-", b"private-path", b"private-query", KEY, KEY.hex().encode()):
        assert secret not in everything
    shown = every_byte(written / "result") + done.stdout + done.stderr
    assert b"chess-0.com" in shown
    assert b"rare-clinic" not in shown
    assert pseudonym("subscriber-0001") not in shown
