"""Read tool calls from malformed arguments, and from text that a server did not parse."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from dail_sql.models import Tool, ToolCall

_MAX_CALL_LENGTH = 1_000
_VALUE = r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^"'<>,)}\n]+))"""
# JSON, Python keywords, and the XML of the Qwen, GLM and Claude templates.
_ASSIGNMENT = r"""["']?\s*(?:[:=>]|</arg_key>\s*<arg_value>)\s*"""


def find_text_calls(text: str, tools: Sequence[Tool]) -> list[ToolCall]:
    """Return each tool name in `text` that has its required argument."""
    by_name = {tool.name: tool for tool in tools}
    prefix, *parts = re.split(rf"\b({'|'.join(by_name)})\b", text)
    calls = list(map(ToolCall, parts[::2], parts[1::2], strict=True))
    if len(calls) == 1:  # A JSON object may have the arguments before the name.
        calls = [calls[0]._replace(arguments=calls[0].arguments + prefix)]
    return [call for call in calls if parse_arguments(call.arguments, by_name[call.name])[0]]


def parse_arguments(text: str, tool: Tool) -> list[str]:
    """Return the value of each parameter of `tool`, or "" where `text` has none.

    >>> tool = Tool("search", "", (("text", ""), ("column", "")))
    >>> parse_arguments('{"text": 7}', tool), parse_arguments("('a b', column='c')", tool)
    (['7', ''], ['a b', 'c'])
    """
    names, text = [name for name, _ in tool.parameters], text[:_MAX_CALL_LENGTH]
    with suppress(ValueError):
        if isinstance(parsed := json.loads(text), dict):
            values = [parsed.pop(name, None) for name in names]
            if values[0] is None and len(parsed) == 1:  # Such as `table_name` for `table`.
                [values[0]] = parsed.values()
            return [str(value) if isinstance(value, str | int | float) else "" for value in values]
    text = text.replace('\\"', '"')
    matches = (re.search(rf"\b{name}(?:_name)?{_ASSIGNMENT}{_VALUE}", text) for name in names)
    named = ["".join(match.groups("")).strip() if match else "" for match in matches]
    if not named[0] and (match := re.match(rf"\(\s*{_VALUE}(?:\s*,\s*{_VALUE})?", text)):
        groups = match.groups("")
        positional = "".join(groups[:3]).strip(), "".join(groups[3:]).strip()
        return [value or other for value, other in zip(named, positional, strict=False)]
    return named
