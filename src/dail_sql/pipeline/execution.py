"""The extract, guard and run stages: from a reply to rows, with the fixes that are safe."""

from contextlib import suppress
from dataclasses import dataclass, replace

from dail_sql.correction.checks import Finding
from dail_sql.correction.identifiers import FixResult, fix_names
from dail_sql.correction.literals import fix_literals
from dail_sql.databases import Database, Result
from dail_sql.databases.catalog_scope import expire_catalog_reads
from dail_sql.errors import ModelError, NoQueryError, QueryError, QueryFailed, QueryRefused
from dail_sql.linking.linker import Linker
from dail_sql.linking.mentions import Mentions
from dail_sql.models import Reply
from dail_sql.pipeline.answer import Attempt
from dail_sql.pipeline.clarification import ClarificationNeeded, find_clarification
from dail_sql.sql.extraction import extract_sql, remove_reasoning
from dail_sql.sql.result_comparison import remove_distinct
lazy from dail_sql.correction.date_parts import rewrite_date_parts
lazy from dail_sql.correction.rewrites import rewrite_names

_MAX_QUOTE_LENGTH = 300


class TruncatedReplyError(ModelError):
    """The output limit ended the reply, so its query may be incomplete."""


@dataclass(frozen=True)
class QueryExecutor:
    database: Database
    max_rows: int | None
    timeout: float
    fixes: bool

    def extract_query(self, reply: Reply) -> str:
        if reply.cut:
            raise TruncatedReplyError(
                "The reply was cut off by the output limit. Raise `max_answer_tokens`."
            )
        sql, prose = extract_sql(reply.text, self.database.dialect), remove_reasoning(reply.text)
        if question := find_clarification(prose, has_query=bool(sql)):
            raise ClarificationNeeded(question)
        if sql:
            return sql
        text = " ".join(prose.split())[:_MAX_QUOTE_LENGTH]
        raise NoQueryError(
            f"The model gave no query. It said: {text}" if text else "The model's reply was empty."
        )

    def run_query(self, attempt: Attempt, mentions: Mentions, *, may_rewrite: bool) -> Attempt:
        """Guard and run `attempt.sql`. `may_rewrite` allows edits that can change its meaning."""
        expire_catalog_reads()  # The schema may have changed during the model call.
        sql = attempt.sql or ""
        try:
            return self._run_edited(attempt, FixResult(sql), mentions)
        except QueryFailed:
            if not self.fixes:
                raise
            fixed = fix_names(sql, mentions, self.database)
            if fixed.changes:
                with suppress(QueryFailed, QueryRefused):
                    return self._run_edited(attempt, fixed, mentions)
            if may_rewrite and (guess := _guess_query(fixed.sql, mentions.linker)).changes:
                reason = f"it was rewritten by a guess ({' '.join(guess.changes).rstrip('.')})"
                doubts = (Finding(reason, "rewrite", always_reported=True),)
                query = FixResult(guess.sql, [*fixed.changes, *guess.changes])
                with suppress(QueryError):
                    return self._run_edited(replace(attempt, doubts=doubts), query, mentions)
            raise  # The original error: the repair prompt quotes the unmodified SQL.

    def run_without_distinct(self, attempt: Attempt) -> Result | None:
        sql = remove_distinct(attempt.sql or "", self.database.dialect)
        if attempt.result and sql != attempt.sql:
            with suppress(QueryError):
                return self.database.run(sql, self.max_rows, self.timeout)
        return attempt.result

    def _run_edited(self, attempt: Attempt, query: FixResult, mentions: Mentions) -> Attempt:
        if self.fixes:
            query = fix_literals(query, mentions, self.database)
        result = self.database.run(query.sql, self.max_rows, self.timeout)
        return replace(attempt, sql=query.sql, result=result, fixes=tuple(query.changes))


def _guess_query(sql: str, linker: Linker) -> FixResult:
    translated = rewrite_date_parts(sql, linker.schema.dialect)
    renamed = rewrite_names(translated.sql, linker)
    return FixResult(renamed.sql, [*translated.changes, *renamed.changes])
