"""The rules that differ between SQL engines."""

import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dail_sql.sql.lexer import LexedSql

LETTER = r"[^\x00-@\[-^`{-\x7f]"  # A to Z, _ and all non-ASCII. As ranges, it compiles slowly.
NO_MATCH = re.compile("(?!)")
SECRET_SETTING = re.compile("passw|passphrase|conninfo|command|auth|secret|key")
CLOCK_KEYWORDS = frozenset({"current_date", "current_time", "current_timestamp"})
SESSION_KEYWORDS = frozenset({"localtime", "localtimestamp", "current_user", "current_role"})

RESERVED_WRITE_VERBS = (r"(delete|update|into)", r"(insert)(?! \( )")  # INSERT() is a function.
# A nested statement follows a parenthesis, or the SEARCH or CYCLE clause of a CTE.
_STATEMENT_START = r"(?:[()]|(?:set|using) \S+)"
UNRESERVED_WRITE_VERBS = (  # For grammars in which DELETE and UPDATE are valid column names.
    rf"{_STATEMENT_START} (delete) from",
    rf"{_STATEMENT_START} (update)(?: \S+){{1,64}}? set",
)


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """Regular expressions that split SQL exactly as the engine does."""

    refused: str  # Syntax that can hide code from the guard.
    comment: str
    string: str
    quoted_name: str
    has_backslash_escapes: bool = False  # In an ordinary string literal.
    allows_keyword_labels: bool = False  # Any keyword after AS is a name.


@dataclass(frozen=True, kw_only=True)
class DateSyntax:
    """`str.format` templates that replace SQLite's date functions in example queries."""

    format_call: str
    format_fields: Mapping[str, str]  # The strftime fields that the engine writes differently.
    timestamp_cast: str = "CAST({value} AS TIMESTAMP)"
    date_difference: str = "{end} - {start}"  # Both differences are in days.
    timestamp_difference: str = "EXTRACT(EPOCH FROM {end} - {start}) / 86400"
    month_start: str = "DATE_TRUNC('month', {value})"
    year_start: str = "DATE_TRUNC('year', {value})"
    interval: str = "INTERVAL '{text}'"  # `text` is "3 days", `count` is 3 and `unit` is DAY.


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One engine's SQL rules. Name patterns must match a whole lower-case name.

    A field has a default only if the default cannot let a query write or read hidden data.
    """

    name: str  # Also the name of the sqlglot dialect.
    display_name: str

    # The read-only guard.
    lexicon: Lexicon
    write_patterns: tuple[str, ...]  # See `sql.writes`.
    unsafe_functions: re.Pattern[str]
    secret_tables: re.Pattern[str]  # Matched against `namespace.table`.
    unsafe_phrases: Mapping[str, Callable[[LexedSql], bool]]  # Refusal reason -> detector.
    explain_template: str  # Takes `format` and `flags`. No query after it may add an option.
    plan_formats: tuple[str, ...]  # The first is the default, and never splits a name over lines.
    query_starts: Set[str] = frozenset()  # In addition to SELECT, WITH, VALUES, FROM and TABLE.
    inspection_keywords: Set[str] = frozenset()  # Can start a subquery that sqlglot misparses.
    pure_table_functions: Set[str] = frozenset()  # Table functions that read only their arguments.

    # Access control (`include` and `exclude`).
    catalog_names: re.Pattern[str]  # System catalogs, which hold hidden names and sampled values.
    indirect_readers: re.Pattern[str]  # Read a table given as text, or without naming its columns.
    rowid_aliases: Set[str]  # Implicit names of an integer primary key.
    folds_unquoted_names: bool  # Unquoted names become lower case; comparison is then exact.
    has_case_sensitive_tables: bool
    accepts_strings_as_names: bool
    reads_names_as_files: bool  # A string or a quoted name in FROM can be a file path.
    selects_columns_by_pattern: bool  # COLUMNS(...) and #1.
    has_in_table_syntax: bool  # `x IN t` reads all of t.
    has_macros: bool  # A function is expanded inline, so it sees its caller's columns.
    calls_functions_as_members: bool  # `x.f` means `f(x)`.
    catalog_omits_unreadable_tables: bool
    catalog_marks_opaque_functions: bool = False  # Including those that read a table given as text.
    indirect_readers_are_sources: bool = False  # They appear in the syntax tree as FROM sources.
    qualifies_tables_by_database: bool = False  # In `x.t`, x can be the database's name.
    has_implicit_recursion: bool = False  # A CTE can refer to itself without RECURSIVE.
    groups_by_primary_key: bool = False  # GROUP BY a key allows the other columns of its table.
    dummy_table: str | None = None

    # Generating and correcting SQL.
    reserved_words: Set[str] = frozenset()  # In addition to those in `sql.quoting`.
    value_keywords: Set[str] = frozenset()  # Evaluated even where a column has the same name.
    text_type: str = "TEXT"  # The target of a CAST to text.
    sorts_nulls_high: bool = False
    has_row_references: bool = False  # A table alias in an expression means the whole row.
    allows_aliases_in_expressions: bool = True  # Otherwise, only as an ORDER BY or GROUP BY key.
    like_ignores_case: bool = False
    rounds_only_decimals: bool = False  # ROUND(x, digits) rejects a float.
    allows_limit_under_in: bool = True
    date_syntax: DateSyntax | None = None  # If None, examples with date functions are skipped.
    extracts_date_parts: bool = True  # Otherwise EXTRACT and YEAR are translated to strftime.
    date_hint: str = ""  # For an embedded model, which otherwise writes standard date functions.
