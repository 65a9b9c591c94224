"""The API's request and response models, from which its OpenAPI document is generated."""

from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from dail_sql.knowledge.conflicts import ConflictReason
from dail_sql.limits import MAX_QUESTION_LENGTH, MAX_SQL_BYTES
from dail_sql.models import Usage
from dail_sql.pipeline.answer import AnswerJson

MAX_HISTORY_TURNS = 100

Question = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_LENGTH)]
Sql = Annotated[str, Field(min_length=1, max_length=MAX_SQL_BYTES, examples=["SELECT 1"])]
Cost = Annotated[float | None, Field(description="US dollars; null if the price is unknown.")]
Details = Annotated[bool, Field(description="Adds `kinds`, and `explanation` or `doubts`.")]


class RequestBody(BaseModel):
    """Unknown fields are rejected, so that one such as `database` is not silently ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)


class TurnModel(RequestBody):
    question: Question
    sql: Sql


class Clarification(RequestBody):
    question: Question = Field(description="The `clarification` of the previous answer.")
    reply: Question


class AskRequest(RequestBody):
    question: Question
    clarification: Clarification | None = Field(
        None, description="The user's reply to the model's question about `question`."
    )
    history: list[TurnModel] = Field(
        [],
        max_length=MAX_HISTORY_TURNS,
        description="For a follow-up: earlier turns, oldest first.",
    )
    details: Details = False


class Query(RequestBody):
    sql: Sql


class SqlRequest(Query):
    details: Details = False


class Example(TurnModel):
    note: str = Field("", max_length=MAX_QUESTION_LENGTH)


class NewExample(TurnModel):
    note: str | None = Field(
        None, max_length=MAX_QUESTION_LENGTH, description="Omit it to keep a replaced example's."
    )
    overwrite: bool = Field(True, description="If false, an existing question gives 409.")


class ExampleEdit(RequestBody):
    question: Question | None = None
    sql: Sql | None = None
    note: str | None = Field(None, max_length=MAX_QUESTION_LENGTH, description='"" clears it.')
    expected: Example = Field(description="The example as `GET /api/examples` returned it.")


class RemoveExampleRequest(RequestBody):
    question: Question
    expected: Example | None = Field(None, description="Remove only this version, or give 409.")


class ErrorResponse(BaseModel):
    error: str


class Conflict(ErrorResponse):
    reason: ConflictReason
    current: Example | None = Field(description="Null if removed, or if it names excluded data.")


def _derive_model(name: str, source: type, **fields: Any) -> type[BaseModel]:
    """Create a model that requires each field of `source`. `fields` adds or replaces fields."""
    return create_model(name, **(get_type_hints(source) | fields))


Answer = _derive_model(
    "Answer",
    AnswerJson,
    __doc__="The object of `dail ask --format json`.",
    usage=_derive_model("Usage", Usage, cost=Cost),
    error=Annotated[str | None, Field(description="Why there is no answer.")],
    kinds=(list[Literal["number", "date", "text"]] | None, None),
    explanation=(dict[str, Any] | None, None),
)


class Column(BaseModel):
    name: str
    type: str
    comment: str
    primary_key: bool
    references: str | None


class Table(BaseModel):
    name: str
    view: bool
    comment: str
    columns: list[Column]


class Schema(BaseModel):
    dialect: str
    tables: list[Table]


class Health(BaseModel):
    status: Literal["ok"]
    model: str
    questions: int = Field(description="Running or queued.")
    queries: int = Field(description="Running or queued.")
