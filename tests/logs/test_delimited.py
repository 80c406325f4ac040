import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affinity.errors import InputError, LimitError
from affinity.logs import text
from affinity.logs.settings import ReadSettings
from tests.logs.support import read

CLEAN = "user,host,bytes\nzoë,a.com,1\n007,b.org,2\n"
SPELLINGS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n \n,,\n"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "letter case": CLEAN.replace("user,host,bytes", "USER,Host, Bytes "),
    "title": 'Proxy report, "January\nsep=,\n\n' + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "all quoted": '"user","host","bytes"\n"zoë","a.com","1"\n"007","b.org","2"\n',
    "another order": "bytes,host,user\n1,a.com,zoë\n2,b.org,007\n",
    "joined with cat": CLEAN.replace("007", "user,host,bytes\n007"),
    "joined with marks": "\ufeff" + CLEAN.replace("007", "\ufeffuser,host,bytes\n007"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_as_the_clean_file(spelling):
    result = read(SPELLINGS[spelling])
    assert (result.visits, result.bytes, result.skipped) == ([("zoë", "a.com"), ("007", "b.org")], [1, 2], {})


def test_another_encoding_is_asked_for_and_not_guessed():
    data = CLEAN.encode("cp1252")
    assert read(data, encoding="cp1252").visits == read(CLEAN).visits
    with pytest.raises(InputError, match=r"line 2.*--encoding"):
        read(data).tally.check(ReadSettings())


CELLS = st.text('ab ,;"\n\r', max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=30), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_whatever_the_csv_module_writes_is_read_back(rows, quoting):
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([("user", "note", "host"), *rows])
    expected = [(user.strip(), host.strip()) for user, _, host in rows if user.strip() and host.strip()]
    for block_bytes in (32, 1 << 20):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(text, "BLOCK_BYTES", block_bytes)
            result = read(file.getvalue(), level="raw")
        assert (result.visits, result.tally.damage) == (expected, {})


@pytest.mark.parametrize("later", ["u,c.net,z\n", 'u,c.net,"z"\n'])
def test_an_unclosed_quote_fails_the_run(later):
    with pytest.raises(InputError, match=r"day.csv, line 4: a quote .* never closed"):
        read('user,host,note\nu,a.com,"x\ny"\nu,b.org,"oops\n' + later, name="day.csv")


def test_a_quote_inside_a_cell_is_a_character():
    assert read('user,note,host\nu,5" disk,a.com\nv,7" disk,b.org\n').visits == [("u", "a.com"), ("v", "b.org")]


@pytest.mark.parametrize("delimiter", ["|", ",", "\t", "\x01"])
def test_a_stray_quote_in_a_headerless_file_stays_on_its_line(delimiter):
    log = 'u|"x|a.com\nv|y"|b.org\n"w"|"p|q"|"c.net"\n'.replace("|", delimiter)
    assert read(log, user_column=1, host_column=3).visits == [("u", "a.com"), ("v", "b.org"), ("w", "c.net")]


def test_a_delimiter_may_be_long():
    assert read("u|+|a|b|+|a.com\n", user_column=1, host_column=3, delimiter="|+|").visits == [("u", "a.com")]


def test_positions_work_under_a_header_too():
    result = read(CLEAN, user_column=1, host_column=2, level="raw")
    assert result.visits == [("zoë", "a.com"), ("007", "b.org")]


def test_a_shifted_row_is_malformed_rather_than_misread():
    result = read("u|x|a.com\nv|x|y.com|b.org\nw|x|c.net\nz|x\n", user_column=1, host_column=3)
    assert (result.sites, result.tally.damage["log"].line) == ({"a.com": 1, "c.net": 1}, 2)


@pytest.mark.parametrize(
    ("log", "settings", "message"),
    [
        ("msisdn,imsi,host\n1,2,a.com\n", {}, "could be in msisdn or imsi. Choose one with --user-column"),
        ("user,host,host\nu,a.com,b.org\n", {}, "give its position with --host-column"),
        ("basket,item\n1,milk\n", {}, "It has: basket, item. Give --user-column and --host-column"),
        ("user,host\nu,a.com\n", {"bytes_column": "octets"}, "no column 'octets' for --bytes-column"),
        ("who,host\nu,a.com\n", {"user_column": "whom"}, "no column 'whom' for --user-column. It has: who, host"),
        ("1|a.com\n", {"user_column": 1, "host_column": 9}, "columns 1 to 2"),
        ("some prose\nand more\n", {}, "no known format"),
    ],
)
def test_what_cannot_be_decided_is_asked(log, settings, message):
    with pytest.raises(InputError, match=message):
        read(log, **settings)


@pytest.mark.parametrize(
    "log",
    [
        "alice,milk\nbob,tea\n",
        "alice|7|http://a.com/secret\n",
        "alice,a.com\n",
        "alice,milk\nbob,7up\n",
        "alice,wpad\nbob,a.com\n",
        "alice,NULL\nbob,12\n",
        "alice,client,GET\nbob,admin,GET\n",
        "alice,user,site,http://a.com/\n",
    ],
)
def test_a_first_record_is_never_shown_as_a_header(log):
    with pytest.raises(InputError, match="positions from 1") as refusal:
        read(log)
    assert "alice" not in str(refusal.value)


def test_limits():
    with pytest.raises(LimitError, match="line longer than the limit"):
        read("user,host\n" + "x" * (text.MAX_LINE_BYTES + 1) + "\n")
    with pytest.raises(LimitError, match="10,002 columns"):
        read("user,host" + ",c" * 10_000 + "\n")


def test_joined_files_with_their_columns_in_another_order_are_refused():
    with pytest.raises(InputError, match="line 3: a second header"):
        read("user,host\njo.lee,a.com\nHost,User\nb.org,jo.lee\n")


def test_by_position_a_header_of_unusual_names_is_no_record():
    result = read("who,what,octets\n1,milk,5\n", user_column=1, host_column=2, bytes_column="octets", level="raw")
    assert (result.visits, result.bytes, result.tally.read) == ([("1", "milk")], [5], 1)


def test_a_row_that_may_be_a_record_never_names_the_columns():
    result = read("alice,wpad\nbob,a.com\n", user_column=1, host_column=2)
    assert (result.visits, result.tally.columns["user"]) == ([("bob", "a.com")], "1")


def test_a_user_agents_semicolons_are_not_the_delimiter():
    assert read("u|a.com|Moz (a; b; c; d)\n" * 3, user_column=1, host_column=2).sites == {"a.com": 3}


def test_a_shippers_own_host_is_not_taken_for_the_site():
    log = "host,sourcetype,src_ip,url\nproxy.corp.com,squid,10.0.0.1,http://a.com/\n"
    with pytest.raises(InputError, match="could be in host or url"):
        read(log)
    assert read(log.replace("sourcetype", "kind")).sites == {"corp.com": 1}
