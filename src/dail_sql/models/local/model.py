"""A chat model that llama.cpp runs on this machine."""

import logging
import threading
lazy from importlib.util import find_spec

from dail_sql.cache import cache_once
from dail_sql.errors import InputError, import_extra
from dail_sql.models.base import (
    Completion,
    ModelCapabilities,
    PromptTooLongError,
    Request,
    Usage,
)
from dail_sql.models.local import weights
from dail_sql.models.local.server import LoadError
from dail_sql.models.tokens import count_tokens
lazy from dail_sql.models.local.engine import Engine

_MIN_CONTEXT_SIZE = 2_048  # The KV cache is allocated whole, so it grows only on demand.

logger = logging.getLogger("dail_sql")


class EmbeddedModel:
    capabilities = ModelCapabilities(
        prefill=True, grammar=True, log_probabilities=True, max_concurrency=1, on_device=True
    )
    answer_tokens = 300

    def __init__(self, id_or_path: str | None) -> None:
        self._id_or_path = id_or_path
        self._get_location = cache_once(lambda: _find_location(id_or_path))
        self._engine: Engine | None = None
        self._lock = threading.Lock()
        self.window: int | None = None
        """Known once a prompt has exceeded it. Its unit is that of `count_tokens`."""

    @property
    def name(self) -> str:
        return f"local:{self._id_or_path or self._get_location().name}"

    def count_tokens(self, text: str) -> int:
        """An estimate, because the model's tokenizer is in its weights file."""
        return count_tokens(text)

    def estimate_cost(self, prompt_tokens: int, completion_tokens: int) -> float:
        return 0.0

    def complete(self, request: Request) -> Completion:
        call_count = request.samples if request.temperature else 1  # Greedy samples are equal.
        with self._lock:
            engine = self._get_engine(_MIN_CONTEXT_SIZE)
            prompt = engine.encoder.encode_request(request)
            prompt_tokens = len(prompt.tokens)
            max_tokens = self._limit_reply(request, prompt_tokens, engine.max_context_size)
            engine = self._get_engine(prompt_tokens + max_tokens)
            replies = [
                engine.generate_reply(prompt, request, max_tokens) for _ in range(call_count)
            ]
        reply_tokens = sum(len(reply.tokens) for reply in replies)
        usage = Usage(call_count, call_count * prompt_tokens, reply_tokens)
        return Completion(tuple(replies) * (request.samples // call_count), usage)

    def _limit_reply(self, request: Request, prompt_tokens: int, max_context_size: int) -> int:
        """Return the output limit. Raise `PromptTooLongError` if it leaves too little room."""
        max_tokens = request.max_tokens or self.answer_tokens
        spare_tokens = max_context_size - prompt_tokens
        if spare_tokens >= min(max_tokens, max_context_size // 8):
            return min(max_tokens, spare_tokens)
        estimate = sum(self.count_tokens(message.content) for message in request.messages)
        self.window = max_context_size * estimate // prompt_tokens
        raise PromptTooLongError(
            f"The prompt has {prompt_tokens:,} tokens, and the window of {self.name} is "
            f"{max_context_size:,}. Lower `max_prompt_tokens`."
        )

    def _get_engine(self, token_count: int) -> Engine:
        """Start an engine, unless one is running whose context holds `token_count` tokens."""
        if (engine := self._engine) and engine.server.is_running:
            if engine.context_size >= min(token_count, engine.max_context_size):
                return engine
            engine.server.close()
        self._engine = self._start_engine(token_count + -token_count % _MIN_CONTEXT_SIZE)
        return self._engine

    def _start_engine(self, context_size: int) -> Engine:
        location = self._get_location()
        weights_path = weights.fetch_weights(location)
        logger.info("Loading %s.", location.name)
        try:
            return Engine(weights_path, context_size)
        except LoadError:  # The file is corrupt, or was converted for another version.
            if not weights.discard_weights(location):
                raise
        return Engine(weights.fetch_weights(location), context_size)


def _find_location(id_or_path: str | None) -> weights.WeightsLocation:
    try:
        if find_spec("xllamacpp") is None:  # If it is installed, only the child imports it.
            import_extra("xllamacpp", "local", "The embedded model")
    except InputError as error:
        raise InputError(f"{error}\nOr set `model` to a remote model.") from error
    return weights.find_weights(id_or_path)
