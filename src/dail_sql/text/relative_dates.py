"""Detect questions whose meaning depends on today's date, and queries that hard-code a date."""

import re

_UNITS = (
    "minute|hour|day|week(end)?|fortnight|q|month|quarter|year|spring|summer|autumn|fall|winter"
)
_RELATIVE_PERIOD = re.compile(
    r"\b(today|yesterday|tomorrow|tonight|ago|[ymq]td"
    rf"|(this|last|past|next|previous|prior|coming|current|trailing|rolling)( \w+)? ({_UNITS})s?"
    r"|(last|past|next|trailing) \d+ ?[hdwmy]"
    r"|(since|until) (mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(this|last|next) ((mon|tues|wednes|thurs|fri|satur|sun)day|night|january|february|march"
    r"|april|may|june|july|august|september|october|november|december|q[1-4]|fy)"
    r"|heute|gestern|vor(monat|jahr|woche)\w*|hier|aujourd.hui|hoy|ayer|hoje|ontem|oggi|ieri"
    r"|vandaag|gisteren|сегодня|вчера"
    r"|(letzte|diese|vorige|vergangene|nächste|afgelopen|deze|dit|ce|cette|derni[eè]re?|est[ae]"
    r"|[uú]ltim[oaie]|quest[oa]?|scors[oa]|прошл|это|последн)\w*(\W\w+)?\W"
    r"(tag|woche|monat|quartal|jahr|week|maand|jaar|jour|semaine|mois|trimestre|ann[eéoi]|d[ií]a"
    r"|semana|m[eê]s|añ?o|giorn|settiman|дн|недел|месяц|квартал|год)\w*"
    r"|(semaine|mois|trimestre|année|semana|m[eê]s|mese|añ?o|anno|settimana) "
    r"(derni[eè]re?|prochaine?|pass?ad[oa]|scors[oa]))\b"
    r"|[今昨明前]天|[今去明前昨]年|[本上下这]个?(?:[月周]|星期|季度)|[今先来][月週]|[今昨]日"
    r"|어제|오늘|작년|올해|(?:지난|이번) ?[달주]",
    re.I,
)
_RELATIVE_TO_NOW = re.compile(
    r"\b(now|recent(ly)?|currently|so far|to date|overdue|past due|expired|upcoming"
    r"|(within|in|for|over|than) \w+ (day|week|month|year)s)\b|最近|过去|目前|现在",
    re.I,
)
# A year, or a longer date or Unix time that starts with one.
_DATE_LITERAL = re.compile(
    r"(?<![\w.])(?:(?:\d\d?[-/.]){0,2}(?:19[89]|20\d)\d(?:[-/.]?\d\d){0,2}|1\d{9}(?:\d{3})?)(?!\d)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DYNAMIC_DATE = re.compile(
    r"now|today|current_?(date|time)|cur(date|time)|localtime|sysdate|utc_|_timestamp\(\)"
    r"|\b(date|datetime|julianday|unixepoch)\(\)|\b(max|age)\s*\(|\bdesc\s+limit\b",
    re.I,
)


def is_relative(question: str) -> bool:
    """Whether the answer to `question` depends on today's date."""
    return bool(_RELATIVE_PERIOD.search(question) or _RELATIVE_TO_NOW.search(question))


def find_fixed_dates(question: str, sql: str) -> set[str]:
    """Return the date literals in `sql` that hard-code a relative period in `question`.

    >>> find_fixed_dates("Sales last month", "SELECT sum(a) FROM t WHERE d LIKE '2024-05%'")
    {'2024-05'}
    >>> find_fixed_dates("Sales from 2024 to today", "SELECT sum(a) FROM t WHERE d >= '2024-01-01'")
    set()
    """
    if not is_relative(question):
        return set()
    years = _YEAR.findall(question)
    dates = set(_DATE_LITERAL.findall(sql))
    unstated = {d for d in dates if d not in question and not any(year in d for year in years)}
    # "From 2024 to today" states the start only, so a second date in that year is today's.
    return unstated or (dates if len(dates) > len(years) else set())


def may_be_outdated(question: str, sql: str) -> bool:
    """Whether `sql` was correct for `question` only on the day that it was written."""
    if find_fixed_dates(question, sql):
        return True
    is_open_ended = bool(_YEAR.search(question))
    return bool(_RELATIVE_PERIOD.search(question)) and not (
        is_open_ended or _DYNAMIC_DATE.search(sql)
    )
