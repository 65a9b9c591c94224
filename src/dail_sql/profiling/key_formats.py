"""Describe the format of a key's values without revealing any value."""

import re
from collections import Counter
from collections.abc import Collection

_PREFIX = re.compile(r"[A-Za-z]{1,5}(?=\d)|[A-Za-z]{1,5}[-_#:/ ]")
_MIN_VALUES_PER_PREFIX = 3
_MAX_SHAPE_LENGTH = 40
_MAX_PATTERNS = 2


def find_prefix(values: Collection[str]) -> str:
    """Return the short tag that all of the distinct `values` start with.

    >>> find_prefix({"CC-101", "CC-102", "CC-230"}), find_prefix({"Anna", "Anne", "Annie"})
    ('CC-', '')
    """
    match = _PREFIX.match(min(values)) if len(values) >= _MIN_VALUES_PER_PREFIX else None
    return match[0] if match and max(values).startswith(match[0]) else ""


def list_shapes(values: Collection[str], *, keep_prefix: bool) -> list[str]:
    """Return the shapes of the distinct `values`, most frequent first. Free text has none.

    >>> list_shapes({"CC-101", "CC-102", "CC-23"}, keep_prefix=True)
    ['CC-999', 'CC-99']
    """
    prefix = find_prefix(values) if keep_prefix else ""
    counts = Counter(prefix + "".join(map(_mask_character, v[len(prefix) :])) for v in values)
    patterns = {re.sub(r"[9Aa]+", "9", shape) for shape in counts}
    is_key = len(patterns) <= _MAX_PATTERNS and all(len(s) <= _MAX_SHAPE_LENGTH for s in counts)
    return sorted(counts, key=lambda shape: (-counts[shape], shape)) if is_key else []


def _mask_character(character: str) -> str:
    if character.isdigit():
        return "9"
    if character.isascii() and not character.isalpha():
        return character
    return "A" if character.isupper() else "a"
