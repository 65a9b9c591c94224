"""Restrict a query to the visible tables and columns.

A table with hidden columns is replaced by a subquery of its other columns. The engine then
limits `*`, whole-row references and NATURAL joins to those columns.
"""

import re
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from sqlglot import exp

from dail_sql.databases.access import exposure
from dail_sql.databases.access.column_usage import (
    ColumnAccess,
    count_names,
    fold_identifier,
    uses_only_visible_columns,
)
from dail_sql.errors import QueryFailed, QueryRefused
from dail_sql.schema import Schema, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.edits import Edit, apply_text_edits, replace_node
from dail_sql.sql.quoting import quote_identifier
from dail_sql.sql.scopes import resolve_table

_FILE_NAME_OR_ESCAPE = re.compile(r"\.[a-z*?\[]|\\")


class TableAccess(NamedTuple):
    table: Table
    namespace: str
    visible: Table | None
    """The table without its hidden columns. None if the table itself is hidden."""


def restrict_query(
    sql: str, tree: exp.Expr, schema: Schema, by_name: Mapping[str, Sequence[TableAccess]]
) -> str:
    """Return the SQL to run instead of `sql`. `by_name` has every table, by lower-case name."""
    dialect, rules = schema.dialect, get_dialect(schema.dialect)
    if rules.has_row_references:
        _check_row_types(tree, by_name)
    partial: list[tuple[exp.Table, TableAccess, Table]] = []
    for node in tree.find_all(exp.Table, exp.Lateral, exp.In, exp.Command, exp.Show):
        if isinstance(node, exp.In):
            if rules.has_in_table_syntax and node.args.get("field"):
                raise _build_unsupported_error("IN with no brackets")
        elif name := exposure.get_table_function_name(node, dialect):
            if not exposure.ROW_GENERATORS.fullmatch(name):
                raise _build_unsupported_error(f"{name}() in FROM")
        elif not isinstance(node, exp.Table):
            if not isinstance(node.this, exp.Query):
                raise _build_unsupported_error(node.key.upper())
        elif not _is_cte(node, dialect) and (match := _find_table_access(node, by_name, dialect)):
            if match.visible is None:
                raise _build_hidden_error(f"the table {node.name}")
            if len(match.visible.columns) < len(match.table.columns):
                partial.append((node, match, match.visible))
    if not partial:
        return sql
    visible_tables = {match.table.key: table for _, match, table in partial}
    for column in tree.find_all(exp.Column):
        owner = resolve_table(column, schema)
        if not (owner and owner.key in visible_tables and owner.get_column(column.name)):
            continue
        is_hidden = not visible_tables[owner.key].get_column(column.name)
        if is_hidden and (column.table or not _may_be_output_alias(column)):
            raise _build_hidden_error(f"the column {column.name}")
    # A primary key determines its table's other columns in GROUP BY, but not through a subquery.
    if rules.groups_by_primary_key and _names_only_visible_columns(sql, tree, dialect, partial):
        return sql
    edits = [_build_subquery_edit(sql, node, table, dialect) for node, _, table in partial]
    edits += [
        Edit(column.parts[0].meta["start"], column.args["table"].meta["start"], "")
        for column in tree.find_all(exp.Column)
        if column.db and any(column.table == node.name for node, _, _ in partial)
    ]
    return apply_text_edits(sql, edits)


def check_unparsed(sql: str, restricted_tables: Set[str], exclusions: exposure.Exclusions) -> None:
    """A query with no syntax tree can't be rewritten, so it must name nothing restricted."""
    names = count_names(sql, exclusions.dialect).keys()
    suspects = (names & restricted_tables) | exposure.find_catalogs(sql, exclusions)
    suspects |= exposure.find_indirect_readers(sql, exclusions)
    if get_dialect(exclusions.dialect).reads_names_as_files:
        suspects |= set(filter(_FILE_NAME_OR_ESCAPE.search, names))
    if suspects:
        raise QueryRefused(
            f"Refused: this query's use of {min(suspects)} can't be checked against include or "
            "exclude, because its syntax could not be analyzed. Rewrite it in standard SQL."
        )


