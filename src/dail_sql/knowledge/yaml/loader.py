"""Convert a YAML document to `Knowledge`. Every error names its line."""

import re
from collections.abc import Callable, Iterator

from dail_sql.knowledge.types import FORMAT_VERSION, Knowledge, SavedExample, Term
from dail_sql.knowledge.yaml.parser import Node, YamlError
from dail_sql.limits import MAX_QUESTION_LENGTH, MAX_SQL_BYTES
from dail_sql.linking.annotations import Annotations, Description, Join
from dail_sql.schema import SchemaElement

_SECTIONS = ("version", "tables", "terms", "notes", "joins", "examples")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_EMPTY_NODE = Node("", 0, 0, 0, 0)
_EQUALITY = re.compile(r"([^=]+)\.([^.=]+)=([^=]+)\.([^.=]+)")


def load_knowledge(root: Node) -> Knowledge:
    _check_version(_read_mapping(root, "the file").get("version"))
    sections = _read_fields(root, "the file", *_SECTIONS)
    line_numbers: dict[object, int] = {}

    def collect_items[Item](items_and_nodes: Iterator[tuple[Item, Node]]) -> tuple[Item, ...]:
        pairs = list(items_and_nodes)
        line_numbers.update((item, node.line) for item, node in pairs)
        return tuple(item for item, _ in pairs)

    def read_list[Item](key: str, read_item: Callable[[Node], Item]) -> tuple[Item, ...]:
        return collect_items((read_item(node), node) for node in _read_items(sections[key], key))

    return Knowledge(
        read_list("examples", _read_example),
        collect_items(
            (_read_term(name, n), n)
            for name, n in _read_mapping(sections["terms"], "terms").items()
        ),
        read_list("notes", lambda node: _read_text(node, "a note")),
        Annotations(
            collect_items(_read_descriptions(sections["tables"])),
            read_list("joins", _read_join),
            collect_items(_read_sensitivity(sections["tables"])),
        ),
        line_numbers,
    )


def _check_version(node: Node | None) -> None:
    if node is None or node.value == str(FORMAT_VERSION):
        return
    version = _read_text(node, "version")
    if re.fullmatch(r"[1-9][\d.]*", version):
        reason = (
            f"this is format version {version}, and this dail-sql reads version {FORMAT_VERSION}."
        )
        raise YamlError(node.line, f"{reason} Upgrade dail-sql.")
    raise YamlError(node.line, f"version must be {FORMAT_VERSION}, got {version!r}.")


def _read_example(node: Node) -> SavedExample:
    fields = _read_fields(node, "an example", *SavedExample._fields)
    question, sql = (
        _read_text(fields["question"], "question"),
        _read_text(fields["sql"], "sql", MAX_SQL_BYTES),
    )
    example = SavedExample(question, sql, _read_text(fields["note"], "note"))
    if not (question and sql):
        raise YamlError(node.line, "an example needs a question and its sql.")
    return example


def _read_term(name: str, node: Node) -> Term:
    meaning, names = _read_description(node, f"the term {name!r}")
    if not meaning:
        raise YamlError(node.line, f"the term {name!r} needs a description.")
    return Term(name, meaning, names)


def _read_descriptions(tables: Node) -> Iterator[tuple[Description, Node]]:
    for table, node in _read_mapping(tables, "tables").items():
        text, names = _read_description(node, f"the table {table!r}", "columns")
        yield Description(SchemaElement(table), text, names), node
        for column, column_node in _read_mapping(_get_field(node, "columns"), "columns").items():
            text, names = _read_description(column_node, f"the column {column!r}", "sensitive")
            yield Description(SchemaElement(table, column), text, names), column_node


def _read_sensitivity(tables: Node) -> Iterator[tuple[tuple[SchemaElement, bool], Node]]:
    for table, node in _read_mapping(tables, "tables").items():
        for column, column_node in _read_mapping(_get_field(node, "columns"), "columns").items():
            flag = _get_field(column_node, "sensitive")
            if text := _read_text(flag, "sensitive").lower():
                if text not in _BOOLEANS:
                    raise YamlError(flag.line, f"sensitive must be true or false, got {text!r}.")
                yield (SchemaElement(table, column), _BOOLEANS[text]), flag


def _get_field(node: Node, key: str) -> Node:
    return node.value.get(key, _EMPTY_NODE) if isinstance(node.value, dict) else _EMPTY_NODE


def _read_description(node: Node, label: str, *extra_keys: str) -> tuple[str, tuple[str, ...]]:
    """Return the description and the names. A scalar is the short form of a description."""
    if isinstance(node.value, str):
        return _read_text(node, label), ()
    fields = _read_fields(node, label, "description", "names", *extra_keys)
    names_node = fields["names"]
    nodes = [names_node] if isinstance(names_node.value, str) else _read_items(names_node, "names")
    names = tuple(filter(None, (_read_text(name, "a name") for name in nodes)))
    return _read_text(fields["description"], "description"), names


def _read_join(node: Node) -> Join:
    pairs = []
    for part in re.split(r"(?i)\sand\s", _read_text(node, "a join")):
        if not (match := _EQUALITY.fullmatch(part)):
            raise YamlError(node.line, "write a join as orders.customer_id = customers.id.")
        names = [name.strip().strip('"`') for name in match.groups()]
        pairs.append((SchemaElement(*names[:2]), SchemaElement(*names[2:])))
    if len({(source.table.lower(), target.table.lower()) for source, target in pairs}) > 1:
        raise YamlError(node.line, "each part of a join must name the same tables, in one order.")
    return Join(tuple(pairs))


def _read_fields(node: Node, label: str, *keys: str) -> dict[str, Node]:
    mapping = _read_mapping(node, label)
    for key, value in mapping.items():
        if key not in keys:
            raise YamlError(value.line, f"{label} can have {', '.join(keys)}, but not {key!r}.")
    return dict.fromkeys(keys, _EMPTY_NODE) | mapping


def _read_mapping(node: Node, label: str) -> dict[str, Node]:
    if isinstance(node.value, dict) or not node.value:
        return node.value if isinstance(node.value, dict) else {}
    raise YamlError(node.line, f"{label} must be a mapping, with a key and a colon per line.")


def _read_items(node: Node, label: str) -> list[Node]:
    if isinstance(node.value, list) or not node.value:
        return node.value if isinstance(node.value, list) else []
    raise YamlError(node.line, f"{label} must be a list, with a dash before each item.")


def _read_text(node: Node, label: str, max_length: int = MAX_QUESTION_LENGTH) -> str:
    if not isinstance(node.value, str):
        raise YamlError(node.line, f"{label} must be text. Put it in quotes.")
    if len(node.value) > max_length:
        raise YamlError(node.line, f"{label} exceeds {max_length:,} characters.")
    return node.value
