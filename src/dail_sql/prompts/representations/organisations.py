"""The paper's ways to arrange examples before the question, and their prompt format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dail_sql.examples.example import Example
from dail_sql.models import Message
from dail_sql.prompts.representations.base import PromptContent
from dail_sql.prompts.representations.paper import Representation, format_comment, format_request
from dail_sql.schema import Schema

_HEADING = "/* Some SQL examples are provided based on similar problems: */\n"


@dataclass(frozen=True)
class Organisation:
    name: str
    published_name: str
    heading: str = ""
    format_question: Callable[[str], str] | None = None
    """Gives the text before an example's SQL. None shows the example's schema and question."""


ORGANISATIONS = (
    Organisation("qa", "QA", _HEADING, lambda q: format_comment(format_request(q)) + "\n"),
    Organisation(
        "qa+rule", "QAWRULE", _HEADING, lambda q: format_comment(format_request(q, True)) + "\n"
    ),
    Organisation(
        "qa-demo",
        "NUMBERSIGNQA",
        "### Some example pairs of question and corresponding SQL query are provided based on "
        "similar problems:\n\n",
        lambda q: f"### {q}\n",
    ),
    Organisation("qa-basic", "BASELINEQA", "", lambda q: f"Example Q: {q}\nExample A: "),
    Organisation("sql-only", "ONLYSQL", _HEADING, lambda _: ""),
    Organisation("complete", "COMPLETE"),
)


@dataclass(frozen=True)
class PaperFormat:
    representation: Representation
    organisation: Organisation
    get_pool_schema: Callable[[str], Schema]
    shows_profiles = False

    @property
    def prefers_stored_ddl(self) -> bool:
        return self.representation.layout == "code"

    def render_static_text(self, content: PromptContent) -> str:
        return ""

    def render(self, content: PromptContent, examples: Sequence[Example]) -> Sequence[Message]:
        turns = (
            f"Earlier question: {t.question} Its SQL: {t.sql}" for t in content.context.history
        )
        lines = (*turns, *content.context.notes, *content.hints)
        target = "".join(f"{format_comment(line)}\n" for line in lines)
        target += self.representation.render(content.schema, content.question)
        sections = [*(self._render_example(e, content.schema) for e in examples), target]
        heading = self.organisation.heading if examples else ""
        return (Message("user", heading + "\n\n".join(sections)),)

    def _render_example(self, example: Example, target_schema: Schema) -> str:
        if format_question := self.organisation.format_question:
            return format_question(example.question) + example.sql
        schema = self.get_pool_schema(example.db_id) if example.db_id else target_schema
        request = self.representation.render(schema, example.question).removesuffix("SELECT ")
        return request + ("\n" if self.representation.steps else "") + example.sql
