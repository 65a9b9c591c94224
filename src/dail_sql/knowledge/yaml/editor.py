"""Edit YAML text only where its data changes, preserving comments, order and quoting.

A round trip through a comment-preserving library takes many seconds for 10,000 examples.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import yaml

from dail_sql.knowledge.yaml.parser import Node
from dail_sql.sql.edits import Edit, apply_text_edits

_COMMENT = re.compile(r"#.*")
_NEXT_COMMA = re.compile(r"(?:\s|#.*+)*+,[ ]*")
_KEY_PREFIX = re.compile(r"(?:[\s,{]|#.*)*")
_BLOCK_HEADER = re.compile(r"(?:[!&]\S*\s+)*[|>].*")


def rewrite_text(text: str, root: Node, target: dict[str, Any]) -> str:
    """Edit `text`, which ends in a line break, to hold `target`. Every comment is kept.

    A mapping may gain or lose keys. A list may either lose items, or change and gain items.
    """
    replacements: dict[tuple[int, int], str] = defaultdict(str)
    for start, end, new in _diff_node(text, root, target, None):
        replacements[start, end] += new
    return apply_text_edits(text, (Edit(*span, new) for span, new in replacements.items()))


def _dump_yaml(value: Any, *, is_block: bool = True) -> str:
    dumper = _BlockDumper if is_block else _FlowDumper
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 2**30}
    return str(yaml.dump(value, Dumper=dumper, default_flow_style=not is_block, **options))


def _diff_node(text: str, node: Node, target: Any, parent: Node | None) -> Iterator[Edit]:
    old = node.value
    if old and isinstance(old, dict) and isinstance(target, dict):
        previous_end = node.start
        for key, child in old.items():
            if key in target:
                yield from _diff_node(text, child, target[key], node)
            else:
                yield _remove_key(text, child, node, previous_end)
            previous_end = child.end
        yield from _append_entries(text, node, {k: v for k, v in target.items() if k not in old})
    elif old and isinstance(old, list) and len(target) < len(old):
        retained_count = 0
        for child in old:
            if retained_count < len(target) and child.to_plain() == target[retained_count]:
                retained_count += 1
            else:
                yield _remove_item(text, child, node)
    elif old and isinstance(old, list):
        for child, item in zip(old, target, strict=False):
            yield from _diff_node(text, child, item, node)
        yield from _append_entries(text, node, target[len(old) :])
    elif (old or "") != target:
        yield from _replace_value(text, node, target, parent)


def _append_entries(text: str, node: Node, entries: Any) -> Iterator[Edit]:
    if not entries:
        return
    if node.is_flow:
        end = _get_children(node)[-1].end
        yield Edit(end, end, f", {_dump_inline(entries)}")
    else:
        end = _skip_nested_comments(text, _find_line_end(text, node), node.column)
        yield Edit(end, end, _indent_text(_dump_yaml(entries), node.column))


def _remove_item(text: str, item: Node, parent: Node) -> Edit:
    if parent.is_flow:
        return _remove_flow_entry(text, item, item.start)
    dash_line = text.rfind(f"\n{' ' * parent.column}-", 0, item.start) + 1
    return _remove_lines(text, item, dash_line, parent.column)


def _remove_key(text: str, value: Node, parent: Node, previous_end: int) -> Edit:
    prefix = _KEY_PREFIX.match(text, previous_end)
    key_start = prefix.end() if prefix else previous_end
    if parent.is_flow:
        follows_comma = text[previous_end:key_start].strip() == ","
        if follows_comma and not _find_comments(text, value, key_start, value.end):
            return Edit(previous_end, value.end, "")
        return _remove_flow_entry(text, value, key_start)
    line_start = text.rfind("\n", 0, key_start) + 1
    if not text[line_start:key_start].strip():
        return _remove_lines(text, value, line_start, parent.column)
    # The key follows a list item's dash, so the next key moves onto the dash's line.
    end = _find_line_end(text, value)
    comments = _find_comments(text, value, key_start, end)
    indentation = " " * parent.column
    if not comments and text.startswith(indentation, end):
        return Edit(key_start, end + parent.column, "")
    return Edit(key_start, end, f"\n{indentation}".join(comments) + "\n")


def _remove_lines(text: str, node: Node, start: int, column: int) -> Edit:
    """Comments move to `column`: indented further, they could join a preceding block scalar."""
    end = _skip_nested_comments(text, _find_line_end(text, node), column)
    comments = _find_comments(text, node, start, end)
    return Edit(start, end, "".join(f"{' ' * column}{comment}\n" for comment in comments))


def _remove_flow_entry(text: str, node: Node, start: int) -> Edit:
    end = comma.end() if (comma := _NEXT_COMMA.match(text, node.end)) else node.end
    comments = _find_comments(text, node, start, end)
    return Edit(start, end, "".join(f" {comment}\n{' ' * node.column}" for comment in comments))


def _replace_value(text: str, node: Node, target: Any, parent: Node | None) -> Iterator[Edit]:
    end, line_end = _find_content_end(text, node), _find_line_end(text, node)
    gap = " " if node.start == node.end else ""
    column = parent.column if parent else 0
    comments = [f"  {comment}" for comment in _find_comments(text, node, node.start, end)]
    comments_end = _skip_nested_comments(text, line_end, column)
    if parent and parent.is_flow:
        comment_lines = "".join(f"{comment}\n{' ' * node.column}" for comment in comments)
        yield Edit(node.start, end, gap + _dump_inline([target]) + comment_lines)
    elif isinstance(target, str):
        value = _indent_text(_dump_yaml({"k": target}), column).strip().removeprefix("k: ")
        if "\n" in value and text[end:comments_end].strip():
            value = _dump_inline([target])  # A block scalar would absorb the comments after it.
        header, line_break, body = value.partition("\n")
        yield Edit(node.start, end, gap + header + "".join(comments) + line_break + body)
    else:
        start = node.start - (text[node.start - 1] == " ")
        yield Edit(start, end, "\n".join(comments))
        yield Edit(comments_end, comments_end, _indent_text(_dump_yaml(target), column + 2))


def _find_comments(text: str, node: Node, start: int, end: int) -> list[str]:
    """Return the comments in `text[start:end]`, a span that holds `node` and no other value."""
    comments = []
    for scalar in _find_scalars(node):
        header = _BLOCK_HEADER.match(text, scalar.start, scalar.end)
        comments += _COMMENT.findall(text, start, header.end() if header else scalar.start)
        start = scalar.end
    return comments + _COMMENT.findall(text, start, end)


def _find_scalars(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    for child in _get_children(node):
        yield from _find_scalars(child)


def _get_children(node: Node) -> list[Node]:
    if isinstance(node.value, dict):
        return list(node.value.values())
    return node.value if isinstance(node.value, list) else []


def _skip_nested_comments(text: str, line_start: int, column: int) -> int:
    """Return the offset after the comment lines at `line_start` that are indented past `column`."""
    match = re.compile(rf"(?:(?:[ ]*\n)*[ ]{{{column + 1},}}#.*\n)*").match(text, line_start)
    return match.end() if match else line_start


def _find_content_end(text: str, node: Node) -> int:
    """Return the end of `node` without the trailing blank lines of a block scalar."""
    return node.start + len(text[node.start : node.end].rstrip())


def _find_line_end(text: str, node: Node) -> int:
    return text.index("\n", _find_content_end(text, node)) + 1


def _indent_text(text: str, columns: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * columns, text)


def _dump_inline(entries: Any) -> str:
    return _dump_yaml(entries, is_block=False).strip()[1:-1]


class _FlowDumper(yaml.CSafeDumper):
    line_break_style = '"'

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if not text.replace("\n", "").isprintable():
            style = '"'
        else:
            style = self.line_break_style if "\n" in text else ""
        return self.represent_scalar("tag:yaml.org,2002:str", text, style or None)


_FlowDumper.add_representer(str, _FlowDumper.represent_text)


class _BlockDumper(_FlowDumper):
    line_break_style = "|"
