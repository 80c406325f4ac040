import json
import subprocess
import sys

import pytest

ZEEK = "#separator \\x09\n#fields\tts\tid.orig_h\thost\n1700000000.0\t10.9.9.9\twww.a.com\n"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "http.09:00:00-10:00:00.log").write_text(ZEEK)
    (tmp_path / "b.csv").write_text("url,user,time\nhttp://a.com/private,kim,2023-11-15\n10.0.0.1,kim,2023-11-15\n")
    (tmp_path / "_SUCCESS").write_text("done")
    (tmp_path / "empty.log").touch()
    return tmp_path


def test_it_shows_formats_columns_sites_and_reasons_but_no_user(cli, logs):
    outcome = cli("run", logs, "--dry-run")
    assert outcome.code == 0
    for expected in ("2 of 2 files", "csv, zeek", "id.orig_h, user", "a.com", "skipped: ip_address"):
        assert expected in outcome.out
    assert not any(secret in outcome.out for secret in ("kim", "10.9.9.9", "private"))


def test_json_with_a_window(cli, logs):
    answer = json.loads(cli("run", logs, "--dry-run", "--json", "--from", "2023-01-01").out)
    assert answer["records"] == {"read": 3, "kept": 2, "skipped": {"ip_address": 1}}
    assert answer["sites"] == [{"site": "a.com", "users": 2, "requests": 2, "bytes": 0}]
    assert answer["days"] == ["2023-11-14", "2023-11-15"]


def test_it_reads_only_a_sample(cli, tmp_path):
    (tmp_path / "big.csv").write_text("user,host\n" + "user-0001,www.example.com\n" * 400_000)
    assert json.loads(cli("run", tmp_path, "--dry-run", "--json").out)["records"]["read"] < 100_000


def test_it_fails_where_the_run_would(cli, logs):
    (logs / "c.csv").write_text("user,host\nbroken\n")
    outcome = cli("run", logs, "--dry-run")
    assert outcome.code == 3
    assert "c.csv has 1 in 1, the first at line 2" in outcome.err


def test_it_starts_no_jvm(logs):
    script = "import sys; from affinity.cli.main import main; sys.exit(main(sys.argv[1:]) or 'pyspark' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, "run", logs, "--dry-run"], check=True, capture_output=True)


def test_a_table(cli, spark):
    spark.sql("SELECT id AS user, 'www.a.com' AS host FROM range(50000)").createOrReplaceTempView("sampled")
    answer = json.loads(cli("run", "--table", "sampled", "--dry-run", "--json").out)
    assert answer["sites"] == [{"site": "a.com", "users": 20_000, "requests": 20_000, "bytes": 0}]
