"""Turn a request into token ids, and find its prefixes that other requests share."""

from typing import Any, NamedTuple

from dail_sql.models.base import Message, Request
from dail_sql.models.local.chat_template import ChatTemplate
from dail_sql.models.local.server import LlamaServer


class EncodedPrompt(NamedTuple):
    tokens: list[int]
    prefix_lengths: list[int]
    """Ascending: the tokens before `Request.static_text`, and those up to its end."""


class PromptEncoder:
    def __init__(self, server: LlamaServer) -> None:
        self._server, properties = server, server.get("/props")
        self._template = ChatTemplate(
            properties["chat_template"], properties["bos_token"], properties["eos_token"]
        )
        adds_bos = bool(self._tokenize("", add_special=True))
        self._added_text = properties["bos_token"] if adds_bos else ""

    def encode_request(self, request: Request) -> EncodedPrompt:
        messages = [Message(role, self._escape_text(text)) for role, text in request.messages]
        text = self._template.render(messages).removeprefix(self._added_text)
        text += self._escape_text(request.reply_start)
        tokens = self._tokenize(text, add_special=True)
        static_text = self._escape_text(request.static_text)
        start = text.find(static_text) if static_text else -1
        ends = [start, start + len(static_text)] if start >= 0 else []
        prefixes = (self._tokenize(text[:end], add_special=True) for end in ends)
        return EncodedPrompt(tokens, [count_common_tokens(tokens, p) for p in prefixes])

    def _escape_text(self, text: str) -> str:
        """Split each special token, such as an end of turn, so that it stays text."""
        pieces = self._tokenize(text, with_pieces=True)
        plain_ids = set(self._tokenize(text, parse_special=False))
        for piece in {p["piece"] for p in pieces if p["id"] not in plain_ids and _is_text(p)}:
            if len(self._tokenize(piece)) < len(self._tokenize(piece, parse_special=False)):
                text = text.replace(piece, f"{piece[0]}\N{ZERO WIDTH SPACE}{piece[1:]}")
        return text

    def _tokenize(self, text: str, **options: bool) -> list[Any]:
        tokens: list[Any] = self._server.post("/tokenize", {"content": text, **options})["tokens"]
        return tokens


def count_common_tokens(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (left, right) in pairs if left != right), min(len(first), len(second)))


def _is_text(piece: dict[str, Any]) -> bool:
    """A token that is part of a UTF-8 sequence has a list of bytes."""
    return isinstance(piece["piece"], str)
