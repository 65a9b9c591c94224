"""Split an EXPLAIN statement into its query and the options that do not run that query."""

import re
from typing import NamedTuple

from dail_sql.errors import QueryRefused
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.lexer import split_lexemes
from dail_sql.sql.parsing import check_size

_QUERY_START = re.compile(r"select|with|values|from|table|(un)?pivot\w*")
_OPTION = re.compile(
    r"(?:query plan|format (?:= )?'?(?P<format>\w+)'?"
    r"|(?P<flag>verbose|costs)(?: (?P<value>true|false|on|off|1|0))?) "
)


class ExplainStatement(NamedTuple):
    prefix: str
    """EXPLAIN and its options. Generated, never copied from the input."""
    query: str
    """Not yet checked by the guard."""


def is_explain(sql: str, dialect: str) -> bool:
    return bool(re.search("(?i)explain", sql)) and _list_words(sql, dialect)[:1] == ["explain"]


def parse_explain(sql: str, dialect: str) -> ExplainStatement:
    """Raise unless `sql` is EXPLAIN, then options that only format the plan, then a query.

    >>> parse_explain("explain (costs off, format json) (SELECT 1)", "postgres")
    ExplainStatement(prefix='EXPLAIN (FORMAT JSON, COSTS off)', query='(SELECT 1)')
    """
    check_size(sql)
    words = _list_words(sql, dialect)
    start = next((index for index, word in enumerate(words) if _QUERY_START.fullmatch(word)), 0)
    while start and words[start - 1] == "(":
        start -= 1
    if words[:1] != ["explain"] or not start:
        raise QueryRefused("Refused: expected EXPLAIN followed by a read-only query.")
    options = "".join(f"{word} " for word in words[1:start] if word not in ("(", ",", ")"))
    if unknown := _OPTION.sub("", options).split():
        raise QueryRefused(
            "Refused: EXPLAIN takes a read-only query and the options FORMAT, COSTS and VERBOSE, "
            f"and this holds {unknown[0][:30].upper()}."
        )
    matches = list(_OPTION.finditer(options))
    plan_format = next((m["format"].upper() for m in matches if m["format"]), None)
    flags = "".join(f", {m['flag'].upper()} {m['value'] or 'on'}" for m in matches if m["flag"])
    query = sql[split_lexemes(sql, dialect)[start].start() :]
    return ExplainStatement(build_explain_prefix(dialect, plan_format, flags), query)


def build_explain_prefix(dialect: str, plan_format: str | None = None, flags: str = "") -> str:
    rules = get_dialect(dialect)
    if plan_format and plan_format not in rules.plan_formats:
        formats = ", ".join(rules.plan_formats)
        raise QueryRefused(f"Refused: FORMAT must be one of {formats}, got {plan_format[:30]}.")
    return rules.explain_template.format(format=plan_format or rules.plan_formats[0], flags=flags)


def _list_words(sql: str, dialect: str) -> list[str]:
    return [lexeme[0].lower() for lexeme in split_lexemes(sql, dialect)]
