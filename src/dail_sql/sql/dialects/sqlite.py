import re

from dail_sql.sql.dialects import base

SQLITE = base.Dialect(
    name="sqlite",
    display_name="SQLite",
    lexicon=base.Lexicon(
        refused=r"\x00",
        comment=r"--[^\n]*+|/\*.*?\*/",
        string=r"'(?:[^']|'')*+'",
        quoted_name=r'"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*+\]',
    ),
    write_patterns=base.RESERVED_WRITE_VERBS,
    unsafe_functions=re.compile("load_extension|readfile|writefile|edit|fts3_tokenizer"),
    secret_tables=base.NO_MATCH,
    unsafe_phrases={},
    explain_template="EXPLAIN QUERY PLAN",
    plan_formats=("TEXT",),
    catalog_names=re.compile(r"(sqlite|pragma)_(?!version)\w+|dbstat"),
    indirect_readers=base.NO_MATCH,
    rowid_aliases={"rowid", "oid", "_rowid_"},
    folds_unquoted_names=False,
    has_case_sensitive_tables=False,
    accepts_strings_as_names=True,
    reads_names_as_files=False,
    selects_columns_by_pattern=False,
    has_in_table_syntax=True,
    has_macros=False,
    calls_functions_as_members=False,
    catalog_omits_unreadable_tables=False,
    has_implicit_recursion=True,
    value_keywords=base.CLOCK_KEYWORDS,
    like_ignores_case=True,
    extracts_date_parts=False,
    date_hint="SQLite has no EXTRACT, YEAR or INTERVAL. It has strftime and date.",
)
