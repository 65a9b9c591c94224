"""The strategy for a small model: try other candidates until one is probably right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from sqlglot import exp

from dail_sql.correction.checks import Check
from dail_sql.correction.checks.heuristics import check_heuristics
from dail_sql.correction.grammar.selection import list_grammars
from dail_sql.correction.skeleton_fit import expects_several_tables
from dail_sql.errors import NoQueryError, QueryError, QueryFailed
from dail_sql.knowledge.retrieval import MIN_CLOSE_SCORE
from dail_sql.models import ModelCapabilities, Reply, Request
from dail_sql.pipeline.answer import Attempt
from dail_sql.pipeline.execution import TruncatedReplyError
from dail_sql.pipeline.recipe import Recipe
from dail_sql.pipeline.strategies.base import STOP_SEQUENCES, ModelCall, Outcome, Strategy
from dail_sql.pipeline.strategies.branching import list_branches
from dail_sql.pipeline.strategies.confidence import (
    MIN_CONFIDENCE,
    describe_confidence,
    select_best_result,
)
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.parsing import parse
from dail_sql.text.tokenizer import split_name

_MIN_DUPLICATE_SCORE = 2 * MIN_CLOSE_SCORE
_SERIOUS_KINDS = ("omission", "invention", "rewrite")
_REPLY_START = "```sql\nSELECT"  # A chat model writes better SQL in a code fence.
_MAX_ANSWER_TOKENS = 180  # A small model that writes more is repeating itself.
_REPEATED_COLUMN = re.compile(r"(?<= )([\w.]+)(?:, \1)+(?=[,\s])")


class ConstrainedStrategy(Strategy):
    may_rewrite = True
    may_replace_names = False

    @classmethod
    def applies_to(cls, recipe: Recipe, model: ModelCapabilities, context: QuestionContext) -> bool:
        return model.prefill and model.grammar and recipe.representation == "compact"

    @property
    def may_decline(self) -> bool:
        """The model must stay free to decline a question that is unrelated to the database."""
        return self.context.is_unrelated

    @property
    def shows_pool_examples(self) -> bool:
        """They double the time. The predicted skeletons steer the model without them."""
        is_shown = self.recipe.pool_examples
        return self.recipe.selector != "predicted" if is_shown is None else is_shown

    @property
    def checks(self) -> Sequence[Check]:
        return (*super().checks, check_heuristics)

    def plan_answer(self, draft: str | None) -> ModelCall:
        """The linked tables are suggested if the prediction agrees: 9 in 10 are then exact."""
        table_count = len(self.context.mentions.joined_tables)
        is_reliable = (table_count, expects_several_tables(self.context)) in ((1, False), (2, True))
        call = super().plan_answer(draft)
        return replace(call, suggests_tables=is_reliable and not self.context.related_sql)

    def plan_retries(self, draft: str | None) -> Iterator[ModelCall]:
        """Grammars are tried first, then one branch. A failure that remains is repaired."""
        variants = chain(self._plan_grammars(draft), self._plan_branches(draft))
        has_tried_grammar = False
        while _needs_retry(outcome := self.select_outcome()):
            attempt, attempt_count = outcome.attempt, len(self.attempts)
            if not self.reviewed and any(finding.is_hint for finding in attempt.doubts):
                self.reviewed = attempt
                # A grammar resolves a heuristic's doubt, but cannot convey a finding's evidence.
                if not any(finding.kind in ("omission", "invention") for finding in attempt.doubts):
                    yield from self.plan_review(attempt)
                    continue
            call = next(variants, None)
            if not attempt.result and (has_tried_grammar or not (call and call.grammar)):
                yield from self.plan_repair(self.answers[-1])
            if call and len(self.attempts) == attempt_count:
                has_tried_grammar = True
                yield replace(call, purpose="vote" if attempt.result else "repair")
            if len(self.attempts) == attempt_count:
                return

    def adapt_request(self, request: Request, call: ModelCall, model: ModelCapabilities) -> Request:
        request = replace(request, max_tokens=request.max_tokens or _MAX_ANSWER_TOKENS)
        if self.may_decline:
            return request
        reply_start = _REPLY_START + "".join(token.text for token in call.forced_tokens)
        return replace(request, reply_start=reply_start, stop=STOP_SEQUENCES)

    def adapt_reply(self, reply: Reply, call: ModelCall) -> Reply:
        tokens = call.forced_tokens + reply.tokens
        if len(tokens) > 1 and tokens[-2].text.rstrip().endswith(";"):
            tokens = tokens[:-1]  # Whether a code fence follows says nothing about the query.
        reply = replace(reply, tokens=tokens)
        if not call.grammar:
            return reply
        # When a grammar forbids its next column, a model tends to repeat the previous one.
        outputs, separator, rest = reply.text.partition("FROM ")
        return replace(reply, text=_REPEATED_COLUMN.sub(r"\1", outputs) + separator + rest)

    def adapt_attempt(self, attempt: Attempt) -> Attempt:
        """Don't retry for data that the database lacks: the model would use some other column."""
        is_failed = isinstance(attempt.failure, QueryFailed)
        if is_failed and attempt.sql and (name := _find_absent_name(attempt.sql, self.context)):
            message = f"The database has nothing called {name!r}. If it has another name, use that."
            return replace(attempt, failure=NoQueryError(message))
        return super().adapt_attempt(attempt)

    def select_outcome(self) -> Outcome:
        answers = self.answers
        if not (best := select_best_result(answers, self.context)):
            return Outcome(self.select_failure(answers))
        agreement = (best.vote_count, len(answers)) if len(answers) > 1 else None
        return Outcome(best.attempt, agreement, best.confidence)

    def list_doubts(self, outcome: Outcome) -> list[str]:
        reasons = [finding.reason for finding in outcome.attempt.doubts]
        if outcome.confidence is not None and outcome.confidence < MIN_CONFIDENCE:
            return [describe_confidence(outcome.confidence), *reasons]
        return reasons if _has_unconfirmed_finding(outcome) else super().list_doubts(outcome)

    def _plan_grammars(self, draft: str | None) -> Iterator[ModelCall]:
        # Under a grammar, the model copies the values of saved examples that are merely similar.
        knowledge = self.context.knowledge
        examples = tuple(e for e in knowledge.examples if e.score >= _MIN_DUPLICATE_SCORE)
        context = replace(self.context, knowledge=replace(knowledge, examples=examples))
        guide_sql = draft if examples == knowledge.examples else None
        for grammar in () if self.may_decline else list_grammars(context, self.answers[0].sql):
            yield replace(self.plan_answer(guide_sql), context=context, grammar=grammar)

    def _plan_branches(self, draft: str | None) -> Iterator[ModelCall]:
        for tokens in () if self.may_decline else list_branches(self.answers[0].tokens)[:1]:
            yield replace(self.plan_answer(draft), forced_tokens=tokens)


