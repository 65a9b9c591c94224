"""A strategy plans one question's model calls and selects the winner. It makes no call itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import ClassVar, NamedTuple

from dail_sql.correction.checks import CHECKS, Check
from dail_sql.errors import QueryError, QueryFailed
from dail_sql.models import ModelCapabilities, Reply, Request, Token
from dail_sql.pipeline.answer import Attempt, Purpose
from dail_sql.pipeline.execution import QueryExecutor
from dail_sql.pipeline.recipe import Recipe
from dail_sql.pipeline.strategies.review import build_review_requests, check_repair
from dail_sql.pipeline.strategies.voting import group_by_result, is_decided
from dail_sql.pipeline.tools import Lookup
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.extraction import extract_sql
lazy from dail_sql.correction.hints import build_name_hints

STOP_SEQUENCES = (";\n", "```", "\n\n")

_EXAMPLE_STARTS = ("/*", "###", "\nExample Q:")
_REPAIR_REQUEST = "That query failed: {}\nWrite it again, with only the tables and columns given."


@dataclass(frozen=True)
class ModelCall:
    purpose: Purpose
    context: QuestionContext
    guide_sql: str | None = None
    """A query whose skeleton guides the selection of examples."""
    example_range: slice | None = None
    """The part of the ranking to take examples from. None takes the best."""
    feedback: Sequence[str] = ()
    """Alternative messages about `guide_sql`. The first that fits the budget is sent."""
    samples: int = 1
    grammar: str | None = None
    forced_tokens: tuple[Token, ...] = ()
    """Tokens that the reply must start with."""
    suggests_tables: bool = False
    """Whether the prompt names the tables that the question's words need."""
    runs_queries: bool = True


class Outcome(NamedTuple):
    attempt: Attempt
    agreement: tuple[int, int] | None = None
    """How many replies gave these rows, out of how many, if there were several."""
    confidence: float | None = None


