"""The interface of a prompt format, and the content that it renders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from dail_sql.examples.example import Example
from dail_sql.models import Message
from dail_sql.prompts.history import PromptContext
from dail_sql.schema import Schema, Table


@dataclass(frozen=True)
class PromptContent:
    """All of one prompt except its examples, which are packed last."""

    schema: Schema
    """The tables shown."""
    render_table: Callable[[Table], str]
    hints: Sequence[str]
    context: PromptContext
    question: str
    may_decline: bool
    """Whether the model may reply with prose in place of a query."""
    may_ask: bool = False
    """Whether the model may ask a clarifying question, or for an omitted table."""
    omitted_names: Sequence[str] = ()
    """The likeliest of the `omitted_count` tables that are not shown."""
    omitted_count: int = 0
    fact_lines: Sequence[str] = ()
    is_on_device: bool = False
    """Whether the model is embedded. All that precedes the tables must then be constant."""


class PromptFormat(Protocol):
    @property
    def prefers_stored_ddl(self) -> bool: ...

    @property
    def shows_profiles(self) -> bool:
        """Whether `render` uses `fact_lines` and `omitted_names`. The paper's formats don't."""

    def render_static_text(self, content: PromptContent) -> str:
        """The start of the user message that depends only on the tables, or "" if none does."""

    def render(self, content: PromptContent, examples: Sequence[Example]) -> Sequence[Message]: ...
