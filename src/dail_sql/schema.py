"""Immutable values that describe a database schema."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import starmap
from typing import Any, Literal, NamedTuple, Self

Kind = Literal["text", "number", "date", "other"]

_TYPE_KEYWORDS: tuple[tuple[Kind, tuple[str, ...]], ...] = (
    ("other", ("[]", "array", "struct", "map(", "json", "interval", "point", "blob", "binary")),
    ("text", ("char", "text", "clob", "string", "enum")),
    ("date", ("date", "time")),
    ("number", ("int", "real", "floa", "doub", "dec", "num", "money", "year")),
)


@lru_cache(maxsize=1024)
def _classify_type(declared_type: str) -> Kind:
    lowered = declared_type.lower() or "text"  # SQLite allows a column with no type.
    kinds = (kind for kind, words in _TYPE_KEYWORDS if any(word in lowered for word in words))
    return next(kinds, "other")


class SchemaElement(NamedTuple):
    """A table, or one of its columns."""

    table: str
    column: str = ""

    def __str__(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table


class Column(NamedTuple):
    name: str
    type: str = ""
    comment: str = ""

    @property
    def kind(self) -> Kind:
        return _classify_type(self.type)


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    table: str
    """The `key` of the referenced table."""
    references: tuple[str, ...]
    is_inferred: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    namespace: str = ""
    """Empty if the unqualified name resolves to this table."""
    is_view: bool = False
    comment: str = ""
    ddl: str = ""
    """The original CREATE statement, if the engine stores it."""
    has_inferred_types: bool = False
    """Nested column types hold JSON keys that were read from the data, not declared."""

    @property
    def key(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    def get_column(self, name: str) -> Column | None:
        return self._columns_by_name.get(name.lower())

    def is_key(self, column: str) -> bool:
        return column in self.primary_key or any(column in key.columns for key in self.foreign_keys)

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.columns}


@dataclass(frozen=True, eq=False)
class Schema:
    """Compared by identity, so that it is a cheap cache key."""

    tables: tuple[Table, ...]
    dialect: str
    """The sqlglot dialect name."""

    def get_table(self, key: str) -> Table | None:
        return self._tables_by_key.get(key) or self._tables_by_key.get(key.lower())

    @cached_property
    def _tables_by_key(self) -> dict[str, Table]:
        return {t.key.lower(): t for t in self.tables} | {t.key: t for t in self.tables}

    @cached_property
    def names(self) -> frozenset[str]:
        """Every table and column name, in lower case."""
        columns = {column.name.lower() for table in self.tables for column in table.columns}
        return frozenset(columns | {table.name.lower() for table in self.tables})

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the table keys and columns."""
        content = repr([(table.key, *map(tuple, table.columns)) for table in self.tables])
        return sha256(content.encode()).hexdigest()

    def to_json(self) -> list[Any]:
        return [[t.name, t.columns, t.primary_key, t.foreign_keys, t.ddl] for t in self.tables]

    @classmethod
    def from_json(cls, tables: list[Any]) -> Self:
        """Load the output of `to_json`. Only pools store schemas, and their SQL is SQLite's."""
        return cls(tuple(_parse_table(*fields) for fields in tables), "sqlite")


def _parse_table(name: str, columns: Any, primary_key: Any, foreign_keys: Any, ddl: str) -> Table:
    keys = tuple(
        ForeignKey(tuple(source), table, tuple(target), is_inferred)
        for source, table, target, is_inferred in foreign_keys
    )
    return Table(name, tuple(starmap(Column, columns)), tuple(primary_key), keys, ddl=ddl)
