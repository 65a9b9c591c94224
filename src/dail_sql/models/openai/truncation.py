"""Detect prompt truncation, and infer the context window, from token counts."""

from collections.abc import Iterable, Sequence

lazy from rapidfuzz.distance import Prefix

from dail_sql.models.base import Message
from dail_sql.models.tokens import count_tokens

_WINDOW_SIZES = tuple(2**power for power in range(9, 21))
_TOKEN_TOLERANCE = 8
_MIN_GUESSED_WINDOW = 2_048


def find_window(reported: int) -> int | None:
    """Return the common window size that a prompt of `reported` tokens fills, if any."""
    return next((size for size in _WINDOW_SIZES if abs(reported - size) <= _TOKEN_TOLERANCE), None)


def estimate_window(prompt_tokens: int, stated_window: int | None) -> int | None:
    """Return a window whose budget is below `prompt_tokens`, which the server found too many.

    A prompt within three quarters of `stated_window` failed because the tokenizers differ.

    >>> estimate_window(9_000, 6_000), estimate_window(9_000, None), estimate_window(5_000, 8_192)
    (6000, 8192, 4096)
    """
    if stated_window and prompt_tokens > stated_window * 3 // 4:
        return stated_window
    sizes = (size for size in _WINDOW_SIZES if _MIN_GUESSED_WINDOW <= size < prompt_tokens)
    return max(sizes, default=stated_window)


def was_truncated(prompt: str, reported: int, history: Iterable[str], is_ollama: bool) -> bool:
    """Whether `reported` is too low even for another tokenizer or a cached prefix."""
    if reported < _WINDOW_SIZES[0] - _TOKEN_TOLERANCE:
        return False  # No real window is this small: it is a placeholder, or a cache hit.
    if find_window(reported):
        return _is_undercounted(reported, prompt, ratio=0.85)
    # Some Ollama versions omit a cached prefix, which another process may have sent.
    if is_ollama or not _is_undercounted(reported, prompt, ratio=0.6):
        return False
    cached_length = max((Prefix.similarity(prompt, other) for other in history), default=0)
    return _is_undercounted(reported, prompt[cached_length:], ratio=0.6)


def has_dropped_messages(messages: Sequence[Message], reported: int) -> bool:
    """Whether Ollama's `reported` prompt token count is too low to cover all of `messages`.

    To fit its context window, Ollama drops the oldest messages, except system messages and the
    last one. The remainder can have any size, so `was_truncated` does not detect it.
    """
    if not reported or all(message.role == "system" for message in messages[:-1]):
        return False
    text = "\n".join(message.content for message in messages)
    return _is_undercounted(reported, text, ratio=0.85)


def _is_undercounted(reported: int, text: str, ratio: float) -> bool:
    # Tokenizers differ threefold outside ASCII, and some proxies count four characters a token.
    ascii_text = text.encode("ascii", "ignore").decode()
    return reported < ratio * len(ascii_text) / 4 and reported < ratio * count_tokens(ascii_text)
