"""Prove that SQL reads a table's columns only by name, and only the visible ones.

The proof is an allowlist. Each occurrence of a restricted name in the text must correspond to a
syntax node that is known to be harmless, so syntax that sqlglot misparses fails the proof.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from sqlglot import exp

from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.lexer import lex_sql

_JOIN_NODES = (exp.From, exp.Join, exp.Table, exp.Subquery)


class ColumnAccess(NamedTuple):
    visible: Set[str]
    """Column names exactly as in the catalog."""
    hidden: Set[str]
    """Column names in lower case."""


type AccessMap = Mapping[str, ColumnAccess | None]
"""The restricted tables, by lower-case name. None means that the whole table is hidden."""


def count_names(sql: str, dialect: str) -> Counter[str]:
    """Count the lexemes, with the quotes removed from each one that can be a name."""
    counts = Counter(sequence := lex_sql(sql, dialect).sequence)
    if get_dialect(dialect).accepts_strings_as_names:
        for text in sequence:
            if text.endswith("'"):
                counts[text.partition("'")[2][:-1].replace("''", "'")] += 1
            elif text.endswith("$") and text.startswith("$") and len(text) > 3:
                counts[text.split("$", 2)[2].rsplit("$", 2)[0]] += 1
    return counts


def uses_only_visible_columns(
    sql: str, trees: Sequence[exp.Expr], dialect: str, access: AccessMap
) -> bool:
    """`trees` are the queries in `sql`. A restricted name outside of them fails the proof."""
    by_alias: dict[str, list[ColumnAccess]] = defaultdict(list)
    aliases = set()
    for tree in trees:
        aliases |= {node.alias_or_name.lower() for node in tree.find_all(exp.Table, exp.Subquery)}
        for table in tree.find_all(exp.Table):
            if table.name.lower() in access:
                columns = access[table.name.lower()]
                if columns is None or _selects_implicit_columns(table):
                    return False
                by_alias[table.alias_or_name.lower()].append(columns)
    lexed = lex_sql(sql, dialect)
    has_column_pattern = "columns" in lexed.calls or "#" in lexed.symbols
    if by_alias and has_column_pattern and get_dialect(dialect).selects_columns_by_pattern:
        return False
    hidden = {name for tables in by_alias.values() for table in tables for name in table.hidden}
    restricted = {*access, *by_alias, *hidden}
    unverified = count_names(sql, dialect)
    for tree in trees:
        verified = list(_find_declarations_and_strings(tree, dialect))
        for column in tree.find_all(exp.Column):
            if _is_harmless(column, dialect, by_alias, aliases, hidden):
                verified += column.parts
        # sqlglot copies and synthesizes nodes. Each lexeme must be subtracted only once.
        by_offset = {node.meta["start"]: node for node in verified if "start" in node.meta}
        unverified.subtract(node.name.lower() for node in by_offset.values())
    return all(unverified[name] <= 0 for name in restricted)


def fold_identifier(name: exp.Expr, dialect: str) -> str:
    """Return the name as the engine compares it with a table's name."""
    rules = get_dialect(dialect)
    is_quoted = name.args.get("quoted")
    keeps_case = rules.has_case_sensitive_tables or (rules.folds_unquoted_names and is_quoted)
    return name.name if keeps_case else name.name.encode(errors="replace").lower().decode()


def _selects_implicit_columns(table: exp.Table) -> bool:
    """Whether `*`, NATURAL, PIVOT, a column-alias list or a join's alias covers `table`."""
    if table.alias_column_names:
        return True
    node: exp.Expr | None = table
    while isinstance(node, _JOIN_NODES):
        if isinstance(node, exp.Subquery) and node.alias:
            return True
        node = node.parent
    if not isinstance(select := node, exp.Select):
        return True
    for node in select.walk(prune=lambda n: n is not select and isinstance(n, exp.Select)):
        if isinstance(node, exp.Pivot) or (isinstance(node, exp.Join) and node.method == "NATURAL"):
            return True
        if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count | exp.Column):
            is_discarded = node.parent is select and isinstance(select.parent, exp.Exists)
            if not is_discarded or any(map(select.args.get, ("order", "group", "distinct"))):
                return True
    return False


def _find_declarations_and_strings(tree: exp.Expr, dialect: str) -> Iterator[exp.Expr]:
    for node in tree.find_all(exp.Identifier, exp.Literal):
        if isinstance(node, exp.Literal):
            is_name = isinstance(node.parent, exp.Column | exp.Dot | exp.Table)
            is_counted = node.is_string and get_dialect(dialect).accepts_strings_as_names
            if is_counted and not is_name and node.arg_key != "field":
                yield node
        elif isinstance(node.parent, exp.Table | exp.TableAlias) or node.arg_key == "alias":
            yield node


def _is_harmless(
    column: exp.Column,
    dialect: str,
    by_alias: Mapping[str, Sequence[ColumnAccess]],
    aliases: Set[str],
    hidden: Set[str],
) -> bool:
    """Whether `column` is neither a hidden column nor a whole row of a restricted table."""
    name, qualifier = column.name.lower(), column.table.lower()
    if column.arg_key == "field":  # In SQLite, `x IN t` reads all of t.
        return False
    if qualifier and qualifier not in by_alias:
        return qualifier in aliases  # Otherwise it may be a schema: `main.t` is a whole row.
    if name in hidden and not qualifier:
        return False
    return all(
        fold_identifier(column.this, dialect) in table.visible
        if get_dialect(dialect).folds_unquoted_names
        else name in map(str.lower, table.visible)
        for table in by_alias.get(qualifier or name, ())
    )
