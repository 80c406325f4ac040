import dataclasses
import pickle

import pytest

from affinity.errors import InputError, UsageError
from affinity.logs.cleaning import Cleaner
from affinity.logs.lists import parse_list
from affinity.logs.settings import ReadSettings
from tests.logs.support import cleaner_for, read

LOG = "user,host\nkim,www.a.com\nkim,b.org\n007,cdn.c.net\n7,d.com\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / f"list{len(list(tmp_path.iterdir()))}.txt"
        path.write_text(text)
        return str(path)

    return save


@pytest.mark.parametrize(
    "data",
    [
        b"007\nJo Lee",
        b"\xef\xbb\xbfUser ID\r\n 007 \r\n\r\nJo Lee\r\n",
        b'Opted out in May,,\n,,\nmsisdn,,\n"007",,\n# since June\n"Jo Lee",,\n',
        b"since;subscriber;why\n2024;007;asked\n;Jo Lee;\n",
        b"007  # asked in May, by phone\nJo Lee\n",
        "user\n007\nJo Lee\n".encode("utf-16"),
    ],
)
def test_lists_as_people_save_them(data):
    assert parse_list("list", data) == ["007", "Jo Lee"]


def test_a_second_column_is_refused_without_showing_it():
    with pytest.raises(InputError, match="list, line 2: expected one entry") as refusal:
        parse_list("list", b"kim\nlee,secret\n")
    assert "secret" not in str(refusal.value)


def test_excluded_sites_come_from_a_list_or_a_file(saved):
    for given in ("A.com, https://c.net/", ["a.com", "c.net"], saved("site\nwww.a.com\n*.c.net\n")):
        result = read(LOG, exclude_sites=given)
        assert (result.sites, result.skipped) == ({"b.org": 1, "d.com": 1}, {"excluded_site": 2})


def test_an_opt_out_holds_however_its_accents_are_written(saved):
    assert read("user,host\nzo\u00eb,a.com\n", exclude_users=saved("zoe\u0308\n")).skipped == {"excluded_user": 1}


def test_an_empty_list_of_users_is_noted(saved):
    assert "lists no users" in read(LOG, exclude_users=saved("")).tally.notes.pop()


def test_a_mistyped_file_is_not_taken_for_a_site():
    with pytest.raises(FileNotFoundError):
        cleaner_for(exclude_sites="trackers.txt")
    for given in ("trackers", "lists/trackers"):
        with pytest.raises(UsageError, match="neither a file nor a site"):
            cleaner_for(exclude_sites=given)


def test_excluded_users_stay_out_of_the_settings(saved):
    path = saved("007\n")
    result = read(LOG, exclude_users=path)
    assert (result.users, result.skipped) == (["kim", "kim", "7"], {"excluded_user": 1})
    cleaner = pickle.loads(pickle.dumps(cleaner_for(exclude_users=path)))
    assert "007" not in str(dataclasses.asdict(cleaner.settings)).replace(path, "")


@pytest.mark.parametrize(
    "aliases",
    ["c.net,b.org\nb.org,a.com\n", "Site;Alias\na.com;www.b.org\na.com;c.net\n", "c.net a.com\nb.org\ta.com\n"],
)
def test_aliases_merge_sites(saved, aliases):
    assert read(LOG, aliases=saved(aliases)).sites == {"a.com": 3, "d.com": 1}
    assert cleaner_for(aliases=saved(aliases), exclude_sites="d.com").aliases == {"b.org": "a.com", "c.net": "a.com"}


def test_excluding_a_site_excludes_its_aliases(saved):
    assert read(LOG, aliases=saved("b.org,a.com\n"), exclude_sites="a.com").sites == {"c.net": 1, "d.com": 1}
    assert read(LOG, aliases=saved("b.org,Brand\nc.net,Brand\n"), exclude_sites="c.net").sites["Brand"] == 1


@pytest.mark.parametrize(
    ("aliases", "message"),
    [
        ("a.com,b.org\nb.org,a.com\n", "lead back to it"),
        ("a.com,b.org\nwww.a.com,c.net\n", "line 2: a.com is already an alias of b.org"),
        ("a.com\n", "line 1: expected an alias and its site"),
        ("10.0.0.1,a.com\n", "line 1: expected a site"),
    ],
)
def test_wrong_aliases_are_refused(saved, aliases, message):
    with pytest.raises(InputError, match=message):
        cleaner_for(aliases=saved(aliases))


HOSTS = "user,host\nu,a.com\nu,ads.a.com\nu,eu.ads.a.com\nu,bads.a.com\nu,d1.cdn.net\nu,d2.cdn.net\n"


def test_an_entry_for_part_of_a_domain_leaves_the_rest(saved):
    result = read(HOSTS, exclude_sites="ads.a.com", aliases=saved("d1.cdn.net,a.com\n"))
    assert (result.sites, result.skipped) == ({"a.com": 3, "cdn.net": 1}, {"excluded_site": 2})


def test_an_excluded_host_takes_those_under_it():
    assert read(HOSTS, exclude_sites="*.cdn.net,ads.a.com", level="host").sites == {"a.com": 1, "bads.a.com": 1}


def test_part_of_a_domain_cannot_be_taken_from_stored_domains():
    settings = ReadSettings(exclude_sites="sites.txt")
    with pytest.raises(UsageError, match=r"ads\.a\.com is part of one"):
        Cleaner(settings, lambda _: b"www.b.org\nads.a.com\n", requests_column="requests")


def test_a_rounded_opt_out_is_refused():
    with pytest.raises(InputError, match="spreadsheet has rounded"):
        parse_list("list", b"msisdn\n8.6138E+12\n")
