"""Split SQL as each engine does, to verify sqlglot's tokenization and to search stored code."""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from dail_sql.errors import QueryRefused
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.dialects.base import LETTER
from dail_sql.sql.parsing import tokenize

_CLAUSES = {"select", "from", "join", "into", "table"}
_STRING_TYPES = {t for t in TokenType if re.fullmatch(r"(?!HEX|BIT)\w*STRING", t.name)}
_REMOVE_SPACE = dict.fromkeys(map(ord, " \t\n\r\f"))


@dataclass(frozen=True)
class LexedSql:
    """The lexemes of a piece of SQL, in lower case, without comments."""

    sequence: tuple[str, ...]  # Names lose their quotes. Strings keep them.
    names: Set[str]
    keywords: Set[str]  # Unquoted names with no adjacent dot or opening parenthesis.
    calls: Set[str]
    members: Set[str]  # Names after a dot.
    case_preserved_names: Set[
        str
    ]  # Quoted and non-ASCII names, in the case that PostgreSQL gives them.
    symbols: str


class StringLiteral(NamedTuple):
    start: int
    end: int  # `sql[start:end]` includes the quotes.
    value: str


def find_string_literals(
    sql: str, dialect: str, *, include_quoted_names: bool = False
) -> list[StringLiteral]:
    """Return the string literals in `sql`, up to any unclosed quote. `sql` need not parse."""
    types = _STRING_TYPES | {TokenType.IDENTIFIER} if include_quoted_names else _STRING_TYPES
    tokens = tokenize(sql, dialect)[0]
    return [StringLiteral(t.start, t.end + 1, t.text) for t in tokens if t.token_type in types]


@cache
def _compile_lexicon(dialect: str) -> re.Pattern[str]:
    lexicon = get_dialect(dialect).lexicon
    return re.compile(
        rf"(?P<refused>\x00|{lexicon.refused})|(?P<comment>{lexicon.comment})"
        rf"|(?P<string>{lexicon.string})|(?P<name>{lexicon.quoted_name})"
        r"|(?P<number>[0-9]++(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]++)?|\\N)"
        rf"|(?P<word>{LETTER}(?:{LETTER}|[0-9$])*+)|(?P<symbol>[^ \t\n\r\f])",
        re.S,
    )


@lru_cache(maxsize=2)
def split_lexemes(sql: str, dialect: str) -> list[re.Match[str]]:
    return [m for m in _compile_lexicon(dialect).finditer(sql) if m.lastgroup != "comment"]


@lru_cache(maxsize=256)
def lex_sql(sql: str, dialect: str) -> LexedSql:
    lexemes = split_lexemes(sql, dialect)
    texts = ["", *(m[0].lower() for m in lexemes), ""]
    sequence, names, keywords, calls, members, cased = [], set(), set(), set(), set(), set()
    for match, before, text, after in zip(lexemes, texts, texts[1:], texts[2:], strict=False):
        if match.lastgroup == "name":
            cased.add(name := match[0][1:-1].replace(text[-1] * 2, text[-1]))
            text = name.lower()
        elif match.lastgroup == "word" and not text.isascii():
            cased.add(match[0].encode(errors="replace").lower().decode())
        sequence.append(text)
        if match.lastgroup in ("word", "name"):
            names.add(text)
            if after == "(":
                calls.add(text)
            elif before == ".":
                members.add(text)
            elif match.lastgroup == "word" and after != ".":
                keywords.add(text)
    symbols = "".join(m[0] if m.lastgroup == "symbol" else " " for m in lexemes)
    return LexedSql(tuple(sequence), names, keywords, calls, members, cased, symbols)


def mask_names(sql: str, dialect: str) -> list[str]:
    """Return the lexemes in lower case, with `_` for each one that cannot be a keyword.

    Those are strings, quoted names, qualified names and, in PostgreSQL's grammar, a label after AS.

    >>> " ".join(mask_names('SELECT t.into, "for" AS into INTO u', "postgres"))
    'select t . _ , _ as _ into u'
    """
    masked: list[str] = []
    previous_end, allows_labels = 0, get_dialect(dialect).lexicon.allows_keyword_labels
    for match in split_lexemes(sql, dialect):
        text, previous = match[0].lower(), masked[-1] if masked else ""
        # The dot must be adjacent: in `@a. INTO` and `1_000. INTO` it ends the previous token.
        is_qualified = previous == "." and previous_end == match.start()
        is_label = allows_labels and previous == "as" and text != "materialized"
        is_name = match.lastgroup == "word" and (is_qualified or is_label)
        masked.append("_" if is_name or match.lastgroup in ("name", "string") else text)
        previous_end = match.end()
    return masked


def check_tokenization(sql: str, dialect: str) -> None:
    """Refuse `sql` if the engine would execute text that sqlglot treats as a string or comment."""
    lexemes = split_lexemes(sql, dialect)
    if refused := next((m[0] for m in lexemes if m.lastgroup == "refused"), None):
        raise QueryRefused(f"Refused: {refused!r} can hide what a query does.")
    tokens = tokenize(sql, dialect)[0]
    starts = {token.start for token in tokens}
    quoted_ends = [
        token.end + 1
        for token in tokens
        if sql[token.end] in "'\"`"
        or token.token_type == TokenType.HEREDOC_STRING
        or (sql[token.end] == "]" and token.token_type == TokenType.IDENTIFIER)
    ]
    token_text = "".join(sql[token.start : token.end + 1] for token in tokens)
    if (
        quoted_ends != [m.end() for m in lexemes if m.lastgroup in ("string", "name")]
        or token_text.translate(_REMOVE_SPACE)
        != "".join(m[0] for m in lexemes).translate(_REMOVE_SPACE)
        or any(m[0].lower() in _CLAUSES and m.start() not in starts for m in lexemes)
    ):
        raise QueryRefused(
            "Refused: the engine might read this query's quotes, comments or spaces differently "
            "from the guard. Write it with plain ones."
        )
