"""The pipeline. `Pipeline.answer_question` follows this diagram:

question ─ link ─ select ─ build prompt ─ model ─ extract ─ guard ─ run ─ validate ─ Answer
                     └─────────────── look up, repair, vote ──────────────────┘
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dail_sql.errors import DatabaseError, ModelError
from dail_sql.knowledge.retrieval import KnowledgeIndexCache
from dail_sql.models import Model, PromptTooLongError, Usage
from dail_sql.pipeline.answer import Answer
from dail_sql.pipeline.assumptions import find_assumption
from dail_sql.pipeline.call_runner import CallRunner
from dail_sql.pipeline.example_selection import ExampleSelector
from dail_sql.pipeline.execution import QueryExecutor
from dail_sql.pipeline.recipe import Recipe
from dail_sql.pipeline.strategies import STRATEGIES, Strategy
from dail_sql.prompts.builder import PromptBuilder
from dail_sql.prompts.history import Turn
from dail_sql.prompts.omissions import describe_omissions
from dail_sql.prompts.prompt import Prompt
from dail_sql.prompts.question_context import link_question

TYPICAL_ANSWER_TOKENS = 50


class Question(NamedTuple):
    text: str
    history: Sequence[Turn]
    draft: str | None
    """A first prediction, which replaces the first call of a two-call recipe."""
    gold: str | None
    """The right query, which only the `gold-upper-bound` selector reads."""
    held_out: bool
    """Whether to hide the saved example that has this question."""
    prompt_text: str | None = None
    """A finished prompt, which is sent in place of a built one."""


@dataclass(frozen=True)
class Pipeline:
    recipe: Recipe
    model: Model
    draft_model: Model
    knowledge: KnowledgeIndexCache
    selector: ExampleSelector
    builder: PromptBuilder
    executor: QueryExecutor

    def answer_question(self, question: Question) -> Answer:
        strategy = self._link(question)
        answer = Answer(question.text, model=self.model.name)
        try:
            for call in strategy.plan_calls(question.draft, self.selector.needs_draft):
                runner = CallRunner(self, question, strategy, call)
                if not (prompt := runner.build_prompt()):
                    continue
                answer = replace(answer, first_prompt=answer.first_prompt or prompt)
                prompt, completion = runner.call_model(prompt)
                answer = replace(answer, usage=answer.usage + completion.usage)
                replies = [strategy.adapt_reply(reply, call) for reply in completion.replies]
                attempts = {
                    reply: runner.run_reply(prompt, reply) for reply in dict.fromkeys(replies)
                }
                strategy.attempts += [attempts[reply] for reply in replies]
        except (ModelError, DatabaseError) as error:
            usage = error.usage if isinstance(error, PromptTooLongError) else Usage()
            answer = replace(answer, failure=error, usage=answer.usage + usage)
        return _complete_answer(answer, strategy)

    def build_first_prompt(self, question: Question) -> Prompt:
        strategy = self._link(question)
        call = next(strategy.plan_calls(question.draft, self.selector.needs_draft))
        return CallRunner(self, question, strategy, call).select_and_pack()

    def estimate_usage(self, prompt: Prompt, *, has_draft: bool) -> Usage:
        """Count the tokens of `prompt`, and estimate the cost of all planned calls."""
        tokens, votes = self.model.count_tokens(prompt.text), self.recipe.votes
        # The paper's votes share one call's prompt; adaptive votes each send their own.
        call_count, samples = (1, votes) if self.recipe.published else (votes, 1)
        models = [self.model] * call_count
        if self.selector.needs_draft and not has_draft:
            models.insert(0, self.draft_model)
        costs = (
            Usage(cost=m.estimate_cost(tokens, TYPICAL_ANSWER_TOKENS * samples)) for m in models
        )
        return sum(costs, Usage(prompt_tokens=tokens))

    def _link(self, question: Question) -> Strategy:
        """Link the question, and return the strategy that holds the resulting context."""
        index, recipe = self.knowledge.get_index(), self.recipe
        text, history, predictor = question.text, question.history, self.selector.predictor
        context = link_question(
            text, history, index, predictor, recipe.k, held_out=question.held_out
        )
        applicable = (
            s for s in STRATEGIES if s.applies_to(recipe, self.model.capabilities, context)
        )
        return next(applicable)(recipe, context, self.executor)


def _complete_answer(answer: Answer, strategy: Strategy) -> Answer:
    """Add the winning attempt. Its rows outrank a later failure of the model or the database."""
    if strategy.attempts:  # The server may have accepted only a shorter prompt.
        answer = replace(answer, first_prompt=strategy.attempts[0].prompt)
    prompt, doubts = answer.first_prompt, []
    if strategy.answers:
        attempt, agreement, confidence = outcome = strategy.select_outcome()
        prompt = attempt.prompt
        if attempt.result or not answer.failure:
            answer = replace(answer, sql=attempt.sql, failure=attempt.failure, fixes=attempt.fixes)
        if attempt.result:
            doubts, assumption = (
                strategy.list_doubts(outcome),
                find_assumption(attempt, strategy.context.mentions),
            )
            answer = replace(answer, **vars(attempt.result), assumption=assumption)
            answer = replace(answer, agreement=agreement, confidence=confidence)
    doubts += describe_omissions(prompt, answer.sql) if prompt else ()
    return replace(answer, doubts=tuple(doubts), attempts=tuple(strategy.attempts))
