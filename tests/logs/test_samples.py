"""Other projects' real logs."""

import pytest

from affinity.errors import InputError
from affinity.logs.settings import ReadSettings
from tests.logs.support import read

SAMPLES = {
    "cloudfront.log": ("w3c", {"cloudfront.net": 3, "example.com": 3}, {}),
    "iis-advanced.log": ("w3c", {"example.com": 2}, {"no_user": 1}),
    "squid.log": ("squid", {"cnn.com": 1, "nba.com": 1}, {}),
    "squid-with-junk.log": ("squid", {}, {"malformed": 16, "no_host": 484}),
    "vhost-combined.log": ("combined", {"example.com": 1}, {}),
    "vhost-with-junk.log": (
        "combined",
        {"example.org": 82, "example.com": 87},
        {"ip_address": 181, "malformed": 48, "single_label": 102},
    ),
    "zeek-dns.log": ("zeek", {"berkeley.edu": 3}, {}),
    "zeek-http-connect.log": ("zeek", {"newegg.com": 1}, {}),
    "zeek-http-escapes.log": ("zeek", {"ut.ee": 1}, {}),
    "zeek-http.jsonl": ("zeek", {"testmyids.com": 1}, {}),
    "zeek-http.log": ("zeek", {"wikimedia.org": 14}, {}),
    "zeek-ssl-concatenated.log": ("zeek", {"mozilla.org": 4}, {"no_host": 6}),
    "zeek-ssl.jsonl": ("zeek", {"taosecurity.com": 2}, {"no_host": 2}),
}
WITHOUT_HOSTS = ["combined-no-host.log", "iis-no-host.log"]


def test_no_sample_is_left_out(shared):
    names = {path.name for path in (shared / "logs").iterdir() if path.suffix in (".log", ".jsonl")}
    assert names == {*SAMPLES, *WITHOUT_HOSTS}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(shared, name):
    result = read(shared / "logs" / name, by_day=True)
    assert (result.tally.columns["format"], result.sites, result.skipped) == SAMPLES[name]


@pytest.mark.parametrize("name", WITHOUT_HOSTS)
def test_a_log_with_no_host_is_refused(shared, name):
    with pytest.raises(InputError, match=f"{name} is a .* log with no host"):
        read(shared / "logs" / name)


@pytest.mark.parametrize(("name", "line"), [("squid-with-junk.log", 1), ("vhost-with-junk.log", 2)])
def test_junk_fails_the_run(shared, name, line):
    with pytest.raises(InputError, match=f"{name} has .* the first at line {line}:"):
        read(shared / "logs" / name).tally.check(ReadSettings())
