"""Decide whether a saved example may be shown when tables or columns are excluded."""

import re
from collections import defaultdict

from dail_sql.knowledge.types import SavedExample
from dail_sql.knowledge.validation import QueryValidator


class ExampleVisibility:
    """Valid for one schema version. Without `include` or `exclude`, every example is visible."""

    def __init__(self, validator: QueryValidator) -> None:
        self._validator = validator
        visible = validator.database.get_schema()
        unrestricted = validator.database.get_unrestricted().get_schema()
        visible_tables = {table.key: table for table in visible.tables}
        names, qualified_names = set(), set()
        for table in unrestricted.tables if unrestricted is not visible else ():
            visible_table = visible_tables.get(table.key)
            columns = {column.name for column in table.columns}
            if visible_table:
                columns -= {column.name for column in visible_table.columns}
            names |= columns if visible_table else {table.name, *columns}
            # A visible table in another namespace may have the same unqualified name.
            is_ambiguous = not visible_table and visible.get_table(table.name)
            qualifier = table.key if is_ambiguous else table.name
            qualified_names |= {f"{qualifier}.{column}" for column in columns}
            if not visible_table and table.key != table.name:
                qualified_names.add(table.key)
        unique_names = {name for name in names if name.lower() not in visible.names}
        self._unique = _NameIndex(unique_names | qualified_names)
        self._shared = _NameIndex(names - unique_names)

    def is_visible(self, example: SavedExample) -> bool:
        """A name that a visible table or column shares is resolved by compiling the SQL."""
        if any(map(self.find_excluded_name, example)):
            return False
        return not self._shared.find_name(example.sql) or self._validator.is_valid(example.sql)

    def find_excluded_name(self, text: str) -> str | None:
        """Return the first excluded name in `text` that no visible table or column shares."""
        return self._unique.find_name(text)

    def has_excluded_name(self, text: str) -> bool:
        """For text that can't be compiled: a shared name counts as excluded."""
        return bool(self._unique.find_name(text) or self._shared.find_name(text))


class _NameIndex:
    """Find whole names in text, ignoring case and identifier quotes."""

    def __init__(self, names: set[str]) -> None:
        self._by_first_token: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        for name in sorted(names):
            if tokens := _split_tokens(name):
                self._by_first_token[tokens[0]].append((tokens, name))

    def find_name(self, text: str) -> str | None:
        tokens = _split_tokens(text) if self._by_first_token else []
        for index, token in enumerate(tokens):
            for name_tokens, name in self._by_first_token.get(token, ()):
                if tokens[index : index + len(name_tokens)] == name_tokens:
                    return name
        return None


def _split_tokens(text: str) -> list[str]:
    """Non-ASCII characters are single tokens, because some scripts put no space between words."""
    return re.findall(r"""[a-z0-9_]+|[^\s"'`\[\]]""", text.casefold())
