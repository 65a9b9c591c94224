"""Infer undeclared foreign keys from names, and correct them with what the values show."""

import re
from collections import defaultdict
from dataclasses import replace

from dail_sql.profiling.types import Profiles
from dail_sql.schema import Column, ForeignKey, Schema, Table
from dail_sql.text.tokenizer import split_name

_KEY_SUFFIXES = ("id", "key", "code")
_JOINED_KEY = re.compile(r"(?!.*(?:pa|val|vo|flu|liqu|gr|hybr|rap|sol)id$)(\w+?)(?:id|key|code)")
_KEY_WORDS = frozenset(
    {
        *_KEY_SUFFIXES,
        "cd",
        "sk",
        "fk",
        "pk",
        "no",
        "nr",
        "nbr",
        "num",
        "number",
        "ref",
        "uuid",
        "sku",
    }
)


def has_key_name(name: str) -> bool:
    words = split_name(name)
    return split_key_name(name) != words


def split_key_name(name: str) -> tuple[str, ...]:
    """Return the words of `name` without those that mark a key.

    >>> [split_key_name(name) for name in ("owner_id", "accountid", "id_client", "amount_due")]
    [('owner',), ('account',), ('client',), ('amount', 'due')]
    """
    words = split_name(name)
    if words and words[-1] in _KEY_WORDS:
        return words[:-1]
    if words[:1] in (("id",), ("fk",)):
        return words[1:]
    if len(words) == 1 and (match := _JOINED_KEY.fullmatch(words[0])):
        return (match[1],)
    return words


def apply_references(schema: Schema, profiles: Profiles) -> Schema:
    """Drop the inferred keys that the values refute, and add those that only the values show."""

    def correct_keys(table: Table) -> Table:
        structure = profiles[table.key].structure if table.key in profiles else None
        if not (structure and (structure.references or structure.refuted_columns)):
            return table
        replaced = {*structure.refuted_columns, *(r.column for r in structure.references)}
        keys = [k for k in table.foreign_keys if not (k.is_inferred and k.columns[0] in replaced)]
        keys += [
            ForeignKey((reference.column,), reference.table, (reference.target_column,), True)
            for reference in structure.references
            if not any(reference.column in key.columns for key in keys)
        ]
        return replace(table, foreign_keys=tuple(keys))

    return Schema(tuple(map(correct_keys, schema.tables)), schema.dialect) if profiles else schema


def add_inferred_keys(schema: Schema) -> Schema:
    """`orders.customer_id` probably refers to `customers.id` or `customers.customer_id`."""
    targets: dict[str, list[tuple[Table, Column]]] = defaultdict(list)
    declares_keys = any(table.foreign_keys for table in schema.tables)
    for table in schema.tables:
        if not table.is_view:
            keys = _find_named_key(table) or ([] if declares_keys else _find_abbreviated_key(table))
            for stem, column in keys:
                targets[stem].append((table, column))
    column_names = {column.name for table in schema.tables for column in table.columns}
    stems = {name: "".join(split_name(name)) for name in column_names}

    def add_keys(table: Table) -> Table:
        declared = {name for key in table.foreign_keys for name in key.columns}
        inferred = []
        for column in table.columns:
            matches = targets.get(stems[column.name], ())
            if len(matches) > 1:
                matches = [pair for pair in matches if pair[0].namespace == table.namespace]
            if len(matches) == 1 and column.name not in declared and matches[0][0] is not table:
                target, key_column = matches[0]
                inferred.append(ForeignKey((column.name,), target.key, (key_column.name,), True))
        return replace(table, foreign_keys=(*table.foreign_keys, *inferred)) if inferred else table

    return Schema(tuple(map(add_keys, schema.tables)), schema.dialect)


def _find_abbreviated_key(table: Table) -> list[tuple[str, Column]]:
    """Find a first column such as `journal.jid`. Unreliable in a schema that declares keys."""
    words, names = split_name(table.name), [split_name(c.name) for c in table.columns[:1]]
    stem = "".join(names[0]) if names else ""
    is_key = len(words) == 1 and len(stem) > 2 and stem.endswith("id")
    return [(stem, table.columns[0])] if is_key and words[0].startswith(stem[:-2]) else []


def _find_named_key(table: Table) -> list[tuple[str, Column]]:
    """Find the key column, with the normalized name that a referencing column would have."""
    table_stem = "".join(split_name(table.name))
    if len(table.primary_key) > 1:
        return []
    columns = [c for c in table.columns if c.name in table.primary_key] or table.columns[:3]
    return [
        (table_stem + suffix, column)
        for column in columns
        for suffix in _KEY_SUFFIXES
        if "".join(split_name(column.name)) in (suffix, table_stem + suffix)
    ][:1]
