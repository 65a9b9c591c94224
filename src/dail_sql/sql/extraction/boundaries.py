"""Find where a statement ends and the prose after it begins."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dail_sql.errors import QueryFailed, QueryRefused
from dail_sql.sql.parsing import parse, tokenize

WRITE_PATTERN = (
    r"delete\s+from|(?:insert|replace|merge)\s+(?:or\s+\w+\s+)?into|update\s+\S+\s+set\b"
    r"|(?:drop|create|alter|truncate)\s+(?:\w+\s+){0,2}(?:table|view|index|trigger|database|schema)\b"
    r"|(?-i:PRAGMA|ATTACH|VACUUM|TRUNCATE|GRANT|COPY|EXPLAIN)\b"
)
NEXT_QUESTION = re.compile(r"^(?:/\* ?Answer the following|(?:Example )?Q(?:uestion)?:|### )", re.M)
PROSE_START = re.compile(
    r"(?i:select\b)|/\*|[#*]{2}|\d+\.\s|[-*] [A-Za-z`*]+[ :]|[^\x00-\x7f]|\Z|---+\n"
    r"|</?\w+>|\[/SQL\]"
    r"|\(?[A-Z][a-z]*(?:'\w+)?\b(?:,? [a-z]+ [a-z]+|[\w ]*[.:!](?:\s|\Z))|SQLResult:"
    r"|(?:this|it|that|the|which|here|note)\s"
)

_CLAUSE_WORDS = frozenset(
    """from where group order by having window qualify limit offset fetch union intersect except
    join left right inner outer full cross natural on using and or not in is as like ilike between
    case when then else end with into for asc desc nulls collate escape over filter""".split()
)
_KEYWORDS = _CLAUSE_WORDS | frozenset(
    """select distinct all null exists interval at time zone rows row range current unbounded
    precision only first last next lateral recursive materialized name value""".split()
)
# A statement cannot end with one of these.
_INCOMPLETE = {*_CLAUSE_WORDS, "select", "distinct", "all", ",", "=", "+", "-", "/", "||"}
_INCOMPLETE -= {"end", "asc", "desc"}
_MAX_CONTEXT_LENGTH = 2000
_BOUNDARY = re.compile(r"\n\s*|\.(?:[ \t]+|\Z)|。")


def read_statement(text: str, dialect: str) -> tuple[str, exp.Expr | None]:
    """Return the statement at the start of `text`, and its tree if sqlglot can parse it."""
    text = NEXT_QUESTION.split(text.split("\n```")[0])[0]
    for token in tokenize(text, dialect)[0] if ";" in text else ():
        if token.token_type == TokenType.SEMICOLON:
            if re.match(WRITE_PATTERN, text[token.end + 1 :].lstrip(), re.I):
                return text.strip(), None
            text = text[: token.start]
            break
    # A Chinese sentence would parse as an alias.
    if not text.rstrip().endswith("。") and (tree := _parse_or_none(text.strip(), dialect)):
        return text.strip(), tree
    sql = text[: next(_find_prose_offsets(text, dialect), len(text))].strip()
    return sql, _parse_or_none(sql, dialect)


def is_prose(text: str) -> bool:
    """Return whether `text` ends as a sentence, or has three adjacent words that are not keywords.

    >>> is_prose("From the given schema"), is_prose("From orders o Where o.city is null")
    (True, False)
    """
    code = re.sub(r"(?<!\w)'[^']*'|\"[^\"]*\"|--.*|(?s:/\*.*?\*/)", "''", text).lower()
    kinds = "".join("w" if w.isalpha() and w not in _KEYWORDS else "-" for w in code.split())
    return "www" in kinds or bool(re.search(r"[^\W\d][.:!?]\s*\Z|。", code))


def _parse_or_none(sql: str, dialect: str) -> exp.Expr | None:
    try:
        return parse(sql, dialect)
    except QueryFailed, QueryRefused:
        return None


def _find_prose_offsets(text: str, dialect: str) -> Iterator[int]:
    """Yield each offset, outside quotes and parentheses, where prose follows a possible end."""
    tokens = tokenize(text, dialect)[0]
    index, depth, has_select = 0, 0, False
    for boundary in _BOUNDARY.finditer(text):
        while index < len(tokens) and tokens[index].start < boundary.start():
            kind = tokens[index].token_type
            depth += (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN)
            has_select |= kind == TokenType.SELECT and not depth
            index += 1
        if not index or depth > 0:
            continue
        last_token = tokens[index - 1]
        if boundary.start() - last_token.end > _MAX_CONTEXT_LENGTH:  # Inside a long comment.
            continue
        is_quoted = text[last_token.end] in "'\"`]$"
        if is_quoted and last_token.end >= boundary.start():
            continue
        if ends_in_comment(text[last_token.end + 1 : boundary.start() + 1]):
            continue
        if boundary[0][0] == "\n" and not is_quoted and last_token.text.lower() in _INCOMPLETE:
            continue
        following = text[boundary.end() : boundary.end() + _MAX_CONTEXT_LENGTH]
        if boundary[0] == "。" or _starts_prose(following, has_select):
            yield boundary.start()


def ends_in_comment(text: str) -> bool:
    return "--" in text.rpartition("\n")[2] or text.rfind("/*") > text.rfind("*/")


def _starts_prose(text: str, has_select: bool) -> bool:
    if text.startswith("/*"):  # A comment ends the query only if no clause follows it.
        text = text.partition("*/")[2].lstrip()
    line = text.partition("\n")[0]
    first_word = re.split(r"\W", line.lower(), maxsplit=1)[0]
    if first_word == "select":  # A second query, unless it follows CTEs or a leading FROM.
        return has_select
    if first_word in _CLAUSE_WORDS or line.startswith(("- ", "* ")):
        return is_prose(line) or line.startswith(("- `", "- **", "* `", "* **"))
    if not line[:1].isascii() and re.search(r"\b(?:FROM|WHERE|AS|JOIN)\b", line):
        return is_prose(line)
    return bool(PROSE_START.match(text))
