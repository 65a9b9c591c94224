"""The contents of a knowledge file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from dail_sql.linking.annotations import NO_ANNOTATIONS, Annotations

FORMAT_VERSION = 1

# Templates for the text that `Knowledge.digest` hashes.
_PAIR = "(Place(table={!a}, column={!a}), Place(table={!a}, column={!a}))"
_DESCRIPTION = "Description(place=Place(table={!a}, column={!a}), text={!a}, names={!a})"


class SavedExample(NamedTuple):
    question: str
    sql: str
    note: str = ""


class Term(NamedTuple):
    """A business term, such as "active customer". `names` are its synonyms."""

    name: str
    meaning: str
    names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Compared by identity, as a `Schema` is."""

    examples: tuple[SavedExample, ...] = ()
    terms: tuple[Term, ...] = ()
    notes: tuple[str, ...] = ()
    annotations: Annotations = NO_ANNOTATIONS
    line_numbers: Mapping[object, int] = field(default_factory=dict)
    """The line of each item in the knowledge file."""

    @cached_property
    def digest(self) -> str | None:
        """Hash of the content, or None if there is none. Run manifests store it: do not alter."""
        descriptions, joins, sensitivity = self.annotations
        sections = [
            ["SavedExample(question={!a}, sql={!a}, note={!a})".format(*e) for e in self.examples],
            ["Term(name={!a}, meaning={!a}, names={!a})".format(*term) for term in self.terms],
            [ascii(note) for note in self.notes],
            [_DESCRIPTION.format(*element, text, names) for element, text, names in descriptions],
            [
                f"Join(pairs={_format_tuple([_PAIR.format(*a, *b) for a, b in pairs])})"
                for (pairs,) in joins
            ],
        ]
        text = _format_tuple([_format_tuple(section) for section in sections])
        text += "".join(f"{column}={is_sensitive}" for column, is_sensitive in sensitivity)
        return sha256(text.encode(errors="replace")).hexdigest()[:16] if any(sections) else None


def _format_tuple(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


NO_KNOWLEDGE = Knowledge()
