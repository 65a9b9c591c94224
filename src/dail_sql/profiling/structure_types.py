"""What the data shows of a table's keys. It names columns and formats, and holds no value."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self


class TableSample(NamedTuple):
    columns: Mapping[str, Sequence[str | None]]
    """The cells of each column as text, all in the same row order."""
    is_complete: bool


class Reference(NamedTuple):
    """An undeclared foreign key that the overlap of values confirms."""

    column: str
    table: str
    target_column: str
    condition: str = ""
    """The join condition in SQL, if the two columns store the key in different formats."""


class TableStructure(NamedTuple):
    grain: str = ""
    """What one row is, where the declared keys don't show it."""
    entity_key: str = ""
    """In a history or snapshot table, the column that identifies what the rows are versions of."""
    version_columns: Sequence[str] = ()
    """In a history table, the columns that select a version."""
    period_column: str = ""
    """In a snapshot table, the column whose every value repeats the entities."""
    snapshot_columns: Sequence[str] = ()
    """The measures that are levels, such as a balance, and do not add up over periods."""
    header_key: str = ""
    header_columns: Sequence[str] = ()
    """The measures that are repeated in all rows with the same `header_key`."""
    references: Sequence[Reference] = ()
    refuted_columns: Sequence[str] = ()
    """The columns whose name suggests a foreign key that their values contradict."""

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Self:
        """Load a structure that `json.dumps` wrote as a list."""
        structure = cls(*fields)
        return structure._replace(references=[Reference(*r) for r in structure.references])

    def get_reference(self, column: str) -> Reference | None:
        return next((r for r in self.references if r.column == column), None)
