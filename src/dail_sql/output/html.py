"""Render an answer as HTML for a notebook."""

from collections.abc import Mapping
from html import escape
from typing import Any

from dail_sql.output.csv import format_cell

_MAX_ROWS = 50
_MAX_CELL_LENGTH = 200


def render_answer_html(answer: Mapping[str, Any]) -> str:
    """`answer` is the result of `Answer.to_json()`, in which a dry run has no `sql` key."""
    parts = [_render_tag("pre", answer.get("sql", answer["prompt"]))]
    if (rows := answer.get("rows")) is not None:
        header = "".join(_render_tag("th", name or " ") for name in answer["columns"])
        body = "".join(f"<tr>{''.join(map(_render_cell, row))}</tr>" for row in rows[:_MAX_ROWS])
        caption = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
        if len(rows) > _MAX_ROWS:
            caption = f"The first {_MAX_ROWS} of {caption}"
        if answer["truncated"]:
            caption += ". There are more: raise max_rows."
        parts.append(f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>")
        parts.append(_render_tag("p", caption))
    parts += [_render_tag("p", f"Check this query: {doubt}.") for doubt in answer["doubts"]]
    parts.append(_render_tag("p", answer["assumption"] and f"Assumed: {answer['assumption']}"))
    prefix = "" if answer["clarification"] else "Error: "
    parts.append(_render_tag("p", answer["error"] and prefix + answer["error"]))
    # Jupyter would typeset text between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _render_cell(cell: object) -> str:
    if cell is None:
        return "<td><i>NULL</i></td>"
    text = format_cell(cell)
    ellipsis = "…" if len(text) > _MAX_CELL_LENGTH else ""
    return f"<td>{escape(text[:_MAX_CELL_LENGTH])}{ellipsis}</td>"


def _render_tag(name: str, text: str | None) -> str:
    return f"<{name}>{escape(text)}</{name}>" if text else ""
