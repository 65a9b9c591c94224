"""Replace spans of a query's text and preserve the rest."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dail_sql.sql.parsing import tokenize


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def replace_node(node: exp.Expr, text: str) -> Edit:
    """Return the edit that replaces `node`, an identifier or a literal, with `text`."""
    return Edit(node.meta["start"], node.meta["end"] + 1, text)


def apply_text_edits(sql: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for start, end, text in sorted(set(edits)):
        pieces += [sql[position:start], text]
        position = end
    return "".join(pieces) + sql[position:]


def format_for_prompt(sql: str, dialect: str) -> str:
    """Return `sql` without comments, line breaks or a trailing semicolon."""
    return " ".join(remove_sql_comments(sql, dialect).splitlines()).rstrip("; ")


def remove_sql_comments(sql: str, dialect: str) -> str:
    """Return `sql` on one line, without comments."""
    if not any(marker in sql for marker in ("\n", "\r", "\t", "--", "/*")):
        return sql.strip()
    tokens, is_complete = tokenize(sql, dialect)
    if not is_complete:
        return " ".join(sql.split())
    pieces, position = [], 0
    for token in tokens:
        text = sql[token.start : token.end + 1]
        is_keyword = token.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
        if token.start > position:
            pieces.append(" ")
        pieces.append(" ".join(text.split()) if is_keyword else text)
        position = token.end + 1
    return " ".join("".join(pieces).splitlines()).strip()
