"""Recognize the values that stand for "unknown" or "never"."""

import re
from collections import Counter
from collections.abc import Mapping

from dail_sql.profiling.date_formats import parse_year
from dail_sql.profiling.labels import MIN_REPEATS

_MISSING_TEXT = frozenset(("", "n/a", "#n/a", "null", "(null)", "\\n", "-", "--", "?"))
# Among words these are ordinary: NA is Namibia, and a discount type may be "none".
MISSING_MARKERS = _MISSING_TEXT | {"na", "nan", "none", "nil", "unknown", "unk", "tbd", "."}

_NUMBER = re.compile(r"-1(\.0+)?|-9(\.0+)?|-?9{2,}(\.0+|\.9+)?|-?2147483647|-2147483648")
_SIGNED_NAME = re.compile(r"delta|change|diff|temp|balance|offset|floor|sign|direction|vote", re.I)
_MIDNIGHT = r"([ T]?00:?00(:?00)?(\.0+)?(Z|[+-][\d:]+)?)?"
_IMPOSSIBLE_DATE = re.compile(
    r"-?infinity|-1|0+(\.0+)?|9{6,}|2534\d{8}(\d{3})?|0{1,4}[-/.]0{1,2}[-/.]0{1,4}([ T].*)?"
    r"|(9999|9998|4712|[23]999|3000|0001|1753)([-/.]\d.*|(0101|1231)(\d{6})?|12)|10101"
    r"|\w{1,3}[-/. ]\w{1,3}[-/. ](9999|4712|[23]999|0001|1753)( .*)?"
)
_DEFAULT_DATE = re.compile(
    r"((1800|1900|1901|1970|2100)[-/.]?0?1[-/.]?0?1|(1899|2049|2050|2099)[-/.]?12[-/.]?3[01]"
    r"|0?1[-/.](0?1|Jan)[-/.](1800|1900|1901|1970)|(12[-/.]3[01]|3[01][-/.](12|Dec))[-/.](1899|2099))"
    + _MIDNIGHT,
    re.I,
)
_MIN_SPIKE_RATIO = 5
_MIN_GAP_RATIO = 1.5


def find_text_sentinels(counts: Counter[str]) -> list[str]:
    return [v for v, n in counts.items() if n >= MIN_REPEATS and v.strip().lower() in _MISSING_TEXT]


def find_number_sentinels(
    column_name: str, numbers: Mapping[str, float], counts: Counter[str]
) -> list[str]:
    """A conventional value is a sentinel only if it lies apart from all the other `numbers`."""
    candidates = sorted(filter(_NUMBER.fullmatch, numbers), key=lambda v: -abs(numbers[v]))
    if not candidates:
        return []
    others, sentinels = sorted(numbers, key=numbers.__getitem__), []
    for value in candidates:
        rest = [other for other in others if other != value]
        if len(rest) < 3 or counts[value] < MIN_REPEATS:
            continue
        number, low, high = numbers[value], numbers[rest[0]], numbers[rest[-1]]
        if number < 0:
            is_sentinel = number < 5 * min(low, 0)
            is_sentinel &= number < -9 or not _SIGNED_NAME.search(column_name)
        else:
            is_price = sum(other.rstrip("0.").endswith("9") for other in rest) > len(rest) / 2
            is_spike = counts[value] >= _MIN_SPIKE_RATIO * max(counts[v] for v in rest[-10:])
            is_apart = number > _MIN_GAP_RATIO * high or (number > high and is_spike)
            is_sentinel = is_apart and not is_price
        if is_sentinel:
            sentinels.append(value)
            others = rest
    return sentinels


def may_be_date_sentinel(value: str) -> bool:
    return bool(_IMPOSSIBLE_DATE.fullmatch(value) or _DEFAULT_DATE.fullmatch(value))


def is_date_sentinel(value: str, counts: Counter[str], years: range, date_format: str) -> bool:
    """1970-01-01 is an ordinary birthday, unless it lies outside `years` or is too frequent."""
    if _IMPOSSIBLE_DATE.fullmatch(value):
        return True
    if counts[value] < MIN_REPEATS:
        return False
    year = parse_year(value, date_format) or 0
    typical_count = counts.total() / len(counts)
    is_apart = not years.start - 2 <= year <= years.stop + 1
    return is_apart or counts[value] >= 2 * _MIN_SPIKE_RATIO * typical_count
