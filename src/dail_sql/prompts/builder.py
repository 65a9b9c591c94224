"""The build-prompt stage: fit the schema, notes, history and examples into a token budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

from dail_sql.errors import InputError
from dail_sql.examples.example import Example
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.table_ranking import MatchStrength
from dail_sql.models import Message, Model
from dail_sql.prompts.budget import fits_budget, pack_items
from dail_sql.prompts.ddl import render_table
from dail_sql.prompts.fact_selection import FactSelector
from dail_sql.prompts.hints import (
    build_alias_hints,
    build_related_hints,
    build_table_hints,
    build_value_hints,
)
from dail_sql.prompts.history import PromptContext, build_context, trim_context
from dail_sql.prompts.prompt import Prompt, join_messages
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.prompts.representations.base import PromptContent, PromptFormat
from dail_sql.prompts.schema_pruning import SchemaPruner
from dail_sql.prompts.table_sets import EXAMPLE_TOKENS, list_minimal_table_sets, list_table_sets
from dail_sql.schema import Schema, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.quoting import format_table

_DEFAULT_BUDGET = 3_896
_MAX_BUDGET = 16_000
_FACT_TOKENS = 1_400
_CUT_SCHEMA_FACT_TOKENS = 500
_ON_DEVICE_FACT_TOKENS = 60
_MAX_RELATED_VALUES = 10
_MAX_ON_DEVICE_RELATED_VALUES = 3
_OMITTED_NAME_TOKENS: dict[MatchStrength, int] = {"strong": 60, "weak": 350, "none": 3_000}
_TOKENS_PER_MESSAGE = 4
_CONTEXT_HEADING_TOKENS = 30


@dataclass
class PromptBuilder:
    prompt_format: PromptFormat
    model: Model
    max_examples: int
    max_prompt_tokens: int | None
    max_answer_tokens: int | None
    shows_values: bool
    counts_message_overhead: bool
    _selectors: tuple[SchemaPruner, FactSelector] | None = field(default=None, init=False)

    def build_prompt(
        self,
        question: QuestionContext,
        candidates: Iterable[Example],
        feedback: Sequence[Message] = (),
        *,
        may_decline: bool,
        suggests_tables: bool = False,
        reserved_tokens: int = 0,
    ) -> Prompt:
        """`candidates` are ranked best first. `feedback` is a query and the reply to it.

        `reserved_tokens` of the budget are left for what the caller adds to the request.
        """
        schema, count_tokens = question.linker.schema, self.model.count_tokens
        pruner, facts = self._get_selectors(question.linker)
        full_context = build_context(question.history, question.knowledge)
        budget = self._compute_budget(pruner, full_context)
        max_tokens = budget - reserved_tokens
        if self.counts_message_overhead:
            max_tokens -= _TOKENS_PER_MESSAGE * (len(feedback) + 2)

        def render_text(content: PromptContent, examples: Sequence[Example] = ()) -> str:
            return join_messages((*self.prompt_format.render(content, examples), *feedback))

        def fits(content: PromptContent, examples: Sequence[Example] = ()) -> bool:
            return fits_budget(render_text(content, examples), max_tokens, count_tokens)

        hints, may_ask = self._build_hints(question), may_decline and not self._is_on_device
        trimmed_context = trim_context(full_context, max_tokens // 3, self._count_line_tokens)
        failed_sql = feedback[0].content if feedback else None
        list_tables = list_minimal_table_sets if self._is_minimal else list_table_sets
        for context, tables in (
            (context, tables)
            for context in dict.fromkeys([trimmed_context, PromptContext()])
            for tables in list_tables(question, pruner, max_tokens, failed_sql)
        ):
            shown, text = Schema(tuple(tables), schema.dialect), question.links.question
            table_hints = build_table_hints(question.mentions, shown) if suggests_tables else []
            content = PromptContent(
                shown,
                pruner.render_table,
                [*hints, *table_hints],
                context,
                text,
                may_decline,
                may_ask,
                is_on_device=self._is_on_device,
            )
            if fits(content):
                break
        else:
            raise InputError(
                f"The prompt budget of {budget:,} tokens has no room for the question and a table. "
                "Raise `max_prompt_tokens`."
            )
        if any(full_context.subtract(context)):  # Notes take the spare tokens ahead of examples.
            used_tokens = count_tokens(render_text(replace(content, context=PromptContext())))
            spare_tokens = max_tokens - used_tokens - _CONTEXT_HEADING_TOKENS
            context = trim_context(full_context, spare_tokens, self._count_line_tokens)
            content = replace(content, context=context)
        links, dropped_count = question.mentions.links, len(schema.tables) - len(tables)
        content, named = next(
            pair
            for pair in self._list_extensions(content, links, pruner, facts)
            if pair[0] is content or fits(pair[0])
        )
        examples, dropped = pack_items(candidates, self.max_examples, partial(fits, content))
        lacks_comments = tables is not schema.tables and bool(pruner.comments)
        return Prompt(
            messages=(*self.prompt_format.render(content, examples), *feedback),
            static_text=self.prompt_format.render_static_text(content) if self._is_minimal else "",
            examples=tuple(examples),
            dropped=tuple(dropped),
            tables=tables,
            budget=budget,
            links=question.links,
            prediction=question.prediction,
            context=context,
            dropped_context=full_context.subtract(context),
            dropped_tables=dropped_count,
            named_tables=tuple(table.key for table in named),
            match_strength=pruner.ranker.score_tables(links).strength if dropped_count else None,
            has_embedder=bool(question.linker.embedder),
            dropped_descriptions=pruner.comments.find_omitted(tables) if lacks_comments else (),
            team_descriptions=question.knowledge.described_elements,
            withheld=question.knowledge.withheld,
            count_section_tokens=partial(self._count_section_tokens, content, examples),
        )

    @property
    def _is_minimal(self) -> bool:
        """Whether the prompt has only what a question needs, because each token costs CPU time."""
        return self._is_on_device and self.prompt_format.shows_profiles

    @property
    def _is_on_device(self) -> bool:
        return self.model.capabilities.on_device

    def _build_hints(self, question: QuestionContext) -> list[str]:
        links, schema = question.links, question.linker.schema
        hints = build_alias_hints(links, question.linker)
        if self.shows_values:
            count = _MAX_ON_DEVICE_RELATED_VALUES if self._is_on_device else _MAX_RELATED_VALUES
            hints += build_related_hints(links, schema, count) + build_value_hints(links, schema)
        date_hint = get_dialect(schema.dialect).date_hint
        if date_hint and self._is_minimal and question.mentions.is_about_dates:
            hints.append(date_hint)
        return hints

    def _list_extensions(
        self, content: PromptContent, links: Links, pruner: SchemaPruner, facts: FactSelector
    ) -> Iterator[tuple[PromptContent, Sequence[Table]]]:
        """Yield `content` with ever fewer facts and omitted tables' names, and those tables."""
        tables, dialect = content.schema.tables, content.schema.dialect
        omitted_count = len(pruner.linker.schema.tables) - len(tables)
        has_facts = self.shows_values and facts.has_entries(tables)
        if self.prompt_format.shows_profiles and (has_facts or omitted_count):
            scores = pruner.ranker.score_tables(links)
            has_names = content.may_ask and omitted_count
            name_tokens = _OMITTED_NAME_TOKENS[scores.strength] if has_names else 0
            fact_tokens = _CUT_SCHEMA_FACT_TOKENS if omitted_count else _FACT_TOKENS
            fact_tokens = _ON_DEVICE_FACT_TOKENS if self._is_on_device else fact_tokens
            for share in (0.6**step for step in range(12)):
                named = pruner.list_omitted(links, tables, int(name_tokens * share))
                names = [format_table(table, dialect) for table in named]
                line_tokens = int(fact_tokens * share) if has_facts else 0
                lines = facts.select_lines(tables, links, scores, line_tokens)
                extended = replace(content, fact_lines=lines, omitted_names=names)
                yield replace(extended, omitted_count=omitted_count), named
        yield content, ()

    def _count_section_tokens(
        self, content: PromptContent, examples: Sequence[Example]
    ) -> dict[str, int]:
        """Count what each section adds to those before it, so that they sum to the total."""
        bare = replace(content, hints=(), context=PromptContext())
        no_tables = replace(content.schema, tables=())
        empty = replace(bare, schema=no_tables, fact_lines=(), omitted_names=())
        stages = {
            "instructions": replace(empty, question=""),
            "question": empty,
            "schema": bare,
            "notes": replace(content, context=content.context._replace(history=())),
            "history": content,
            "examples": content,
        }
        counts: dict[str, int] = {}
        for name, stage in stages.items():
            messages = self.prompt_format.render(stage, examples if name == "examples" else ())
            counts[name] = self.model.count_tokens(join_messages(messages)) - sum(counts.values())
        return counts

    @cached_property
    def _count_line_tokens(self) -> Callable[[str], int]:
        return lru_cache(maxsize=16_384)(self.model.count_tokens)

    def _get_selectors(self, linker: Linker) -> tuple[SchemaPruner, FactSelector]:
        def render(table: Table) -> str:
            if self.prompt_format.prefers_stored_ddl and table.ddl:
                return table.ddl
            if self.shows_values:
                return facts.render_table(table)
            return render_table(table, linker.schema, {})

        selectors = self._selectors
        if selectors is None or selectors[0].linker is not linker:
            facts = FactSelector(linker)
            exact_only = not self.prompt_format.shows_profiles
            pruner = SchemaPruner(linker, render, self.model.count_tokens, exact_only=exact_only)
            selectors = self._selectors = pruner, facts
        return selectors

    def _compute_budget(self, pruner: SchemaPruner, context: PromptContext) -> int:
        """The default grows if the schema and notes need it and no known window prevents it."""
        budget, window = self.max_prompt_tokens or _DEFAULT_BUDGET, self.model.window
        if self.max_prompt_tokens is None and not self._is_on_device:
            note_tokens = sum(self._count_line_tokens(note) + 2 for note in context.notes[:budget])
            if not pruner.may_fit(budget - EXAMPLE_TOKENS - _FACT_TOKENS - note_tokens):
                budget = _MAX_BUDGET
        if window is None:
            return budget
        answer_tokens = self.max_answer_tokens or min(self.model.answer_tokens, window // 4)
        return min(budget, window - answer_tokens)