def _needs_retry(outcome: Outcome) -> bool:
    if outcome.confidence is None:
        return isinstance(outcome.attempt.failure, QueryFailed | TruncatedReplyError)
    return outcome.confidence < MIN_CONFIDENCE or _has_unconfirmed_finding(outcome)


def _has_unconfirmed_finding(outcome: Outcome) -> bool:
    """A model can be sure of a query that ignores the question, so a second reply must agree."""
    is_confirmed = outcome.agreement and outcome.agreement[0] > 1
    findings = outcome.attempt.doubts
    return not is_confirmed and any(f.is_hint or f.kind in _SERIOUS_KINDS for f in findings)


def _find_absent_name(sql: str, context: QuestionContext) -> str | None:
    """Find a table or column name that comes from the question, and that the schema lacks."""
    try:
        tree = parse(sql, context.linker.schema.dialect)
    except QueryError:
        return None
    aliases = {node.alias.lower() for node in tree.find_all(exp.Alias, exp.CTE)}
    terms = (name for term in context.knowledge.terms for name in (term.name, *term.names))
    term_words = {word for name in terms for word in split_name(name)}
    names = (node.name for node in tree.find_all(exp.Table, exp.Column))
    names = (n for n in names if n.lower() not in aliases and term_words.isdisjoint(split_name(n)))
    return next(filter(context.mentions.is_absent_from_schema, names), None)
