"""The static read-only check. The engine's own read-only mode is the second layer."""

from sqlglot import exp

from dail_sql.errors import QueryRefused
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.dialects.base import NO_MATCH
from dail_sql.sql.lexer import LexedSql, check_tokenization, lex_sql
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.writes import find_write

_SIDE_EFFECTS = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock)


def guard_query(sql: str, dialect: str) -> exp.Expr | None:
    """Raise unless `sql` is one query with no side effect. Return its tree, if sqlglot has one.

    The token checks do not need the tree, so syntax errors are left to the engine.
    """
    rules = get_dialect(dialect)
    tree = try_parse(sql, dialect)
    check_tokenization(sql, dialect)
    lexed = lex_sql(sql, dialect)
    side_effect = None if tree is None else tree.find(*_SIDE_EFFECTS)
    if keyword := find_write(sql, dialect) or (side_effect and side_effect.key.upper()):
        raise QueryRefused(f"Refused: only read-only queries run, and this holds {keyword}.")
    # Only the tree distinguishes the table sys.config from a column qualified by an alias sys.
    table = find_secret_table(lexed, dialect)
    nodes = tree.find_all(exp.Table) if tree is not None else ()
    if table and (tree is None or any(_is_secret_table(n.db, n.name, dialect) for n in nodes)):
        raise QueryRefused(f"Refused: the system table {table} can hold secrets.")
    for name in sorted(lexed.calls):
        if is_unsafe_function(name, dialect):
            raise QueryRefused(f"Refused: {name}() has side effects or reaches outside the data.")
    for reason, detect_phrase in rules.unsafe_phrases.items():
        if detect_phrase(lexed):
            raise QueryRefused(f"Refused: {reason}.")
    return tree


def is_unsafe_function(name: str, dialect: str) -> bool:
    return bool(get_dialect(dialect).unsafe_functions.fullmatch(name))


def _is_secret_table(namespace: str, table: str, dialect: str) -> bool:
    return bool(get_dialect(dialect).secret_tables.fullmatch(f"{namespace}.{table}".lower()))


def find_secret_table(lexed: LexedSql, dialect: str) -> str | None:
    """Return the first name, in any position, that matches a system table with secrets."""
    if get_dialect(dialect).secret_tables is NO_MATCH:
        return None
    padded = ("", "", *lexed.sequence)
    for namespace, dot, name in zip(padded, padded[1:], lexed.sequence, strict=False):
        if name in lexed.names and _is_secret_table(namespace if dot == "." else "", name, dialect):
            return name
    return None
