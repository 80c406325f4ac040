"""Users, sizes and times, as text and as typed columns."""

import datetime
import decimal
import zoneinfo

import numpy as np
import pyarrow as pa
import pytest

from affinity.errors import InputError, UsageError
from affinity.logs.settings import ReadSettings
from affinity.logs.sizes import UNREADABLE, parse_sizes
from affinity.logs.times import NO_DAY, parse_days
from tests.logs.support import read, read_table


def days(values, timezone="UTC"):
    return [None if day == NO_DAY else str(np.datetime64(int(day), "D")) for day in parse_days(values, timezone)]


def test_ids_are_text():
    ids = ["007", "7", "12345678901234567890", "12345678901234567891", "1e3"]
    assert read("user,host\n" + "".join(f" {user} ,a.com\n" for user in ids)).users == ids


def test_nobody_is_not_one_giant_user():
    assert read('user,host\n,a.com\n-,a.com\n" ",a.com\n\\N,a.com\nNULL,a.com\n').skipped == {"no_user": 5}
    users = pa.array([None, "", " - ", "u"])
    for column in (users, users.dictionary_encode(), users.cast(pa.large_string())):
        result = read_table({"user": column, "host": ["a.com"] * 4})
        assert (result.users, result.skipped) == (["u"], {"no_user": 3})


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.float64(), pa.decimal128(20, 0)])
def test_numeric_ids_read_as_in_a_csv(kind):
    users = pa.array([7, None, 8613800138000], kind)
    assert read_table({"user": users, "host": ["a.com"] * 3}).users == ["7", "8613800138000"]


def test_ids_that_floats_have_rounded_are_refused():
    with pytest.raises(InputError, match="floating-point"):
        read_table({"user": [1.2345678901234567e19], "host": ["a.com"]})


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(16), pa.uuid()])
def test_binary_ids_are_untouched(kind):
    ids = [b" \xff" + b"\n" * 14, b"\0" * 16]
    assert read_table({"user": pa.array(ids, kind), "host": ["a.com"] * 2}).users == ids


def test_sizes():
    spelled = {"12": 12, "-": 0, "": 0, None: 0, "-1": 0, " 7 ": 7, "1,234": 1234, "1234.0": 1234, "1.234.567": 1234567}
    spelled |= {"1e+05": 100_000} | dict.fromkeys(["1.234", "0x10", "big", "9" * 30], UNREADABLE)
    assert parse_sizes(pa.array(list(spelled))).tolist() == list(spelled.values())
    assert parse_sizes(pa.array([3.0, None, float("nan"), -1, float("inf")])).tolist() == [3, 0, 0, 0, UNREADABLE]


# All are 2024-02-29 23:59:59 UTC, and so a day later in Tokyo.
INSTANTS = ["1709251199", "1709251199.999", "1709251199999", "1709251199999999", "1709251199999999999"]
INSTANTS += ["2024-02-29T23:59:59Z", "2024-03-01 01:59:59.5+02:00", "2024-02-29T18:59:59.123456789-0500"]
INSTANTS += ["01/Mar/2024:00:59:59 +0100", "Thu, 29 Feb 2024 23:59:59 GMT", "2024-02-29 23:59:59 UTC"]
LOCAL = ["20240229235959", "202402292359", "20240229235959999", "20240229", "2024-02-29", "2024-02-29 23:59:59"]
LOCAL += ["2024/2/29 11:59 PM", "Thu Feb 29 23:59:59 2024", "29-Feb-2024", "February 29, 2024"]


@pytest.mark.parametrize(
    ("timezone", "day"), [("UTC", "2024-02-29"), ("Asia/Tokyo", "2024-03-01"), ("+00:30", "2024-03-01")]
)
def test_time_spellings_alone_and_mixed(timezone, day):
    expected = [day] * len(INSTANTS) + ["2024-02-29"] * len(LOCAL)
    assert days(pa.array(INSTANTS + LOCAL), timezone) == expected
    assert [days(pa.array([time]), timezone)[0] for time in INSTANTS + LOCAL] == expected


def test_typed_times():
    moment = datetime.datetime(2024, 2, 29, 23, 59, 59)
    assert days(pa.array([moment, None], pa.timestamp("ns", "UTC")), "Asia/Tokyo") == ["2024-03-01", None]
    for value in (moment, moment.date(), 20240229235959):
        assert days(pa.array([value]), "Asia/Tokyo") == ["2024-02-29"]
    for value in (1709251199, 1709251199.9, decimal.Decimal("1709251199.9")):
        assert days(pa.array([value, None]), "Asia/Tokyo") == ["2024-03-01", None]


