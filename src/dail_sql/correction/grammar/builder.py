"""Build a grammar that restricts a reply to given skeletons, the schema and the question's values.

The whole grammar is one terminal, which llguidance compiles to a lazily built regular expression.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from dail_sql.correction.grammar import join_paths
from dail_sql.correction.grammar.templates import SET_OPERATORS, build_select_template
from dail_sql.linking.mentions import Mentions
from dail_sql.schema import Column, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.quoting import format_identifier, format_table, quote_string

_MAX_COLUMNS = 300
_MAX_CONDITIONS = 4
_MAX_OUTPUTS = 8
_MAX_SET_OPERATION_WIDTH = 3
_ONE_COLUMN = range(1, 2)
_LIST_SEPARATORS = (",", "and", "with", "、", "，", "和")

_COMMON_TERMINALS = r"""
S: /( | ?\n {0,4})/
ANY_NUMBER: /-?[0-9]{1,12}(\.[0-9]{1,6})?/
ANY_TEXT: /'([^'\n;]|''){1,40}'/
MONTH: /[-\/]?(0?[1-9]|1[0-2])/
DAY: /[-\/]?(0?[1-9]|[12][0-9]|3[01])/
TIME: /[ T][0-9]{1,2}(:[0-9]{2}){1,2}/
DATE: /'[0-9]{4}/ (MONTH (DAY TIME?)?)? "'"
PATTERN: /'%?[^'%\n;]{1,40}%?'/
IS: " = " | " != " | " <> "
COMPARE: IS | " < " | " <= " | " > " | " >= "
LOGIC: S ("AND" | "OR") " "
"""

Aliases = dict[str, str]
"""The alias of each table key, in FROM clause order. It is "" for a table without one."""


def build_query_grammar(skeletons: Sequence[str], mentions: Mentions) -> str | None:
    """Return the Lark grammar for the text after "SELECT" in a query with one of `skeletons`."""
    builder = _GrammarBuilder(mentions)
    queries = [query for s in skeletons if (query := builder.build_statement(s.split()))]
    if not queries:
        return None
    rules = "".join(f"{name}: {body}\n" for body, name in builder.rules.items())
    start = f'start: QUERY\nQUERY: ({_join_options(queries)}) ";"\n'
    return f"{start}VALUE: {builder.build_value()}{_COMMON_TERMINALS}{rules}"


def _quote_text(literal: str) -> str:
    return json.dumps(literal, ensure_ascii=False)


def _join_options(options: Iterable[str]) -> str:
    return " | ".join(dict.fromkeys(options))


class _GrammarBuilder:
    def __init__(self, mentions: Mentions) -> None:
        self.rules: dict[str, str] = {}
        self._mentions, self._schema = mentions, mentions.linker.schema
        self._dialect = get_dialect(self._schema.dialect)
        paths = join_paths.find_nearby_paths(mentions)
        self._tables = {k: t for p in paths for k in p.tables if (t := self._schema.get_table(k))}
        widths = {key: len(table.columns) for key, table in self._tables.items()}
        self._paths = [p for p in paths if sum(widths[key] for key in p.tables) <= _MAX_COLUMNS]
        links = mentions.links
        self._unlinked_count = len(mentions.numbers) + len(mentions.unlinked_literals)
        self._value_count = self._unlinked_count + len(links.values)
        separator_count = sum(word.text in _LIST_SEPARATORS for word in links.words)
        self._max_width = min(2 + separator_count, _MAX_OUTPUTS)

    def build_value(self) -> str:
        """Build the terminal for a compared value that is not a stored value."""
        numbers, texts = self._mentions.numbers, self._mentions.unlinked_literals
        options = [*map(self._build_literal, texts), '"0"', '"1"']
        # Zeros may follow, for "5 million".
        options += [f'"-"? {_quote_text(number)} /(000){{0,4}}/' for number in numbers]
        options += ["DATE"] if numbers else ["ANY_NUMBER"]
        return _join_options(options if self._value_count else [*options, "ANY_TEXT"])

    def build_statement(self, tokens: list[str]) -> str | None:
        """Build the terminal for a complete skeleton, without its first SELECT keyword."""
        widths = range(1, self._max_width + 1)
        if SET_OPERATORS.isdisjoint(tokens):
            return self._build_query(tokens, widths, outermost=True)
        # Both sides of a set operator need the same number of columns.
        exact_widths = [range(width, width + 1) for width in widths[:_MAX_SET_OPERATION_WIDTH]]
        queries = (self._build_query(tokens, width, outermost=True) for width in exact_widths)
        return _join_options(filter(None, queries))

    def _build_query(
        self, tokens: list[str], widths: range, outermost: bool = False, select_count: int = 1
    ) -> str | None:
        outer: list[str] = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if token in SET_OPERATORS:
                rest = tokens[index + 1 :]
                select_count = 2 if "where" in outer and "where" in rest else select_count
                left = self._build_select(outer, widths, outermost, False, select_count)
                right = self._build_query(rest, widths, select_count=select_count)
                return left and right and self._add_rule(f'{left} S "{token.upper()}" S {right}')
            outer.append(token)
            index += 1
            if token == "(" and tokens[index : index + 1] == ["select"]:
                end = _find_closing_parenthesis(tokens, index)
                if (subquery := self._build_query(tokens[index:end], _ONE_COLUMN)) is None:
                    return None
                outer.append(subquery)
                index = end
        is_only = outermost and outer == tokens
        return self._build_select(outer, widths, outermost, is_only, select_count)

    def _build_select(
        self, tokens: list[str], widths: range, outermost: bool, is_only: bool, select_count: int
    ) -> str | None:
        """Build one SELECT. The question's values are divided among `select_count` SELECTs."""
        if tokens[:1] != ["select"]:
            return None
        max_values = min(self._value_count - select_count + 1, _MAX_CONDITIONS)
        template = build_select_template(tokens, max_values, widths)
        template = template if outermost else f'"SELECT" {template}'
        if self._dialect.sorts_nulls_high:
            template = template.replace('"DESC"', '"DESC NULLS LAST"')
        has_filter = "where" in tokens and all(map(str.islower, filter(str.isalnum, tokens)))
        paths = join_paths.select_likely_paths(
            self._paths, self._mentions, "join" in tokens, is_only, has_filter
        )
        is_output = self._mentions.is_requested if outermost else None
        options = [
            template.format(
                source=self._build_source(path, aliases),
                column=self._build_column(aliases),
                output=self._build_column(aliases, is_output),
                measure=self._build_column(aliases, self._mentions.is_summable),
                condition=self._build_condition(aliases),
            )
            for path in paths
            for aliases in join_paths.list_alias_schemes(path)
        ]
        return self._add_rule(_join_options(options)) if options else None

    def _build_source(self, path: join_paths.JoinPath, aliases: Aliases) -> str:
        def build_table(key: str) -> str:
            name = self._build_case_variants(format_table(self._tables[key], self._dialect.name))
            return f'{name} " AS"? " {aliases[key]}"' if aliases[key] else name

        parts = [build_table(path.tables[0])]
        for edge in path.edges:
            equalities = []
            for source, target in edge.on:
                left = f"{self._build_qualifier(edge.source, aliases)} {self._build_name(source)}"
                right = f"{self._build_qualifier(edge.target, aliases)} {self._build_name(target)}"
                equalities.append(f'({left} " = " {right} | {right} " = " {left})')
            condition = ' " AND " '.join(equalities)
            parts.append(f'S "INNER "? "JOIN " {build_table(edge.target)} " ON " {condition}')
        return self._add_rule(" ".join(parts))

    def _build_condition(self, aliases: Aliases) -> str:
        """A stored value is compared only with the columns that store it."""
        stored = [(element, [value]) for element, value in self._mentions.links.stored_values]
        is_covered = not self._unlinked_count and any(e.table in aliases for e, _ in stored)
        options = [] if is_covered else [f"{self._build_column(aliases)} COMPARE VALUE"]
        for (table, column), values in [*stored, *self._mentions.linker.values.codes.items()]:
            if table in aliases:
                name = self._build_table_columns(table, [column], aliases)
                options.append(f"({name}) IS ({_join_options(map(self._build_literal, values))})")
        return self._add_rule(_join_options(options))

    def _build_column(
        self, aliases: Aliases, predicate: Callable[[Table, Column], bool] | None = None
    ) -> str:
        """Match a column that satisfies `predicate`, or any column if none does."""
        options = []
        for key in aliases:
            table = self._tables[key]
            if names := [c.name for c in table.columns if predicate is None or predicate(table, c)]:
                options.append(self._build_table_columns(key, names, aliases))
        return self._add_rule(_join_options(options)) if options else self._build_column(aliases)

    def _build_table_columns(self, key: str, names: Sequence[str], aliases: Aliases) -> str:
        """Match `names` qualified, or unqualified where the name is unique among `aliases`."""
        counts = Counter(c.name.lower() for other in aliases for c in self._tables[other].columns)
        names_rule = self._add_rule(_join_options(map(self._build_name, names)))
        unique_names = (self._build_name(name) for name in names if counts[name.lower()] == 1)
        return _join_options([f"{self._build_qualifier(key, aliases)} {names_rule}", *unique_names])

    def _build_qualifier(self, key: str, aliases: Aliases) -> str:
        alias, name = aliases[key], self._tables[key].name
        return f'"{alias}."' if alias else f'{self._build_name(name)} "."'

    def _build_name(self, name: str) -> str:
        return self._build_case_variants(format_identifier(name, self._dialect.name))

    def _build_case_variants(self, identifier: str) -> str:
        is_plain = identifier.isascii() and '"' not in identifier
        may_fold = is_plain and not self._dialect.has_case_sensitive_tables
        variants = [identifier, identifier.lower() if may_fold else identifier]
        return f"({_join_options(map(_quote_text, variants))})"

    def _build_literal(self, value: str) -> str:
        return _quote_text(quote_string(value, self._dialect.name))

    def _add_rule(self, body: str) -> str:
        return self.rules.setdefault(body, f"R{len(self.rules)}")


def _find_closing_parenthesis(tokens: list[str], index: int) -> int:
    depth = 1
    while depth := depth + (tokens[index] == "(") - (tokens[index] == ")"):
        index += 1
    return index
