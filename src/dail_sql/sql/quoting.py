"""Quote identifiers and string literals for a dialect."""

import re
from functools import cache, lru_cache

from sqlglot import Generator, exp

from dail_sql.schema import Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.parsing import get_sqlglot_dialect

_BARE_NAME = re.compile(r"[^\W\d]\w*")
_PRINTABLE = re.compile(r"[^\x00-\x1f]+")
# Quoted in every dialect: the words that SQLite restricts, or that most other engines reserve.
# A test compares these and each dialect's `reserved_words` with the running engines.
_RESERVED_WORDS = frozenset(
    """add all alter analyze and any array as asc autoincrement between both by case
    cast check collate column commit constraint create cross current_date current_time
    current_timestamp current_user default deferrable delete desc distinct do drop else
    end escape except exists false fetch for foreign from full glob grant group having
    if in index inner insert intersect into is isnull join lateral leading left like
    limit natural not nothing notnull null offset on only or order outer primary raise
    references regexp returning right select set some table then to trailing transaction
    true union unique update user using values when where window with""".split()
)


@cache
def _get_generator(dialect: str) -> Generator:
    return get_sqlglot_dialect(dialect).generator()


@lru_cache(maxsize=4_096)
def quote_identifier(name: str, dialect: str) -> str:
    return _get_generator(dialect).identifier_sql(exp.Identifier(this=name, quoted=True))


def format_identifier(name: str, dialect: str) -> str:
    """Return `name`, quoted only if `dialect` requires it."""
    lowered, rules = name.lower(), get_dialect(dialect)
    needs_quotes = (
        not _BARE_NAME.fullmatch(name)
        or lowered in _RESERVED_WORDS
        or lowered in rules.reserved_words
        or (rules.folds_unquoted_names and name != lowered)
        or lowered in _get_generator(dialect).RESERVED_KEYWORDS
    )
    return quote_identifier(name, dialect) if needs_quotes else name


def quote_table(table: Table, dialect: str) -> str:
    parts = table.namespace, table.name
    return ".".join(quote_identifier(part, dialect) for part in parts if part)


def format_table(table: Table, dialect: str) -> str:
    parts = table.namespace, table.name
    return ".".join(format_identifier(part, dialect) for part in parts if part)


def quote_string(text: str, dialect: str) -> str:
    """Return `text` as a string literal. Control characters are valid unescaped, and stay so."""
    escape = _get_generator(dialect).escape_str
    return f"'{_PRINTABLE.sub(lambda match: escape(match[0]), text)}'"
