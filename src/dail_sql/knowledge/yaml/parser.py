"""Parse YAML to nodes with source offsets. Every scalar is a string: `no` is not False."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import yaml

from dail_sql.errors import InputError

_MAX_DEPTH = 20
_NULLS = ("", "~", "null")


class YamlError(InputError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


class Node(NamedTuple):
    value: str | list[Node] | dict[str, Node]
    start: int
    end: int
    line: int
    """The line of the node's key, if it has one."""
    column: int
    is_flow: bool = False
    """Written in brackets or braces."""

    def to_plain(self) -> Any:
        """Convert to strings, lists and dictionaries. An empty collection becomes ""."""
        if isinstance(self.value, dict):
            return {key: node.to_plain() for key, node in self.value.items()} or ""
        if isinstance(self.value, list):
            return [node.to_plain() for node in self.value] or ""
        return self.value


def parse_document(text: str) -> Node:
    events = yaml.parse(text, yaml.CBaseLoader)
    root = None
    try:
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                document = _parse_node(next(events), events, 0)
                if root:
                    raise YamlError(document.line, "a second document begins here.")
                root = document
    except yaml.MarkedYAMLError as error:
        is_unfinished = "scanning" in (
            error.context or ""
        )  # Reported after the token's first line.
        mark = error.context_mark if is_unfinished else error.problem_mark
        has_bare_colon = "mapping values" in (error.problem or "")
        hint = " Put text that contains ': ' in quotes." if has_bare_colon else ""
        line = mark.line + 1 if mark else 1
        raise YamlError(line, f"invalid YAML: {error.problem}.{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise YamlError(line, "YAML allows no control characters.") from None
    return root or Node("", len(text), len(text), 1, 0)


def _parse_node(event: Any, events: Iterator[Any], depth: int) -> Node:
    mark = event.start_mark
    start, line = mark.index, mark.line + 1
    if isinstance(event, yaml.ScalarEvent):
        text = "" if not event.style and event.value in _NULLS else event.value.strip()
        return Node(text, start, cast(Any, event.end_mark).index, line, mark.column)
    if isinstance(event, yaml.AliasEvent):
        raise YamlError(line, "aliases are not supported. Put text that begins with * in quotes.")
    if depth > _MAX_DEPTH:
        raise YamlError(line, f"the data is nested more than {_MAX_DEPTH} levels deep.")
    children = []
    while not isinstance(child_event := next(events), yaml.CollectionEndEvent):
        children.append(_parse_node(child_event, events, depth + 1))
    value = children if isinstance(event, yaml.SequenceStartEvent) else _build_mapping(children)
    end = cast(Any, child_event.end_mark).index if event.flow_style else children[-1].end
    return Node(value, start, end, line, mark.column, bool(event.flow_style))


def _build_mapping(children: list[Node]) -> dict[str, Node]:
    mapping: dict[str, Node] = {}
    for key, node in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise YamlError(key.line, "a key must be text.")
        if key.value in mapping:
            raise YamlError(key.line, f"{key.value!r} is also on line {mapping[key.value].line}.")
        mapping[key.value] = node if node.line == key.line else node._replace(line=key.line)
    return mapping
