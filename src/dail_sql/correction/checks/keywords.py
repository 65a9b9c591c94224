"""Find a bare keyword, such as `localtime`, that hides a column of a table in the query."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.lexer import lex_sql
from dail_sql.sql.quoting import quote_identifier
from dail_sql.sql.scopes import get_sources


def check_keywords(context: CheckContext) -> Iterator[Finding]:
    schema = context.schema
    names = schema.names.intersection(get_dialect(schema.dialect).value_keywords)
    if not names or (tree := context.tree) is None:
        return
    tables = [s.table for select in tree.find_all(exp.Select) for s in get_sources(select, schema)]
    for name in sorted(names & lex_sql(context.sql, schema.dialect).keywords):
        if column := next(filter(None, (t.get_column(name) for t in tables if t)), None):
            quoted_name = quote_identifier(column.name, schema.dialect)
            reason = f"{name} without quotes is a built-in value; the column is {quoted_name}"
            yield Finding(reason, always_reported=True, is_hint=True, describes_data=False)
