"""The settings that decide how a question is answered, and their presets."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Protocol, Self

from dail_sql.errors import InputError
from dail_sql.examples.selectors.similarity import SELECTORS
from dail_sql.models import Model
from dail_sql.prompts.builder import PromptBuilder
from dail_sql.prompts.representations.base import PromptFormat
from dail_sql.prompts.representations.compact import CompactFormat
from dail_sql.prompts.representations.organisations import ORGANISATIONS, PaperFormat
from dail_sql.prompts.representations.paper import REPRESENTATIONS
from dail_sql.schema import Schema
from dail_sql.text.index import NGRAMS

MPNET = "sentence-transformers/all-mpnet-base-v2"

_RANGES = {
    "k": (0, 1_000),
    "scope_factor": (1, 1_000_000),
    "max_prompt_tokens": (1, 100_000_000),
    "max_answer_tokens": (1, 100_000_000),
    "votes": (1, 100),
    "repairs": (0, 20),
    "temperature": (0, 2),
    "seed": (-(2**63), 2**64),
}
_BOOLEANS: dict[object, bool] = {True: True, False: False, "on": True, "off": False}
_COMPONENTS: dict[str, Sequence[_Named]] = {
    "representation": REPRESENTATIONS,
    "organisation": ORGANISATIONS,
    "selector": SELECTORS,
}


@dataclass(frozen=True)
class Recipe:
    """The defaults are the `lean` preset."""

    representation: str = "compact"
    organisation: str = "qa"
    selector: str = "predicted"
    embedder: str = NGRAMS
    """`ngrams`, or a sentence-transformers or model2vec model. Unless `published`, a model also
    matches tables, values, notes and saved examples by meaning."""
    k: int = 4
    scope_factor: int = 100
    """Packing considers at most `k` times this many examples."""
    cross_domain: bool = False
    """Show no example from the database that is asked."""
    max_prompt_tokens: int | None = None
    max_answer_tokens: int | None = None
    votes: int = 1
    repairs: int = 2
    """Further calls that a failed or doubtful answer may cost."""
    temperature: float | None = None
    """None is 0, and 1 for voting samples."""
    values: bool = True
    """Link the question to stored values. Off, none is read or sent."""
    hints: bool = True
    """Tell the model the stored spelling of what the question names."""
    fixes: bool = True
    published: bool = False
    """Reproduce the paper: show examples that don't run, and ignore DISTINCT in votes."""
    seed: int = 0
    pool_examples: bool | None = None
    """Show the pool's examples. None shows them, except in an embedded model's compact prompt."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(
                    self, field.name, _validate_field(field.name, value, field.default)
                )
        if self.representation == "compact" and self.organisation != "qa":
            raise InputError(
                f"The organisation {self.organisation} needs one of the paper's representations, "
                "such as `representation='code'`."
            )

    @classmethod
    def preset(cls, name: str) -> Recipe:
        if name not in PRESETS:
            raise InputError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
        return PRESETS[name]

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy with each of `changes` that is not None."""
        if unknown := changes.keys() - {field.name for field in fields(self)}:
            raise InputError(f"A recipe has no setting {min(unknown)!r}.")
        return replace(
            self, **{name: value for name, value in changes.items() if value is not None}
        )

    def create_prompt_builder(
        self, model: Model, get_pool_schema: Callable[[str], Schema]
    ) -> PromptBuilder:
        prompt_format: PromptFormat = CompactFormat()
        if self.representation != "compact":
            representation = get_component(REPRESENTATIONS, self.representation)
            organisation = get_component(ORGANISATIONS, self.organisation)
            prompt_format = PaperFormat(representation, organisation, get_pool_schema)
        return PromptBuilder(
            prompt_format,
            model,
            max_examples=self.k,
            max_prompt_tokens=self.max_prompt_tokens,
            max_answer_tokens=self.max_answer_tokens,
            shows_values=self.hints,
            counts_message_overhead=not self.published,
        )


def _validate_field(name: str, value: object, default: object) -> object:
    """Return `value` in the field's own type, or raise `InputError`."""
    if isinstance(default, bool) or name == "pool_examples":
        key = value.lower() if isinstance(value, str) else value
        if not isinstance(key, Hashable) or key not in _BOOLEANS:
            raise InputError(f"`{name}` must be True, False, 'on' or 'off', got {value!r}.")
        return _BOOLEANS[key]
    if isinstance(default, str):
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not (isinstance(text, str) and text):
            raise InputError(f"`{name}` must be a non-empty string, got {value!r}.")
        return get_component(_COMPONENTS[name], text).name if name in _COMPONENTS else text
    (minimum, maximum), is_integer = _RANGES[name], name != "temperature"
    number: Any = value
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and minimum <= number <= maximum and (number % 1 == 0 or not is_integer)):
        kind = "an integer" if is_integer else "a number"
        raise InputError(f"`{name}` must be {kind} from {minimum:,} to {maximum:,}, got {value!r}.")
    return int(number) if is_integer else float(number)


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def published_name(self) -> str: ...


def get_component[Component: _Named](components: Sequence[Component], name: str) -> Component:
    """Find a representation, organisation or selector by its name or its published name."""
    for component in components:
        if name and (name.lower() == component.name or name.upper() == component.published_name):
            return component
    kind, names = type(components[0]).__name__.lower(), ", ".join(c.name for c in components)
    raise InputError(f"There is no {kind} {name!r}. Choose from {names}, or a published name.")


_PAPER = Recipe(
    representation="code",
    selector="dail",
    embedder=MPNET,
    k=9,
    max_prompt_tokens=3_896,
    max_answer_tokens=200,
    repairs=0,
    hints=False,
    fixes=False,
    published=True,
)
PRESETS = {"lean": Recipe(), "paper": _PAPER, "paper-mini": replace(_PAPER, selector="masked")}
