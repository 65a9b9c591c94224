"""Rewrite an embedded model's unknown names heuristically. No rewrite can multiply rows.

A rewrite may change the query's meaning, so it is only a candidate, and the answer reports it.
"""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dail_sql.correction.identifiers import FixResult, apply_edits, rename_table
from dail_sql.correction.references import find_unknown_tables, get_stem, is_unresolved
from dail_sql.linking.join_graph import JoinEdge, is_many_to_one
from dail_sql.linking.linker import Linker
from dail_sql.schema import Table
from dail_sql.sql.edits import Edit, apply_text_edits
from dail_sql.sql.parsing import tokenize, try_parse
from dail_sql.sql.quoting import format_identifier, format_table
from dail_sql.sql.scopes import Source, find_candidate_sources, find_scope_columns, get_sources

_MAX_REWRITES = 8
_MAX_PATH_LENGTH = 2
_AFTER_FROM_CLAUSE = {
    *(TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.WINDOW),
    *(TokenType.QUALIFY, TokenType.ORDER_BY, TokenType.LIMIT, TokenType.SEMICOLON),
    *(TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT, TokenType.R_PAREN),
}


def rewrite_names(sql: str, linker: Linker) -> FixResult:
    query = FixResult(sql)
    for _ in range(_MAX_REWRITES):
        tree = try_parse(query.sql, linker.schema.dialect)
        rewrites = _Rewriter(query, linker).find_rewrites(tree) if tree else ()
        if not (rewritten := next((r for r in rewrites if r and r.sql != query.sql), None)):
            break
        query = rewritten
    return query


def _get_single[Item](items: Iterable[Item]) -> Item | None:
    candidates = list(items)
    return candidates[0] if len(candidates) == 1 else None


def _match_column(name: str, table: Table) -> str | None:
    """Return the column that equals `name` up to inflection, separators or a table prefix."""
    stem, prefix = get_stem(name), get_stem(table.name)
    stems = {column.name: get_stem(column.name) for column in table.columns}
    exact = (column for column, other in stems.items() if other == stem)
    prefixed = (c for c, other in stems.items() if prefix + stem == other or stem == prefix + other)
    return _get_single(exact) or _get_single(prefixed)


def _replace_span(node: exp.Expr, text: str) -> Edit:
    """Replace everything from the first identifier in `node` to the last."""
    spans = [identifier.meta for identifier in node.find_all(exp.Identifier)]
    return Edit(min(s["start"] for s in spans), max(s["end"] for s in spans) + 1, text)


