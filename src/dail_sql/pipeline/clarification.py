"""A model's clarifying question, and the question that results from the user's reply."""

import re

from dail_sql.errors import NoQueryError

_MARKER = re.compile(r"[\s*`>-]*(?:sql\s*(?:--)?\s*)?clarify\**\s*[:：]\**\s*", re.I)
_QUESTION_END = re.compile(r"[?？؟][\"'”*)]*(?:\s|$)|？")
_MAX_LENGTH = 1_000


class ClarificationNeeded(NoQueryError):
    """The model needs the answer to `question` before it can write a query."""

    def __init__(self, question: str) -> None:
        self.question = " ".join(question.split()).removesuffix("```").strip()[:_MAX_LENGTH]
        super().__init__(f"The model asks: {self.question}")


def find_clarification(reply: str, *, has_query: bool) -> str | None:
    """Return the question in a reply that is marked as one, or that asks one and has no query.

    >>> find_clarification("Clarify: Gross or net?", has_query=False)
    'Gross or net?'
    """
    if marker := _MARKER.match(reply):
        return reply[marker.end() :] or None
    return reply if not has_query and _QUESTION_END.search(reply) else None


def apply_clarification(question: str, clarification: str, reply: str) -> str:
    """Return one self-contained question, which is what the history and saved examples hold."""
    return f'{question.strip()} (You asked: "{clarification}" My reply: {reply.strip()})'
