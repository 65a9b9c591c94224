"""A check is a function from a query that ran, and its context, to findings."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.probes import Prober
from dail_sql.databases import Database, Result
from dail_sql.profiling.types import ColumnProfile, TableProfile
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.schema import Column, Schema, SchemaElement, Table
from dail_sql.sql.column_origin import find_origin
from dail_sql.sql.parsing import try_parse

_ARROW_ACCESSOR = re.compile(r"""(\w+|"[^"]+"|`[^`]+`)\s*->\s*('[^']*'|\d+)""")

type FindingKind = Literal["data", "omission", "invention", "excess", "weak", "empty", "rewrite"]
"""The database confirms a `data` finding. The others are heuristics for an embedded model."""


class Finding(NamedTuple):
    """A reason why a query that ran may be wrong."""

    reason: str
    kind: FindingKind = "data"
    always_reported: bool = False
    """The answer lists it whatever its confidence."""
    is_hint: bool = False
    """A repair sends `reason` to the model, so it must obey the privacy rule."""
    describes_data: bool = True
    """`reason` is derived from stored data, so it is not sent when `values` or `hints` is off."""


@dataclass(frozen=True)
class ProfiledColumn:
    element: SchemaElement
    table: Table = field(compare=False)
    column: Column = field(compare=False)
    profile: ColumnProfile = field(compare=False)


@dataclass(frozen=True)
class CheckContext:
    sql: str
    result: Result
    question: QuestionContext
    database: Database

    @property
    def schema(self) -> Schema:
        return self.question.linker.schema

    @cached_property
    def tree(self) -> exp.Expr | None:
        """None if sqlglot can't parse the query. The tree is shared: copy it to change it."""
        sql, tree = self.sql, try_parse(self.sql, self.schema.dialect)
        # In `f(doc -> 'key')`, sqlglot sees a lambda and no column, unless it is parenthesized.
        lambdas = tree.find_all(exp.Lambda) if tree and "->" in sql else ()
        starts = {node.expressions[0].meta.get("start", 0) for node in lambdas if node.expressions}
        for start in sorted(starts, reverse=True):
            if match := _ARROW_ACCESSOR.match(sql, start):
                sql = f"{sql[:start]}({match[0]}){sql[match.end() :]}"
        return tree if sql == self.sql else try_parse(sql, self.schema.dialect)

    def find_nodes[Node: exp.Expr](self, *types: type[Node]) -> list[Node]:
        """Like `tree.find_all`, but all checks share one traversal."""
        return [node for node in self._nodes if isinstance(node, types)]

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        return list(self.tree.walk()) if self.tree else []

    @cached_property
    def _resolved_columns(self) -> dict[int, ProfiledColumn | None]:
        """By node identity. `_nodes` keeps the nodes alive, so that no `id` is reused."""
        columns = self.find_nodes(exp.Column)
        return {id(column): self._resolve_column(column) for column in columns}

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.database)

    def get_table_profile(self, table: Table) -> TableProfile:
        return self.question.linker.profiles.get(table.key) or TableProfile()

    def resolve_column(self, node: exp.Expr) -> ProfiledColumn | None:
        """Return the stored column that `node` is, also through subqueries and CTEs."""
        resolved = self._resolved_columns
        return resolved[id(node)] if id(node) in resolved else self._resolve_column(node)

    def _resolve_column(self, node: exp.Expr) -> ProfiledColumn | None:
        if not (origin := find_origin(node, self.schema)):
            return None
        table, column = origin
        profile = self.get_table_profile(table).columns.get(column.name) or ColumnProfile()
        return ProfiledColumn(SchemaElement(table.key, column.name), table, column, profile)


type Check = Callable[[CheckContext], Iterable[Finding]]


def run_checks(checks: Iterable[Check], context: CheckContext) -> tuple[Finding, ...]:
    return tuple(dict.fromkeys(finding for check in checks for finding in check(context)))
