import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.errors import QueryRefused
from dail_sql.schema import Schema
from dail_sql.sql.dialects import DIALECTS, Dialect, get_dialect
from dail_sql.sql.guard import guard_query
from dail_sql.sql.lexer import find_string_literals, lex_sql
from dail_sql.sql.quoting import quote_identifier, quote_string
from dail_sql.sql.transpile import transpile_example

SAFETY_FIELDS = """lexicon write_patterns unsafe_functions secret_tables unsafe_phrases
    catalog_names indirect_readers rowid_aliases folds_unquoted_names has_case_sensitive_tables
    accepts_strings_as_names reads_names_as_files selects_columns_by_pattern has_in_table_syntax
    has_macros calls_functions_as_members catalog_omits_unreadable_tables explain_template
    plan_formats""".split()
SAFETY_RULES = {field: getattr(get_dialect("postgres"), field) for field in SAFETY_FIELDS}


@pytest.mark.parametrize("missing_field", SAFETY_FIELDS)
def test_a_dialect_without_a_safety_field_cannot_be_registered(missing_field):
    rules = {field: value for field, value in SAFETY_RULES.items() if field != missing_field}
    with pytest.raises(TypeError, match=missing_field):
        DIALECTS["redshift"] = Dialect(name="redshift", display_name="Redshift", **rules)
    assert "redshift" not in DIALECTS


@pytest.mark.parametrize("dialect", ["snowflake", "unknown", "SQLite", ""])
def test_the_guard_refuses_an_unregistered_dialect(dialect):
    with pytest.raises(QueryRefused, match=f"dialect must be one of .*, got {dialect!r}"):
        guard_query("SELECT 1", dialect)


def test_a_dialect_needs_only_its_safety_fields(monkeypatch):
    dialect = Dialect(name="redshift", display_name="Redshift", **SAFETY_RULES)
    monkeypatch.setitem(DIALECTS, dialect.name, dialect)
    sql = "SELECT a FROM t WHERE b > 1"
    assert guard_query(sql, dialect.name) is not None
    with pytest.raises(QueryRefused, match="nextval"):
        guard_query("SELECT nextval('s')", dialect.name)
    schema = Schema((), "sqlite")
    assert transpile_example(sql, dialect.name, schema) == sql
    assert transpile_example("SELECT date('now', '-1 day')", dialect.name, schema) is None


@pytest.mark.parametrize("dialect", DIALECTS)
@given(text=st.text("a '\"`\\%_;-/*\n\té$", min_size=1))
def test_quoted_text_round_trips(dialect, text):
    literal = quote_string(text, dialect)
    sql = f"SELECT {literal} AS {quote_identifier(text, dialect)} -- 'comment'"
    assert find_string_literals(sql, dialect) == [(7, 7 + len(literal), text)]
    literals = find_string_literals(sql, dialect, include_quoted_names=True)
    assert [literal.value for literal in literals] == [text, text]
    assert lex_sql(sql, dialect).sequence == ("select", literal, "as", text)


def test_string_literals_are_listed_up_to_an_unclosed_quote():
    literals = find_string_literals("SELECT E'a', $$b$$, x'00', 'c", "postgres")
    assert [literal.value for literal in literals] == ["a", "b"]
