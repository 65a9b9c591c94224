"""The result of the pipeline, which every front end translates."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

lazy import pandas

from dail_sql.correction.checks import Finding
from dail_sql.databases import Result, Row
from dail_sql.errors import DailError, InputError
from dail_sql.examples.example import Example
from dail_sql.models import Token, Usage
from dail_sql.output.json import to_json_value
from dail_sql.pipeline.clarification import ClarificationNeeded, apply_clarification
from dail_sql.pipeline.tools import Lookup
from dail_sql.prompts.prompt import Prompt
lazy from dail_sql.output.dataframe import build_dataframe
lazy from dail_sql.output.html import render_answer_html
lazy from dail_sql.pipeline.explanation import build_explanation

type Purpose = Literal["draft", "answer", "repair", "vote", "lookup"]


class AnswerJson(TypedDict):
    """The object of `dail ask --format json`. A dry run has no `sql` and no `rows`."""

    question: str | None
    sql: NotRequired[str | None]
    columns: list[str] | None
    rows: NotRequired[list[list[Any]] | None]
    truncated: bool
    examples: list[dict[str, str]]
    prompt: str | None
    usage: dict[str, int | float | None]
    error: str | None
    clarification: str | None
    fixes: list[str]
    doubts: list[str]
    assumption: str | None
    agreement: dict[str, int] | None
    confidence: float | None
    saved: bool
    model: str | None
    seconds: float


@dataclass(frozen=True)
class Attempt:
    """One reply of the model, with its query and the result or failure."""

    prompt: Prompt
    reply: str
    sql: str | None = None
    result: Result | None = None
    failure: DailError | None = None
    fixes: tuple[str, ...] = ()
    doubts: tuple[Finding, ...] = ()
    """Why a query that ran may still be wrong."""
    purpose: Purpose = "answer"
    lookups: tuple[Lookup, ...] = ()
    """What the model asked for in place of writing a query."""
    tokens: tuple[Token, ...] = field(default=(), repr=False)
    """The tokens of `reply` after its prefilled start, if the model reports log-probabilities."""

    @property
    def log_probability(self) -> float | None:
        return sum(token.log_probability for token in self.tokens) if self.tokens else None

    def to_json(self) -> dict[str, Any]:
        return {
            "purpose": self.purpose,
            "sql": self.sql,
            "error": str(self.failure) if self.failure else None,
            "fixes": list(self.fixes),
            "doubts": [finding.reason for finding in self.doubts],
        } | ({"lookups": [lookup._asdict() for lookup in self.lookups]} if self.lookups else {})


@dataclass(frozen=True)
class Answer:
    question: str | None
    sql: str | None = None
    columns: tuple[str, ...] | None = None
    rows: tuple[Row, ...] | None = None
    """None if there is no answer. An empty result is an empty tuple."""
    truncated: bool = False
    usage: Usage = field(default_factory=Usage)
    failure: DailError | None = None
    fixes: tuple[str, ...] = ()
    """What was changed in the model's query."""
    doubts: tuple[str, ...] = ()
    """Why the answer may be wrong."""
    assumption: str | None = None
    """The interpretation used, if the question has several."""
    agreement: tuple[int, int] | None = None
    """How many replies gave these rows, out of how many, where there were several."""
    model: str | None = None
    seconds: float = 0.0
    first_prompt: Prompt | None = field(default=None, repr=False)
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    dry_run: bool = False
    saved: bool = False
    """The same question was saved with this SQL, so no model was called."""
    confidence: float | None = None
    """The estimated probability that the rows are right. Only an embedded model has one."""

    @property
    def error(self) -> str | None:
        return str(self.failure) if self.failure else None

    @property
    def clarification(self) -> str | None:
        """The question that the model asked in place of writing a query."""
        return self.failure.question if isinstance(self.failure, ClarificationNeeded) else None

    def clarify(self, reply: str) -> str:
        """Return the question to ask next, given the user's `reply` to `clarification`."""
        if not (self.question and self.clarification):
            raise InputError("This answer has no clarifying question to reply to.")
        if not reply.strip():
            raise InputError("The reply is empty.")
        return apply_clarification(self.question, self.clarification, reply)

    @property
    def prompt(self) -> str | None:
        """All the text sent in the first call."""
        return self.first_prompt.text if self.first_prompt else None

    @property
    def examples(self) -> tuple[Example, ...]:
        """The examples in `prompt`, best first."""
        return self.first_prompt.examples if self.first_prompt else ()

    def explanation(self) -> dict[str, Any]:
        """Return the links, examples, attempts and token counts as JSON values."""
        return build_explanation(self)

    def to_pandas(self) -> pandas.DataFrame:
        """Raise `failure` if there is no answer. `attrs` has `sql` and `truncated`."""
        if self.rows is None:
            raise self.failure or DailError("A dry run has no rows.")
        frame = build_dataframe(self.columns or (), self.rows)
        frame.attrs.update(sql=self.sql, truncated=self.truncated)
        return frame

    def _repr_html_(self) -> str:
        return render_answer_html(self.to_json())

    def to_json(self) -> AnswerJson:
        result: AnswerJson = {
            "question": self.question,
            "sql": self.sql,
            "columns": None if self.columns is None else list(self.columns),
            "rows": None if self.rows is None else [list(map(to_json_value, r)) for r in self.rows],
            "truncated": self.truncated,
            "examples": [{"question": e.question, "sql": e.sql} for e in self.examples],
            "prompt": self.prompt,
            "usage": asdict(self.usage),
            "error": self.error,
            "clarification": self.clarification,
            "fixes": list(self.fixes),
            "doubts": list(self.doubts),
            "assumption": self.assumption,
            "agreement": {"votes": agreement[0], "of": agreement[1]}
            if (agreement := self.agreement)
            else None,
            "confidence": self.confidence,
            "saved": self.saved,
            "model": self.model,
            "seconds": round(self.seconds, 4),
        }
        if self.dry_run:
            del result["sql"], result["rows"]
        return result
