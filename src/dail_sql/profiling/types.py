"""What is known about the stored data. Every value in a profile may be sent to a remote model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dail_sql.profiling.structure_types import TableStructure


class JsonPath(NamedTuple):
    keys: tuple[str, ...]
    """From the root. "[]" stands for the elements of an array, and "*" for keys that are data."""
    type: str
    """`string`, `integer`, `number`, `boolean`, `object` or `array`."""
    labels: Sequence[str] = ()
    """The values that many rows repeat, most frequent first."""
    is_sensitive: bool = False
    is_partial: bool = False
    """The sample has values that `labels` omits."""


@dataclass(frozen=True)
class ColumnProfile:
    """Values are text: an integer code is "3", and a date is in ISO format."""

    is_sensitive: bool = False
    """The profile then has no labels, range or sentinels."""
    null_share: float = 0.0
    is_unique: bool = False
    """No value other than NULL repeats in the sample."""
    labels: Sequence[str] = ()
    """A category's values, integer codes or array elements, most frequent first."""
    has_all_labels: bool = False
    """The whole table has no other value, and has not changed since."""
    is_array: bool = False
    code_labels: Mapping[str, str] = field(default_factory=dict)
    """For the key of a lookup table: each code with its label."""
    label_column: str = ""
    """The column that holds the labels of `code_labels`."""
    json_paths: Sequence[JsonPath] = ()
    date_format: str = ""
    """For a date that is stored as an integer or as text, such as "YYYYMMDD"."""
    is_numeric_text: bool = False
    sentinels: Sequence[str] = ()
    """Values that stand for "unknown" or "never", such as -1 and 9999-12-31."""
    value_range: tuple[str, str] | None = None
    """Rounded outwards, without the sentinels."""


@dataclass(frozen=True)
class TableProfile:
    row_count: int = 0
    """An estimate, unless `is_complete`."""
    is_complete: bool = False
    """The sample was the whole table, which has not changed since."""
    columns: Mapping[str, ColumnProfile] = field(default_factory=dict)
    structure: TableStructure = field(default_factory=TableStructure)
    is_stale: bool = False
    """The data may have changed since it was sampled."""


type Profiles = Mapping[str, TableProfile]
"""By `Table.key`. Empty when `values` is off."""
