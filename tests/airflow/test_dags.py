"""Both DAGs in real Airflow, against the throw-away YARN cluster."""

import secrets

import pytest

from affinity.synthetic.capture import write_capture
from affinity.synthetic.settings import CaptureSettings
from tests.cluster.jobs import content, upload

pytestmark = pytest.mark.airflow

# Ingest does its work, and then reports failure, once: as when a worker loses touch at the last moment.
FAIL_FIRST_INGEST = """
"$SPARK_HOME/bin/spark-submit" "$@" || exit
case " $* " in *" ingest "*) if mkdir failed-once; then exit 1; fi ;; esac
"""
RECORD_ONLY = 'for word in "$@"; do echo "$word"; done >>submitted'


def write_day(folder, day):
    write_capture(folder, CaptureSettings(records=90_000, users=1000, sites=200, days=3, planted=4, day=day))
    return folder


def test_the_one_task_dag_keeps_params_as_text(run_dag, root, cli, tmp_path):
    logs = write_day(tmp_path / "logs", 1)
    name = "it's $(touch hacked) `id`; {{ 6 * 7 }}"
    params = {"inputs": upload(logs, root / name).uri, "out": (root / f"{name} out").uri}
    states, log = run_dag("affinity_run", [{"params": params}], {"flags": "--top 100"})
    assert states == [{"dag": "success", "run": "success 1"}], log
    assert cli("run", logs, "--top", 100, "--out", tmp_path / "local").code == 0
    assert content(root / f"{name} out") == content(tmp_path / "local")
    assert not (tmp_path / "hacked").exists()


def test_two_nights_with_a_retry(run_dag, root, cli, tmp_path):
    days = {"2024-03-04": write_day(tmp_path / "first", 1), "2024-03-05": write_day(tmp_path / "second", 2)}
    for day, folder in days.items():
        (upload(folder, root / "logs" / day) / "_SUCCESS").write_bytes(b"")
    key = secrets.token_hex(32)
    (root / "key").write_bytes(key.encode())
    store = root / "store"
    # A day from before the DAG's first, for it to expire.
    (tmp_path / "old.csv").write_text("time,user,host\n2024-03-03T12:00:00Z,someone,example.com\n")
    assert cli("ingest", tmp_path / "old.csv", "--store", store, "--key-file", root / "key").code == 0
    variables = {
        "logs": root / "logs/{day}",
        "store": store,
        "key_file": root / "key",
        "results": root / "results",
        "first_day": "2024-03-04",
        "window_days": 2,
        "keep_days": 2,
    }

    nights = [{"date": "2024-03-05T00:00Z"}, {"date": "2024-03-06T00:00Z"}]
    states, log = run_dag("affinity_nightly", nights, variables, FAIL_FIRST_INGEST)

    fine = dict.fromkeys(["wait_for_logs", "ingest", "run_window", "diff", "expire"], "success 1") | {"dag": "success"}
    assert states == [fine | {"ingest": "success 2", "diff": "skipped 1"}, fine], log
    assert key not in log
    assert cli("run", *days.values(), "--out", tmp_path / "local").code == 0
    window, raw = content(root / "results/2024-03-05"), content(tmp_path / "local")
    for table in ("sites.parquet", "pairs.parquet", "communities.parquet"):
        assert window[table] == raw[table]
    expired = cli("run", "--store", store, "--from", "2024-03-03", "--to", "2024-03-05", "--out", tmp_path / "more")
    assert expired.code != 0
    assert "2024-03-03" in expired.err
    assert "holds 2024-03-04 to 2024-03-05" in expired.err


def test_a_backfill_counts_retention_from_its_own_day(run_dag, root, tmp_path):
    (root / "2024/02/10/_SUCCESS").write_bytes(b"")
    variables = {
        "logs": root / "{yyyy}/{mm}/{dd}",
        "store": "store",
        "key_file": "key",
        "results": root,
        "keep_days": 7,
    }
    states, log = run_dag("affinity_nightly", [{"params": {"day": "2024-02-10"}}], variables, RECORD_ONLY)
    assert states[0]["dag"] == "success", log
    days = [
        word for word in (tmp_path / "submitted").read_text().split() if word.startswith(("--from", "--to", "--before"))
    ]
    assert days == ["--from=2024-02-04", "--before=2024-02-04", "--from=2024-02-04", "--to=2024-02-10"]


def test_nothing_is_submitted_until_the_day_is_complete(run_dag, root, tmp_path):
    (root / "2024-02-10/part-0.csv").write_bytes(b"time,user,host\n")
    variables = {"logs": root / "{day}", "store": "store", "key_file": "key", "results": root}
    states, log = run_dag("affinity_nightly", [{"params": {"day": "2024-02-10"}}], variables, RECORD_ONLY)
    assert states[0]["wait_for_logs"].startswith("failed"), log
    assert "AirflowSensorTimeout" in log or "Sensor has timed out" in log
    assert not (tmp_path / "submitted").exists()