class _Rewriter:
    def __init__(self, query: FixResult, linker: Linker) -> None:
        self._query, self._linker, self._schema = query, linker, linker.schema

    def find_rewrites(self, tree: exp.Expr) -> Iterator[FixResult | None]:
        """Each is relative to the same query, so a caller applies one and parses again."""
        if not all("start" in identifier.meta for identifier in tree.find_all(exp.Identifier)):
            return
        for node in find_unknown_tables(tree, self._schema):
            elements = self._linker.names.find_by_name(node.name)
            key = _get_single(element.table for element in elements if not element.column)
            if key and (table := self._schema.get_table(key)):
                yield apply_edits(self._query, rename_table(node, table, tree, self._schema))
        for select in tree.find_all(exp.Select):
            sources = get_sources(select, self._schema)
            joins = select.args.get("joins") if select.args.get("from_") else None
            for index, join in enumerate(joins or (), 1):
                yield self._replace_condition(join, sources[:index], sources[index])
            for column in find_scope_columns(select):
                if is_unresolved(column, self._schema):
                    yield self._requalify_column(column, sources) or self._add_join(column, select)
                else:
                    yield self._disambiguate_column(column, select, sources)

    def _replace_condition(
        self, join: exp.Join, earlier: list[Source], joined: Source
    ) -> FixResult | None:
        """Replace an equality on an unknown column with the only foreign key to `joined`."""
        condition = join.args.get("on")
        if joined.table is None or not isinstance(condition, exp.EQ):
            return None
        columns = [s for s in (condition.left, condition.right) if isinstance(s, exp.Column)]
        if len(columns) < 2 or not any(is_unresolved(c, self._schema) for c in columns):
            return None
        if not (route := self._find_path(earlier, joined.table, 1)):
            return None
        alias, path = route
        text = self._format_condition(alias, path[0], joined.alias)
        return apply_edits(self._query, [_replace_span(condition, text)])

    def _requalify_column(self, column: exp.Column, sources: list[Source]) -> FixResult | None:
        qualifier = column.table.lower()
        named = [s.alias for s in sources if s.alias.lower() == qualifier]
        named = named or [s.alias for s in sources if s.table and s.table.name.lower() == qualifier]
        if not named and self._schema.get_table(qualifier):
            return None
        similar = [
            (s.alias, name)
            for s in sources
            if s.table and (name := _match_column(column.name, s.table))
        ]
        exact = [(s.alias, column.name) for s in sources if s.has_column(column.name)]
        match = _get_single([pair for pair in similar if pair[0] in named] or exact or similar)
        return apply_edits(self._query, [self._qualify_column(column, *match)]) if match else None

    def _disambiguate_column(
        self, column: exp.Column, select: exp.Select, sources: list[Source]
    ) -> FixResult | None:
        """Qualify a column that inner joins make equal in every table that has it."""
        owners = [source for source in sources if source.table and source.has_column(column.name)]
        joins = select.args.get("joins") or ()
        equality_count = sum(
            isinstance(on := join.args.get("on"), exp.EQ)
            and on.left.name.lower() == on.right.name.lower() == column.name.lower()
            for join in joins
        )
        if column.table or not 1 < len(owners) <= equality_count + 1 or any(j.side for j in joins):
            return None
        return apply_edits(
            self._query, [self._qualify_column(column, owners[0].alias, column.name)]
        )

    def _add_join(self, column: exp.Column, select: exp.Select) -> FixResult | None:
        """LEFT JOIN the only table that has `column`, which neither drops nor repeats a row."""
        sources = get_sources(select, self._schema)
        matches = [(t, n) for t in self._schema.tables if (n := _match_column(column.name, t))]
        named = [match for match in matches if match[0].name.lower() == column.table.lower()]
        match = _get_single(named or matches)
        # An aggregate would count the joined row once for each row that refers to it.
        ancestor = column.find_ancestor(exp.Sum, exp.Avg, exp.Count, exp.Distinct, exp.Select)
        if (
            match is None
            or select.is_star
            or isinstance(ancestor, exp.AggFunc)
            or column.find_ancestor(exp.Join, exp.Select) is not select
            or not (route := self._find_path(sources, match[0], _MAX_PATH_LENGTH))
            or (offset := self._find_from_clause_end(sources[0])) is None
        ):
            return None
        alias, path = route
        tables = [table for edge in path if (table := self._schema.get_table(edge.target))]
        if any(source.alias.lower() == t.name.lower() for source in sources for t in tables):
            return None
        clause = ""
        for edge, table in zip(path, tables, strict=True):
            condition = self._format_condition(alias, edge, table.name)
            clause += f" LEFT JOIN {format_table(table, self._schema.dialect)} ON {condition}"
            alias = table.name
        edits = [Edit(offset, offset, clause), self._qualify_column(column, alias, match[1])]
        for other in find_scope_columns(select):  # The new tables must not capture these.
            if not other.table and any(table.get_column(other.name) for table in tables):
                candidates = find_candidate_sources(other, self._schema)
                if owner := next((s for s in candidates if s.has_column(other.name)), None):
                    edits.append(self._qualify_column(other, owner.alias, other.name))
        change = f"Joined {match[0].key}, which has {match[1]}."
        return FixResult(apply_text_edits(self._query.sql, edits), [*self._query.changes, change])

    def _find_path(
        self, starts: list[Source], target: Table, max_length: int
    ) -> tuple[str, Sequence[JoinEdge]] | None:
        """Return the start alias and the only path to `target`, if each edge is many-to-one."""
        keys = [source.table.key for source in starts if source.table]
        path = _get_single(self._linker.joins.find_shortest_paths(keys, [target.key], max_length))
        if not path or not all(is_many_to_one(edge, self._schema) for edge in path):
            return None
        alias = _get_single(s.alias for s in starts if s.table and s.table.key == path[0].source)
        return (alias, path) if alias else None

    def _find_from_clause_end(self, first: Source) -> int | None:
        if not isinstance(first.node.this, exp.Identifier):
            return None
        start = end = first.node.this.meta["start"]
        depth = 0
        for token in tokenize(self._query.sql, self._schema.dialect)[0]:
            if token.start >= start:
                if not depth and token.token_type in _AFTER_FROM_CLAUSE:
                    break
                depth += token.token_type == TokenType.L_PAREN
                depth -= token.token_type == TokenType.R_PAREN
                end = token.end + 1
        return int(end)

    def _format_condition(self, source_alias: str, edge: JoinEdge, target_alias: str) -> str:
        return " AND ".join(
            f"{self._format_column(source_alias, left)} = "
            f"{self._format_column(target_alias, right)}"
            for left, right in edge.on
        )

    def _format_column(self, alias: str, name: str) -> str:
        return ".".join(format_identifier(part, self._schema.dialect) for part in (alias, name))

    def _qualify_column(self, column: exp.Column, alias: str, name: str) -> Edit:
        return _replace_span(column, self._format_column(alias, name))
