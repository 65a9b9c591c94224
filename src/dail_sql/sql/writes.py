"""Find a write or a lock inside a statement that starts as a query, without parsing it."""

import re

from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.lexer import mask_names

# Each pattern matches masked lexemes joined by single spaces. Its one group is the keyword.
_COMMON_PATTERNS = (
    r"(insert|merge|replace)(?: or \w+)? into",
    r"(for (?:(?:no )?key )?(?:update|share))(?! in )",  # Not PIVOT (... FOR share IN (...)).
    r"[()] (create|drop|alter|truncate) (?:table|view|index|schema|database)",
    # DuckDB runs COPY and TRUNCATE as the body of a CTE.
    r"(?:as|materialized) \( (copy|call|create|drop|alter|truncate|pragma|attach|set|vacuum)",
)


def find_write(sql: str, dialect: str) -> str | None:
    """Return the keyword, in upper case, of the first write or lock in `sql`.

    >>> find_write("WITH d AS (DELETE FROM t RETURNING *) SELECT 1", "postgres")
    'DELETE'
    >>> find_write("SELECT update, t.into FROM t", "postgres")
    """
    pattern = "|".join((*_COMMON_PATTERNS, *get_dialect(dialect).write_patterns))
    match = re.search(f" (?:{pattern}) ", f" {' '.join(mask_names(sql, dialect))} ")
    return next(filter(None, match.groups())).upper() if match else None
