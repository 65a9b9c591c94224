"""Describe a column's date format without revealing any value."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice, takewhile

from dail_sql.readers.value_formats import YEAR_FIRST_DATE, YEAR_LAST_DATE
from dail_sql.schema import Column

_DATE_NAME = re.compile(r"date|time|day|month|_at$|_on$|[a-z]At$|created|updated|日期|时间", re.I)
_TIME = r"(?P<time>[ T]\d\d?:\d\d(?::\d\d)?)?(?:\.\d+)?(?: ?[AP]M|Z| ?[+-]\d\d:?\d*)?"
_YEAR_FIRST = re.compile(YEAR_FIRST_DATE + _TIME)
_YEAR_LAST = re.compile(YEAR_LAST_DATE + _TIME)
_NAMED_FORMATS = {
    "YYYY-MM": re.compile(r"(19|20)\d\d-(0\d|1[0-2])"),
    "YYYYMMDD": re.compile(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d"),
    "YYYYMM": re.compile(r"(19|20)\d\d(0\d|1[0-2])"),
    "Unix seconds": re.compile(r"(1\d|[6-9])\d{8}(\.\d+)?"),
    "Unix milliseconds": re.compile(r"1\d{12}"),
    "DD-Mon-YYYY": re.compile(r"\d\d?-[A-Za-z]{3}-\d{4}"),
    "D Month YYYY": re.compile(r"\d\d? [A-Za-z]{3,9} \d{4}"),
    "Month D, YYYY": re.compile(r"[A-Za-z]{3,9} \d\d?, \d{4}"),
}
_TERSE_DATE_NAME = re.compile(
    r"(?:^|[\W_])(?:dt|dte|ts|dob|mth|ym|ymd|per|period|epoch|from|to|since|until)(?:$|[\W_])"
    r"|dat$|datum|fecha|stamp|expir|modified|start|_end$",
    re.I,
)
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])"
_COMPACT_DAY = _COMPACT_DATE + r"(0[1-9]|[12]\d|3[01])"
_COMPACT_FORMATS = {
    "YYYYMMDD": re.compile(_COMPACT_DAY),
    "YYYYMMDDHHMMSS": re.compile(_COMPACT_DAY + r"[0-2]\d([0-5]\d){2}"),
    "YYYYMM": re.compile(_COMPACT_DATE),
    "Unix seconds": re.compile(r"1[2-9]\d{8}(\.\d+)?"),
    "Unix milliseconds": re.compile(r"1[2-9]\d{11}"),
    "Unix microseconds": re.compile(r"1[2-9]\d{14}"),
    "Unix nanoseconds": re.compile(r"1[2-9]\d{17}"),
}
_TICKS_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SECONDS_PER_YEAR = 365.2425 * 86_400
_MIN_UNNAMED_DATES = 6
_MAX_SHAPES = 4
_YEAR = re.compile(r"\d{4}")
_SHORT_YEAR = re.compile(r"^(\d\d?[-/.]\w{1,3}[-/.])(\d\d)\b")
_DATE_PART = re.compile(r"\d{4}|\d\d?|[A-Za-z]{3}[a-z]*")


def may_hold_dates(column: Column) -> bool:
    has_date_name = column.kind != "other" and bool(_DATE_NAME.search(column.name))
    return column.kind == "date" or has_date_name


def infer_date_format(column: Column, values: Iterable[str]) -> str:
    """Return a format such as "DD/MM/YYYY", or "" unless all sampled `values` match one."""
    sample = list(islice(filter(None, values), 300))
    if dates := _match_all(_YEAR_FIRST, sample):
        padded = all(len(date["month"] + date["day"]) == 4 for date in dates)
        return _build_format(("YYYY", "MM", "DD") if padded else ("YYYY", "M", "D"), dates[0])
    if dates := _match_all(_YEAR_LAST, sample):
        padded = all(len(date["first"] + date["second"]) == 4 for date in dates)
        day, month = ("DD", "MM") if padded else ("D", "M")
        orders = []
        if all(int(date["second"]) <= 12 for date in dates):
            orders.append(_build_format((day, month, "YYYY"), dates[0]))
        if all(int(date["first"]) <= 12 for date in dates):
            orders.append(_build_format((month, day, "YYYY"), dates[0]))
        return " or ".join(orders)
    formats = _NAMED_FORMATS.items() if may_hold_dates(column) else ()
    return next((name for name, pattern in formats if _match_all(pattern, sample)), "")


def infer_stored_date_format(column: Column, values: Collection[str]) -> str:
    """Like `infer_date_format`, but enough `values` prove a format that no name suggests."""
    has_date_name = may_hold_dates(column) or bool(_TERSE_DATE_NAME.search(column.name))
    if not has_date_name and len(values) < _MIN_UNNAMED_DATES:
        return infer_date_format(column, values)
    sample = list(islice(values, 300))
    date_format = next((n for n, p in _COMPACT_FORMATS.items() if _match_all(p, sample)), "")
    if has_date_name or not (date_format or sample[0].replace(".", "").isdigit()):
        return date_format or _infer_mixed_formats(sample, has_date_name=has_date_name)
    if date_format.startswith("Unix"):  # Serial numbers of the same width lie close together.
        years = [_convert_unix_time(value, date_format) for value in sample]
        return date_format if max(years) - min(years) > 0.1 else ""
    return date_format or infer_date_format(column, sample)


def _infer_mixed_formats(values: list[str], *, has_date_name: bool) -> str:
    """Return the format of each shape of date, joined by " or ", or "" if one has none."""
    column = Column("date", "date")
    if date_format := infer_date_format(column, values):
        return date_format
    if not has_date_name:  # 1.2.10 may be a version, whereas 23-OCT-10 is a date.
        return short if "Mon" in (short := _infer_short_format(values)) else ""
    by_shape = defaultdict(list)
    for value in values:
        by_shape[_DATE_PART.sub(lambda part: "Y" if _YEAR.match(part[0]) else "D", value)].append(
            value
        )
        if len(by_shape) > _MAX_SHAPES:
            return ""
    formats = [infer_date_format(column, g) or _infer_short_format(g) for g in by_shape.values()]
    return " or ".join(dict.fromkeys(formats)) if all(formats) else ""


def _infer_short_format(values: list[str]) -> str:
    """A two-digit year, if it is last, has the format of a four-digit one."""
    expanded = [_SHORT_YEAR.sub(r"\g<1>20\2", value) for value in values]
    return infer_date_format(Column("date", "date"), expanded).replace("YYYY", "YY")


def parse_year(value: str, date_format: str) -> int | None:
    """Return the year of a date in `date_format`, or None if `value` has none.

    >>> parse_year("12/31/2024", "MM/DD/YYYY"), parse_year("1700000000", "Unix seconds")
    (2024, 2023)
    """
    if date_format.startswith("Unix") and " or " not in date_format:
        with suppress(ValueError, OverflowError):
            return int(_convert_unix_time(value, date_format))
        return None
    match = None if "Unix" in date_format else _YEAR.search(value)
    return int(match[0]) if match else None


def _convert_unix_time(value: str, date_format: str) -> float:
    """Return the year with its fraction."""
    return 1970 + float(value) / _TICKS_PER_SECOND[date_format.split()[1]] / _SECONDS_PER_YEAR


def _match_all(pattern: re.Pattern[str], values: list[str]) -> list[re.Match[str]]:
    matches = list(takewhile(bool, map(pattern.fullmatch, values)))
    return list(filter(None, matches)) if len(matches) == len(values) else []


def _build_format(parts: tuple[str, str, str], date: re.Match[str]) -> str:
    date_format = date["separator"].join(parts)
    if not (time := date["time"]):
        return date_format
    return date_format + time[0] + ("HH:MM:SS" if time.count(":") == 2 else "HH:MM")
