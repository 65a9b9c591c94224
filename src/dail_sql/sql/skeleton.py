"""Skeletons: queries with their names and values masked."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal

from sqlglot.tokenizer_core import Token, TokenType

from dail_sql.sql.parsing import tokenize

Style = Literal["joins", "published"]

_RESERVED = frozenset(
    """select distinct all from where group by having order asc desc limit union intersect except
    join on using as and or not in is null like ilike between exists case when then else
    with current_date current_time current_timestamp""".split()
)
# Keywords only beside certain words; anywhere else they are names.
_KEYWORD_BEFORE = {
    **dict.fromkeys(("left", "right", "full"), ("join", "outer")),
    **dict.fromkeys(("inner", "outer", "cross"), ("join",)),
    "natural": ("join", "left", "right", "full", "inner"),
    "partition": ("by",),
    "nulls": ("first", "last"),
    "rows": ("between", "unbounded", "only"),
    "range": ("unbounded",),
    "unbounded": ("preceding", "following"),
    "current": ("row",),
    "fetch": ("first", "next"),
    "within": ("group",),
}
_KEYWORD_AFTER = {
    "recursive": ("with",),
    "first": ("nulls", "fetch"),
    "next": ("fetch",),
    "last": ("nulls",),
    "row": ("current",),
    "only": ("rows",),
    "over": (")",),
    "lateral": ("join", ","),
    **dict.fromkeys(("preceding", "following"), ("_", "unbounded")),
    **dict.fromkeys(
        ("offset", "glob", "regexp", "escape", "collate", "qualify"), ("_", ")", "not")
    ),
}
_QUOTED_OR_NUMERIC = {TokenType.IDENTIFIER, TokenType.NUMBER}
_QUOTED_OR_NUMERIC |= {kind for kind in TokenType if kind.name.endswith("STRING")}
_OPERAND_ENDS = {"_", ")", "end", "null"}
_CASTS = {"cast", "try_cast"}
_SORT_KEY_ENDS = {",", ")", "limit", "offset", "fetch", "nulls", "rows", "range"}
_SORT_KEY_ENDS |= {"union", "intersect", "except"}
_CANONICAL_OPERATORS = {"<>": "!=", "==": "="}

_JOIN_KIND = re.compile(r" (?:(?:natural|left|right|full|inner|outer|cross) )+join ")
_EQUALITY_ON = re.compile(
    r" on _ = _(?: (?:and|or|on) _ = _)*(?! [-+*/|(])| using \( _(?: , _)* \)"
)
_JOIN_CHAIN = re.compile(r"_(?: join _)+")
_COMPRESSIONS = (
    (re.compile(r"_(?: , _)+"), "_"),
    (re.compile(r"_(?: (?:[<>!]?=|[<>]) _)+"), "_"),
    (re.compile(r"where _(?: (?:and|or) _)+"), "where _"),
    (re.compile(r"order by [^ (]+"), "order by _"),
)


def build_skeleton(
    sql: str, style: Style = "joins", *, names: Collection[str] = (), dialect: str
) -> str:
    """Return the skeleton of `sql`, which need not parse. `names` are the lower-case schema names.

    >>> build_skeleton("SELECT name FROM singer WHERE age > 30 ORDER BY name", dialect="sqlite")
    'select _ from _ where _ order by _ asc'
    """
    words = _add_sort_directions(_remove_aliases(_mask_tokens(tokenize(sql, dialect)[0], names)))
    text = _EQUALITY_ON.sub("", _JOIN_KIND.sub(" join ", " ".join(words)))
    text = _JOIN_CHAIN.sub("_ join _", text)
    for pattern, replacement in _COMPRESSIONS:
        text = pattern.sub(replacement, text)
    return text if style == "joins" else remove_joins(text)


def remove_joins(skeleton: str) -> str:
    """Convert a skeleton of either style to the `published` style."""
    return skeleton.replace(" join _", "")


def compute_similarity(first: str, second: str) -> float:
    """Return the multiset Jaccard similarity of two skeletons' tokens.

    >>> round(compute_similarity("select _ from _", "select _ from _ where _"), 3)
    0.667
    """
    left, right = _number_tokens(first), _number_tokens(second)
    shared_count = len(left & right)
    return shared_count / (len(left) + len(right) - shared_count) if left or right else 1.0


@lru_cache(maxsize=8_192)
def _number_tokens(skeleton: str) -> frozenset[str]:
    """Encode the token multiset as a set, which intersects several times faster than a Counter."""
    counts = Counter(skeleton.split())
    return frozenset(f"{token} {i}" for token, count in counts.items() for i in range(count))


def _normalize_tokens(tokens: Sequence[Token]) -> list[str]:
    """Return lower-case words and operators, with quoted and numeric tokens masked."""
    words: list[str] = []
    for token in tokens:
        kind = token.token_type
        if kind in _QUOTED_OR_NUMERIC:
            words.append("_")
        elif token.text == "=" and words and words[-1] in ("<", ">", "!"):
            words[-1] += "="
        elif kind != TokenType.SEMICOLON:
            words.extend(_CANONICAL_OPERATORS.get(token.text, token.text).lower().split())
    return words


def _mask_tokens(tokens: Sequence[Token], names: Collection[str]) -> list[str]:
    words = _normalize_tokens(tokens)
    masked: list[str] = []
    case_depth = 0
    for word, following in zip(words, [*words[1:], ""], strict=False):
        previous = masked[-1] if masked else ""
        if previous == ".":
            masked.pop()
            if masked and masked[-1] == "_":
                masked.pop()
            masked.append(word if following == "(" else "_")
        elif word == "*":
            masked.append("*" if previous in _OPERAND_ENDS else "_")
        elif word == "-" and following == "_" and previous not in _OPERAND_ENDS:
            continue
        elif not (word[0].isalnum() or word[0] == "_" or not word.isascii()):
            masked.append(word)
        elif following == ".":
            masked.append("_")
        elif word == "end" and case_depth and previous in _OPERAND_ENDS:
            case_depth -= 1
            masked.append(word)
        else:
            case_depth += word == "case"
            masked.append(word if _is_keyword(word, previous, following, names) else "_")
    return masked


def _is_keyword(word: str, previous: str, following: str, names: Collection[str]) -> bool:
    if word in _RESERVED:
        return True
    if following == "(":
        return previous not in ("with", "recursive")  # Else a CTE's name, before its columns.
    if word == "interval":
        return following == "_" and word not in names
    if word in ("qualify", "offset") and word in names:
        return False
    return following in _KEYWORD_BEFORE.get(word, ()) or previous in _KEYWORD_AFTER.get(word, ())


def _remove_aliases(words: list[str]) -> list[str]:
    result: list[str] = []
    call_stack: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        previous = result[-1] if result else ""
        if word == "(":
            call_stack.append(previous)
        elif word == ")" and call_stack:
            call_stack.pop()
        if word == "as" and following == "_" and not (call_stack and call_stack[-1] in _CASTS):
            continue
        if word == "_" and previous in _OPERAND_ENDS:
            continue
        result.append(word)
    return result


def _add_sort_directions(words: list[str]) -> list[str]:
    """Add `asc` after the first key of each ORDER BY that has no direction."""
    result: list[str] = []
    needs_direction = [False]  # One for each open parenthesis.
    for word in words:
        if needs_direction[-1] and word in _SORT_KEY_ENDS:
            result.append("asc")
            needs_direction[-1] = False
        if word == "(":
            needs_direction.append(False)
        elif word == ")" and len(needs_direction) > 1:
            needs_direction.pop()
        elif word == "by" and result[-1:] == ["order"]:
            needs_direction[-1] = True
        elif word in ("asc", "desc"):
            needs_direction[-1] = False
        result.append(word)
    return [*result, "asc"] if needs_direction[-1] else result
