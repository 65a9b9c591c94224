"""Render messages with the Jinja chat template of a GGUF file."""

import re
from collections.abc import Iterable
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from dail_sql.errors import ModelError, ModelUnavailable
from dail_sql.models.base import Message

# A tag of the transformers library, which marks the assistant's text for training.
_GENERATION_TAG = re.compile(r"(\{%[-+]?)\s*(end)?generation\s*([-+]?%\})")


class ChatTemplate:
    def __init__(self, source: str, bos_token: str, eos_token: str) -> None:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        variables = {
            "bos_token": bos_token,
            "eos_token": eos_token,
            "add_generation_prompt": True,
            "enable_thinking": False,
            "raise_exception": _raise_error,
            # A date would invalidate the saved prefixes daily. A question that needs it gets it.
            "strftime_now": lambda _: "",
        }
        try:
            self._template = sandbox.from_string(
                _GENERATION_TAG.sub(r"\1 \2with \3", source), variables
            )
        except TemplateError as error:
            raise ModelUnavailable(f"The model's chat template is invalid: {error}") from error

    def render(self, messages: Iterable[Message]) -> str:
        """A template that rejects a system message gets it at the start of the next message."""
        first, *rest = messages
        try:
            return self._template.render(messages=[m._asdict() for m in (first, *rest)])
        except TemplateError as error:
            if first.role == "system" and rest:
                content = f"{first.content}\n\n{rest[0].content}"
                return self.render([rest[0]._replace(content=content), *rest[1:]])
            raise ModelError(f"The model's chat template rejected the prompt: {error}") from error


def _raise_error(message: str) -> NoReturn:
    raise TemplateError(message)
