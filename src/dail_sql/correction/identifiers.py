"""Fix the identifiers of a failed query that have exactly one interpretation.

The edits cover case, accents, quoting and plurals. Each replaces one token, so the rest of the
query stays as the model wrote it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.quoted_strings import is_string_value
from dail_sql.databases import Database
from dail_sql.linking.mentions import Mentions
from dail_sql.schema import Schema, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.edits import Edit, apply_text_edits, replace_node
from dail_sql.sql.keywords import find_keywords_used_as_names
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.quoting import format_identifier, quote_identifier, quote_string
from dail_sql.sql.scopes import Source, find_candidate_sources, find_table_nodes, is_alias_reference
from dail_sql.text.tokenizer import fold_text

_NUMERIC_OPERATIONS = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div)


class FixResult(NamedTuple):
    sql: str
    changes: Sequence[str] = ()


def fix_names(sql: str, mentions: Mentions, database: Database) -> FixResult:
    schema = mentions.linker.schema
    keywords = find_keywords_used_as_names(sql, schema)
    fixed = apply_edits(FixResult(sql), keywords)
    passes: list[Callable[[exp.Expr, str], Iterable[Edit]]] = [
        lambda tree, _: _fix_tables(tree, schema, database),
        lambda tree, _: _fix_columns(tree, schema),
        lambda tree, text: _requote_strings(tree, text, mentions),
    ]
    for find_edits in passes:
        if tree := try_parse(fixed.sql, schema.dialect):
            fixed = apply_edits(fixed, find_edits(tree, fixed.sql))
    return fixed


def apply_edits(query: FixResult, edits: Iterable[Edit]) -> FixResult:
    """Apply the `edits` that change the text, and append a description of each."""
    sql = query.sql
    effective = sorted(edit for edit in edits if sql[edit.start : edit.end] != edit.text)
    changes = [f"Read {sql[start:end]} as {text}." for start, end, text in effective]
    return FixResult(
        apply_text_edits(sql, effective), list(dict.fromkeys([*query.changes, *changes]))
    )


def rename_table(node: exp.Table, table: Table, tree: exp.Expr, schema: Schema) -> Iterator[Edit]:
    """Rename a table reference, and each column qualifier that refers to it by name."""
    is_new_name = not node.alias and node.name.lower() != table.name.lower()
    aliases = {other.alias_or_name.lower() for other in tree.find_all(exp.Table, exp.Subquery)}
    if is_new_name and table.name.lower() in aliases:
        return  # The new name would capture the qualifiers of another source.
    if not node.db and table.name.lower() in {cte.alias.lower() for cte in tree.find_all(exp.CTE)}:
        return
    names = [(node.this, node.args.get("db"))]
    for column in () if node.alias else tree.find_all(exp.Column):
        if column.table and any(s.node is node for s in find_candidate_sources(column, schema)):
            names.append((column.args["table"], column.args.get("db")))
    for name, namespace in names:
        yield from _replace_identifier(name, table.name, schema.dialect, is_table=True)
        if namespace and table.namespace:
            yield from _replace_identifier(
                namespace, table.namespace, schema.dialect, is_table=True
            )


def _fix_tables(tree: exp.Expr, schema: Schema, database: Database) -> Iterator[Edit]:
    for node in find_table_nodes(tree):
        namespace = node.db.lower()
        tables = {
            table.name: table
            for table in schema.tables
            if namespace
            == (database.get_namespace(table) if namespace else table.namespace).lower()
        }
        name = _match_variant(node.this, list(tables), schema.dialect, is_table=True)
        exists_elsewhere = any(t.name.lower() == node.name.lower() for t in schema.tables)
        if name and (name.lower() == node.name.lower() or not exists_elsewhere):
            yield from rename_table(node, tables[name], tree, schema)


def _fix_columns(tree: exp.Expr, schema: Schema) -> Iterator[Edit]:
    nodes = find_table_nodes(tree)
    tables = filter(
        None, (schema.get_table(f"{n.db}.{n.name}") or schema.get_table(n.name) for n in nodes)
    )
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    aliases |= {c.name.lower() for alias in tree.find_all(exp.TableAlias) for c in alias.columns}
    # The column names that a subquery, a CTE or USING passes on unchanged.
    inherited = list({c.name for t in tables for c in t.columns if c.name.lower() not in aliases})
    for identifier in tree.find_all(exp.Identifier):
        column, name = identifier.parent, None
        if isinstance(column, exp.Column) and identifier.arg_key == "this":
            name = _match_column(column, inherited, schema)
        elif identifier.arg_key == "using":
            name = _match_case(identifier, inherited, schema.dialect)
        if name:
            yield from _replace_identifier(identifier, name, schema.dialect)


def _match_column(column: exp.Column, inherited: list[str], schema: Schema) -> str | None:
    is_keyword = column.name.lower() in get_dialect(schema.dialect).value_keywords
    if is_keyword and not (column.table or column.this.quoted):
        return None  # Valid as written, so the keyword is a second interpretation.
    if is_alias_reference(column, schema.dialect):
        return None
    sources = find_candidate_sources(column, schema)
    owners = [source for source in sources if source.has_column(column.name)]
    if not sources or not all(source.table for source in owners):
        return _match_case(column.this, inherited, schema.dialect)
    names = [c.name for s in owners or sources if s.table for c in s.table.columns]
    if owners:
        return _match_case(column.this, list(set(names)), schema.dialect)
    if any(table.get_column(column.name) for table in schema.tables):
        return None  # The column of that exact name is a second interpretation.
    is_source_alias = any(source.alias.lower() == column.name.lower() for source in sources)
    if is_source_alias and not column.table and get_dialect(schema.dialect).has_row_references:
        return None  # A reference to the whole row is a second interpretation.
    name = _match_variant(column.this, names, schema.dialect)
    owners = [source for source in sources if name and source.has_column(name)]
    if name and isinstance(column.parent, _NUMERIC_OPERATIONS) and _is_text_column(name, owners):
        return None  # `sum(items)` is not the sum of the text `item`, which some engines make 0.
    is_local = len(owners) == 1 and owners[0].node.parent_select is column.parent_select
    return name if column.table or is_local else None


def _is_text_column(name: str, sources: Iterable[Source]) -> bool:
    columns = (source.table.get_column(name) for source in sources if source.table)
    return any(column and column.type and column.kind == "text" for column in columns)


def _match_variant(
    identifier: exp.Identifier, names: list[str], dialect: str, *, is_table: bool = False
) -> str | None:
    """Return the only name in `names` that equals `identifier` up to case, accents or plural."""
    if any(name.lower() == identifier.name.lower() for name in names):
        return _match_case(identifier, names, dialect, is_table=is_table)
    folded = fold_text(identifier.name)
    matches = [
        name
        for name in names
        if folded in _list_plural_forms(fold_text(name))
        or fold_text(name) in _list_plural_forms(folded)
    ]
    return matches[0] if len(matches) == 1 else None


def _match_case(
    identifier: exp.Identifier, names: list[str], dialect: str, *, is_table: bool = False
) -> str | None:
    matches = [name for name in names if name.lower() == identifier.name.lower()]
    resolved = [name for name in matches if _resolves_to(identifier, name, dialect, is_table)]
    matches = resolved or [name for name in matches if name == identifier.name] or matches
    return matches[0] if len(matches) == 1 else None


def _list_plural_forms(name: str) -> list[str]:
    """Return `name` and its regular English plural."""
    if len(name) < 2 or not name[-1].isalpha():
        return [name]
    if name.endswith(("s", "x", "z", "ch", "sh")):
        return [name, f"{name}es"]
    return [name, f"{name}s", *([f"{name[:-1]}ies"] if name.endswith("y") else [])]


def _resolves_to(identifier: exp.Identifier, name: str, dialect: str, is_table: bool) -> bool:
    """Whether the engine's case rules make `identifier` equal to the stored `name`."""
    rules = get_dialect(dialect)
    is_exact = rules.folds_unquoted_names and identifier.quoted
    if is_exact or (is_table and rules.has_case_sensitive_tables):
        return identifier.name == name
    lowered = identifier.name.encode().lower()  # The engines fold only ASCII letters.
    return lowered == (name.encode() if rules.folds_unquoted_names else name.encode().lower())


def _replace_identifier(
    identifier: exp.Identifier, name: str, dialect: str, *, is_table: bool = False
) -> Iterator[Edit]:
    if "start" not in identifier.meta:
        return
    if not _resolves_to(identifier, name, dialect, is_table):
        yield replace_node(identifier, format_identifier(name, dialect))
    elif not identifier.quoted and format_identifier(name, dialect) != name:
        yield replace_node(identifier, quote_identifier(name, dialect))


def _requote_strings(tree: exp.Expr, sql: str, mentions: Mentions) -> Iterator[Edit]:
    dialect = mentions.linker.schema.dialect
    for column in tree.find_all(exp.Column):
        start = column.this.meta.get("start")
        if start and sql[start] == '"' and not column.table and is_string_value(column, mentions):
            yield replace_node(column.this, quote_string(column.name, dialect))
