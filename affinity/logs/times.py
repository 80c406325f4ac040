"""The day of each record, counted from 1970-01-01 in --timezone.

A time with no offset is already in that zone, so its day is the date as written.
"""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from affinity.logs import arrays

NO_DAY = np.iinfo(np.int32).min
DAY_SECONDS = 86_400
QUARTER_HOUR = 900  # clocks change only on one
# Epoch times are believed from 1973 to 2128. Within that range, the size of a number tells its unit.
EARLIEST, LATEST = 10**8, 5 * 10**9
MONTHS = arrays.texts(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"])
YEAR, MONTH, DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
MONTH_NAME = r"(?P<name>[a-z]{3})[a-z]*\.?"
CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::[0-6]\d(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
ZONE = r" ?(?P<zone>z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
SPELLINGS = (
    rf"{YEAR}[-/.]{MONTH}[-/.]{DAY}(?:[t _]+{CLOCK}{ZONE})?",
    rf"\[?{WEEKDAY}{DAY}[-/ ]{MONTH_NAME}[-/ ]{YEAR}(?:[: ]{CLOCK}{ZONE})?\]?",
    rf"{WEEKDAY}{MONTH_NAME} +{DAY},? {YEAR}(?:,? {CLOCK}{ZONE})?",
    rf"{WEEKDAY}{MONTH_NAME} +{DAY} {CLOCK}{ZONE} {YEAR}",
    rf"{YEAR}(?P<month>\d\d)(?P<day>\d\d)[t ]?(?P<hour>\d\d)(?P<minute>\d\d)[0-6]\d(?:\.\d+)?{ZONE}",
)
BY_DATE_ORDER = {
    order: (rf"{first}[-/.]{second}[-/.]{YEAR}(?:,?[t _]+{CLOCK}{ZONE})?",)
    for order, first, second in (("dmy", DAY, MONTH), ("mdy", MONTH, DAY))
}
SCIENTIFIC = r"^\d\.\d{6,}[eE]\+?\d\d?$"  # as Java writes a double; a spreadsheet keeps too few digits
AMBIGUOUS = r"^\s*\d\d?[-/.]\d\d?[-/.]\d\d"


def parse_days(times: pa.Array, timezone: str, date_order: str | None = None) -> np.ndarray:
    """int32, with NO_DAY for a time that is missing or unreadable."""
    kind = times.type
    if pa.types.is_dictionary(kind):
        positions, distinct = arrays.encode(times)
        return arrays.spread(parse_days(distinct, timezone, date_order), positions, NO_DAY)
    if pa.types.is_date(kind):
        return arrays.to_numpy(times.cast(pa.date32(), safe=False).view(pa.int32()), NO_DAY)
    if pa.types.is_timestamp(kind):
        seconds = arrays.to_numpy(times.view(pa.int64())) // {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
        known = arrays.to_numpy(times.is_valid()) & (np.abs(seconds) < 2 * LATEST)
        return _days(seconds, known, timezone if kind.tz else "UTC")
    if pa.types.is_decimal(kind):
        times = times.cast(pa.string())
    elif pa.types.is_floating(kind):
        numbers = arrays.to_numpy(times)
        return _days_of_numbers(np.where(np.abs(numbers) < 9e18, numbers, 0).astype(np.int64), timezone)
    elif pa.types.is_integer(kind):
        return _days_of_numbers(arrays.to_numpy(times).astype(np.int64, copy=False), timezone)
    return _days_of_text(arrays.as_text(times), timezone, date_order)


def why_unreadable(time: pa.Array) -> str:
    """Of one time that has no day. The value itself is never shown: it may come from the wrong column."""
    if arrays.matches(arrays.as_text(time), AMBIGUOUS).any():
        return (
            "a date such as 01/02/2024 may begin with the day or the month, and needs --date-order and a year in full"
        )
    return "the time is missing, or not an epoch, ISO 8601 or yyyyMMddHHmmss (see --time-column)"


def _days(seconds: np.ndarray, known: np.ndarray, timezone: str) -> np.ndarray:
    if timezone != "UTC":
        # Not Arrow's local_timestamp, which needs a zone database on every worker's system.
        zone = datetime.strptime(timezone, "%z").tzinfo if timezone[0] in "+-" else ZoneInfo(timezone)
        positions, quarters = arrays.encode(arrays.to_arrow(np.where(known, seconds, 0) // QUARTER_HOUR))
        offsets = [datetime.fromtimestamp(quarter * QUARTER_HOUR, zone).utcoffset() for quarter in quarters.to_pylist()]
        seconds = seconds + np.array(offsets, "timedelta64[s]").astype(np.int64)[positions]
    return np.where(known, seconds // DAY_SECONDS, NO_DAY).astype(np.int32)


def _days_of_numbers(numbers: np.ndarray, timezone: str) -> np.ndarray:
    seconds = numbers
    while (finer := seconds >= LATEST).any():
        seconds = np.where(finer, seconds // 1000, seconds)
    days = _days(seconds, seconds >= EARLIEST, timezone)
    # yyyyMMdd, and the same followed by HHmm, HHmmss or HHmmssSSS. As epochs these would all fall before 1977.
    for clock in (1, 10**4, 10**6, 10**9):
        compact = (numbers >= 1970_00_00 * clock) & (numbers < 2100_00_00 * clock)
        if compact.any():
            dates = numbers[compact] // clock
            days[compact] = _civil_days(dates // 10_000, dates // 100 % 100, dates % 100)
    return days


def _days_of_text(times: pa.Array, timezone: str, date_order: str | None) -> np.ndarray:
    days = np.full(len(times), NO_DAY, np.int32)
    numeric = arrays.matches(times, r"^ *(\d{1,18}|[1-8]\d{18})(\.\d*)? *$")
    if numeric.any():
        whole = pc.ascii_trim(arrays.select(times, numeric), " ")
        data, offsets = arrays.text_bytes(whole)
        points = np.append(np.flatnonzero(data == ord(".")), len(data))
        whole = arrays.cut(data, offsets[:-1], np.minimum(points[np.searchsorted(points, offsets[:-1])], offsets[1:]))
        days[numeric] = _days_of_numbers(arrays.to_numpy(whole.cast(pa.int64())), timezone)
    if not numeric.all():
        positions, distinct = arrays.encode(arrays.select(times, ~numeric))
        days[~numeric] = arrays.spread(_days_of_dates(distinct, timezone, date_order), positions, NO_DAY)
    return days


def _days_of_dates(dates: pa.Array, timezone: str, date_order: str | None) -> np.ndarray:
    for zone in (None, "UTC"):
        try:
            dates[:1].cast(pa.timestamp("us", zone))  # a cast that fails is slow, so try one value first
            return parse_days(dates.cast(pa.timestamp("us", zone)), timezone)
        except pa.ArrowInvalid:
            continue
    dates = pc.ascii_lower(pc.ascii_trim_whitespace(dates))
    days, left = np.full(len(dates), NO_DAY, np.int32), np.ones(len(dates), bool)
    for spelling in (*BY_DATE_ORDER.get(date_order or "", ()), *SPELLINGS):
        fits = left & arrays.matches(dates, f"^{spelling}$")
        if fits.any():
            days[fits] = _days_of_parts(pc.extract_regex(arrays.select(dates, fits), f"^{spelling}$"), timezone)
            left &= ~fits
        if not left.any():
            return days
    scientific = arrays.matches(dates, SCIENTIFIC)
    days[scientific] = parse_days(arrays.select(dates, scientific).cast(pa.float64()), timezone)
    return days


def _days_of_parts(parts: pa.StructArray, timezone: str) -> np.ndarray:
    names = {field.name for field in parts.type}

    def holds(name: str, *words: str) -> np.ndarray:
        return arrays.is_in(parts.field(name), arrays.texts(words)) if name in names else np.zeros(len(parts), bool)

    def number(name: str) -> np.ndarray:
        return arrays.to_numpy(pc.ascii_lpad(parts.field(name), 1, "0").cast(pa.int64()))

    month = number("month") if "month" in names else arrays.to_numpy(pc.index_in(parts.field("name"), MONTHS), -1) + 1
    days = _civil_days(number("year"), month, number("day"))
    hour, minute = number("hour"), number("minute")
    known = (days != NO_DAY) & (hour <= 24) & (minute < 60)
    hour = np.where(holds("half", "am", "pm"), hour % 12 + 12 * holds("half", "pm"), hour)
    offset = (number("zone_hour") * 60 + number("zone_minute")) * np.where(holds("sign", "-"), -1, 1)
    seconds = days.astype(np.int64) * DAY_SECONDS + (hour * 60 + minute - offset) * 60
    local = holds("zone", "") & holds("sign", "")
    return np.where(local, _days(seconds, known, "UTC"), _days(seconds, known, timezone))


def _civil_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    real = (year > 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(real, first + day - 1, NO_DAY).astype(np.int32)
