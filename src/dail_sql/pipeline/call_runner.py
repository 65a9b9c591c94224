"""The stages of one model call: build its prompt, send it, and run each reply."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from dail_sql.correction.checks import CheckContext, run_checks
from dail_sql.errors import InputError, NoQueryError, QueryError
from dail_sql.models import Completion, Message, PromptTooLongError, Reply, Request, Usage
from dail_sql.pipeline.answer import Attempt
from dail_sql.pipeline.execution import TruncatedReplyError
from dail_sql.pipeline.strategies import ModelCall, Strategy
from dail_sql.pipeline.tools import Toolbox
from dail_sql.progress import report_step
from dail_sql.prompts.prompt import Prompt
lazy from dail_sql.pipeline.stages import Pipeline, Question


@dataclass(frozen=True)
class CallRunner:
    pipeline: Pipeline
    question: Question
    strategy: Strategy
    call: ModelCall

    def build_prompt(self) -> Prompt | None:
        """Return None for feedback that does not fit the budget, or that was already sent."""
        for text in self.call.feedback:
            feedback = Message("assistant", self.call.guide_sql or ""), Message("user", text)
            with suppress(InputError):
                prompt = self.select_and_pack(feedback)
                return None if self._was_sent(prompt) else prompt
        return None if self.call.feedback else self.select_and_pack()

    def select_and_pack(self, feedback: Sequence[Message] = ()) -> Prompt:
        if self.question.prompt_text is None:
            return self._toolbox.extend_prompt(partial(self._pack_prompt, feedback))
        messages = Message("user", self.question.prompt_text), *feedback
        return replace(self._pack_prompt(feedback, 0), messages=messages)

    def call_model(self, prompt: Prompt) -> tuple[Prompt, Completion]:
        """Return the prompt that was accepted. One that is too long is rebuilt while it shrinks."""
        usage = Usage()
        while True:
            try:
                completion = self._send_prompt(prompt)
            except PromptTooLongError as error:
                error.usage = usage = usage + error.usage
                rebuilt = None
                with suppress(InputError):
                    rebuilt = self.build_prompt()
                if not rebuilt or len(rebuilt.text) >= len(prompt.text):
                    raise
                prompt = rebuilt
            else:
                return prompt, replace(completion, usage=usage + completion.usage)

    def run_reply(self, prompt: Prompt, reply: Reply) -> Attempt:
        """Run the reply's query, or else the look-ups that it asks for."""
        if not (lookups := self._toolbox.run_tool_calls(reply.tool_calls, prompt)):
            attempt = self._extract_run_and_validate(prompt, reply)
            if _may_request_lookup(attempt):
                lookups = self._toolbox.run_text_requests(reply.text, prompt)
            if not lookups:
                return attempt
        return Attempt(prompt, reply.text, purpose="lookup", lookups=lookups)

    @cached_property
    def _toolbox(self) -> Toolbox:
        """The paper's prompts, a finished prompt, a draft and an embedded model get no look-up."""
        recipe, model = self.pipeline.recipe, self.pipeline.model
        is_enabled = (
            recipe.representation == "compact"
            and not (recipe.published or model.capabilities.on_device)
            and self.question.prompt_text is None
            and self.call.purpose != "draft"
        )
        return Toolbox(
            model,
            self.strategy.context,
            self.pipeline.executor.database,
            self.strategy.lookups,
            is_enabled=is_enabled,
            is_repair=self.call.purpose == "repair",
            shows_values=recipe.values and recipe.hints,
        )

    def _pack_prompt(self, feedback: Sequence[Message], reserved_tokens: int) -> Prompt:
        pipeline, call = self.pipeline, self.call
        ranked = iter(call.context.knowledge.examples)
        if self.strategy.shows_pool_examples:
            gold = self.question.gold
            ranked = pipeline.selector.select_examples(call.context, call.guide_sql, gold)
        window = call.example_range or slice(0, pipeline.recipe.k * pipeline.recipe.scope_factor)
        return pipeline.builder.build_prompt(
            call.context,
            islice(ranked, window.start, window.stop),
            feedback,
            may_decline=self.strategy.may_decline,
            suggests_tables=call.suggests_tables,
            reserved_tokens=reserved_tokens,
        )

    def _send_prompt(self, prompt: Prompt) -> Completion:
        recipe, call = self.pipeline.recipe, self.call
        temperature = recipe.temperature
        if temperature is None:
            is_repeat = not (call.grammar or call.forced_tokens) and self._was_sent(prompt)
            temperature = 1.0 if call.samples > 1 or is_repeat else 0.0
        model = self.pipeline.draft_model if call.purpose == "draft" else self.pipeline.model
        request = Request(
            prompt.messages,
            recipe.max_answer_tokens,
            temperature,
            call.samples,
            grammar=call.grammar,
            static_text=prompt.static_text,
            tools=self._toolbox.list_tools(prompt),
        )
        report_step(call.purpose)
        completion = model.complete(self.strategy.adapt_request(request, call, model.capabilities))
        if call.runs_queries:
            report_step("run")
        return completion

    def _extract_run_and_validate(self, prompt: Prompt, reply: Reply) -> Attempt:
        strategy, executor = self.strategy, self.pipeline.executor
        attempt = Attempt(prompt, reply.text, purpose=self.call.purpose, tokens=reply.tokens)
        context = strategy.context
        if not self.call.runs_queries:
            return attempt
        try:
            attempt = replace(attempt, sql=executor.extract_query(reply))
            attempt = executor.run_query(
                attempt, context.mentions, may_rewrite=strategy.may_rewrite
            )
        except (QueryError, NoQueryError, TruncatedReplyError) as failure:
            attempt = replace(attempt, failure=failure)
        if attempt.sql and attempt.result:
            query = CheckContext(attempt.sql, attempt.result, context, executor.database)
            attempt = replace(attempt, doubts=attempt.doubts + run_checks(strategy.checks, query))
        return strategy.adapt_attempt(attempt)

    def _was_sent(self, prompt: Prompt) -> bool:
        return any(prompt.messages == attempt.prompt.messages for attempt in self.strategy.answers)


def _may_request_lookup(attempt: Attempt) -> bool:
    """Whether the reply is prose, or a statement that asks for a table's definition."""
    if attempt.sql:
        is_describe = attempt.sql.lower().startswith(("desc", "show", "pragma"))
        return is_describe and isinstance(attempt.failure, QueryError)
    return isinstance(attempt.failure, NoQueryError)
