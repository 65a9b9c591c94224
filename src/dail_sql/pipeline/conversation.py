"""Follow-up questions."""

from collections import deque

from dail_sql.errors import DatabaseError, ModelError
from dail_sql.pipeline.answer import Answer
from dail_sql.prompts.history import MAX_TURNS, Turn
lazy from dail_sql.pipeline.dail import Dail


class Conversation:
    """Remembers the last few answered questions with their SQL, and never any rows."""

    def __init__(self, dail: Dail) -> None:
        self._dail = dail
        self._turns: deque[Turn] = deque(maxlen=MAX_TURNS)
        self._pending: Answer | None = None

    @property
    def history(self) -> tuple[Turn, ...]:
        return tuple(self._turns)

    def ask(self, question: str) -> Answer:
        """If the last answer was a clarifying question, `question` is the reply to it."""
        if self._pending:
            question = self._pending.clarify(question)
        answer = self._dail.ask(question, history=self.history)
        if not isinstance(answer.failure, ModelError | DatabaseError):  # The reply can be repeated.
            self._pending = answer if answer.clarification else None
        if answer.sql and not answer.failure:
            self.remember(question, answer.sql)
        return answer

    def remember(self, question: str, sql: str) -> None:
        """Append a turn. If `question` is that of the last turn, replace its SQL."""
        self._pending = None
        if self._turns and self._turns[-1].question == question.strip():
            self._turns.pop()
        self._turns.append(Turn(question.strip(), sql))

    def clear(self) -> None:
        self._turns.clear()
        self._pending = None
