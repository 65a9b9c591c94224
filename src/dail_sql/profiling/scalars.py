"""Profile a column of numbers, dates or strings from the frequency of its values."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import filterfalse, islice

from dail_sql.profiling.date_formats import infer_stored_date_format, may_hold_dates, parse_year
from dail_sql.profiling.labels import MIN_REPEATS, select_labels
from dail_sql.profiling.sentinels import (
    MISSING_MARKERS,
    find_number_sentinels,
    find_text_sentinels,
    is_date_sentinel,
    may_be_date_sentinel,
)
from dail_sql.profiling.types import ColumnProfile
from dail_sql.schema import Column
from dail_sql.text.sensitivity import (
    is_person_name,
    is_private_name,
    is_sensitive_column,
    is_sensitive_number_column,
)
from dail_sql.text.tokenizer import split_name

_MAX_DATE_EXAMPLES = 300
_MIN_RANGE_ROWS = 20
_MAX_UNNAMED_CODES = 12
_MIN_NUMERIC_SHARE = 0.95
_NUMBER = re.compile(r"-?((0|[1-9]\d{0,30})(\.\d+)?|\.\d+)([eE][+-]?\d\d?)?")
_BOOLEANS = frozenset(("true", "false", "0", "1"))
_CODE_WORDS = frozenset(
    "code cd type typ status stat state kind category cat class reason rsn flag".split()
)
_MEASURE_WORDS = frozenset(
    "amount amt price cost cent salary sal wage total count cnt quantity qty age balance".split()
)


def profile_scalars(
    column: Column,
    counts: Counter[str],
    override: bool | None,
    *,
    is_key: bool = False,
    is_typed: bool = False,
    select_text_labels: Callable[..., list[str]] = select_labels,
) -> ColumnProfile:
    """`override` replaces the inferred sensitivity. `is_typed`: the engine has real date types."""
    missing = [value for value in counts if value.strip().lower() in MISSING_MARKERS]
    present = counts.copy()
    for value in missing:
        del present[value]
    if _BOOLEANS.issuperset(counts) and "bool" in column.type.lower():
        is_sensitive = is_sensitive_column(column.name, counts)
        return ColumnProfile(is_sensitive=is_sensitive if override is None else override)
    profile = _profile_dates(column, present, is_typed=is_typed) or _profile_numbers(
        column, present, is_key=is_key
    )
    select = select_labels if profile else select_text_labels
    if profile is None:
        is_sensitive = is_sensitive_column(column.name, counts)
        profile = ColumnProfile(is_sensitive, sentinels=find_text_sentinels(counts))
        has_labels = not is_person_name(column.name) and (column.kind != "date" or not is_typed)
    else:
        repeated = [value for value in missing if counts[value] >= MIN_REPEATS]
        profile = replace(profile, sentinels=[*profile.sentinels, *repeated])
        is_date = bool(profile.date_format) or column.kind == "date"
        has_labels = not is_date and _may_be_codes(column, present, is_key=is_key)
    if profile.is_sensitive if override is None else override:
        return ColumnProfile(
            True, date_format=profile.date_format, is_numeric_text=profile.is_numeric_text
        )
    labels = select(counts, is_trusted=override is False) if has_labels else []
    return replace(profile, is_sensitive=False, labels=labels)


def _profile_dates(column: Column, counts: Counter[str], *, is_typed: bool) -> ColumnProfile | None:
    examples = list(islice(filterfalse(may_be_date_sentinel, counts), _MAX_DATE_EXAMPLES))
    # A column of nothing but 9999-12-31 still has a format.
    examples = examples or [value for value in counts if len(value) >= len("YYYYMMDD")]
    date_format = infer_stored_date_format(column, examples) if examples else ""
    if not date_format:
        return None
    if not may_hold_dates(column) and is_private_name(column.name):
        return None  # A telephone or account number can look like a Unix time.
    candidates = list(filter(may_be_date_sentinel, counts))
    years = {parse_year(value, date_format) or 0 for value in counts.keys() - candidates}
    span = range(min(years, default=0), max(years, default=0) + 1)
    sentinels = [v for v in candidates if is_date_sentinel(v, counts, span, date_format)]
    years.update(parse_year(v, date_format) or 0 for v in candidates if v not in sentinels)
    has_range = counts.total() - sum(counts[v] for v in sentinels) >= _MIN_RANGE_ROWS
    has_range &= 0 not in years
    return ColumnProfile(
        date_format="" if is_typed and column.kind == "date" else date_format,
        sentinels=sentinels,
        value_range=(f"{min(years):04}-01-01", f"{max(years):04}-12-31") if has_range else None,
    )


def _profile_numbers(column: Column, counts: Counter[str], *, is_key: bool) -> ColumnProfile | None:
    if not any(map(_NUMBER.fullmatch, islice(counts, 20))):
        return None
    numbers = {value: float(value) for value in filter(_NUMBER.fullmatch, counts)}
    if not numbers or len(numbers) < _MIN_NUMERIC_SHARE * len(counts):
        return None
    is_text = column.kind != "number" and bool(column.type)
    sentinels = find_number_sentinels(column.name, numbers, counts)
    for sentinel in sentinels:
        del numbers[sentinel]
    is_sensitive = is_sensitive_number_column(column.name, numbers)
    if is_text and all(map(str.isdigit, numbers)):
        is_sensitive |= is_sensitive_column(column.name, numbers)
    is_identifier = is_key or split_name(column.name)[-1:] == ("id",)
    has_range = not is_identifier and sum(map(counts.__getitem__, numbers)) >= _MIN_RANGE_ROWS
    return ColumnProfile(
        is_sensitive,
        is_numeric_text=is_text,
        sentinels=sentinels,
        value_range=round_range(min(numbers.values()), max(numbers.values()))
        if has_range
        else None,
    )


def _may_be_codes(column: Column, counts: Counter[str], *, is_key: bool) -> bool:
    if column.kind == "text" and column.type:
        return len(counts) <= _MAX_UNNAMED_CODES or len(set(map(len, counts))) == 1
    words = split_name(column.name)
    if is_key or not all(value.removeprefix("-").isdigit() for value in counts):
        return False
    if _CODE_WORDS.intersection(words):
        return True
    if _MEASURE_WORDS.intersection(words):
        return False
    # Codes are sparse or few, whereas a measure fills its range.
    numbers = sorted(map(int, counts))
    is_sparse = numbers[-1] - numbers[0] > 3 * len(numbers) and counts.total() > 50 * len(numbers)
    return len(numbers) <= _MAX_UNNAMED_CODES or is_sparse


def round_range(low: float, high: float) -> tuple[str, str] | None:
    """Round outwards to the magnitude of the range, so that neither bound is a row's value.

    >>> round_range(51_730, 109_827), round_range(-0.034, 0.42), round_range(1, 5)
    (('50000', '110000'), ('-0.1', '0.5'), ('1', '5'))
    """
    if not low < high:
        return None
    step = Decimal(10) ** math.floor(math.log10(high - low))
    low_bound, high_bound = (
        f"{((Decimal(repr(bound)) / step).to_integral(rounding) * step).normalize() + 0:f}"
        for bound, rounding in ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    )
    return low_bound, high_bound
