"""Save each completion as it arrives, so that no model call is repeated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from dail_sql.evaluation.runner.jsonl import AppendLog
from dail_sql.models import Completion, Reply, Token, ToolCall, Usage

TRUNCATED_SUFFIX = "-truncated"
"""Ends the key of a truncated Batch result whose request is sent again with a higher limit."""


class TimedCompletion(NamedTuple):
    completion: Completion
    seconds: float


class CompletionLog:
    """A key is a question's position, a hyphen, and a digest of the request."""

    def __init__(self, path: Path) -> None:
        self._log = AppendLog(path)
        self._by_position: dict[int, dict[str, TimedCompletion]] = defaultdict(dict)
        for position, key, timed in self._log.read(_parse_line):
            self._by_position[position][key] = timed

    def get_completions(self, position: int) -> dict[str, TimedCompletion]:
        return {key: self.get(key) for key in self._by_position[position]}

    def __contains__(self, key: str) -> bool:
        return key in self._by_position[_parse_position(key)]

    def get(self, key: str) -> TimedCompletion:
        """The usage includes that of an earlier, truncated call for the same request."""
        saved = self._by_position[_parse_position(key)]
        completion, seconds = saved[key]
        if truncated := saved.get(key + TRUNCATED_SUFFIX):
            completion = replace(completion, usage=completion.usage + truncated.completion.usage)
        return TimedCompletion(completion, seconds)

    def get_all_completions(self) -> dict[str, TimedCompletion]:
        return {key: timed for saved in self._by_position.values() for key, timed in saved.items()}

    @property
    def total_cost(self) -> float:
        return sum(
            timed.completion.usage.cost or 0.0 for timed in self.get_all_completions().values()
        )

    def save(self, key: str, timed: TimedCompletion) -> None:
        completion, seconds = timed
        line = {"key": key, **asdict(completion), "seconds": round(seconds, 4)}
        for reply in line["replies"]:
            for name in ("tool_calls", "tokens"):
                if not reply[name]:
                    del reply[name]
        self._log.append(line)
        self._by_position[_parse_position(key)][key] = timed


def _parse_position(key: str) -> int:
    return int(str(key).partition("-")[0])


def _parse_reply(
    tool_calls: Iterable[Iterable[str]] = (), tokens: Iterable[Any] = (), **fields: Any
) -> Reply:
    parsed_tokens = (Token(text, value, tuple(map(tuple, rest))) for text, value, rest in tokens)
    return Reply(
        **fields, tool_calls=tuple(map(ToolCall._make, tool_calls)), tokens=tuple(parsed_tokens)
    )


def _parse_line(line: dict[str, Any]) -> tuple[int, str, TimedCompletion]:
    replies = tuple(_parse_reply(**reply) for reply in line["replies"])
    timed = TimedCompletion(Completion(replies, Usage(**line["usage"])), line["seconds"])
    return _parse_position(line["key"]), line["key"], timed
