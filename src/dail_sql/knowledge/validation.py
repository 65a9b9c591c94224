"""Check saved SQL and prose against the current schema, before they enter a prompt."""

import re

from dail_sql.databases import Database
from dail_sql.errors import QueryError
from dail_sql.limits import DEFAULT_MAX_ROWS
from dail_sql.linking.linker import Linker
from dail_sql.schema import Schema

_QUALIFIED_NAME = re.compile(r"(?=\b([^\W\d]\w*)[\"`]?\.[\"`]?([^\W\d]\w*))")
_QUOTED_TEXT = re.compile(r"(?<!\w)'[^']*'")
_URL_OR_FILE = re.compile(
    r"(?:://|@|\w\.[a-z]{2,4}/)\S+"
    r"|\.(?:csv|tsv|xlsx?|jsonl?|parquet|sql|ya?ml|md|txt|pdf|html?|py)\b",
    re.I,
)
_PRECEDING_WORDS = re.compile(
    r"""(\w+)["`]?\s*(?:!?=|<>|\s(?:is|of|in|equals)\b)?[\s("“`]*$""", re.I
)
_OPERAND = re.compile(r"\b[A-Za-z]\w*_\w+(?=\s*(?:[=<>)]|!=|is (?:not )?null))", re.I)
_JSON_REFERENCE = re.compile(r"->|\b(?:json|keys?\b)", re.I)
_KEYWORDS = ("current_date", "current_time", "current_timestamp", "current_user")


class QueryValidator:
    """Cache, until the schema changes, whether the guard and the engine accept a query."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._cache: tuple[Schema | None, dict[str, bool]] = (None, {})

    def is_valid(self, sql: str) -> bool:
        verdicts = self._get_verdicts()
        if sql not in verdicts:
            try:
                self.database.validate(sql)
                verdicts[sql] = True
            except QueryError:
                verdicts[sql] = False
        return verdicts[sql]

    def run(self, sql: str, timeout: float) -> None:
        """Run `sql` and cache it as valid. Raise `QueryError` if it fails."""
        verdicts = self._get_verdicts()
        self.database.run(sql, DEFAULT_MAX_ROWS, timeout)
        verdicts[sql] = True

    def _get_verdicts(self) -> dict[str, bool]:
        cache, schema = self._cache, self.database.get_schema()
        if cache[0] is not schema:
            cache = self._cache = schema, {}
        return cache[1]


class IdentifierChecker:
    """Find the identifiers in prose that `schema` does not contain."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._column_names = {c.name.lower() for table in schema.tables for c in table.columns}

    def find_unknown_operand(self, text: str, linker: Linker) -> str | None:
        """Return the first snake_case SQL operand that is neither a name nor a stored value.

        It may be a JSON key, so a check reports it but the text is not withheld.
        """
        if _JSON_REFERENCE.search(text):
            return None
        for word in _OPERAND.findall(_QUOTED_TEXT.sub("", text)):
            is_known = word.lower() in self._schema.names or word.lower() in _KEYWORDS
            if not is_known and not linker.values.find_variants(word):
                return str(word)
        return None

    def find_missing_column(self, text: str) -> str | None:
        """Return the first unknown `table.column` that can't be a JSON path, value or file."""
        schema, text = self._schema, _URL_OR_FILE.sub(" ", _QUOTED_TEXT.sub("", text))
        for match in _QUALIFIED_NAME.finditer(text):
            qualifier, name = match.groups()
            table = schema.get_table(qualifier)
            if not table or table.get_column(name) or schema.get_table(f"{qualifier}.{name}"):
                continue
            preceding = _PRECEDING_WORDS.search(text[max(match.start() - 80, 0) : match.start()])
            is_value = preceding is not None and preceding[1].lower() in self._column_names
            if not (is_value or qualifier.lower() in self._column_names):
                return f"{qualifier}.{name}"
        return None
