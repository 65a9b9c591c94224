"""Voting on the queries' results."""

from collections.abc import Callable, Sequence

from dail_sql.databases import Result
from dail_sql.pipeline.answer import Attempt
from dail_sql.sql.result_comparison import are_rows_equal


def group_by_result(
    attempts: Sequence[Attempt], get_result: Callable[[Attempt], Result | None] = lambda a: a.result
) -> list[list[Attempt]]:
    """Group the attempts that ran by equal rows. The largest group is first; ties keep order."""
    groups: list[tuple[Result, list[Attempt]]] = []
    for attempt in attempts:
        if (result := get_result(attempt)) is None:
            continue
        for other, members in groups:
            if result.truncated == other.truncated and are_rows_equal(result.rows, other.rows):
                members.append(attempt)
                break
        else:
            groups.append((result, [attempt]))
    return sorted((members for _, members in groups), key=len, reverse=True)


def is_decided(groups: Sequence[Sequence[Attempt]], remaining_votes: int) -> bool:
    """Whether the leader wins even if every remaining vote goes to the runner-up."""
    leader, second = [*map(len, groups), 0, 0][:2]
    return leader > second + remaining_votes
