"""Decide whether a view or a function may expose excluded data. It may, unless proven otherwise."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dail_sql.databases.access.column_usage import AccessMap, count_names, uses_only_visible_columns
from dail_sql.errors import QueryError
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.lexer import LexedSql, lex_sql, mask_names
from dail_sql.sql.parsing import parse, tokenize
from dail_sql.sql.stored_objects import StoredObject, find_reachable_objects

VIEW_KINDS = ("view", "materialized view")
ROW_GENERATORS = re.compile(
    r"generate_(series|subscripts)|range|unnest|repeat|string_to_table"
    r"|regexp_(split_to_table|matches)"
    r"|jsonb?_(each|tree|table|array_elements|object_keys|to_record|path_query)\w*"
)
"""Table functions that make rows from their arguments. Others may read a table or the catalog."""

_COLUMN_TYPE_REFERENCE = re.compile(r'(?<![\w."])[\w."]++%type\b', re.I)


@dataclass(frozen=True)
class Exclusions:
    dialect: str
    access: AccessMap
    relations: Set[str]
    """Every table and view in the catalog, as `name` and as `namespace.name`, in lower case."""
    identifiers: Set[str]
    """The lower-case names of those relations and of their columns."""


def find_indirect_readers(sql: str, exclusions: Exclusions) -> set[str]:
    """Return the names in `sql` that can read a table without naming it as a table."""
    lexed = lex_sql(sql, exclusions.dialect)
    candidates = lexed.calls | (lexed.keywords - exclusions.identifiers)
    return set(filter(get_dialect(exclusions.dialect).indirect_readers.fullmatch, candidates))


def find_catalogs(sql: str, exclusions: Exclusions) -> set[str]:
    """Return the system catalogs that `sql` names. They hold hidden names and sampled values."""
    names = count_names(sql, exclusions.dialect).keys() - exclusions.identifiers
    return set(filter(get_dialect(exclusions.dialect).catalog_names.fullmatch, names))


def may_expose(code: StoredObject, stored: Sequence[StoredObject], exclusions: Exclusions) -> bool:
    """Check `code`'s own body. `stored` must hold the functions that it calls."""
    dialect, rules = exclusions.dialect, get_dialect(exclusions.dialect)
    if code.is_opaque or not code.body:  # MySQL gives no body to an account that can't read it.
        return True
    body = _COLUMN_TYPE_REFERENCE.sub("text", _strip_view_header(code.body, dialect))
    readers = find_indirect_readers(body, exclusions)
    if find_catalogs(body, exclusions) or (readers and not rules.indirect_readers_are_sources):
        return True
    names_restricted_table = not exclusions.access.keys().isdisjoint(count_names(body, dialect))
    # If the catalog omits what the account can't read, each relation must be looked up.
    if not (names_restricted_table or readers or rules.catalog_omits_unreadable_tables):
        return False
    try:
        trees = [parse(query, dialect) for query in _extract_queries(body, dialect)]
    except QueryError:
        return True
    select_count = sum(1 for tree in trees for _ in tree.find_all(exp.Select))
    if select_count < mask_names(body, dialect).count("select"):
        return True
    functions = [other for other in stored if other.kind == "function"]
    if any(_has_unknown_source(tree, body, functions, exclusions) for tree in trees):
        return True
    # A macro is expanded inline, so it sees its caller's columns.
    if rules.has_macros and names_restricted_table:

        def find_macros(fragments: Sequence[LexedSql]) -> list[StoredObject]:
            return [f for f in functions if any(f.name.lower() in s.calls for s in fragments)]

        macros = find_reachable_objects(body, dialect, find_macros)
        body = "\n;".join([body, *(macro.body for macro in macros)])
    return not uses_only_visible_columns(body, trees, dialect, exclusions.access)


def may_invoke(sql: str, code: StoredObject, dialect: str) -> bool:
    """Whether `sql` may run `code`, which is not a view."""
    lexed, name = lex_sql(sql, dialect), code.name.lower()
    if code.kind == "operator":
        return name in lexed.symbols.replace("!=", "<>")
    if code.kind == "function":
        checks_members = get_dialect(dialect).calls_functions_as_members
        return name in lexed.calls or (checks_members and name in lexed.members)
    return name in lexed.names


def _strip_view_header(body: str, dialect: str) -> str:
    if body[:6].upper() != "CREATE":
        return body
    tokens = tokenize(body, dialect)[0]
    return body[next((t.end + 1 for t in tokens if t.token_type == TokenType.ALIAS), 0) :]


def _extract_queries(body: str, dialect: str) -> Iterator[str]:
    """Yield the outermost queries of procedural code, without their INTO clauses."""
    tokens = tokenize(body, dialect)[0]
    texts = [*(body[token.start : token.end + 1].lower() for token in tokens), ";"]
    offsets = [*(token.start for token in tokens), len(body)]
    pieces: list[str] = []
    depth, is_in_query, is_in_into = 0, False, False
    for index, text in enumerate(texts):
        if not is_in_query:
            is_in_query = text == "select" or (text == "with" and texts[index + 1] != "time")
            # `(SELECT ...) UNION (SELECT ...)` gives two queries, which are checked separately.
            pieces, depth, is_in_into = [], 0, False
        if not is_in_query:
            continue
        depth += (text == "(") - (text == ")")
        if depth < 0 or text == ";" or (depth == 0 and text == "loop"):
            is_in_query = False
            yield "".join(pieces)
            continue
        is_in_into = text == "into" or (is_in_into and text not in ("from", "where"))
        if not is_in_into:
            pieces.append(body[offsets[index] : offsets[index + 1]])


def _has_unknown_source(
    tree: exp.Expr, body: str, functions: Sequence[StoredObject], exclusions: Exclusions
) -> bool:
    dialect, rules = exclusions.dialect, get_dialect(exclusions.dialect)
    if tree.find(exp.Command, exp.Show, exp.Describe, exp.Summarize):
        return True
    function_names = {function.name.lower() for function in functions}
    relations = {"dual", *(cte.alias.lower() for cte in tree.find_all(exp.CTE))}
    for node in tree.find_all(exp.Table, exp.Lateral, exp.Anonymous):
        if isinstance(node, exp.Anonymous):
            # In a view's definition, MySQL quotes the names of stored functions and no others.
            if f"`{node.name}`(" in body and node.name.lower() not in function_names:
                return True
        elif name := get_table_function_name(node, dialect):
            is_known = name in function_names or ROW_GENERATORS.fullmatch(name)
            if not is_known and not rules.catalog_marks_opaque_functions:
                return True
        elif isinstance(node, exp.Table):
            name = ".".join(part.name.lower() for part in node.parts[-2:])
            if rules.qualifies_tables_by_database:
                name = node.name.lower()
            if name not in relations and name not in exclusions.relations:
                return True
    return False


def get_table_function_name(node: exp.Expr, dialect: str) -> str | None:
    source = node.this.expression if isinstance(node.this, exp.Dot) else node.this
    if not isinstance(source, exp.Func):
        return None
    return source.sql(dialect).partition("(")[0].strip('"').lower()
