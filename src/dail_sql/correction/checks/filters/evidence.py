"""Describe what is stored near a filter that matches nothing, within the privacy rule."""

import re
from collections.abc import Iterable, Iterator, Sequence

lazy from rapidfuzz.fuzz import WRatio

from dail_sql.correction.checks.base import CheckContext, ProfiledColumn
from dail_sql.correction.checks.filters.known_values import (
    find_json_paths,
    list_labels,
    remove_formatting,
)
from dail_sql.correction.checks.filters.predicates import Predicate
from dail_sql.linking.disclosure import select_shareable
from dail_sql.linking.value_index import StoredValue
from dail_sql.linking.value_search import search_values
from dail_sql.profiling.types import JsonPath
from dail_sql.schema import SchemaElement
from dail_sql.sql.quoting import quote_string

_MAX_LABELS = 15
_MAX_PATHS = 12
_MAX_SIMILAR_VALUES = 4
_MAX_SEARCHES = 3
_WILDCARDS = re.compile(r"\\\w|\.[*+?]|[%*|^$()]")


def describe_stored_data(predicates: Sequence[Predicate], context: CheckContext) -> Iterator[str]:
    """`predicates` test the same column."""
    column, terms = predicates[0].operand.column, [(p, t) for p in predicates for t in p.terms]
    texts = [text for predicate in predicates for text in predicate.texts]
    phrases = list(dict.fromkeys(_WILDCARDS.sub(" ", text).strip() for text in texts))[
        :_MAX_SEARCHES
    ]
    labels = [label for p, term in terms for label in list_labels(p.operand, term.keys)]
    if column.profile.date_format:
        yield f"{column.element} holds dates as {column.profile.date_format}"
        return
    if labels:
        yield _describe_labels(labels, texts, column, context)
    elif code_column := _find_code_column(column, context):
        codes = list(code_column.profile.code_labels)
        description = _describe_labels(codes, texts, code_column, context)
        yield f"in {code_column.element}, {description}"
    elif not column.profile.json_paths:
        similar = [value for phrase in phrases for _, value in _search(phrase, context, column)]
        related = context.question.mentions.links.related
        similar += (value.value for value in related if value.element == column.element)
        if shown := format_values([*dict.fromkeys(similar)][:_MAX_SIMILAR_VALUES], column, context):
            yield f"similar stored values: {shown}"
    is_path_known = labels and any(find_json_paths(p.operand, t.keys) for p, t in terms)
    if column.profile.json_paths and not is_path_known:
        keys = [key for _, term in terms for key in term.keys]
        yield f"stored JSON paths include {_format_paths(keys, texts, column, context)}"
    elsewhere = (
        f"{element} has {quote_string(value, context.schema.dialect)}"
        for element, value in find_in_other_columns(texts, column, context)
    )
    yield from list(dict.fromkeys(elsewhere))[:_MAX_SEARCHES]


def find_in_other_columns(
    texts: Iterable[str], column: ProfiledColumn, context: CheckContext
) -> list[StoredValue]:
    """Return where else `texts` are stored, with the table of `column` first."""
    mentions = context.question.mentions
    found = [
        stored
        for text in texts
        if len(text) > 1 and not text.isdigit() and text not in ("true", "false")
        for stored in mentions.linker.values.find_variants(text)
        if stored.element != column.element
    ]
    found.sort(key=lambda stored: stored.element.table != column.table.key)
    return select_shareable(found, mentions.links, mentions.linker)


def format_values(values: Iterable[str], column: ProfiledColumn, context: CheckContext) -> str:
    """List those of `values` that a model may see. A code is followed by its label."""
    mentions, texts = context.question.mentions, []
    stored = (StoredValue(column.element, value) for value in values)
    for _, value in select_shareable(stored, mentions.links, mentions.linker):
        is_number = column.column.kind == "number"
        text = value if is_number else quote_string(value, context.schema.dialect)
        label = column.profile.code_labels.get(value)
        texts.append(f"{text} ({label})" if label else text)
    return ", ".join(texts)


def _describe_labels(
    labels: Sequence[str], texts: Sequence[str], column: ProfiledColumn, context: CheckContext
) -> str:
    related = {r.value for r in context.question.mentions.links.related}
    ranked = sorted(
        dict.fromkeys(labels), key=lambda v: (v not in related, -_score_label(v, texts, column))
    )
    shown = format_values(ranked[:_MAX_LABELS], column, context)
    is_all = column.profile.has_all_labels and len(ranked) <= _MAX_LABELS
    return f"{'the stored values are' if is_all else 'stored values include'} {shown}"


def _find_code_column(column: ProfiledColumn, context: CheckContext) -> ProfiledColumn | None:
    """Return the codes of a lookup table whose labels are in `column`."""
    table = column.table
    for name, profile in context.get_table_profile(table).columns.items():
        if profile.label_column == column.column.name and (code := table.get_column(name)):
            return ProfiledColumn(SchemaElement(table.key, name), table, code, profile)
    return None


def _search(phrase: str, context: CheckContext, column: ProfiledColumn) -> list[StoredValue]:
    linker, question = context.question.linker, context.question.mentions.links.question
    return search_values(phrase, linker, context.database, column.element, question=question)


def _format_paths(
    keys: Sequence[str], texts: Sequence[str], column: ProfiledColumn, context: CheckContext
) -> str:
    def score_path(path: JsonPath) -> float:
        label_scores = (_score_similarity(label, texts) for label in path.labels)
        key_score = max((_score_similarity(key, keys) for key in path.keys), default=0)
        return key_score + max(label_scores, default=0) / 2

    paths = column.profile.json_paths
    parents = {path.keys[:-1] for path in paths}
    leaves = sorted((p for p in paths if p.keys not in parents), key=score_path, reverse=True)
    descriptions = []
    for path in leaves[:_MAX_PATHS]:
        labels = sorted(path.labels, key=lambda label: -_score_similarity(label, texts))
        shown = path.type == "string" and format_values(
            labels[:_MAX_SIMILAR_VALUES], column, context
        )
        descriptions.append(f"{'.'.join(path.keys).replace('.[]', '[]')} ({shown or path.type})")
    return ", ".join(descriptions)


def _score_label(value: str, texts: Sequence[str], column: ProfiledColumn) -> float:
    names = value, column.profile.code_labels.get(value, "")
    return max(_score_similarity(name, texts) for name in names)


def _score_similarity(value: str, texts: Sequence[str]) -> float:
    """From 0 to 100. An abbreviation, whose letters occur in order in the other, scores high."""
    scores = [0.0]
    for text in texts:
        short, long = sorted(
            (remove_formatting(s.replace("%", "")) for s in (value, text)), key=len
        )
        remaining = iter(long)
        is_abbreviation = short[:1] == long[:1] and all(letter in remaining for letter in short)
        scores.append(max(WRatio(short, long), 90 if is_abbreviation else 0))
    return max(scores)
