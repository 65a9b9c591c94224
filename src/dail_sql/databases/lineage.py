"""How data flows between a database's tables, other than through views and functions."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from dail_sql.schema import Table

type FetchRows = Callable[..., Sequence[tuple[Any, ...]]]
"""Runs a catalog query. A server backend also accepts query parameters."""
type TableId = tuple[str, str]
"""A table's namespace and name, exactly as in the catalog."""


class GeneratedColumn(NamedTuple):
    table: TableId
    name: str
    expression: str


class Dependency(NamedTuple):
    """A table, such as a full-text index, that holds data from another one."""

    table: TableId
    source: str | None
    """The lower-case name of the other table. None if it can be any table."""
    columns: Set[str] | None = None
    """The lower-case names of the source's columns that it reads. None if it can be any."""


@dataclass(frozen=True)
class Lineage:
    tables: Sequence[Table] = ()
    """Relations that the schema may omit, such as partitions. Each has its namespace."""
    inheritance: Sequence[tuple[TableId, TableId]] = ()
    """Pairs of a child, or a partition, and its parent."""
    generated_columns: Sequence[GeneratedColumn] = ()
    dependencies: Sequence[Dependency] = ()
