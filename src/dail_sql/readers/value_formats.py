"""Number and date formats, each with a parser that normalizes a value for a SQL cast."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Literal, NamedTuple

# The two numeric date layouts. `first` and `second` are the day and the month, in either order.
YEAR_FIRST_DATE = r"(?P<year>\d{4})(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator)(?P<day>\d\d?)"
YEAR_LAST_DATE = (
    r"(?P<first>\d\d?)(?P<separator>[-/.])(?P<second>\d\d?)(?P=separator)(?P<year>\d{4})"
)

_TIME = r"(?:(?:T|,? )(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6})0*)?)?(?: ?([AaPp])[Mm])?)?"
_YEAR_LAST = re.compile(YEAR_LAST_DATE + _TIME, re.A)
_YEAR_FIRST = re.compile(YEAR_FIRST_DATE + _TIME, re.A)
_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d|{_ISO_TIME}", re.A)
_ISO_ZONED = re.compile(rf"{_ISO_TIME}(Z|[+-]\d\d(:?\d\d)?)", re.A)
_MONTH_NAME_FORMATS = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


class ValueFormat(NamedTuple):
    kind: Literal["boolean", "number", "date", "zoned"]
    parse: Callable[[str], str]
    """Raises ValueError for a value in another format."""
    option: str = ""
    """The marked `FileOptions` argument that selects this format over a conflicting one."""


def _build_number_format(decimal_separator: str, group_separator: str) -> ValueFormat:
    fraction = rf"\{decimal_separator}[0-9]+"
    plain_pattern = re.compile(rf"-?(0|[1-9][0-9]*)({fraction})?")
    formatted_pattern = re.compile(
        r"(?!\+[0-9]{7,}$|([0-9]+\.){3}[0-9]+$)"  # A telephone number, an IP address.
        r"[-+−]?("
        rf"(0|[1-9][0-9]*)({fraction})?([eE][-+][0-9]{{1,3}})?|[0-9]?{fraction}([eE][0-9]{{1,3}})?"
        rf"|[1-9][0-9]{{0,2}}([{group_separator}'’\xa0\u202f][0-9]{{3}})+({fraction})?"
        rf"|[1-9][0-9]{{0,2}}( [0-9]{{3}})+{fraction})"
    )
    removed = dict.fromkeys(f"{group_separator}'’\xa0\u202f ")
    translation = str.maketrans({decimal_separator: ".", "−": "-"} | removed)

    def parse(value: str) -> str:
        if plain_pattern.fullmatch(value):
            return value.replace(decimal_separator, ".")
        if formatted_pattern.fullmatch(value):
            return value.removeprefix("+").translate(translation)
        raise ValueError

    return ValueFormat("number", parse, f"`decimal={decimal_separator!r}`")


def _parse_boolean(value: str) -> str:
    if value.lower() not in ("true", "false"):
        raise ValueError
    return value.lower()


def _require_match(pattern: re.Pattern[str], value: str) -> re.Match[str]:
    if match := pattern.fullmatch(value):
        return match
    raise ValueError


def _format_datetime(match: re.Match[str], month: str, day: str) -> str:
    hour, minute, second, fraction, meridiem = match.groups("")[4:]
    date_fields = int(match["year"]), int(month), int(day)
    if not hour:
        return str(date(*date_fields))
    hours = int(hour) % 12 + (12 if meridiem in "Pp" else 0) if meridiem else int(hour)
    time_fields = hours, int(minute), int(second or 0), int(fraction.ljust(6, "0"))
    return str(datetime(*date_fields, *time_fields))


def _parse_year_first(value: str) -> str:
    if _ISO.fullmatch(value):
        datetime.fromisoformat(value)
        return value
    match = _require_match(_YEAR_FIRST, value)
    return _format_datetime(match, month=match["month"], day=match["day"])


def _parse_day_first(value: str) -> str:
    match = _require_match(_YEAR_LAST, value)
    return _format_datetime(match, month=match["second"], day=match["first"])


def _parse_month_first(value: str) -> str:
    match = _require_match(_YEAR_LAST, value)
    if match["separator"] == ".":  # Locales that use this separator put the day first.
        raise ValueError
    return _format_datetime(match, month=match["first"], day=match["second"])


def _parse_zoned(value: str) -> str:
    return str(datetime.fromisoformat(_require_match(_ISO_ZONED, value)[0]))


def _build_date_format(date_format: str) -> ValueFormat:
    def parse(value: str) -> str:
        return str(datetime.strptime(value, date_format)).removesuffix(" 00:00:00")

    return ValueFormat("zoned" if "%z" in date_format else "date", parse)


DECIMAL_POINT, _DECIMAL_COMMA = _build_number_format(".", ","), _build_number_format(",", ".")
_DAY_FIRST = ValueFormat("date", _parse_day_first, "`date_format='%d/%m/%Y'`")
_MONTH_FIRST = ValueFormat("date", _parse_month_first, "`date_format='%m/%d/%Y'`")


def list_formats(decimal: str | None, date_format: str | None) -> list[ValueFormat]:
    """Return the formats that `decimal` and `date_format` allow, in order of preference."""
    numbers = {".": [DECIMAL_POINT], ",": [_DECIMAL_COMMA], None: [DECIMAL_POINT, _DECIMAL_COMMA]}
    dates = [_DAY_FIRST, _MONTH_FIRST]
    if date_format:
        order = re.findall("%([dm])", date_format)
        dates = {("d", "m"): [_DAY_FIRST], ("m", "d"): [_MONTH_FIRST]}.get(tuple(order), dates)
    return [
        *([_build_date_format(date_format)] if date_format else []),
        *numbers[decimal],
        ValueFormat("boolean", _parse_boolean),
        ValueFormat("date", _parse_year_first),
        ValueFormat("zoned", _parse_zoned),
        *dates,
        *map(_build_date_format, _MONTH_NAME_FORMATS),
    ]
