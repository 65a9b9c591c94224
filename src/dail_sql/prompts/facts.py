"""A table's profile as short texts, each of which a prompt can include or omit."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from dail_sql.linking.linker import Linker
from dail_sql.profiling.types import ColumnProfile, JsonPath
from dail_sql.prompts.ddl import render_table, to_single_line
from dail_sql.schema import Column, Table
from dail_sql.sql.quoting import quote_string

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_PLAIN_KEY = re.compile(r"[^\W\d]\w*")
_MIN_RUN_LENGTH = 4


class Fact(NamedTuple):
    column: str
    """Empty for a fact about the table."""
    kind: Literal["encoding", "labels", "json", "statistic"]
    prefix: str
    items: Sequence[str] = ()
    """The rendered labels."""
    is_partial: bool = False

    @property
    def is_list(self) -> bool:
        return self.kind in ("labels", "json")

    @property
    def text(self) -> str:
        items = ("e.g. " if self.is_partial else "") + ",".join(self.items) if self.items else ""
        return " ".join(filter(None, (self.prefix, items)))


def describe_table(linker: Linker, table: Table) -> str:
    """Return the definition of `table` with its whole profile."""
    return render_with_facts(linker, table, group_by_column(list_facts(linker, table)))


def render_with_facts(linker: Linker, table: Table, facts: Mapping[str, str]) -> str:
    """Show a key that the data confirms as declared, unless its join needs an expression."""
    profile = linker.profiles.get(table.key)
    if profile and profile.structure.references:
        keys = []
        for key in table.foreign_keys:
            reference = key.is_inferred and profile.structure.get_reference(key.columns[0])
            if not (reference and reference.condition):
                keys.append(key._replace(is_inferred=False) if reference else key)
        table = replace(table, foreign_keys=tuple(keys))
    return render_table(table, linker.schema, facts)


def group_by_column(facts: Sequence[Fact]) -> dict[str, str]:
    texts: dict[str, list[str]] = {}
    for fact in facts:
        texts.setdefault(fact.column, []).append(fact.text)
    return {column: "; ".join(parts) for column, parts in texts.items()}


def list_facts(linker: Linker, table: Table) -> list[Fact]:
    if not (profile := linker.profiles.get(table.key)):
        return []
    facts = [Fact("", "encoding", grain)] if (grain := profile.structure.grain) else []
    if profile.row_count or profile.is_complete:
        count = profile.row_count if profile.is_complete else int(float(f"{profile.row_count:.2g}"))
        facts.append(Fact("", "statistic", f"{'' if profile.is_complete else '~'}{count:,} rows"))
    # Of a lookup table's keys, the last is listed: it is usually a code, and the first an ID.
    code_columns = {c.label_column: name for name, c in profile.columns.items() if c.code_labels}
    for column in table.columns:
        if (reference := profile.structure.get_reference(column.name)) and reference.condition:
            facts.append(Fact(column.name, "encoding", f"joins on {reference.condition}"))
        if column_profile := profile.columns.get(column.name):
            if code_columns.get(column_profile.label_column) != column.name:
                column_profile = replace(column_profile, code_labels={})
            if column.name in code_columns or _has_listed_target(linker, table, column):
                column_profile = replace(column_profile, labels=())
            facts += _list_column_facts(table, column, column_profile, linker.schema.dialect)
    return facts


def _has_listed_target(linker: Linker, table: Table, column: Column) -> bool:
    """Whether `column` is a foreign key whose values are surrogate or are listed at its target."""
    for key in table.foreign_keys:
        if key.columns == (column.name,):
            profile = linker.profiles.get(key.table)
            target = profile and profile.columns.get(key.references[0])
            is_listed = target and target.code_labels
            return column.kind == "number" or bool(is_listed)
    return False


def _list_column_facts(
    table: Table, column: Column, profile: ColumnProfile, dialect: str
) -> Iterator[Fact]:
    name, is_array = column.name, profile.is_array
    is_number = column.kind == "number" or (is_array and "int" in column.type.lower())

    def format_value(value: str) -> str:
        return value if is_number and _NUMBER.fullmatch(value) else quote_string(value, dialect)

    if profile.date_format:
        yield Fact(name, "encoding", profile.date_format)
    if column.kind == "text" and (profile.json_paths or is_array):
        yield Fact(name, "encoding", "JSON as text")
    if profile.is_numeric_text and not (profile.labels or table.is_key(name)):
        yield Fact(name, "encoding", "number as text")
    if sentinels := [format_value(value) for value in profile.sentinels]:
        yield Fact(name, "encoding", f"{' or '.join(sentinels)} means none")
    if profile.code_labels:
        pairs = profile.code_labels.items()
        items = [f"{format_value(code)}={quote_string(label, dialect)}" for code, label in pairs]
        yield _build_list_fact(
            name, "labels", f"with {profile.label_column}", items, is_partial=False
        )
    elif labels := [label for label in profile.labels if label not in profile.sentinels]:
        items = [format_value(label) for label in labels]
        if profile.has_all_labels:  # Sorted, so that the prompt does not change with frequencies.
            items = _collapse_integers(items) if is_number else sorted(items)
        prefix = "elements" if is_array else ""
        yield _build_list_fact(name, "labels", prefix, items, is_partial=not profile.has_all_labels)
    elif profile.value_range and not table.is_key(name):
        yield Fact(name, "statistic", "about {} to {}".format(*profile.value_range))
    yield from _list_json_facts(column, profile.json_paths, dialect)
    if profile.null_share >= 0.005:
        yield Fact(name, "statistic", f"{profile.null_share:.0%} NULL")


def _list_json_facts(column: Column, paths: Sequence[JsonPath], dialect: str) -> Iterator[Fact]:
    """Yield one fact for each leaf, as a JSONPath, or as a field access for a struct."""
    parents = {path.keys[:length] for path in paths for length in range(len(path.keys))}
    root = column.name if column.type.lower().startswith("struct") else "$"
    for path in paths:
        if path.keys not in parents:
            text = format_json_path(path.keys, root)
            is_text = path.type == "string"
            labels = () if path.type == "boolean" else path.labels
            items = [quote_string(label, dialect) if is_text else label for label in labels]
            prefix = text if items or is_text else f"{text} {path.type}"
            yield _build_list_fact(column.name, "json", prefix, items, is_partial=path.is_partial)


def format_json_path(keys: Sequence[str], root: str = "$") -> str:
    return root + "".join(map(_format_json_key, keys))


def _format_json_key(key: str) -> str:
    if key in ("[]", "*"):
        return "[*]" if key == "[]" else ".*"
    return f".{key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)}"


def _build_list_fact(
    column: str,
    kind: Literal["labels", "json"],
    prefix: str,
    items: Sequence[str],
    *,
    is_partial: bool,
) -> Fact:
    """Omit the items that a one-line comment cannot hold unchanged."""
    kept = tuple(item for item in items if item.isprintable() and to_single_line(item) == item)
    return Fact(column, kind, prefix, kept, is_partial or len(kept) < len(items))


def _collapse_integers(items: list[str]) -> list[str]:
    """Sort integer codes, and write consecutive ones as a range."""
    if not all(item.removeprefix("-").isdecimal() for item in items):
        return items
    codes = sorted(map(int, items))
    if _MIN_RUN_LENGTH <= len(codes) == codes[-1] - codes[0] + 1:
        return [f"{codes[0]} to {codes[-1]}"]
    return list(map(str, codes))
