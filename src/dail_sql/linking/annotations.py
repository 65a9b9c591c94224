"""User-supplied additions to a schema: descriptions, aliases, joins and sensitivity."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dail_sql.schema import ForeignKey, Schema, SchemaElement, Table


class Description(NamedTuple):
    element: SchemaElement
    text: str = ""
    names: tuple[str, ...] = ()


class Join(NamedTuple):
    pairs: tuple[tuple[SchemaElement, SchemaElement], ...]
    """Each source column with the target column that it references."""


class Annotations(NamedTuple):
    descriptions: tuple[Description, ...] = ()
    joins: tuple[Join, ...] = ()
    sensitivity: tuple[tuple[SchemaElement, bool], ...] = ()
    """Columns marked as sensitive (True) or as not sensitive (False)."""


NO_ANNOTATIONS = Annotations()


def resolve_element(element: SchemaElement, schema: Schema) -> SchemaElement | None:
    """Return `element` with the identifiers that `schema` uses, or None if it is absent."""
    table = schema.get_table(element.table)
    if table and (column := table.get_column(element.column)):
        return SchemaElement(table.key, column.name)
    return SchemaElement(table.key) if table and not element.column else None


def build_foreign_key(join: Join, schema: Schema) -> tuple[str, ForeignKey] | None:
    """Return the source table and its foreign key, or None if `schema` lacks a column."""
    sources, targets = (
        [resolved for element in side if (resolved := resolve_element(element, schema))]
        for side in zip(*join.pairs, strict=True)
    )
    if not len(sources) == len(targets) == len(join.pairs):
        return None
    columns, references = (tuple(element.column for element in side) for side in (sources, targets))
    return sources[0].table, ForeignKey(columns, targets[0].table, references)


def list_aliases(annotations: Annotations, schema: Schema) -> Iterator[tuple[str, SchemaElement]]:
    for description in annotations.descriptions:
        if element := resolve_element(description.element, schema):
            yield from ((name, element) for name in description.names)


def apply_annotations(schema: Schema, annotations: Annotations) -> Schema:
    """Add the joins as foreign keys, and replace database comments with the descriptions."""
    if not any(annotations):
        return schema
    texts = {resolve_element(d.element, schema): d.text for d in annotations.descriptions if d.text}
    keys = defaultdict(list)
    for owner, key in filter(None, (build_foreign_key(join, schema) for join in annotations.joins)):
        keys[owner].append(key)

    def annotate_table(table: Table) -> Table:
        columns = (
            c._replace(comment=texts.get(SchemaElement(table.key, c.name), c.comment))
            for c in table.columns
        )
        foreign_keys = tuple(dict.fromkeys([*table.foreign_keys, *keys[table.key]]))
        comment = texts.get(SchemaElement(table.key), table.comment)
        return replace(table, columns=tuple(columns), foreign_keys=foreign_keys, comment=comment)

    changed = {element.table for element in texts if element} | keys.keys()
    tables = (annotate_table(table) if table.key in changed else table for table in schema.tables)
    return replace(schema, tables=tuple(tables))
