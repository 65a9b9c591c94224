"""The default strategy: send an error, or the findings on a query, back to the model."""

from collections.abc import Iterator, Sequence

from dail_sql.errors import QueryFailed
from dail_sql.pipeline.answer import Attempt
from dail_sql.pipeline.strategies.base import ModelCall, Outcome, Strategy
from dail_sql.pipeline.tools import list_unseen_tables
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.scopes import find_table_nodes


class RepairStrategy(Strategy):
    _review_index: int | None = None

    def plan_retries(self, draft: str | None) -> Iterator[ModelCall]:
        while isinstance(self.select_outcome().attempt.failure, QueryFailed):
            attempt_count = len(self.answers)
            yield from self.plan_repair(self.answers[-1])
            if len(self.answers) == attempt_count:
                return
        if (attempt := self.select_outcome().attempt).result:
            self._review_index = len(self.answers)
            yield from self.plan_review(attempt, self._describe_unseen_tables(attempt))

    def select_outcome(self) -> Outcome:
        """The reply to the findings replaces the reviewed query, if it runs."""
        if self._review_index and self.answers[self._review_index :] and self.answers[-1].result:
            return Outcome(self.answers[-1])
        return super().select_outcome()

    def select_failure(self, attempts: Sequence[Attempt]) -> Attempt:
        return next((a for a in reversed(attempts) if a.purpose == "repair"), attempts[0])

    def _describe_unseen_tables(self, attempt: Attempt) -> list[str]:
        """A repair's prompt has every table of the query, also one that the model only guessed."""
        schema = self.context.linker.schema
        if self.recipe.published or not attempt.prompt.dropped_tables:
            return []
        tree = try_parse(attempt.sql or "", schema.dialect)
        nodes = find_table_nodes(tree) if tree else ()
        tables = (schema.get_table(f"{n.db}.{n.name}") or schema.get_table(n.name) for n in nodes)
        keys = list_unseen_tables((t.key for t in tables if t), attempt.prompt, self.lookups)
        return [f"it was written without the definition of {key}, now given above" for key in keys]
