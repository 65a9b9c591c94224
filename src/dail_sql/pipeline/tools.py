"""Let a model look up tables and values when the schema is cut, and in a repair.

Results are appended to the prompt as text, not sent as `tool` messages. Those need each provider's
own state (thought signatures, reasoning content, call IDs), and a server that accepts tools.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from dail_sql.databases import Database
from dail_sql.errors import InputError
from dail_sql.limits import MAX_QUESTION_LENGTH
from dail_sql.models import Model, Tool, ToolCall
from dail_sql.pipeline import lookups
from dail_sql.prompts.budget import fits_budget
from dail_sql.prompts.prompt import Prompt
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.extraction import remove_reasoning
lazy from dail_sql.pipeline.tool_parsing import find_text_calls, parse_arguments

MAX_TOOL_CALLS = 3

_DESCRIBE_TABLE = Tool(
    "describe_table",
    "Get the columns, keys, codes and formats of a table that is not shown in full.",
    (("table", "The table's name, or table.column"),),
)
_SEARCH_VALUES = Tool(
    "search_values",
    "Find how and where a name or phrase of the question is stored.",
    (("text", "The name or phrase"), ("column", "A table or table.column to search in")),
)
_TOOLS = (_DESCRIBE_TABLE, _SEARCH_VALUES)
_TOOL_TOKENS = 200  # The JSON of `_TOOLS`.
_TOKENS_PER_MESSAGE = 4
_MAX_CALL_LENGTH = 120


class Lookup(NamedTuple):
    call: str
    result: str
    """The text that the model receives."""


@dataclass(frozen=True)
class Toolbox:
    """The look-ups that one model call may request, given the question's `previous` ones."""

    model: Model
    context: QuestionContext
    database: Database
    previous: Sequence[Lookup]
    is_enabled: bool
    is_repair: bool
    shows_values: bool

    def extend_prompt(self, build_prompt: Callable[[int], Prompt]) -> Prompt:
        """Append the results so far. `build_prompt` takes the number of tokens to leave unused."""
        prompt = build_prompt(0)
        tool_tokens = _TOOL_TOKENS if self._may_offer_tools(prompt) else 0
        if not (self.previous or tool_tokens):
            return prompt
        for divisor in (2, 4, 8):
            results = self._render_results(prompt.budget // divisor)
            if self._fits(extended := _append_text(prompt, results), tool_tokens):
                return extended
            with suppress(InputError):
                reserved_tokens = self.model.count_tokens(results) + tool_tokens
                return _append_text(build_prompt(reserved_tokens), results)
        return prompt

    def list_tools(self, prompt: Prompt) -> tuple[Tool, ...]:
        has_tools = self._may_offer_tools(prompt) and self._fits(prompt, _TOOL_TOKENS)
        return self._tools if has_tools else ()

    def run_tool_calls(self, calls: Sequence[ToolCall], prompt: Prompt) -> tuple[Lookup, ...]:
        """Run as many of `calls` as the limit allows."""
        allowed = list(dict.fromkeys(calls))[: self._count_remaining(prompt)] if calls else ()
        return tuple(self._run_tool(call, prompt) for call in allowed)

    def run_text_requests(self, text: str, prompt: Prompt) -> tuple[Lookup, ...]:
        """Answer a reply with no query that writes a call as text, or names an omitted table."""
        if not self._count_remaining(prompt):
            return ()
        text = remove_reasoning(text).strip()[:MAX_QUESTION_LENGTH]
        if not text and self.list_tools(prompt):  # Gemini returns nothing for a malformed call.
            return (Lookup("a tool call", "It was malformed, or the reply was empty."),)
        calls = find_text_calls(text, self._tools) or [
            ToolCall(_DESCRIBE_TABLE.name, json.dumps({"table": key}))
            for key in list_unseen_tables(self._find_named_tables(text), prompt, self.previous)
        ]
        return self.run_tool_calls(calls, prompt)

    @property
    def _tools(self) -> tuple[Tool, ...]:
        return _TOOLS if self.shows_values else (_DESCRIBE_TABLE,)

    def _may_offer_tools(self, prompt: Prompt) -> bool:
        return self.model.capabilities.tools and self._count_remaining(prompt) > 0

    def _count_remaining(self, prompt: Prompt) -> int:
        if self.is_enabled and (self.is_repair or self._is_schema_cut(prompt)):
            return MAX_TOOL_CALLS - len(self.previous)
        return 0

    def _is_schema_cut(self, prompt: Prompt) -> bool:
        tables = self.context.linker.schema.tables
        return bool(prompt.dropped_tables) or (
            prompt.tables is not tables
            and sum(len(t.columns) for t in prompt.tables) < sum(len(t.columns) for t in tables)
        )

    def _fits(self, prompt: Prompt, extra_tokens: int) -> bool:
        budget = prompt.budget - extra_tokens - _TOKENS_PER_MESSAGE * len(prompt.messages)
        return fits_budget(prompt.text, budget, self.model.count_tokens)

    def _find_named_tables(self, text: str) -> list[str]:
        """Return the keys of the tables that `text` names exactly, or else in plain words."""
        linker = self.context.linker
        words = re.findall(r"\w+(?:\.\w+)*", text.replace('"', "").replace("`", ""))
        exact = [table.key for table in map(linker.schema.get_table, words) if table]
        links = (link for link in linker.link(text).names if link.is_exact)
        return exact + [e.table for link in links for e in link.elements if not e.column]

    def _run_tool(self, call: ToolCall, prompt: Prompt) -> Lookup:
        """A faulty call gets its error as the result."""
        name = call.name.rpartition(".")[2].rpartition(":")[2]  # Such as `functions.NAME`.
        if not (tool := next((tool for tool in self._tools if tool.name == name), None)):
            names = ", ".join(tool.name for tool in self._tools)
            return Lookup(_format_call(call.name, []), f"There is no such tool. Use {names}.")
        arguments, linker = parse_arguments(call.arguments, tool), self.context.linker
        try:
            if not arguments[0].strip():
                raise InputError(f"It needs the string argument `{tool.parameters[0][0]}`.")
            if tool is _SEARCH_VALUES:
                question = self.context.mentions.links.question
                result = lookups.search_values(linker, self.database, *arguments, question=question)
            else:
                table, column = lookups.resolve_name(linker.schema, arguments[0])
                length = min(prompt.budget, lookups.MAX_RESULT_LENGTH)
                result = lookups.describe_table(
                    linker, arguments[0], length, shows_profile=self.shows_values
                )
                arguments = arguments if column else [table.key]
        except InputError as error:
            result = str(error)
        return Lookup(_format_call(name, arguments), result)

    def _render_results(self, max_tokens: int) -> str:
        if not self.previous:
            return ""
        rule = (
            "Now answer." if len(self.previous) < MAX_TOOL_CALLS else "No look-up is left: answer."
        )
        length = max(len(lookup.result) for lookup in self.previous)
        while True:
            results = "".join(
                f"-- {call}\n{lookups.truncate_text(result, length)}\n"
                for call, result in self.previous
            )
            text = f"\n\nYour look-ups so far:\n{results}{rule}"
            if not length or fits_budget(text, max_tokens, self.model.count_tokens):
                return text
            length = length * 3 // 4


def list_unseen_tables(
    keys: Iterable[str], prompt: Prompt, previous: Sequence[Lookup]
) -> list[str]:
    """Return those of the table `keys` that neither `prompt` nor a look-up has shown."""
    shown, calls = {table.key for table in prompt.tables}, {lookup.call for lookup in previous}
    return [
        key
        for key in dict.fromkeys(keys)
        if key not in shown and _format_call(_DESCRIBE_TABLE.name, [key]) not in calls
    ]


def _format_call(name: str, arguments: Sequence[str]) -> str:
    call = f"{name}({', '.join(map(repr, filter(None, arguments)))})"
    return lookups.truncate_text(call, _MAX_CALL_LENGTH)


def _append_text(prompt: Prompt, text: str) -> Prompt:
    *messages, last = prompt.messages
    return replace(prompt, messages=(*messages, last._replace(content=last.content + text)))
