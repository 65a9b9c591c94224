"""Compare the results of two queries."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlglot.tokenizer_core import TokenType

from dail_sql.sql.edits import Edit, apply_text_edits
from dail_sql.sql.parsing import tokenize

Rows = Sequence[tuple[Any, ...]]


def are_rows_equal(first: Rows, second: Rows, *, ordered: bool = False) -> bool:
    """Compare as multisets of rows (as lists, if `ordered`), ignoring column order."""
    if len(first) != len(second) or (first and len(first[0]) != len(second[0])):
        return False
    if first == second:
        return True
    left, right = _transpose_rows(first), _transpose_rows(second)
    if ordered:
        return Counter(left) == Counter(right)
    return _can_match_columns(left, right, [])


def _transpose_rows(rows: Rows) -> list[tuple[Any, ...]]:
    return [
        tuple(repr(cell) if isinstance(cell, list | dict) else cell for cell in column)
        for column in zip(*rows, strict=True)
    ]


def _can_match_columns(left: Rows, right: Rows, prefix: list[int]) -> bool:
    """Whether `prefix` extends to a permutation of the `right` columns that gives equal rows."""
    if len(prefix) == len(left):
        return True
    expected = Counter(zip(*left[: len(prefix) + 1], strict=True))
    distinct = {column: i for i, column in enumerate(right) if i not in prefix}
    return any(
        Counter(zip(*(right[i] for i in [*prefix, index]), strict=True)) == expected
        and _can_match_columns(left, right, [*prefix, index])
        for index in distinct.values()
    )


def remove_distinct(sql: str, dialect: str) -> str:
    if "distinct" not in sql.lower():
        return sql
    tokens = (t for t in tokenize(sql, dialect)[0] if t.token_type == TokenType.DISTINCT)
    return apply_text_edits(sql, (Edit(token.start, token.end + 1, "") for token in tokens))
