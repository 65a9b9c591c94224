"""The `Model` protocol, with its request and response types."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from dail_sql.errors import ModelError


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Tool(NamedTuple):
    """A function that a model may call. Its parameters are strings, and the first is required."""

    name: str
    description: str
    parameters: tuple[tuple[str, str], ...]
    """Each name with its description."""


class ToolCall(NamedTuple):
    name: str
    arguments: str
    """As the model wrote them: a JSON object, unless they are malformed."""


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int | None = None
    """None selects the model's default, up to its `answer_tokens`."""
    temperature: float = 0.0
    samples: int = 1
    # A model ignores the remaining fields unless its `ModelCapabilities` declare them.
    reply_start: str = ""
    """The prefilled start of the reply. `Reply.text` includes it."""
    stop: tuple[str, ...] = ()
    grammar: str | None = None
    """A Lark grammar for what follows `reply_start`."""
    static_text: str = ""
    """The start of a user message that, with the messages before it, many requests share."""
    tools: tuple[Tool, ...] = ()
    """A call's result is plain text in the next request, so no provider state is sent back."""


class Token(NamedTuple):
    """Log-probabilities are the model's own, before a grammar or a temperature applies."""

    text: str
    log_probability: float
    alternatives: tuple[tuple[str, float], ...] = ()
    """The likeliest other tokens at this position, each with its log-probability."""


@dataclass(frozen=True)
class Reply:
    text: str
    cut: bool = False
    """The reply was truncated at the output token limit."""
    tool_calls: tuple[ToolCall, ...] = ()
    tokens: tuple[Token, ...] = ()
    """What follows `Request.reply_start`, from a model that declares `log_probabilities`."""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0
    """US dollars; None if the price is unknown."""

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


@dataclass(frozen=True)
class Completion:
    replies: tuple[Reply, ...]
    """One for each of `Request.samples`."""
    usage: Usage


class PromptTooLongError(ModelError):
    """The server rejected or truncated the prompt. `Model.window` may now be smaller."""

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage or Usage()


@dataclass(frozen=True)
class ModelCapabilities:
    """What a model engine supports. The pipeline never asks which engine it is."""

    prefill: bool = False
    """It continues `Request.reply_start`, and stops at `Request.stop`."""
    grammar: bool = False
    """It constrains a reply to `Request.grammar`."""
    log_probabilities: bool = False
    tools: bool = False
    """It accepts `Request.tools`, and may return `Reply.tool_calls`."""
    max_concurrency: int | None = None
    """The maximum number of concurrent requests, or None for no limit."""
    on_device: bool = False
    """It runs on this machine, so prompts stay here and each prompt token costs CPU time."""


class Model(Protocol):
    """An engine must be thread-safe, and must not load or connect in its constructor."""

    @property
    def name(self) -> str: ...

    @property
    def capabilities(self) -> ModelCapabilities: ...

    @property
    def window(self) -> int | None:
        """The context window in tokens, or None if it is unknown."""

    @property
    def answer_tokens(self) -> int:
        """The highest output limit of a request that sets no `max_tokens`."""

    def count_tokens(self, text: str) -> int: ...

    def estimate_cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Return the cost of one call in US dollars, or None if the price is unknown."""

    def complete(self, request: Request) -> Completion:
        """Raises `ModelError`, or `ModelUnavailable` if no other request could succeed."""
