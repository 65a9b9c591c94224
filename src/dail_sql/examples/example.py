"""A question with its SQL."""

from typing import NamedTuple


class Example(NamedTuple):
    question: str
    sql: str
    db_id: str = ""
    masked: str = ""
    skeleton: str = ""
    """In the `joins` style."""
    runs: bool = True
    """Whether the example's database accepts `sql`."""
    score: float = 0.0
    """Set by the selector: the skeleton's probability, or the similarity of the questions."""
    source: str = "pool"
    """"pool", or "team" for an example from the knowledge file."""
    note: str = ""
