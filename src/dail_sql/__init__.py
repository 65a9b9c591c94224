"""Ask a database a question in plain language; get SQL and rows."""

from dail_sql.errors import DailError, InputError

# Lazy, so that `dail --help` does not wait for sqlglot and numpy.
lazy from dail_sql.knowledge.conflicts import ExampleConflict
lazy from dail_sql.pipeline import Answer, Conversation, Dail, Recipe, Turn

__all__ = [
    "Answer",
    "Conversation",
    "Dail",
    "DailError",
    "ExampleConflict",
    "InputError",
    "Recipe",
    "Turn",
]
