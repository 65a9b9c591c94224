"""Decide whether an unknown double-quoted identifier can only be a string."""

import re

from sqlglot import exp

from dail_sql.correction.references import find_similar_names, is_unresolved
from dail_sql.linking.mentions import Mentions
from dail_sql.schema import SchemaElement
from dail_sql.sql.scopes import find_candidate_sources, resolve_table
from dail_sql.text.tokenizer import fold_text

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T][\d:.]+)?)?")
_DATE_FORMAT = re.compile(r"(%[A-Za-z][-/: ]?)+")


def is_string_value(node: exp.Column, mentions: Mentions) -> bool:
    """True for a stored value of the compared column, or a value that the question contains."""
    schema, text = mentions.linker.schema, node.name
    if not is_unresolved(node, schema):
        return False
    if _DATE_FORMAT.fullmatch(text) and isinstance(node.parent, exp.Func):
        return True
    predicate = node.parent
    if not isinstance(predicate, exp.Predicate) or isinstance(predicate, exp.Is):
        return False
    operand = predicate.args.get("expression") if predicate.this is node else predicate.this
    other = operand.find(exp.Column) if operand else None
    if other is None or is_unresolved(other, schema):
        return False
    if isinstance(predicate, exp.Like | exp.ILike) and predicate.this is not node and "%" in text:
        return True
    tables = [source.table for source in find_candidate_sources(node, schema) if source.table]
    visible_names = [column.name for table in tables for column in table.columns]
    if not any(map(str.isalpha, text)):  # A spreadsheet may have a column for each year or date.
        is_known = _DATE.fullmatch(text) or text in mentions.numbers
        return bool(is_known) and all(any(map(str.isalpha, name)) for name in visible_names)
    table = resolve_table(other, schema)
    column = table.get_column(other.name) if table else None
    if not (table and column and isinstance(predicate, exp.EQ | exp.NEQ | exp.In | exp.Like)):
        return False
    element, folded = SchemaElement(table.key, column.name), fold_text(text)
    variants = mentions.linker.values.find_variants(text)
    if any(stored.element == element and fold_text(stored.value) == folded for stored in variants):
        return True
    links = mentions.links
    phrases = [*mentions.unlinked_literals, *map(links.get_text, links.values)]
    is_in_question = folded in map(fold_text, phrases)
    return is_in_question and column.kind == "text" and not find_similar_names(text, schema.names)
