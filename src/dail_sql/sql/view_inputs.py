"""Trace each output of a view's definition to the columns whose values it may contain."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp
lazy from sqlglot.optimizer.qualify import qualify

from dail_sql.limits import MAX_SQL_BYTES
from dail_sql.sql.parsing import get_sqlglot_dialect

type ColumnId = tuple[str, str]
"""The unqualified name of a table and the name of its column, in lower case."""

_UNNAMED_INPUTS = (exp.Star, exp.TableColumn, exp.Columns, exp.PositionalColumn)


@dataclass
class Inputs:
    columns: set[ColumnId] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """The lower-case words of the expressions. Empty if the columns pass through unchanged."""
    is_unknown: bool = False
    """There may be other inputs."""

    def merge(self, other: Inputs) -> None:
        self.columns |= other.columns
        self.words |= other.words
        self.is_unknown |= other.is_unknown


def list_words(sql: str) -> set[str]:
    return set(re.findall(r"\w+", sql.lower()))


def trace_view(
    definition: str, dialect: str, list_columns: Callable[[str], Sequence[str]]
) -> list[Inputs] | None:
    """Return the inputs of each output, or None if `definition` can't be analyzed.

    `list_columns` maps a table's name to the names of its columns, all in lower case.

    >>> [inputs.columns for inputs in trace_view(
    ...     "SELECT a, 1 FROM t UNION SELECT upper(b), 2 FROM t WHERE 0", "sqlite", lambda _: "ab"
    ... )] == [{("t", "a"), ("t", "b")}, set()]
    True
    """
    if len(definition) > MAX_SQL_BYTES:
        return None
    sqlglot_dialect = get_sqlglot_dialect(dialect)
    try:
        tree = sqlglot_dialect.parse(definition, max_nodes=MAX_SQL_BYTES)[0]
        query = tree.expression.pop() if isinstance(tree, exp.Create) else tree
        if not isinstance(query, exp.Query) or query.find(exp.Pivot):
            return None
        for identifier in query.find_all(exp.Identifier):
            identifier.set("this", identifier.name.lower())
        names = {table.name for table in query.find_all(exp.Table)}
        query = qualify(
            query,
            dialect=sqlglot_dialect,
            schema={n: dict.fromkeys(c, "UNKNOWN") for n in names if (c := list_columns(n))},
            validate_qualify_columns=False,
            quote_identifiers=False,
        )
        tracer = _Tracer(query, list_columns)
        return [tracer.trace_output(query, index) for index in range(len(query.selects))]
    except Exception:  # sqlglot also raises IndexError, AttributeError, RecursionError, etc.
        return None


class _Tracer:
    """An alias resolves to every source that has it, in any scope, which can only add inputs."""

    def __init__(self, query: exp.Expr, list_columns: Callable[[str], Sequence[str]]) -> None:
        self._list_columns = list_columns
        self._sources: dict[str, list[exp.Expr]] = defaultdict(list)
        self._ctes: dict[str, list[exp.CTE]] = defaultdict(list)
        for alias in query.find_all(exp.TableAlias):
            if isinstance(alias.parent, exp.CTE):
                self._ctes[alias.name].append(alias.parent)
            elif alias.parent:
                self._sources[alias.name].append(alias.parent)
        self._inputs, self._visited = Inputs(), set[tuple[str, str]]()

    def trace_output(self, query: exp.Expr, index: int) -> Inputs:
        self._inputs, self._visited = Inputs(), set()
        self._add_output(query, index)
        return self._inputs

    def _add_output(self, query: exp.Expr, index: int) -> None:
        query = query.unnest()
        if isinstance(query, exp.SetOperation) and not query.args.get("by_name"):
            self._add_output(query.left, index)
            self._add_output(query.right, index)
        elif isinstance(query, exp.Select) and not query.is_star and not query.find(exp.Columns):
            self._add_expression(query.selects[index].unalias())
        elif isinstance(query, exp.Values):
            self._add_expression(query)
        else:
            self._inputs.is_unknown = True

    def _add_expression(self, expression: exp.Expr) -> None:
        if not isinstance(expression, exp.Column):
            self._inputs.words |= list_words(expression.sql())
        for node in expression.walk(prune=lambda node: isinstance(node, exp.Count | exp.Exists)):
            if isinstance(node, _UNNAMED_INPUTS):
                self._inputs.is_unknown = True
            elif isinstance(node, exp.Column) and (node.table, node.name) not in self._visited:
                self._visited.add((node.table, node.name))
                self._inputs.is_unknown |= not self._sources.get(node.table)
                for source in self._sources.get(node.table, ()):
                    self._add_column(source, node.name)

    def _add_column(self, source: exp.Expr, name: str) -> None:
        if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            self._inputs.is_unknown |= bool(source.alias_column_names)
            for cte in self._ctes.get(source.name, ()):
                self._add_column(cte, name)
            if source.name not in self._ctes or name in self._list_columns(source.name):
                self._inputs.columns.add((source.name, name))
        elif isinstance(source.this, exp.Query):
            names = source.alias_column_names or source.this.named_selects
            self._inputs.is_unknown |= name not in names
            for index, output_name in enumerate(names):
                if output_name == name:
                    self._add_output(source.this, index)
        elif isinstance(source, exp.Values) or source.find(exp.Column):
            self._inputs.words.add(name)
            self._add_expression(source)
        else:  # A table function may read a file or another database.
            self._inputs.is_unknown = True
