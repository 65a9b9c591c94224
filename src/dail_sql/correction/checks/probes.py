"""The extra queries by which checks confirm a finding. They share one time budget."""

import math
import time
from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from dail_sql.databases import Database, Result
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.sql.result_comparison import are_rows_equal

_QUERY_TIMEOUT = 3.0
_TOTAL_TIMEOUT = 8.0
_SIGNIFICANT_DIGITS = 9


class Prober:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._deadline = time.monotonic() + _TOTAL_TIMEOUT
        self._results: dict[tuple[str, int], Result | None] = {}

    def run(self, query: str | exp.Expr, max_rows: int = 1) -> Result | None:
        """Run `query` under the guard. Return None if it fails or the budget is spent."""
        sql = query if isinstance(query, str) else query.sql(self._database.dialect)
        if (sql, max_rows) not in self._results:
            timeout, result = min(_QUERY_TIMEOUT, self._deadline - time.monotonic()), None
            try:
                result = self._database.run(sql, max_rows, timeout) if timeout > 0 else None
            except QueryError, DatabaseError:
                result = None
            self._results[sql, max_rows] = result
        return self._results[sql, max_rows]

    def changes_result(
        self,
        result: Result,
        nodes: Sequence[exp.Expr],
        rewrite: Callable[[exp.Expr], exp.Expr],
        *,
        ordered: bool = False,
    ) -> bool | None:
        """Whether the query that gave `result` gives other rows if each of `nodes` is rewritten.

        `rewrite` gets a copy of the node. Return None if the database can't confirm either.
        """
        tree = nodes[0].root()
        copy, ids = tree.copy(), set(map(id, nodes))
        targets = [c for node, c in zip(tree.walk(), copy.walk(), strict=True) if id(node) in ids]
        for target in reversed(targets):  # Inner nodes first.
            target.replace(rewrite(target.copy()))
        max_rows = len(result.rows) if result.truncated else len(result.rows) + 1
        if (rewritten := self.run(copy, max_rows)) is None:
            return None
        if _are_results_equal(result, rewritten, ordered):
            return False
        # The difference could also come from sqlglot's regenerated SQL, or from nondeterminism.
        control = self.run(tree, max_rows)
        return True if control and _are_results_equal(result, control, ordered) else None


def _are_results_equal(first: Result, second: Result, ordered: bool) -> bool:
    rows = ([tuple(map(_normalize_cell, row)) for row in r.rows] for r in (first, second))
    return first.truncated == second.truncated and are_rows_equal(*rows, ordered=ordered)


def _normalize_cell(cell: object) -> object:
    """Compare numbers by value, whatever their type, and also when they are stored as text."""
    try:
        number = float(Decimal(cell)) if isinstance(cell, str | int | float | Decimal) else math.nan
    except InvalidOperation, ValueError:
        return cell
    return f"{number + 0.0:.{_SIGNIFICANT_DIGITS}g}" if math.isfinite(number) else str(cell)