def _check_row_types(tree: exp.Expr, by_name: Mapping[str, Sequence[TableAccess]]) -> None:
    """A table is also a type, whose fields `(NULL::t).*` lists."""
    for data_type in tree.find_all(exp.DataType):
        kind = data_type.args.get("kind") or ""
        name = (kind if isinstance(kind, str) else kind.name).lower()
        for table, _, visible in (*by_name.get(name, ()), *by_name.get(name.removeprefix("_"), ())):
            if visible is None or len(visible.columns) < len(table.columns):
                raise _build_unsupported_error(f"the row type {name}")


def _find_table_access(
    node: exp.Table, by_name: Mapping[str, Sequence[TableAccess]], dialect: str
) -> TableAccess | None:
    """Raise for a table outside the schema, such as a catalog, a partition or a shadow table."""
    candidates = [
        match
        for match in by_name.get(node.name.lower(), ())
        if node.db.lower() in (match.namespace.lower(), match.table.namespace.lower())
    ]
    if len(candidates) > 1:  # They differ only in case.
        parts = [fold_identifier(part, dialect) for part in node.parts[-2:]]
        candidates = [s for s in candidates if [s.namespace, s.table.name][-len(parts) :] == parts]
    if len(candidates) == 1:
        return candidates[0]
    if node.sql(dialect).lower() == get_dialect(dialect).dummy_table:
        return None
    raise QueryFailed(f"no such table: {'.'.join(part.name for part in node.parts)}")


def _is_cte(table: exp.Table, dialect: str) -> bool:
    """Apply exact scoping: in `WITH t AS (SELECT * FROM t)`, the inner t is the real table."""
    if table.db or not isinstance(table.this, exp.Identifier):
        return False
    name, rules = fold_identifier(table.this, dialect), get_dialect(dialect)
    path: list[exp.Expr] = [table]
    while (parent := path[-1].parent) is not None:
        if isinstance(parent, exp.With):
            ctes = parent.expressions[: path[-1].index]
            may_recur = parent.args.get("recursive") or rules.has_implicit_recursion
            if may_recur and isinstance(path[-2], exp.Union) and path[-3].arg_key == "expression":
                ctes.append(path[-1])
        else:
            clause = parent.args.get("with_")
            ctes = clause.expressions if clause and clause is not path[-1] else []
        if any(fold_identifier(cte.args["alias"].this, dialect) == name for cte in ctes):
            return True
        path.append(parent)
    return False


def _may_be_output_alias(column: exp.Column) -> bool:
    """Whether `column` may refer to an alias of its SELECT, as in ORDER BY."""
    select = column.find_ancestor(exp.Select)
    return bool(select and column.find_ancestor(exp.Order, exp.Group, exp.Having)) and any(
        output.alias.lower() == column.name.lower() for output in (select.selects if select else ())
    )


def _names_only_visible_columns(
    sql: str, tree: exp.Expr, dialect: str, partial: Sequence[tuple[exp.Table, TableAccess, Table]]
) -> bool:
    access: dict[str, ColumnAccess] = {}
    for _, match, visible_table in partial:
        visible = {column.name for column in visible_table.columns}
        hidden = {c.name.lower() for c in match.table.columns if c.name not in visible}
        columns = ColumnAccess(visible, hidden)
        if access.setdefault(visible_table.name.lower(), columns) != columns:
            return False
    return uses_only_visible_columns(sql, [tree], dialect, access)


def _build_subquery_edit(sql: str, node: exp.Table, visible_table: Table, dialect: str) -> Edit:
    if not all("start" in part.meta for part in node.parts):
        raise _build_unsupported_error(f"this way of naming {node.name}")
    start, last = node.parts[0].meta["start"], replace_node(node.parts[-1], "")
    columns = ", ".join(quote_identifier(column.name, dialect) for column in visible_table.columns)
    alias = "" if node.alias else f" AS {sql[last.start : last.end]}"
    return Edit(start, last.end, f"(SELECT {columns} FROM {sql[start : last.end]}){alias}")


def _build_hidden_error(name: str) -> QueryRefused:
    return QueryRefused(f"Refused: {name} is hidden by include or exclude.")


def _build_unsupported_error(construct: str) -> QueryRefused:
    return QueryRefused(f"Refused: {construct} can't be used with include or exclude.")
