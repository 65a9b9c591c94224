"""Tokens and syntax trees, within the limits on size and depth."""

import sys
from collections.abc import Sequence
from functools import cache, lru_cache

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dail_sql.errors import QueryFailed, QueryRefused
from dail_sql.limits import MAX_SQL_BYTES, MAX_SQL_DEPTH
from dail_sql.sql.dialects import get_dialect

_QUERY_STARTS = {"SELECT", "WITH", "VALUES", "FROM", "TABLE", "("}
_UTILITY_STARTS = {"SHOW", "EXPLAIN", "DESCRIBE", "DESC", "PRAGMA"}
_BEFORE_QUERY = {"(", ")", "UNION", "INTERSECT", "EXCEPT", "ALL", "DISTINCT", "NAME"}
_OPENERS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.CASE}
_CLOSERS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.END}
_AFTER_LIMIT = {TokenType.OFFSET, TokenType.COMMA, TokenType.LIMIT, *_CLOSERS}
_FRAMES_PER_LEVEL = 50
# sqlglot backtracks on some syntax, such as a JOIN with no ON, and its work doubles each time.
_MAX_NODES_PER_TOKEN = 5
_BASE_MAX_NODES = 30_000


class UnsupportedSyntaxError(QueryFailed):
    """sqlglot has no reliable tree for the statement, which may still be valid in the engine."""

    def __init__(self, near: str | None = None) -> None:
        location = f" near {near!r}" if near else ""
        super().__init__(f"The SQL{location} could not be analyzed.")


@cache
def get_sqlglot_dialect(name: str) -> Dialect:
    return Dialect.get_or_raise(get_dialect(name).name)


@lru_cache(maxsize=2)  # Extraction, the parser and the guard all read the same query in turn.
def tokenize(sql: str, dialect: str) -> tuple[Sequence[Token], bool]:
    """Return the tokens up to any unclosed quote or comment, and whether they cover `sql`."""
    tokenizer = get_sqlglot_dialect(dialect).tokenizer()
    try:
        return tokenizer.tokenize(sql), True
    except TokenError:
        return tokenizer.tokens, False


def check_size(sql: str) -> None:
    if len(sql.encode(errors="replace")) > MAX_SQL_BYTES:
        raise QueryRefused(f"The SQL is longer than the limit of {MAX_SQL_BYTES // 1000} KB.")


def try_parse(sql: str, dialect: str) -> exp.Expr | None:
    """Like `parse`, but return None in place of raising `UnsupportedSyntaxError`."""
    try:
        return parse(sql, dialect)
    except UnsupportedSyntaxError:
        return None


@lru_cache(maxsize=64)
def parse(sql: str, dialect: str) -> exp.Expr:
    """Return the tree of one query. The tree is cached and shared: copy it to change it."""
    check_size(sql)
    tokens = _get_query_tokens(sql, dialect)
    depth_error = QueryRefused(f"The SQL is nested more than {MAX_SQL_DEPTH} deep.")
    depth = _measure_depth(tokens)
    if depth > MAX_SQL_DEPTH:
        raise depth_error
    # sqlglot descends recursively, and would exceed Python's default limit at about 40 levels.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), (depth + 10) * _FRAMES_PER_LEVEL))
    max_nodes = _BASE_MAX_NODES + _MAX_NODES_PER_TOKEN * len(tokens)
    parser = get_sqlglot_dialect(dialect).parser(max_nodes=max_nodes)
    try:
        tree = parser.parse(_parenthesize_limits(tokens), sql)[0]
    except RecursionError:
        raise depth_error from None
    except Exception as error:  # Function builders also raise IndexError, AttributeError, etc.
        if "Maximum number of AST nodes" in str(error):
            raise QueryRefused(
                f"Refused: parsing exceeded {max_nodes} nodes. "
                "Add an ON clause to each JOIN, and reduce nesting."
            ) from None
        details = error.errors if isinstance(error, ParseError) else []
        raise UnsupportedSyntaxError(details[0].get("highlight") if details else None) from None
    if not isinstance(tree, exp.Query | exp.Values):
        raise UnsupportedSyntaxError(tokens[0].text)
    if keyword := _find_misparsed_keyword(tokens, sql, dialect):
        raise UnsupportedSyntaxError(keyword)
    return tree


def _get_query_tokens(sql: str, dialect: str) -> list[Token]:
    """Return the tokens of `sql`, or raise unless it is one statement that starts as a query."""
    cached_tokens, is_complete = tokenize(sql, dialect)
    tokens = list(cached_tokens)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not is_complete:
        raise QueryFailed("A quote or a comment is never closed, or a literal is malformed.")
    if not tokens:
        raise QueryFailed("There is no SQL statement to run.")
    first_word = _get_source_text(tokens[0], sql)
    if first_word not in _QUERY_STARTS and first_word not in get_dialect(dialect).query_starts:
        if first_word in _UTILITY_STARTS:
            raise QueryRefused(f"Refused: {first_word} is not supported. Write a SELECT query.")
        word = tokens[0].text[:30].upper()
        raise QueryRefused(f"Refused: only read-only queries run, and this starts with {word}.")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise QueryRefused("Refused: only one statement runs at a time.")
    return tokens


def _get_source_text(token: Token, sql: str) -> str:
    """Return the token in upper case, with its quotes if it has any."""
    return sql[token.start : token.end + 1].upper()


def _find_misparsed_keyword(tokens: list[Token], sql: str, dialect: str) -> str | None:
    """Find a subquery like `(TABLE t)`, which sqlglot parses as a table TABLE with the alias t."""
    inspections = get_dialect(dialect).inspection_keywords
    texts = ["(", *(_get_source_text(token, sql) for token in tokens)]
    for previous, text, following in zip(texts, texts[1:], texts[2:], strict=False):
        if text == "TABLE" and previous in _BEFORE_QUERY:
            return text
        if text in inspections and previous == "(" and following not in (")", ","):
            return text
    return None


def _parenthesize_limits(tokens: list[Token]) -> list[Token]:
    """Parenthesize each LIMIT expression that contains %, which sqlglot would parse as PERCENT."""
    for start in reversed([i + 1 for i, t in enumerate(tokens) if t.token_type == TokenType.LIMIT]):
        if tokens[start - 2].token_type in (TokenType.DOT, TokenType.ALIAS):  # It is a name.
            continue
        end, depth, has_modulo = start, 0, False
        for token in tokens[start:]:
            kind = token.token_type
            if not depth and kind in _AFTER_LIMIT:
                break
            has_modulo |= not depth and end > start and tokens[end - 1].text == "%"
            depth += (kind in _OPENERS) - (kind in _CLOSERS)
            end += 1
        if has_modulo:
            opening, closing = Token(TokenType.L_PAREN, "("), Token(TokenType.R_PAREN, ")")
            tokens = [*tokens[:start], opening, *tokens[start:end], closing, *tokens[end:]]
    return tokens


def _measure_depth(tokens: list[Token]) -> int:
    depth = max_depth = 0
    for token in tokens:
        if token.token_type in _OPENERS:
            depth += 1
            max_depth = max(max_depth, depth)
        elif token.token_type in _CLOSERS and depth:
            depth -= 1
    return max_depth
