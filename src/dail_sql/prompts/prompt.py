"""A finished prompt, with what went into it and what was left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dail_sql.examples.example import Example
from dail_sql.examples.predictor.model import SkeletonPrediction
from dail_sql.linking.linker import Links
from dail_sql.linking.table_ranking import MatchStrength
from dail_sql.models import Message
from dail_sql.prompts.history import PromptContext
from dail_sql.schema import SchemaElement, Table


@dataclass(frozen=True, eq=False)
class Prompt:
    messages: tuple[Message, ...]
    static_text: str
    """For an embedded model, the start of the user message that depends only on `tables`."""
    examples: tuple[Example, ...]
    """Best first."""
    dropped: tuple[Example, ...]
    """The examples that did not fit the budget."""
    tables: Sequence[Table]
    budget: int
    links: Links
    prediction: SkeletonPrediction | None
    context: PromptContext
    dropped_context: PromptContext
    dropped_tables: int
    named_tables: tuple[str, ...]
    """The keys of the dropped tables whose names the prompt lists, likeliest first."""
    match_strength: MatchStrength | None
    """How well the question matched the schema. None unless tables were dropped."""
    has_embedder: bool
    dropped_descriptions: tuple[SchemaElement, ...]
    """The omitted descriptions of `tables` and their columns."""
    team_descriptions: frozenset[SchemaElement] = field(repr=False)
    """The tables and columns that the knowledge file describes."""
    withheld: tuple[str, ...]
    """Why a term, note or description was not sent, for a cause other than the budget."""
    count_section_tokens: Callable[[], dict[str, int]] = field(repr=False)

    @property
    def text(self) -> str:
        return join_messages(self.messages)

    @property
    def is_cut(self) -> bool:
        return self.dropped_tables > 0

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the section counts in place of the function, which refers to the model."""
        return vars(self) | {"count_section_tokens": partial(dict, self.count_section_tokens())}


def join_messages(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.content for message in messages)
