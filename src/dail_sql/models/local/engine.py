"""Generate replies with one llama.cpp server, and reuse the KV state of shared prefixes."""

import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
lazy from importlib.metadata import version

from dail_sql.errors import ModelError
from dail_sql.models.base import Reply, Request, Token
from dail_sql.models.local.encoder import EncodedPrompt, PromptEncoder, count_common_tokens
from dail_sql.models.local.server import LlamaServer
from dail_sql.models.local.state_store import StateStore
from dail_sql.progress import check_cancelled, report_fraction, report_step

_GRAMMAR_ERROR = re.compile(r"llg error: (.*)")
_TOP_TOKEN_COUNT = 3
_MIN_LOG_PROBABILITY = -30.0  # llama.cpp reports a probability that underflows as -3.4e38.
_MIN_PREFIX_TOKENS = 32  # A shorter prefix is not worth a file.
_PREFIX_NOTICE = "Reading the table definitions, which are then cached"


class Engine:
    """Not thread-safe."""

    def __init__(self, weights_path: Path, context_size: int) -> None:
        status = weights_path.stat()
        identity = weights_path.resolve(), status.st_size, status.st_mtime_ns, version("xllamacpp")
        self._states = StateStore(*map(str, identity))
        self.server = LlamaServer(weights_path, context_size, self._states.directory)
        self.encoder = PromptEncoder(self.server)
        metadata = self.server.get("/v1/models")["data"][0]["meta"]
        self.context_size: int = metadata["n_ctx"]
        self.max_context_size: int = metadata["n_ctx_train"]
        self._processed_tokens: list[int] = []

    def generate_reply(self, prompt: EncodedPrompt, request: Request, max_tokens: int) -> Reply:
        self._load_prefixes(prompt)
        options = {
            "n_predict": max_tokens,
            "temperature": request.temperature,
            # SQL repeats names, so there is no repetition penalty.
            "samplers": ["top_k", "temperature"],
            "n_probs": _TOP_TOKEN_COUNT,
            "grammar": f"%llguidance {{}}\n{request.grammar}" if request.grammar else "",
        }
        self.server.read_log()
        with closing(self._stream_completion(prompt.tokens, options)) as events:
            reply = _read_reply(events, request.stop)
        # llama.cpp only logs a grammar's error, and generates the rest without the grammar.
        if request.grammar and (error := _GRAMMAR_ERROR.search(self.server.read_log())):
            if not error[1].startswith("lexer error"):
                raise ModelError(f"The embedded model rejected the grammar: {error[1]}")
            reply = Reply("", cut=True)  # llguidance bounds its work for each token.
        return replace(reply, text=request.reply_start + reply.text)

    def _load_prefixes(self, prompt: EncodedPrompt) -> None:
        """Restore the longest saved prefix, then process and save each longer one."""
        loaded_length = count_common_tokens(self._processed_tokens, prompt.tokens)
        missing: list[list[int]] = []
        for length in reversed(prompt.prefix_lengths):
            if length <= loaded_length or length < _MIN_PREFIX_TOKENS:
                break
            prefix, self._processed_tokens = prompt.tokens[:length], []
            if self._states.restore(prefix, partial(self._run_slot_action, "restore")):
                break
            missing.insert(0, prefix)
        if missing:
            report_step("prefix")
            report_fraction(_PREFIX_NOTICE, 0)
        for prefix in missing:
            for _ in self._stream_completion(prefix, {"n_predict": 0}, len(missing[-1])):
                pass
            self._states.save(prefix, partial(self._run_slot_action, "save"))

    def _run_slot_action(self, action: str, file_name: str) -> None:
        self.server.post(f"/slots/0?action={action}", {"filename": file_name})

    def _stream_completion(
        self, tokens: list[int], options: dict[str, Any], prefix_length: int = 0
    ) -> Generator[dict[str, Any]]:
        """Progress is reported as a fraction of `prefix_length`, unless that is 0."""
        self._processed_tokens = []  # Unknown, until the whole prompt is processed.
        body = {"prompt": tokens, "id_slot": 0, "return_progress": True, **options}
        with closing(self.server.stream("/completion", body)) as events:
            for event in events:
                check_cancelled()
                if not (progress := event.get("prompt_progress")):
                    self._processed_tokens = tokens
                    yield event
                elif prefix_length and progress["processed"]:
                    report_fraction(_PREFIX_NOTICE, progress["processed"] / prefix_length)


def _read_reply(events: Iterable[dict[str, Any]], stop: Sequence[str]) -> Reply:
    """llama.cpp's own `stop` would omit the probability of each token that could start one."""
    text, tokens = "", list[Token]()
    for event in events:
        text += event["content"]
        tokens += map(_parse_token, event.get("completion_probabilities", ()))
        if stop_indexes := [text.index(sequence) for sequence in stop if sequence in text]:
            return Reply(text[: min(stop_indexes)], tokens=tuple(tokens))
        if event["stop"]:
            return Reply(text, event["stop_type"] == "limit", tokens=tuple(tokens))
    raise ModelError("The embedded model closed the connection before its reply ended.")


def _parse_token(entry: dict[str, Any]) -> Token:
    others = (other for other in entry["top_logprobs"] if other["id"] != entry["id"])
    alternatives = tuple((other["token"], _get_log_probability(other)) for other in others)
    return Token(entry["token"], _get_log_probability(entry), alternatives)


def _get_log_probability(entry: dict[str, Any]) -> float:
    return round(max(float(entry["logprob"]), _MIN_LOG_PROBABILITY), 4)
