"""Check the views, functions and operators that a query executes by naming them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from dail_sql.errors import QueryRefused
from dail_sql.sql.guard import find_secret_table, is_unsafe_function
from dail_sql.sql.lexer import LexedSql, lex_sql

_WRITE_KEYWORDS = frozenset(
    """insert update delete merge truncate create drop alter grant revoke call execute prepare
    copy notify listen lock load refresh reindex cluster checkpoint outfile dumpfile global
    persist kill""".split()
)


class StoredObject(NamedTuple):
    kind: str  # Such as "view" or "function".
    name: str
    body: str
    is_opaque: bool = False  # It may have side effects that `body` does not show.


ObjectLookup = Callable[[Sequence[LexedSql]], Iterable[StoredObject]]
"""Returns the objects that the names in the given SQL may refer to."""


def find_reachable_objects(sql: str, dialect: str, lookup: ObjectLookup) -> Iterator[StoredObject]:
    """Yield every object that `sql` may execute, transitively, including all overloads."""
    visited: set[StoredObject] = set()
    bodies = [sql]
    while bodies:
        discovered = sorted(set(lookup([lex_sql(body, dialect) for body in bodies])) - visited)
        visited.update(discovered)
        yield from discovered
        bodies = [stored.body for stored in discovered if stored.body]


def check_stored_objects(sql: str, dialect: str, lookup: ObjectLookup) -> None:
    def find_executed(lexed: Sequence[LexedSql]) -> Iterable[StoredObject]:
        return (stored for stored in lookup(lexed) if stored.kind != "materialized view")

    for stored in find_reachable_objects(sql, dialect, find_executed):
        if cause := _find_hazard(stored, dialect):
            raise QueryRefused(
                f"Refused: only read-only queries run, and the {stored.kind} {stored.name} {cause}."
            )


def _find_hazard(stored: StoredObject, dialect: str) -> str | None:
    if stored.is_opaque:
        return "may have side effects"
    lexed = lex_sql(stored.body, dialect)
    # A view is one query whose columns may have these names, so check only FOR UPDATE.
    writes = lexed.keywords & (_WRITE_KEYWORDS if stored.kind == "function" else {"update"})
    if writes:
        return f"holds {min(writes).upper()}"
    if unsafe := [name for name in lexed.calls if is_unsafe_function(name, dialect)]:
        return f"calls {min(unsafe)}()"
    if table := find_secret_table(lexed, dialect):
        return f"reads {table}, which can hold secrets"
    return None