@dataclass
class Strategy(ABC):
    may_rewrite: ClassVar[bool] = False
    """Whether a failed query may be rewritten in ways that can change its meaning."""
    may_replace_names: ClassVar[bool] = True
    """Whether a repair may use another stored name than the question's, with a doubt."""

    recipe: Recipe
    context: QuestionContext
    executor: QueryExecutor
    attempts: list[Attempt] = field(default_factory=list)
    """The pipeline appends each call's attempts before it takes the next call."""
    reviewed: Attempt | None = field(default=None, init=False)
    """The attempt whose findings the later calls try to resolve."""

    @classmethod
    def applies_to(cls, recipe: Recipe, model: ModelCapabilities, context: QuestionContext) -> bool:
        return True

    @abstractmethod
    def plan_retries(self, draft: str | None) -> Iterator[ModelCall]:
        """Yield calls to improve on the first answers. At most `recipe.repairs` are made."""

    @property
    def may_decline(self) -> bool:
        """Whether the prompt lets the model reply with prose."""
        return True

    @property
    def shows_pool_examples(self) -> bool:
        return self.recipe.pool_examples is not False

    @property
    def checks(self) -> Sequence[Check]:
        return CHECKS if self.recipe.fixes else ()

    @property
    def answers(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.purpose not in ("draft", "lookup")]

    @property
    def lookups(self) -> list[Lookup]:
        return [lookup for attempt in self.attempts for lookup in attempt.lookups]

    def plan_calls(self, draft: str | None, needs_draft: bool) -> Iterator[ModelCall]:
        """A call that the model answers with look-ups is repeated, with their results."""
        for call in self._plan_queries(draft, needs_draft):
            lookup_count = None
            while lookup_count != len(self.lookups):
                lookup_count = len(self.lookups)
                yield call

    def _plan_queries(self, draft: str | None, needs_draft: bool) -> Iterator[ModelCall]:
        votes = self.recipe.votes
        if draft is None and needs_draft:
            yield ModelCall("draft", self.context, samples=votes, runs_queries=votes > 1)
            draft = self._select_draft()
        yield self.plan_answer(draft)
        # Vary the examples as well as the sampling, and stop once the winner is certain.
        while (count := len(self.answers)) < votes:
            if is_decided(group_by_result(self.answers), votes - count):
                break
            example_range = slice(0, 0) if count == 1 else slice(count - 1, None)
            yield ModelCall("vote", self.context, draft, example_range)
        yield from islice(self.plan_retries(draft), self.recipe.repairs)

    def plan_answer(self, draft: str | None) -> ModelCall:
        samples = self.recipe.votes if self.recipe.published else 1
        return ModelCall("answer", self.context, draft, samples=samples)

    def plan_repair(self, attempt: Attempt) -> Iterator[ModelCall]:
        """If the query failed, send its error back, with hints about the unknown names."""
        if attempt.sql and isinstance(attempt.failure, QueryFailed):
            cause = attempt.failure.shareable
            causes = "\n".join([cause, *build_name_hints(attempt.sql, self.context.linker)]), cause
            feedback = list(map(_REPAIR_REQUEST.format, causes))
            yield ModelCall("repair", self.context, attempt.sql, feedback=feedback)

    def plan_review(self, attempt: Attempt, notes: Sequence[str] = ()) -> Iterator[ModelCall]:
        """Send the findings on `attempt` back with their evidence, followed by `notes`."""
        self.reviewed = attempt
        sends_data = self.recipe.values and self.recipe.hints
        hints = [f for f in attempt.doubts if f.is_hint and (sends_data or not f.describes_data)]
        if reasons := [*(finding.reason for finding in hints), *notes]:
            # `attempt.sql` may hold a stored value that a fix inserted, which must not be sent.
            sql = self.executor.extract_query(Reply(attempt.reply))
            yield ModelCall("repair", self.context, sql, feedback=build_review_requests(reasons))

    def adapt_request(self, request: Request, call: ModelCall, model: ModelCapabilities) -> Request:
        """The paper's prompts end in SELECT, which a small chat model would answer with prose."""
        if model.prefill and request.messages[-1].content.endswith("SELECT "):
            return replace(request, reply_start="SELECT", stop=(*STOP_SEQUENCES, *_EXAMPLE_STARTS))
        return request

    def adapt_reply(self, reply: Reply, call: ModelCall) -> Reply:
        return reply

    def adapt_attempt(self, attempt: Attempt) -> Attempt:
        if self.reviewed is None:
            return attempt
        return check_repair(
            attempt, self.reviewed, self.context, may_replace_names=self.may_replace_names
        )

    def select_outcome(self) -> Outcome:
        """Select the best of `answers`, which must not be empty."""
        answers = self.answers
        if group := self._select_group(answers):
            agreement = (len(group), len(answers)) if len(answers) > 1 else None
            return Outcome(min(group, key=_count_findings), agreement)
        return Outcome(self.select_failure(answers))

    def select_failure(self, attempts: Sequence[Attempt]) -> Attempt:
        return attempts[0]

    def list_doubts(self, outcome: Outcome) -> list[str]:
        return [f.reason for f in outcome.attempt.doubts if f.always_reported or f.is_hint]

    def _select_draft(self) -> str:
        group = self._select_group(self.attempts) or self.attempts[:1]
        attempt = min(group, key=_count_findings)
        with suppress(QueryError):
            dialect = self.executor.database.dialect
            return attempt.sql or extract_sql(attempt.reply, dialect) or attempt.reply
        return attempt.reply

    def _select_group(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        """The attempts that agree on the winning result. The paper's votes ignore DISTINCT."""
        if self.recipe.published and len(attempts) > 1:
            groups = group_by_result(attempts, self.executor.run_without_distinct)
        else:
            groups = group_by_result(attempts)
        return min(groups, key=_score_group, default=[])


def _count_findings(attempt: Attempt) -> int:
    return len(attempt.doubts)


def _score_group(group: Sequence[Attempt]) -> tuple[int, int]:
    """The lowest wins. A finding breaks a tie, but cannot outvote a majority."""
    return -len(group), min(map(_count_findings, group))
