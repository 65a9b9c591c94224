"""The sets of tables that a prompt may show. The first set that fits its budget is used."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from dail_sql.knowledge.ranking import find_named_tables
from dail_sql.linking.table_ranking import MatchStrength
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.prompts.schema_pruning import SchemaPruner
from dail_sql.schema import Table

EXAMPLE_TOKENS = 600
_PRUNED_SCHEMA_TOKENS: dict[MatchStrength, int] = {"strong": 1_400, "weak": 1_900, "none": 1_500}
_PAPER_PRUNED_SCHEMA_TOKENS = 1_750
_MAX_WHOLE_SCHEMA_TOKENS = 1_000  # An embedded model reads these once, in under a minute.
_MINIMAL_SCHEMA_TOKENS: dict[MatchStrength, int] = {"strong": 280, "weak": 400, "none": 400}


def list_table_sets(
    question: QuestionContext, pruner: SchemaPruner, max_tokens: int, failed_sql: str | None
) -> Iterator[Sequence[Table]]:
    """Yield the whole schema, then ever smaller parts of it. A repair starts with more tables."""
    schema, links = question.linker.schema, question.mentions.links
    if pruner.may_fit(max_tokens):
        yield schema.tables
    total_tokens = table_tokens = max_tokens - min(EXAMPLE_TOKENS, max_tokens // 4)
    for limit in (total_tokens, total_tokens * 2 // 3):
        if tables := pruner.prune_comments(links, limit):
            yield tables
    if failed_sql is None and pruner.exact_only:
        if question.mentions.tables:
            table_tokens = min(table_tokens, _PAPER_PRUNED_SCHEMA_TOKENS)
    elif failed_sql is None:
        strength = pruner.ranker.score_tables(links).strength
        table_tokens = min(table_tokens, _PRUNED_SCHEMA_TOKENS[strength])
    required = _list_required_tables(question, failed_sql)
    while tables := pruner.prune_tables(links, required, table_tokens, total_tokens):
        yield tables
        table_tokens, total_tokens = table_tokens * 3 // 4, total_tokens * 3 // 4


def list_minimal_table_sets(
    question: QuestionContext, pruner: SchemaPruner, max_tokens: int, failed_sql: str | None
) -> Iterator[Sequence[Table]]:
    """Yield a small schema whole, since its KV state is saved, or else only the relevant tables."""
    links = question.mentions.links
    if pruner.may_fit(min(max_tokens, _MAX_WHOLE_SCHEMA_TOKENS)):
        yield question.linker.schema.tables
    required = _list_required_tables(question, None)
    table_tokens = _MINIMAL_SCHEMA_TOKENS[pruner.ranker.score_tables(links).strength]
    if failed_sql:  # A repair keeps the first prompt's tables if it can, to reuse their state.
        shown = {table.key for table in pruner.select_relevant(links, required, table_tokens)}
        named = _list_required_tables(question, failed_sql)
        required = required if shown.issuperset(table.key for table in named) else named
    while tables := pruner.select_relevant(links, required, table_tokens):
        yield tables
        table_tokens = table_tokens * 3 // 4


def _list_required_tables(question: QuestionContext, failed_sql: str | None) -> list[Table]:
    names = chain(
        re.findall(r"[\w.]+", failed_sql or ""),
        find_named_tables(question.related_sql, question.linker),
    )
    return list(filter(None, map(question.linker.schema.get_table, names)))
