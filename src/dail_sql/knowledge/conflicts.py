"""The error for a write that would overwrite a concurrently modified example."""

from typing import Literal

from dail_sql.errors import InputError
from dail_sql.knowledge.types import SavedExample

ConflictReason = Literal["changed", "removed", "duplicate"]

_MESSAGES: dict[ConflictReason, str] = {
    "changed": "Conflict: the example was changed after you loaded it.",
    "removed": "Conflict: the example was removed or reworded after you loaded it.",
    "duplicate": "Conflict: another example already has this question.",
}


class ExampleConflict(InputError):
    """`current` is the conflicting example, or None if it is removed or names excluded data."""

    def __init__(self, reason: ConflictReason, current: SavedExample | None = None) -> None:
        super().__init__(f"{_MESSAGES[reason]} The knowledge file was not modified.")
        self.reason, self.current = reason, current
