"""Defog's rules for a correct answer, which several benchmarks share."""

import re
from itertools import combinations

from dail_sql.sql.result_comparison import are_rows_equal


def expand_gold(gold, all_subsets=True):
    """`;` separates queries. `{a, b}` is any of those columns, and a later `{}` the same ones."""
    for query in filter(str.strip, gold.split(";")):
        choice = re.search(r"\{([^{}]+)\}", query)
        columns = choice[1].split(",") if choice else [""]
        for size in range(1 if all_subsets else len(columns), len(columns) + 1):
            for chosen in combinations(columns, size):
                yield re.sub(r"\{[^{}]*\}", ",".join(chosen), query)


def contains_result(rows, expected, ordered=False):
    if not (rows and expected):
        return rows == expected
    choices = combinations(range(len(rows[0])), len(expected[0]))
    return any(
        are_rows_equal([tuple(row[i] for i in chosen) for row in rows], expected, ordered=ordered)
        for chosen in choices
    )
