"""The earlier turns and the team's notes in a prompt."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from dail_sql.errors import InputError
from dail_sql.knowledge.retrieval import RetrievedKnowledge
from dail_sql.limits import MAX_QUESTION_LENGTH, MAX_SQL_BYTES
from dail_sql.prompts.ddl import to_single_line
from dail_sql.sql.edits import format_for_prompt
from dail_sql.unicode import replace_surrogates

MAX_TURNS = 6

_MAX_LINKED_TURNS = 3
_MIN_NOTE_TOKENS = 3

_format_note = lru_cache(maxsize=16_384)(to_single_line)


class Turn(NamedTuple):
    """An earlier question, and the SQL that answered it."""

    question: str
    sql: str


class PromptContext(NamedTuple):
    history: tuple[Turn, ...] = ()
    notes: tuple[str, ...] = ()
    note_priorities: tuple[int, ...] = ()

    def subtract(self, shown: PromptContext) -> PromptContext:
        earlier = self.history[: len(self.history) - len(shown.history)]
        shown_notes = set(shown.notes)
        return PromptContext(earlier, tuple(n for n in self.rank_notes() if n not in shown_notes))

    def rank_notes(self) -> list[str]:
        ranked = sorted(zip(self.notes, self.note_priorities, strict=True), key=lambda p: -p[1])
        return [note for note, _ in ranked]


def get_recent_turns(history: Sequence[Turn], dialect: str) -> tuple[Turn, ...]:
    """Return the last `MAX_TURNS` turns, each on one line."""
    turns = []
    for turn in history[-MAX_TURNS:]:
        question, sql = map(replace_surrogates, turn)
        if len(question) > MAX_QUESTION_LENGTH or len(sql) > MAX_SQL_BYTES:
            raise InputError("An earlier turn exceeds the length limit for a question or for SQL.")
        turns.append(Turn(to_single_line(question), format_for_prompt(sql, dialect)))
    return tuple(turns)


def join_questions(question: str, history: Sequence[Turn]) -> str:
    """Build the text to link. The newest question comes first, so that its values rank first."""
    return "\n".join([question, *(turn.question for turn in history[::-1][:_MAX_LINKED_TURNS])])


def build_context(history: tuple[Turn, ...], knowledge: RetrievedKnowledge) -> PromptContext:
    terms = [f'"{term.name}" means: {term.meaning}' for term in knowledge.terms]
    priorities = (*(sys.maxsize for _ in terms), *knowledge.note_priorities)
    return PromptContext(history, tuple(map(_format_note, (*terms, *knowledge.notes))), priorities)


def trim_context(
    context: PromptContext, max_tokens: int, count_tokens: Callable[[str], int]
) -> PromptContext:
    """Keep the last turn, then the notes, then earlier turns, within `max_tokens`."""
    if not any(context):
        return context
    turn_texts = [f"Question: {turn.question}\n{turn.sql};\n" for turn in reversed(context.history)]
    note_texts = {note: f"-- {note}\n" for note in context.notes}
    if len("".join([*turn_texts, *note_texts.values()]).encode(errors="replace")) <= max_tokens:
        return context  # No token is shorter than a byte.

    def reserve_tokens(text: str) -> bool:
        nonlocal max_tokens
        if max_tokens < _MIN_NOTE_TOKENS or (token_count := count_tokens(text)) > max_tokens:
            return False
        max_tokens -= token_count
        return True

    turn_count = sum(map(reserve_tokens, turn_texts[:1]))
    selected = {note for note in context.rank_notes() if reserve_tokens(note_texts[note])}
    if turn_count:
        turn_count += len(list(takewhile(reserve_tokens, turn_texts[1:])))
    history = context.history[len(context.history) - turn_count :]
    return PromptContext(history, tuple(note for note in context.notes if note in selected))
