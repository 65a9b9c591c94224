"""Infer a column's type from all of its values. A column stays text unless a type is lossless."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from dail_sql.errors import InputError
from dail_sql.readers.headers import NUMERIC_LIKE
from dail_sql.readers.tabular import JsonText, NumberText, Sheet
from dail_sql.readers.value_formats import DECIMAL_POINT, ValueFormat

_NULL_MARKERS = frozenset(
    """- – NA N/A n/a NULL null None NaN nan \\N #N/A #DIV/0! #VALUE! #REF! #NAME? #NUM!
    #NULL!""".split()
)
_LEADING_ZERO = re.compile(r"0\d+")
_MAX_DECIMAL_DIGITS = 38
_BIGINT_DIGITS = 18
_DOUBLE_DIGITS = 15
_MAX_MONEY_SCALE = 6


@dataclass
class ColumnStats:
    """Evidence about one column's type. `formats` are those that parse every value so far."""

    name: str
    formats: list[ValueFormat]
    has_values: bool = False
    has_numbers: bool = False
    has_text: bool = False
    has_nested: bool = False
    looks_typed: bool = False
    last_mismatch: tuple[int, str] = (0, "")
    """The last row number and value that eliminated a format."""
    ambiguous_cell: tuple[int, str] | None = None
    """A row number and value that two conflicting formats parse differently."""
    null_markers: set[str] = field(default_factory=set)

    def observe(self, cells: Sequence[str], row_numbers: Sequence[int]) -> None:
        types = set(map(type, cells))
        self.has_nested |= JsonText in types
        texts = cells if types == {str} else [cell for cell in cells if type(cell) is str]
        if NumberText in types:
            self.has_numbers = True
            self.formats = [fmt for fmt in self.formats if fmt.kind == "number"]
        distinct = dict.fromkeys(texts)
        self.null_markers |= _NULL_MARKERS & distinct.keys()
        values = [value for value in distinct if value and value not in _NULL_MARKERS]
        if not self.has_values:
            numeric_count = sum(bool(NUMERIC_LIKE.fullmatch(value)) for value in values[:50])
            self.looks_typed = self.has_numbers or 2 * numeric_count >= len(values[:50]) > 0
        self.has_values |= any(cells) if types != {str} else bool(values)
        self.has_text |= bool(values)
        parsed_by_format = {}
        for value_format in self.formats:
            parsed: list[str] = []
            try:
                for value in values:
                    parsed.append(value_format.parse(value))
                parsed_by_format[value_format] = parsed
            except ValueError:
                row_number = row_numbers[cells.index(value)]
                self.last_mismatch = max(self.last_mismatch, (row_number, value))
        self.formats = list(parsed_by_format)
        conflicting = [parsed_by_format[fmt] for fmt in self.formats if fmt.option]
        if len(conflicting) == 2 and conflicting[0] != conflicting[1] and not self.ambiguous_cell:
            value = next(v for v, a, b in zip(values, *conflicting, strict=True) if a != b)
            self.ambiguous_cell = row_numbers[cells.index(value)], value


def infer_format(
    column: ColumnStats, columns: Iterable[ColumnStats], sheet: Sheet
) -> ValueFormat | None:
    """Return the format of `column`, or None for text. `columns` are all those of `sheet`."""
    is_json_string = sheet.is_json and not column.has_numbers
    formats = [fmt for fmt in column.formats if not (is_json_string and fmt.kind == "number")]
    if column.has_nested or not column.has_values:
        return None
    if not formats:
        row, value = column.last_mismatch
        if column.looks_typed and not column.formats and not _LEADING_ZERO.fullmatch(value):
            sheet.notices.append(
                f"{sheet.location}: column {column.name} is read as text, because of "
                f"{value[:40]!r} in row {row}. Set `decimal` or `date_format` for another format."
            )
        return None
    if column.null_markers:
        markers = ", ".join(sorted(column.null_markers))
        notice = f"{markers} in column {column.name} is read as empty."
        sheet.notices.append(f"{sheet.location}: {notice}")
    if len(formats) == 1 or not column.ambiguous_cell or not formats[0].option:
        return formats[0]
    row, value = column.ambiguous_cell
    # A file has one locale, so an unambiguous column determines the format of the others.
    unambiguous = {c.formats[0] for c in columns if len(c.formats) == 1} & set(formats)
    if len(unambiguous) == 1:
        return unambiguous.pop()
    if not unambiguous and DECIMAL_POINT in formats and sheet.delimiter == "," and "," not in value:
        return DECIMAL_POINT
    raise InputError(
        f"{sheet.location}, row {row}, column {column.name}: {value!r} could be "
        f"{' or '.join(fmt.parse(value) for fmt in formats)}. "
        f"Set {' or '.join(fmt.option for fmt in formats)}."
    )


@dataclass
class Converter:
    """Normalizes a column's cells for a SQL cast, and tracks the narrowest lossless type."""

    value_format: ValueFormat
    integer_digits: int = 0
    scale: int = 0
    has_fraction: bool = False
    fits_double: bool = True
    has_time: bool = False

    def convert(self, cells: Sequence[str]) -> list[str]:
        texts = {cell for cell in cells if type(cell) is str} - _NULL_MARKERS
        parsed_cells = {text: self.value_format.parse(text) for text in texts if text}
        converted = [parsed_cells.get(cell, "") if type(cell) is str else cell for cell in cells]
        if self.value_format.kind == "number":
            self._measure_digits(set(converted) - {""})
        else:
            self.has_time |= any(len(value) > len("YYYY-MM-DD") for value in parsed_cells.values())
        return converted

    def _measure_digits(self, values: set[str]) -> None:
        for value in values:
            if "e" in value or "E" in value or len(value) > _DOUBLE_DIGITS:
                number = Decimal(value)
                self.fits_double &= Decimal(repr(float(value))) == number
                self.has_fraction |= number != number.to_integral_value()
                integer_digits, scale = number.adjusted() + 1, -int(number.as_tuple().exponent)
            else:
                integer_part, _, fraction_part = value.partition(".")
                self.has_fraction = self.has_fraction or bool(fraction_part.strip("0"))
                integer_digits, scale = len(integer_part), len(fraction_part)
            if integer_digits > self.integer_digits:
                self.integer_digits = integer_digits
            if scale > self.scale:
                self.scale = scale

    @property
    def sql_type(self) -> str:
        if (kind := self.value_format.kind) != "number":
            date_type = "TIMESTAMP" if self.has_time else "DATE"
            return {"boolean": "BOOLEAN", "zoned": "TIMESTAMPTZ"}.get(kind, date_type)
        if not self.has_fraction and self.integer_digits <= _BIGINT_DIGITS:
            return "BIGINT"
        fits_decimal = self.integer_digits + self.scale <= _MAX_DECIMAL_DIGITS
        # The product of two long decimals overflows, so measurements are stored as doubles.
        if self.fits_double and (self.scale > _MAX_MONEY_SCALE or not fits_decimal):
            return "DOUBLE"
        return f"DECIMAL({_MAX_DECIMAL_DIGITS}, {self.scale})" if fits_decimal else "VARCHAR"
