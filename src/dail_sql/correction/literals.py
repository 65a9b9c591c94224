"""Replace a string that matches no row with the stored value that differs in case or accents."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.identifiers import FixResult
from dail_sql.databases import Database
from dail_sql.errors import QueryError, QueryFailed
from dail_sql.linking.mentions import Mentions
from dail_sql.schema import Schema, SchemaElement, Table
from dail_sql.sql.edits import apply_text_edits, replace_node
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.quoting import quote_string
from dail_sql.sql.scopes import find_compared_strings, resolve_table
from dail_sql.text.tokenizer import fold_text

_PROBE_TIMEOUT = 2.0
_QUOTE_MARK = "['\"`‘’‚“”„«»‹›「」『』]"
_ORTHOGRAPHY_TERMS = re.compile(
    r"\b((lower|upper|title|mixed)[- ]?case|case[- ]sensitiv|capitali[sz]|capitals? letter|all caps"
    r"|(mis)?spel[lt]|(un)?accent|diacritic|verbatim)",
    re.IGNORECASE,
)


class Comparison(NamedTuple):
    """An equality test between a table's column and a string literal."""

    table: Table
    column: str
    literal: exp.Expr

    @property
    def element(self) -> SchemaElement:
        return SchemaElement(self.table.key, self.column)


def find_comparisons(sql: str, schema: Schema) -> Iterator[Comparison]:
    tree = try_parse(sql, schema.dialect) if "'" in sql or '"' in sql else None
    for column, literal in find_compared_strings(tree, schema) if tree else ():
        table = resolve_table(column, schema)
        if table and (schema_column := table.get_column(column.name)):
            yield Comparison(table, schema_column.name, literal)


def fix_literals(query: FixResult, mentions: Mentions, database: Database) -> FixResult:
    comparisons = list(find_comparisons(query.sql, mentions.linker.schema))
    edits, changes = [], list(query.changes)
    for comparison in comparisons:
        stored = _find_stored_variant(comparison, mentions)
        if (
            stored is not None
            and not _is_deliberate(comparison, stored, comparisons, mentions.links.question)
            and not may_match(comparison, database)
            and _is_only_variant(comparison, stored, database)
        ):
            text = quote_string(stored, database.dialect)
            edits.append(replace_node(comparison.literal, text))
            changes.append(
                f"Read '{comparison.literal.name}' as {text}, which is how it is stored."
            )
    return FixResult(apply_text_edits(query.sql, edits), list(dict.fromkeys(changes)))


def is_quoted_in(text: str, question: str) -> bool:
    """Whether `question` has exactly `text` between quotation marks."""
    pattern = rf"{_QUOTE_MARK}\s?{re.escape(text)}[\s,.?!]?{_QUOTE_MARK}"
    return bool(re.search(_QUOTE_MARK, question) and re.search(pattern, question))


def may_match(comparison: Comparison, database: Database) -> bool:
    """Query the engine: the value index may be a sample, and the collation may ignore case."""
    table, column, literal = comparison
    try:
        return database.probe_values(table, column, "equal", [literal.name], _PROBE_TIMEOUT) > 0
    except QueryError as error:
        return not isinstance(error, QueryFailed)  # An enum rejects a label that it lacks.


def _find_stored_variant(comparison: Comparison, mentions: Mentions) -> str | None:
    text = comparison.literal.name
    values = {
        value
        for element, value in mentions.linker.values.find_variants(text)
        if element == comparison.element and fold_text(value) == fold_text(text)
    }
    return values.pop() if len(values) == 1 and text not in values else None


def _is_deliberate(
    comparison: Comparison, stored: str, comparisons: list[Comparison], question: str
) -> bool:
    """Whether the question or the query distinguishes the literal from its variant `stored`."""
    text = comparison.literal.name
    if _ORTHOGRAPHY_TERMS.search(question) or is_quoted_in(text, question):
        return True
    if is_quoted_in(fold_text(text), fold_text(question)) and not is_quoted_in(stored, question):
        return True
    # As in `lower(name) = 'oslo' AND name <> 'oslo'`, or `name IN ('oslo', 'Oslo')`.
    compared = {id(other.literal) for other in comparisons if other.literal.name == text}
    return any(
        fold_text(literal.name) == fold_text(text) and id(literal) not in compared
        for literal in comparison.literal.root().find_all(exp.Literal)
    )


def _is_only_variant(comparison: Comparison, stored: str, database: Database) -> bool:
    """Whether the whole column, and not only its sample, has one capitalisation of `stored`."""
    table, column, literal = comparison
    variants = [stored, literal.name]
    try:
        return database.probe_values(table, column, "ignore_case", variants, _PROBE_TIMEOUT) == 1
    except QueryError:
        return False
