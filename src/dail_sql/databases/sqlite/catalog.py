"""SQLite's tables, and the lineage of its generated columns and virtual tables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot.tokenizer_core import Token, TokenType

from dail_sql.databases.access.column_usage import count_names
from dail_sql.databases.base import Row
from dail_sql.databases.lineage import Dependency, FetchRows, GeneratedColumn, Lineage
from dail_sql.schema import Column, ForeignKey, Schema, Table
from dail_sql.sql.lexer import lex_sql
from dail_sql.sql.parsing import tokenize

OBJECTS = r"""
    SELECT name, type, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"""
_SHADOW_SUFFIXES = "data|idx|content|docsize|config|segments|segdir|stat|node|rowid|parent"
_FULL_TEXT_MODULES = {"fts3", "fts4", "fts5"}
_SELF_CONTAINED_MODULES = {"rtree", "rtree_i32", "geopoly", "fts3tokenize"}
_VOCABULARY_MODULES = {"fts5vocab", "fts4aux"}
_AS_KEYWORD = re.compile(r"\bas\b", re.I)


def reflect_tables(objects: Sequence[Row], descriptions: Sequence[Row]) -> tuple[Table, ...]:
    """Build tables from the rows of `OBJECTS` and `DESCRIBE_TABLES`, omitting shadow tables."""
    virtual = [re.escape(name) for name, _, ddl in objects if ddl.startswith("CREATE VIRTUAL")]
    shadow_name = re.compile(f"({'|'.join(virtual)})_({_SHADOW_SUFFIXES})")
    column_rows = {name: columns for name, columns, _ in descriptions}
    key_rows = {name: keys for name, _, keys in descriptions}
    tables: dict[str, Table] = {}
    for name, kind, ddl in objects:
        if name not in column_rows or (virtual and shadow_name.fullmatch(name)):
            continue
        rows = column_rows[name]
        columns = tuple(Column(row[1], row[2]) for row in rows if row[6] != 1)
        key = tuple(row[1] for row in sorted((r for r in rows if r[5]), key=lambda r: r[5]))
        tables[name.lower()] = Table(name, columns, key, is_view=kind == "view", ddl=ddl)
    return tuple(
        replace(table, foreign_keys=_build_foreign_keys(key_rows[table.name], tables))
        for table in tables.values()
    )


def _build_foreign_keys(rows: Sequence[Row], tables: dict[str, Table]) -> tuple[ForeignKey, ...]:
    parts_by_key = defaultdict(list)
    for row in rows:
        parts_by_key[row[0]].append(row[2:5])
    keys = []
    for _, parts in sorted(parts_by_key.items(), reverse=True):  # SQLite numbers them in reverse.
        target = tables.get(parts[0][0].lower())
        if target is None:  # SQLite allows a key to reference a missing table.
            continue
        names = target.primary_key if parts[0][2] is None else [part[2] for part in parts]
        references = tuple(c.name for name in names if (c := target.get_column(name)))
        if len(references) == len(parts):
            keys.append(ForeignKey(tuple(part[1] for part in parts), target.name, references))
    return tuple(dict.fromkeys(keys))


def read_lineage(fetch: FetchRows, schema: Schema) -> Lineage:
    objects = fetch("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    virtual = {
        name.lower(): (name, ddl)
        for kind, name, _, ddl in objects
        if kind == "table" and ddl.upper().startswith("CREATE VIRTUAL")
    }
    tables, dependencies = [], []
    generated: list[GeneratedColumn] = []
    for name, ddl in virtual.values():
        dependencies += _find_sources(name, ddl, schema)
    for kind, name, target, ddl in objects:
        if kind == "trigger":  # It may copy its table's columns into a full-text index.
            names = frozenset(count_names(ddl, "sqlite"))
            for index in sorted(names & virtual.keys()):
                sources = {target.lower(), *filter(schema.get_table, names)} - {index}
                dependencies += [
                    Dependency(("main", virtual[index][0]), source, names)
                    for source in sorted(sources)
                ]
        elif kind == "table" and name.lower() not in virtual:
            owner = name.lower().rpartition("_")[0]
            if not schema.get_table(name):
                tables.append(Table(name, (), namespace="main"))
                if owner in virtual:  # A shadow table, which stores a virtual table's data.
                    dependencies.append(Dependency(("main", name), owner))
            if _AS_KEYWORD.search(ddl):
                generated += _find_generated_columns(name, ddl)
    return Lineage(tables, (), generated, dependencies)


def _find_generated_columns(table: str, ddl: str) -> Iterator[GeneratedColumn]:
    for definition in _split_arguments(ddl):
        # An AS within parentheses belongs to a CAST in a constraint or a default.
        for index, token in enumerate(definition):
            kinds = [earlier.token_type for earlier in definition[:index]]
            is_outermost = kinds.count(TokenType.L_PAREN) == kinds.count(TokenType.R_PAREN)
            if token.token_type == TokenType.ALIAS and is_outermost:
                expression = ddl[token.end + 1 : definition[-1].end + 1]
                yield GeneratedColumn(("main", table), definition[0].text, expression)


def _find_sources(name: str, ddl: str, schema: Schema) -> list[Dependency]:
    sequence = lex_sql(ddl, "sqlite").sequence
    module = sequence[len(sequence) - sequence[::-1].index("using")].strip("'")
    arguments = [[token.text.lower() for token in tokens] for tokens in _split_arguments(ddl)]
    if module in _SELF_CONTAINED_MODULES:
        return []
    if module in _VOCABULARY_MODULES:
        return [Dependency(("main", name), texts[0]) for texts in arguments if texts]
    if module not in _FULL_TEXT_MODULES:
        return [Dependency(("main", name), None)]
    options = {texts[0]: "".join(texts[2:]) for texts in arguments if texts[1:2] == ["="]}
    if not options.get("content"):
        return []
    table = schema.get_table(name)
    columns = {column.name.lower() for column in table.columns} if table else set()
    columns |= {options.get("content_rowid", "rowid"), options.get("languageid", "")}
    return [Dependency(("main", name), options["content"], columns if table else None)]


def _split_arguments(ddl: str) -> list[list[Token]]:
    """Return the tokens of each comma-separated item in the statement's outermost parentheses."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokenize(ddl, "sqlite")[0]:
        depth -= token.token_type == TokenType.R_PAREN
        if depth == 1 and token.token_type == TokenType.COMMA:
            items.append([])
        elif depth:
            items[-1].append(token)
        depth += token.token_type == TokenType.L_PAREN
    return items
