"""Match the `include` and `exclude` patterns against tables and columns."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from fnmatch import translate

from dail_sql.databases.lineage import TableId
from dail_sql.errors import InputError
from dail_sql.schema import Table

Patterns = str | Iterable[str] | None

_WILDCARD = re.compile(r"[*?]|\[(?:!|[^\]]*\w-\w)")


@dataclass
class Matches:
    tables: set[TableId] = field(default_factory=set)
    columns: dict[TableId, set[str]] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    """The patterns that match nothing."""

    def report_unused(self, parameter: str) -> None:
        """A mistyped name would leave its column visible. A wildcard may target other databases."""
        for pattern in self.unused:
            message = f"The `{parameter}` pattern {pattern!r} matches no table or column."
            if not _WILDCARD.search(pattern):
                raise InputError(message)
            logging.getLogger("dail_sql").warning(message)


def list_patterns(patterns: Patterns) -> tuple[str, ...]:
    """Items are not split at commas here, since a comma may be part of a name."""
    items = [patterns] if isinstance(patterns, str) else list(patterns or ())
    if not all(isinstance(text, str) for text in items):
        raise InputError(f"`include` and `exclude` must hold strings, got {items!r}.")
    non_empty = tuple(text for text in items if _split_patterns(text))
    if items and not non_empty:  # An unset shell variable must not disable the restriction.
        raise InputError(f"`include` or `exclude` has only empty patterns, got {items!r}.")
    return non_empty


def match_patterns(
    patterns: Sequence[str], tables: Mapping[TableId, Table], *, is_exclusion: bool
) -> Matches:
    """An exclusion takes every interpretation of a pattern, an inclusion the most literal one."""
    matches = Matches()

    def add_matches(pattern: str, regex: str) -> bool:
        is_match = re.compile(regex, re.I).fullmatch
        return _add_matches(matches, is_match, pattern.count("."), tables, is_exclusion)

    for text in patterns:
        parts = _split_patterns(text)
        is_name = parts != [text] and add_matches(text, re.escape(text))
        if is_name and not is_exclusion:
            continue
        for pattern in parts:
            regexes = [re.escape(pattern)]
            if any(character in pattern for character in "*?["):
                regexes += dict.fromkeys(map(translate, (pattern.replace("[", "[[]"), pattern)))
            results = (add_matches(pattern, regex) for regex in regexes)
            if not any(list(results) if is_exclusion else results) and not is_name:
                matches.unused.append(pattern)
    return matches


def _split_patterns(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _add_matches(
    matches: Matches,
    is_match: Callable[[str], object],
    dot_count: int,
    tables: Mapping[TableId, Table],
    matches_unqualified: bool,
) -> bool:
    """Match only names with at most `dot_count` dots, so `p*` does not match `public.orders`."""
    is_used = False
    for table_id, table in tables.items():
        names = (table.name, ".".join(table_id))
        prefixes = [f"{name}." for name in names[:dot_count]] + (
            [""] if matches_unqualified else []
        )
        if any(map(is_match, names[: dot_count + 1])):
            matches.tables.add(table_id)
            is_used = True
        if columns := {c.name for p in prefixes for c in table.columns if is_match(p + c.name)}:
            matches.columns.setdefault(table_id, set()).update(columns)
            is_used = True
    return is_used


def restrict_table(table: Table, visible: Mapping[str, Set[str]], hidden_names: Set[str]) -> Table:
    """Return `table` with only its `visible` columns, and no key or text with `hidden_names`."""
    columns = [column for column in table.columns if column.name in visible[table.key]]

    def redact_text(text: str) -> str:
        return "" if mentions_any(text, hidden_names) else text

    def are_visible(key: str, names: Sequence[str]) -> bool:
        return key in visible and {n.lower() for n in names} <= {n.lower() for n in visible[key]}

    keys = tuple(
        key
        for key in table.foreign_keys
        if are_visible(table.key, key.columns) and are_visible(key.table, key.references)
    )
    is_unchanged = len(columns) == len(table.columns) and keys == table.foreign_keys
    return replace(
        table,
        columns=tuple(c._replace(comment=redact_text(c.comment)) for c in columns),
        primary_key=table.primary_key if are_visible(table.key, table.primary_key) else (),
        foreign_keys=keys,
        comment=redact_text(table.comment),
        ddl=redact_text(table.ddl) if is_unchanged else "",
    )


def mentions_any(text: str, names: Set[str]) -> bool:
    """`names` are in lower case, and may contain spaces or punctuation."""
    lowered = text.lower()
    return bool(text) and any(
        name in lowered and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", lowered, re.A)
        for name in names
    )
