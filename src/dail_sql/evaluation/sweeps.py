"""A grid of recipes, from settings such as `k=0,3,9`."""

from collections.abc import Sequence
from itertools import product
from typing import Any, get_args, get_type_hints
from urllib.parse import quote

from dail_sql.errors import InputError
from dail_sql.pipeline import Recipe

_MAX_RECIPES = 1_000
_BOOLEANS = {"on": True, "true": True, "off": False, "false": False}


def expand_sweep(axes: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Map each recipe's directory name to its settings. No `axes` give one unnamed recipe.

    >>> expand_sweep(["k=0,3", "values=off"])
    {'k=0,values=off': {'k': 0, 'values': False}, 'k=3,values=off': {'k': 3, 'values': False}}
    """
    hints = get_type_hints(Recipe) | {"preset": str}
    choices: dict[str, dict[str, Any]] = {}
    recipe_count = 1
    for axis in axes:
        name, _, values = axis.partition("=")
        name = name.strip().replace("-", "_").replace("shots", "k")
        texts = [text.strip() for text in values.split(",")]
        if name not in hints or not all(texts):
            raise InputError(
                f"`sweep` takes NAME=VALUE,VALUE, got {axis!r}. Names: {', '.join(sorted(hints))}."
            )
        if name in choices:
            raise InputError(f"`sweep` names {name} twice. List all its values once.")
        choices[name] = {text: _parse_value(name, text, hints[name]) for text in texts}
        recipe_count *= len(choices[name])
    if recipe_count > _MAX_RECIPES:
        raise InputError(
            f"The sweep has {recipe_count:,} recipes, over the limit of {_MAX_RECIPES:,}."
        )
    combinations = (dict(zip(choices, texts, strict=True)) for texts in product(*choices.values()))
    return {
        ",".join(f"{name}={quote(text, safe='+')}" for name, text in combination.items()): {
            name: choices[name][text] for name, text in combination.items()
        }
        for combination in combinations
    }


def _parse_value(name: str, text: str, hint: Any) -> Any:
    type_ = next(iter(get_args(hint)), hint)  # The int of `int | None`.
    try:
        return _BOOLEANS[text.lower()] if type_ is bool else type_(text)
    except KeyError, ValueError:
        expected = "on or off" if type_ is bool else "an integer" if type_ is int else "a number"
        raise InputError(f"In `sweep`, {name} must be {expected}, got {text!r}.") from None
