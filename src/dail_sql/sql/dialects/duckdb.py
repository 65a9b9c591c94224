import re

from dail_sql.sql.dialects import base
from dail_sql.sql.dialects.postgres import POSTGRES

_INSPECTIONS = {"DESCRIBE", "DESC", "SUMMARIZE"}

DUCKDB = base.Dialect(
    name="duckdb",
    display_name="DuckDB",
    lexicon=POSTGRES.lexicon,
    # INTO NAME ... VALUE is a clause of UNPIVOT.
    write_patterns=(*base.UNRESERVED_WRITE_VERBS, r"(into)(?! name \S+ values? )"),
    unsafe_functions=re.compile(
        "nextval|setval|setseed|sleep_ms|pg_sleep|write_log|json_serialize_plan"
    ),
    secret_tables=base.NO_MATCH,
    unsafe_phrases={},
    query_starts={"PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", *_INSPECTIONS},
    inspection_keywords={"SHOW", *_INSPECTIONS},
    pure_table_functions=frozenset(
        {"range", "generate_series", "unnest", "explode", "repeat", "json_each", "json_tree"}
    ),
    explain_template="EXPLAIN (FORMAT {format})",
    plan_formats=("JSON", "TEXT"),
    catalog_names=re.compile(r"information_schema|(duckdb|sqlite|pragma|pg)_\w+"),
    indirect_readers=re.compile(
        r"query(_table)?|json_execute\w+|histogram\w*|summary|read_\w+|\w+_scan|show|describe"
        r"|parquet_\w+|sniff_csv"
    ),
    rowid_aliases=frozenset(),
    folds_unquoted_names=False,
    has_case_sensitive_tables=False,
    accepts_strings_as_names=True,
    reads_names_as_files=True,
    selects_columns_by_pattern=True,
    has_in_table_syntax=False,
    has_macros=True,
    calls_functions_as_members=False,
    catalog_omits_unreadable_tables=False,
    indirect_readers_are_sources=True,
    qualifies_tables_by_database=True,
    reserved_words=frozenset(
        """analyse anti asof asymmetric at authorization binary collation columns concurrently
        describe freeze generated ilike initially lambda map overlaps pivot pivot_longer pivot_wider
        placing positional qualify semi show similar struct summarize symmetric tablesample try_cast
        tuple unpack unpivot variadic verbose""".split()
    ),
    has_row_references=True,
    date_syntax=base.DateSyntax(format_call="strftime({value}, '{format}')", format_fields={}),
)