def test_days_follow_summer_time_as_zoneinfo_does():
    seconds = np.random.default_rng(0).integers(1_600_000_000, 1_750_000_000, 3000)
    zone = zoneinfo.ZoneInfo("America/Sao_Paulo"), zoneinfo.ZoneInfo("Europe/Paris")
    for one in zone:
        expected = [str(datetime.datetime.fromtimestamp(second, one).date()) for second in seconds.tolist()]
        assert days(pa.array(seconds), one.key) == expected


def test_what_is_no_time_gets_no_day():
    assert set(days(pa.array(["", None, "-", "0", "45351.5", "2023-02-29", "20241301", "12:00:00", "9" * 25]))) == {
        None
    }


def test_an_ambiguous_date_is_refused_but_only_if_days_matter():
    log = "user,time,host\nu,01/02/2024 10:00,a.com\n"
    assert read(log).tally.kept == 1
    with pytest.raises(InputError, match=r"line 2: .* may begin with the day or the month"):
        read(log, by_day=True).tally.check(ReadSettings())


def test_a_window_includes_both_ends():
    log = "user,date,time,host\n" + "".join(f"u{day},2024-01-0{day},23:59:59,a.com\n" for day in range(1, 6))
    result = read(log, from_="2024-01-02", to="2024-01-04")
    assert (result.users, result.skipped) == (["u2", "u3", "u4"], {"outside_window": 2})
    with pytest.raises(InputError, match="Give --time-column"):
        read("user,host\nu,a.com\n", from_="2024-01-02")


@pytest.mark.parametrize("folders", ["day=2024-01-02", "dt=20240102/hour=3", "year=2024/month=1/day=2"])
def test_a_partition_gives_the_day_that_a_file_lacks(folders):
    name = f"/logs/{folders}/part-0"
    assert read("user,host\nu,a.com\n", name, by_day=True).days == ["2024-01-02"]
    assert read_table({"user": ["u"], "host": ["a.com"]}, name, by_day=True).days == ["2024-01-02"]
    assert read("user,host,time\nu,a.com,2024-01-01 23:59\n", name, by_day=True).days == ["2024-01-01"]


def test_a_partition_may_be_the_host():
    assert read_table({"user": ["u"]}, "/logs/host=www.a.com%3A443/part-0").visits == [("u", "a.com")]


def test_all_wrong_settings_are_reported():
    with pytest.raises(UsageError) as refusal:
        ReadSettings(timezone="Mars/Base", encoding="rot13", from_="01/02/2024", delimiter='"', format="xml")
    assert len(str(refusal.value).splitlines()) == 5
    with pytest.raises(UsageError, match="is after"):
        ReadSettings(from_="2024-02-01", to="2024-01-01")


def test_a_partition_never_outranks_a_column():
    result = read("client_ip,url\n10.0.0.1,a.com\n", "/logs/user=etl/host=proxy.corp.com/part-0")
    assert result.visits == [("10.0.0.1", "a.com")]


def test_what_other_programs_write_for_nothing_is_nobody():
    assert read("user,host\nnan,a.com\nNone,a.com\nNA,a.com\nN/A,a.com\nNan,a.com\n").users == ["Nan"]


def test_ids_that_a_spreadsheet_has_rounded_are_refused():
    with pytest.raises(InputError, match="spreadsheet has rounded"):
        read("user,host\n12,a.com\n8.6138E+12,a.com\n")
    assert read("user,host\n+8613800138000,a.com\nQxE+12,a.com\n").users == ["+8613800138000", "QxE+12"]


def test_the_order_of_a_date_may_be_stated():
    log = "user,time,host\nu,01/02/2024 10:00,a.com\nu,3.2.2024,a.com\n"
    assert read(log, by_day=True, date_order="dmy").days == ["2024-02-01", "2024-02-03"]
    assert read(log, by_day=True, date_order="mdy").days == ["2024-01-02", "2024-03-02"]


def test_an_epoch_may_be_a_java_double_but_not_a_rounded_one():
    assert days(pa.array(["1.709251199123E9", "1.70925E+12"])) == ["2024-02-29", None]


def test_sizes_can_be_done_without():
    assert read("user,host,size\nu,a.com,1.2 KB\n", bytes_column="none").visits == [("u", "a.com")]
    assert read_table({"user": ["u"], "host": ["a.com"], "size": [[3, 4]]}).visits == [("u", "a.com")]
