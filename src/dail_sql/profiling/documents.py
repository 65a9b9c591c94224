"""Profile a column of JSON documents or arrays: its paths, their types and their labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

lazy from jiter import from_json

from dail_sql.profiling.labels import MIN_REPEATS, select_repeated_values
from dail_sql.profiling.scalars import profile_scalars
from dail_sql.profiling.types import ColumnProfile, JsonPath
from dail_sql.schema import Column
from dail_sql.text.sensitivity import find_secret_pair_values, is_secret_path, is_sensitive_value

_MAX_DEPTH = 6
_MAX_PATHS = 80
_MAX_KEYS = 100
_MAX_KEY_LENGTH = 60
_MAX_ELEMENTS = 20
_MAX_NODES = 10_000
_MAX_PARSED_CHARACTERS = 1_000_000
_DOCUMENT_START = re.compile(r'\s*(\{\s*["}]|\[\s*([]["{]|-?\d[\d.]*\s*[],]))')
_DATA_KEY = re.compile(r"[\W\d_]*|.*\d{4}.*", re.S)
_TYPE_NAMES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}

type _Nodes = Sequence[tuple[int, Any]]
"""The values at one path, each with the index of its row."""


def holds_documents(column: Column, counts: Counter[str]) -> bool:
    document_count = sum(bool(_DOCUMENT_START.match(value)) for value in islice(counts, 100))
    min_share = 0.5 if column.kind == "text" else 0.01
    return document_count > min_share * min(len(counts), 100)


def profile_documents(
    column: Column, cells: Iterable[str | None], override: bool | None
) -> ColumnProfile:
    """A truncated cell contributes its complete members."""
    if override:
        return ColumnProfile(is_sensitive=True)
    documents: list[tuple[int, Any]] = []
    texts = [cell for cell in cells if cell and cell.lstrip()[:1] in ("{", "[")]
    stride = sum(map(len, texts)) // _MAX_PARSED_CHARACTERS + 1
    for index, cell in enumerate(texts[::stride]):
        with suppress(ValueError):
            documents.append((index, from_json(cell.encode(), partial_mode=True)))
    walker = _PathWalker(column.name, override, len(documents))
    # Shallow paths come first, so that one large member cannot displace the others.
    paths, level = list[JsonPath](), list(walker.list_children((), documents))
    while level and len(paths) < _MAX_PATHS:
        level = level[: _MAX_PATHS - len(paths)]
        paths += (walker.describe_path(keys, nodes) for keys, nodes in level)
        level = [child for keys, nodes in level for child in walker.list_children(keys, nodes)]
    if [path.keys for path in paths] == [("[]",)]:
        is_native = column.kind != "text" and "json" not in column.type.lower()
        return ColumnProfile(
            is_sensitive=paths[0].is_sensitive,
            labels=paths[0].labels,
            is_array=True,
            json_paths=() if is_native else paths,
        )
    # Documents with no shareable path are opaque, like free text.
    is_opaque = not paths and column.kind == "text" and override is None
    return ColumnProfile(is_opaque, json_paths=sorted(paths, key=lambda path: path.keys))


class _PathWalker:
    def __init__(self, column_name: str, override: bool | None, document_count: int) -> None:
        self._column_name, self._override = column_name, override
        self._min_key_rows = max(2, min(MIN_REPEATS, document_count))
        self._secret_paths: set[tuple[str, ...]] = set()

    def list_children(
        self, keys: tuple[str, ...], nodes: _Nodes
    ) -> Iterator[tuple[tuple[str, ...], _Nodes]]:
        if len(keys) == _MAX_DEPTH:
            return
        members: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        elements = []
        for row, node in nodes[:_MAX_NODES]:
            if isinstance(node, dict):
                for key, value in node.items():
                    members[key].append((row, value))
            elif isinstance(node, list):
                elements += [(row, element) for element in node[:_MAX_ELEMENTS]]
        fields = {key: (value for _, value in values) for key, values in members.items()}
        self._secret_paths.update((*keys, key) for key in find_secret_pair_values(fields))
        if keys[-1:] == ("[]",):  # Pairs such as [["password", "x"]].
            names = (node[0] for _, node in nodes if isinstance(node, list) and len(node) == 2)
            if find_secret_pair_values({"name": names, "value": ()}):
                self._secret_paths.add(keys)
        if elements:
            yield (*keys, "[]"), elements
        row_counts = Counter({key: len({r for r, _ in values}) for key, values in members.items()})
        # In a map, such as from user names to roles, no key is in many of the objects.
        is_map = len(members) > _MAX_KEYS
        min_rows = max(self._min_key_rows, len(nodes) // 4 if is_map else 0)
        unnamed = []
        for key, row_count in row_counts.most_common():
            if row_count >= min_rows and not _is_data_key(key):
                yield (*keys, key), members[key]
            elif is_map or _is_data_key(key):
                unnamed += members[key]
        if unnamed:
            yield (*keys, "*"), unnamed

    def describe_path(self, keys: tuple[str, ...], nodes: _Nodes) -> JsonPath:
        types = Counter(_TYPE_NAMES[type(node)] for _, node in nodes if node is not None)
        type_name = types.most_common(1)[0][0] if types else "string"
        if type_name == "integer" and types["number"]:
            type_name = "number"
        if type_name in ("object", "array", "boolean"):
            return JsonPath(keys, type_name)
        # A value counts once per row, however often one row repeats it.
        scalars = {(row, str(node)) for row, node in nodes if type(node) in (str, int, float)}
        counts = Counter(value for _, value in sorted(scalars))
        names = [self._column_name, *(key for key in keys if key not in ("[]", "*"))]
        override = self._override
        is_pair_value = any(keys[: len(path)] == path for path in self._secret_paths)
        if override is None and (is_pair_value or is_secret_path(names)):
            override = True
        column = Column(" ".join(names), "text" if type_name == "string" else "integer")
        profile = profile_scalars(
            column, counts, override, select_text_labels=select_repeated_values
        )
        labels = profile.labels
        if "*" in keys:  # The hidden key may be the name of a secret.
            labels = ()
        return JsonPath(keys, type_name, labels, profile.is_sensitive, len(labels) < len(counts))


def _is_data_key(key: str) -> bool:
    return len(key) > _MAX_KEY_LENGTH or bool(_DATA_KEY.fullmatch(key)) or is_sensitive_value(key)
