import gzip
import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest

import affinity
from affinity.errors import UsageError
from affinity.synthetic.capture import planted_truth
from affinity.synthetic.settings import DEMO
from benchmarks.quality_scores import best_f1

ROOT = Path(__file__).parents[2]
LOG = "user,host\n" + "".join(f"u{user},www.site{site}.example\n" for user in range(9) for site in range(user // 2 + 2))


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def run_alone(*arguments, **environment):
    command = [sys.executable, "-m", "affinity", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


@pytest.fixture(scope="module")
def earlier(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "log.csv").write_text(LOG + "-,a.example\nu1,192.0.2.1\n")
    affinity.run(folder / "log.csv", folder / "out", method="paper", tau=0.8, communities=2)
    return folder / "out"


def test_the_manifest_accounts_for_every_record(earlier):
    manifest = json.loads((earlier / "manifest.json").read_text())
    assert manifest["records"] == {"read": 36, "kept": 34, "skipped": {"ip_address": 1, "no_user": 1}}
    assert (manifest["users"], manifest["tau"], manifest["settings"]["min_users"]) == (9, 0.8, 5)
    assert affinity.load(earlier).sites["users"].tolist() == [9, 9, 7, 5]


@pytest.mark.parametrize(
    ("content", "flags", "code", "message"),
    [
        (None, [], 3, "Found nothing at"),
        (b"who,host\nu,a.example\n", [], 3, "--user-column"),
        (LOG.encode(), ["--host-column", "url"], 3, "no column 'url'"),
        (b"user,host\nu,192.0.2.1\n", [], 3, "No usable records"),
        (gzip.compress(LOG.encode() * 9000)[:-30], [], 3, "log.csv is a truncated or corrupt gzip"),
        (b"PAR1 and no more", [], 3, "corrupt parquet"),
        (LOG.encode(), ["--top", "0", "--tau", "2"], 2, "or 'all', not '0'\n--tau must be a number from 0 to 1"),
        (LOG.encode(), ["--min-user", "3"], 2, "did you mean '--min-users'"),
        (LOG.encode(), ["--exclude-users", "a", "--exclude-users=b"], 2, "given 2 times"),
        (LOG.encode(), ["--table", "logs"], 2, "one of these"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_leaves_the_earlier_result(
    cli, earlier, tmp_path, content, flags, code, message
):
    before = snapshot(earlier)
    if content:
        (tmp_path / "log.csv").write_bytes(content)
    outcome = cli("run", tmp_path / "log.csv", "--out", earlier, *flags)
    assert (outcome.code, outcome.out, outcome.err.count("affinity: ")) == (code, "", 1)
    assert message in outcome.err
    assert snapshot(earlier) == before


def test_communities_keeps_the_settings_that_are_not_given_and_needs_no_java(cli, earlier, tmp_path):
    done = run_alone("communities", earlier, "--out", tmp_path / "k", "--communities", 1, JAVA_HOME=str(tmp_path))
    assert done.returncode == 0, done.stderr
    again = affinity.load(tmp_path / "k")
    assert [again.manifest[key] for key in ("method", "tau", "communities")] == ["paper", 0.8, 1]
    assert again.pairs.equals(affinity.load(earlier).pairs)
    assert cli("communities", earlier, "--out", tmp_path / "k", "--method", "adjusted").code == 0
    assert affinity.load(tmp_path / "k").method_settings.tau == "auto"


def test_missing_java_gets_a_plain_message(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    done = run_alone("run", tmp_path / "log.csv", "--out", tmp_path / "out", JAVA_HOME=str(tmp_path))
    assert done.returncode == 5
    assert "Spark needs Java 17" in done.stderr
    assert "Traceback" not in done.stderr


def test_flags_come_from_a_config_file_and_the_command_line_wins(cli, earlier, tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text(f'out = "{tmp_path / "out"}"\ntau = 0.9\ncommunities = 1\nweighted = true\n')
    assert cli("communities", earlier, "--config", config, "--communities", 3).code == 0
    settings = affinity.load(tmp_path / "out").method_settings
    assert (settings.tau, settings.communities, settings.weighted) == (0.9, 3, True)


def test_all_mistakes_in_a_config_file_are_reported_at_once(cli, tmp_path):
    (tmp_path / "settings.toml").write_text('min-user = 3\nweighted = "yes"\nstore = ["a"]\n')
    outcome = cli("run", "logs", "--out", tmp_path / "out", "--config", tmp_path / "settings.toml")
    assert outcome.code == 2
    assert "did you mean 'min-users'" in outcome.err
    assert "store takes one value" in outcome.err
    assert "weighted must be true or false" in outcome.err


@pytest.mark.parametrize("config", ["paper.toml", "example.toml"])
def test_the_shipped_settings_are_valid(cli, tmp_path, config):
    outcome = cli("run", tmp_path / "absent", "--out", tmp_path / "out", "--config", ROOT / "conf" / config)
    assert "Found nothing at" in outcome.err


def test_python_refuses_an_unknown_setting_and_a_pandas_frame(tmp_path):
    with pytest.raises(UsageError, match="did you mean 'min_users'"):
        affinity.run("logs", tmp_path, min_user=3)
    with pytest.raises(UsageError, match="Spark DataFrame"):
        affinity.count(pd.DataFrame())


@pytest.mark.spark
def test_the_demo_finds_its_planted_communities_without_noise(tmp_path):
    done = run_alone("demo", "--out", tmp_path / "demo")
    assert done.returncode == 0, done.stderr
    assert len(done.stderr.splitlines()) < 10
    assert "WARN" not in done.stderr
    assert f"Report: {tmp_path}/demo/report.html" in done.stdout
    found = [set(sites) for _, sites in affinity.load(tmp_path / "demo").communities.groupby("rank")["site"]]
    assert best_f1((set(planted["sites"]) for planted in planted_truth(DEMO)["communities"]), found) > 0.9


@pytest.mark.spark
@pytest.mark.parametrize(("victim", "code", "message"), [("jvm", 5, "JVM ended"), ("python", 130, "interrupted")])
def test_a_killed_jvm_or_ctrl_c_gets_one_message(tmp_path, victim, code, message):
    command = [sys.executable, "-m", "affinity", "demo", "--out", tmp_path / "demo"]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible) as process:
        assert any("Counting" in line for line in process.stderr)
        if victim == "jvm":
            process.children()[0].kill()
        else:
            process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, said.count("\n")) == (code, 1), said
    assert message in said


@pytest.mark.parametrize("rows", ["u,a.example", "u,a.example\nv,b.example"], ids=["one site", "no pair"])
def test_the_smallest_logs_give_a_result(spark, cli, tmp_path, rows):
    (tmp_path / "log.csv").write_text(f"user,host\n{rows}")
    outcome = cli("run", tmp_path / "log.csv", "--out", tmp_path / "out", "--min-users", 1)
    assert outcome.code == 0, outcome.err
    assert "0 edges, 0 communities" in outcome.out


@pytest.mark.parametrize(
    ("data", "flags", "known"),
    [
        (
            "groceries",
            ["--user-column", "basket", "--host-column", "item", "--level", "raw"],
            [("herbs", "root vegetables", 160, 1072, 69), ("berries", "whipped/sour cream", 327, 705, 89)],
        ),
        (
            "msweb",
            ["--user-column", "user", "--host-column", "vroot", "--level", "raw"],
            [("Internet Explorer", "Free Downloads", 9383, 10835, 5260)],
        ),
        ("proxy", [], [("amazon.fr", "images-amazon.com", 86, 100, 85), ("blogblog.com", "blogger.com", 90, 94, 90)]),
    ],
    ids=["groceries", "msweb", "proxy"],
)
def test_known_values_of_public_data(spark, shared, cli, tmp_path, data, flags, known):
    log = shared / "data" / f"{data}.csv.gz"
    assert cli("run", log, "--out", tmp_path, "--method", "paper", "--tau", 0.25, *flags).code == 0
    result = affinity.load(tmp_path)
    users, edges = result.sites.set_index("site")["users"], result.edges.set_index(["src", "dst"])
    for src, dst, src_users, dst_users, shared_users in known:
        assert (users[src], users[dst], edges["shared_users"][src, dst]) == (src_users, dst_users, shared_users)
        assert edges["affinity"][src, dst] == shared_users / src_users
