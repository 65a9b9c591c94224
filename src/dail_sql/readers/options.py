"""Options that resolve ambiguities in a data file."""

from dataclasses import dataclass
from datetime import UTC, datetime

from dail_sql.errors import InputError


@dataclass(frozen=True)
class FileOptions:
    """A field that is None is inferred from the file. An ambiguous file raises `InputError`."""

    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    """A `strptime` format."""
    skip_rows: int | None = None
    """The number of rows above the header."""
    totals: str | None = None
    """`keep` or `drop`, for a last row that is labelled as a total."""
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise self._build_error("delimiter", "one character other than a quote, or 'tab'")
        if self.decimal not in (None, ".", ","):
            raise self._build_error("decimal", "'.' or ','")
        if self.totals not in (None, "keep", "drop"):
            raise self._build_error("totals", "'keep' or 'drop'")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise self._build_error("skip_rows", "at least 0")
        if self.date_format is not None and not _is_complete_date_format(self.date_format):
            raise self._build_error("date_format", "a format with day, month and year, as %d/%m/%Y")
        try:
            "a".encode(self.encoding)
        except LookupError, ValueError:
            raise self._build_error("encoding", "a known text encoding") from None

    def _build_error(self, name: str, expected: str) -> InputError:
        return InputError(f"`{name}` must be {expected}, got {getattr(self, name)!r}.")


def _is_complete_date_format(date_format: str) -> bool:
    day = datetime(2001, 2, 3, tzinfo=UTC)
    try:
        return datetime.strptime(day.strftime(date_format), date_format).date() == day.date()
    except Exception:  # A repeated directive raises `re.PatternError`.
        return False
