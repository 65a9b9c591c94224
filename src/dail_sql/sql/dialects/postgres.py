import re
from typing import TYPE_CHECKING

from dail_sql.sql.dialects import base

if TYPE_CHECKING:
    from dail_sql.sql.lexer import LexedSql

HARMLESS_FUNCTIONS = re.compile(
    r"pg_(typeof|sleep\w*|\w+_size|size_\w+|input_is_valid|backend_pid|has_role|is_in_recovery"
    r"|\w+_is_visible|get_(userbyid|expr|constraintdef|indexdef)|postmaster_start_time)"
    r"|random(_normal)?|clock_timestamp|timeofday|gen_random_\w+|uuid(v\d|_generate_v\w+)"
    r"|array_(shuffle|sample)|system(_rows)?|bernoulli"
)
"""Volatile or system functions that have no side effects."""


def _reads_secret_setting(lexed: LexedSql) -> bool:
    if "current_setting" not in lexed.calls | lexed.members:
        return False
    settings = re.findall(r"current_setting(?: \( '(\w+)' [,)])?", " ".join(lexed.sequence))
    return any(not name or base.SECRET_SETTING.search(name) for name in settings)


POSTGRES = base.Dialect(
    name="postgres",
    display_name="PostgreSQL",
    lexicon=base.Lexicon(
        refused=r'[uU]&"',  # A name written in Unicode escapes.
        comment=r"--[^\n\r]*+|/\*(?:(?!/\*).)*?\*/",
        # An E string continues after a line break, and its backslash escapes still apply.
        string=r"[eE]'(?:[^'\\]|\\.|'(?:\s|--[^\n\r]*+)*+')*+'|'(?:[^']|'')*+'"
        rf"|\$(?P<tag>(?:{base.LETTER}(?:{base.LETTER}|[0-9])*+)?)\$.*?\$(?P=tag)\$",
        quoted_name=r'"(?:[^"]|"")*+"',
        allows_keyword_labels=True,
    ),
    write_patterns=(*base.UNRESERVED_WRITE_VERBS, r"(into)"),
    unsafe_functions=re.compile(
        rf"(?!(?:{HARMLESS_FUNCTIONS.pattern})\Z)_?pg_\w+|set_config|nextval|setval|txid_current"
        r"|lo_(creat|create|import|export|open|get|put|unlink|from_bytea)|loread|lowrite"
        # These take SQL or a table name as a string argument.
        r"|(query|table|cursor|schema|database)_to_xml\w*|ts_stat|ts_rewrite|dblink\w*"
        r"|crosstab\d?|connectby|xpath_table|get_raw_page"
    ),
    secret_tables=re.compile(
        r"pg_toast\..*|.*\.(_?pg_(authid|shadow|user_mappings?|subscription|largeobject"
        r"|foreign_servers?|(file_)?settings|db_role_setting|hba_file_rules|ident_file_mappings"
        r"|statistic\w*|stats\w*|stat_(activity|statements|wal_receiver)|config|proc)"
        r"|user_mapping_options|foreign_server_options)"
    ),
    unsafe_phrases={"that setting can hold a secret": _reads_secret_setting},
    explain_template="EXPLAIN (FORMAT {format}{flags})",
    plan_formats=("TEXT", "JSON", "YAML", "XML"),
    catalog_names=re.compile(
        rf"information_schema|(?!(pg_catalog|{HARMLESS_FUNCTIONS.pattern})\Z)pg_\w+"
    ),
    indirect_readers=re.compile("execute|call"),
    rowid_aliases=frozenset(),
    folds_unquoted_names=True,
    has_case_sensitive_tables=False,
    accepts_strings_as_names=False,
    reads_names_as_files=False,
    selects_columns_by_pattern=False,
    has_in_table_syntax=False,
    has_macros=False,
    calls_functions_as_members=True,
    catalog_omits_unreadable_tables=False,
    catalog_marks_opaque_functions=True,
    groups_by_primary_key=True,
    reserved_words=frozenset(
        """analyse asymmetric authorization binary collation concurrently current_catalog
        current_role current_schema freeze ilike initially localtime localtimestamp overlaps placing
        session_user similar symmetric system_user tablesample variadic verbose""".split()
    ),
    value_keywords=base.CLOCK_KEYWORDS
    | base.SESSION_KEYWORDS
    | {"user", "session_user", "system_user", "current_catalog", "current_schema"},
    sorts_nulls_high=True,
    has_row_references=True,
    allows_aliases_in_expressions=False,
    rounds_only_decimals=True,
    date_syntax=base.DateSyntax(
        format_call="TO_CHAR({value}, '{format}')",
        format_fields={"%Y": "YYYY", "%m": "MM", "%d": "DD", "%H": "HH24", "%M": "MI", "%S": "SS"},
    ),
)
