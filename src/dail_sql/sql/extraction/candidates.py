"""Find the query in a model's reply."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from dail_sql.sql.extraction.boundaries import (
    NEXT_QUESTION,
    PROSE_START,
    WRITE_PATTERN,
    ends_in_comment,
    is_prose,
    read_statement,
)
from dail_sql.sql.extraction.declines import is_decline
from dail_sql.sql.extraction.markup import normalize_sql, remove_block_markup
from dail_sql.sql.extraction.reasoning import remove_reasoning
from dail_sql.sql.parsing import check_size

_VERB = r"(?:select|with|from|values|(?:un)?pivot|summarize)"
_LANGUAGE = rf"(?:(?!{_VERB}\b)[\w+-]*[ \t]*\r?\n|sql\w* )?"
_ANSWER_TAG = re.compile(
    r"(?<!\w)'[^'\n]{0,200}'(?!\w)"  # A tag inside a string literal is data.
    r"|<((?:final_?)?(?:answer|solution)|final(?:_sql)?)>(?P<code>.*?)(?:</\1>|\Z)",
    re.S | re.I,
)
_FENCE = re.compile(
    # In the middle of a line, ~~~ is an operator of DuckDB.
    rf"(?:(```+)|^[ \t]*~~~+|<(?:sql|query|sql_query)>|\A\[SQL\]){_LANGUAGE}(?P<code>.*?)"
    r"(?(1)(?:```+|\Z)|(?:^[ \t]*~~~+|</(?:sql|query|sql_query)>|\[/SQL\]|\Z))",
    re.S | re.I | re.M,
)
# A backtick or a double quote after a space or an operator opens a quoted name.
_INLINE_CODE = re.compile(
    r"(?<![\w`])(``|`|\*{1,3}|_{1,2}|\")(?:sql\s)?"
    rf"(?P<code>(?:\({{0,9}}{_VERB}|{WRITE_PATTERN})\s"
    r"(?>'[^'\n]*'|(?<=[ \t.(,=])(?:`[^`\n]+`|\"[^\"\n]+\")|.)+?)"
    r"(?:(?:(?<![\s(.\\])\1|\s{1,9}\1(?=[ \t]*$))(?![\w`])|\Z)",
    re.S | re.I | re.M,
)
_ALTERNATIVE = re.compile(
    r"alternativ|if you|you (?:can|could|may)|explanation|for example|to (?:check|verify)"
    r"|answer the following|question:|equivalent",
    re.I,
)
_CORRECTION = re.compile(r"sorry|correct|actually|wait|mistake|wrong|right query|final", re.I)
_FINAL_LABEL = re.compile(
    r"(?:\b(?:final|correct(?:ed)?|right) (?:answer|query|sql)(?: query)?(?: is)?|^\W{0,4}answer)"
    r"\**:(?:\*\*)?",
    re.I | re.M,
)
_START = re.compile(
    rf"(?P<write>\b(?:{WRITE_PATTERN}))|(?:\(\s*){{0,20}}\bselect\b"
    r"|\bwith\s+(?:recursive\s+)?\S+(?:\s*\([^()]*\))?\s+as\s*(?:(?:not\s+)?materialized\s*)?\("
    # These keywords are also common words, or continue a statement.
    r"|(?:^|(?<=[:>]))[ \t*]*+(?P<ambiguous>with|from|values|(?:un)?pivot|summarize|describe|table)"
    r"(?=[\s(])",
    re.I | re.M,
)
_LINE_START = re.compile(r"(?:\A|\n|[:\uff1a][*_]*|<\w[^<>]*>|\A\W*sql)[ \t*]*\Z", re.I)
_PARAGRAPH_START = re.compile(r"(?:\A|[:.>\uff1a][*_]*|\*/|--.*\n|\A\W*sql)\s*\Z", re.I)
_NESTED = re.compile(r"(?:\b(?:union|all|intersect|except|in|exists|as|from|join)|[=<>(])\Z", re.I)
_FROM = re.compile(r"\bfrom\b", re.I)
_ASSUMPTION = re.compile(r"^.*?--\s*Assum\w+:[ \t]*(.+)$", re.M | re.I)
_DRAFT_KEY = re.compile(r"thought|think|reason|draft|plan|step|analysis|alternat|example|original")
_MAX_CANDIDATES = 12  # Bounds the number of parses of a long reply.


class _Candidate(NamedTuple):
    sql: str
    before: str = ""
    after: str = ""
    is_inline: bool = False  # The statement is part of a sentence.


def extract_assumption(reply: str) -> str | None:
    """Return the interpretation that `reply` states in an `-- Assumed:` comment."""
    match = _ASSUMPTION.search(remove_reasoning(reply)) if "--" in reply else None
    return match[1].strip() if match else None


def extract_sql(reply: str, dialect: str) -> str | None:
    """Return the statement that `reply` gives as its answer, or None if it gives none.

    An invalid or writing statement is returned whole, for the guard to reject: a valid fragment
    of it would answer a different question.
    """
    text = remove_reasoning(reply)
    check_size(text)
    if fields := _decode_json_fields(text):
        candidate = _find_in_json(fields, dialect)
    else:
        candidate = _find_in_text(remove_block_markup(text), dialect)
    if candidate is None or is_decline(
        candidate.before, candidate.after, is_inline=candidate.is_inline
    ):
        return None
    return candidate.sql


def _find_in_text(text: str, dialect: str) -> _Candidate | None:
    if answer := next((tag for tag in _ANSWER_TAG.finditer(text) if tag["code"]), None):
        text = answer["code"].strip()
    candidate = (
        _find_in_code(text, _FENCE, dialect)
        or _find_continuation(text, dialect)
        or _find_unfenced(text, dialect)
    )
    return candidate and (_find_final_answer(candidate, dialect) or candidate)


def _find_unfenced(text: str, dialect: str) -> _Candidate | None:
    return _find_in_prose(text, dialect) or _find_in_code(text, _INLINE_CODE, dialect)


def _find_final_answer(initial: _Candidate, dialect: str) -> _Candidate | None:
    """Return an unfenced query that follows `draft` under a label such as "Final answer:"."""
    sections = _FINAL_LABEL.split(NEXT_QUESTION.split(initial.after)[0].partition("```")[0])
    candidate = _find_unfenced(sections[-1], dialect) if len(sections) > 1 else None
    return candidate if candidate and _FROM.search(candidate.sql) else None


def _decode_json_fields(text: str) -> list[tuple[str, object]]:
    """Return the scalar fields of a reply that is a JSON object, by their lower-case key path."""
    opening = text.find("{")
    if opening < 0 or _START.search(text, 0, opening):
        return []
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, opening)
        fields = list(_flatten_json("", value))
    except ValueError, RecursionError:
        return []
    has_query_key = any(re.search("sql|query", key) for key, _ in fields)
    return fields if has_query_key or not _START.search(text, end) else []


def _flatten_json(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten_json(f"{path}.{key.lower()}", item)
    elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        yield path, "\n".join(value)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten_json(path, item)
    elif isinstance(value, str) and (
        nested := value.startswith("{") and _decode_json_fields(value)
    ):
        yield from ((path + key, item) for key, item in nested)
    else:
        yield path, value


def _find_in_json(fields: list[tuple[str, object]], dialect: str) -> _Candidate | None:
    if any(value is False and re.search("answer|possible|success", key) for key, value in fields):
        return None
    final = [(key, value) for key, value in fields if not _DRAFT_KEY.search(key)]
    named = [field for word in ("sql", "query") for field in final if word in field[0]]
    for key, value in (named or final)[:_MAX_CANDIDATES]:
        if isinstance(value, str) and (candidate := _find_in_text(value, dialect)):
            messages = [f"{v}\n" for k, v in fields if k != key and re.search("error|message", k)]
            notes = [f"{v}\n" for k, v in fields if k != key and re.search(r"reason$|expl|note", k)]
            return candidate._replace(
                before="".join([*messages, candidate.before]),
                after="".join([candidate.after, *notes]),
            )
    return None


def _find_in_code(text: str, pattern: re.Pattern[str], dialect: str) -> _Candidate | None:
    """Return the last query formatted as code, skipping alternatives and excerpts of it."""
    selected, end = None, 0
    for block in islice(pattern.finditer(text), _MAX_CANDIDATES):
        preceding, end = text[end : block.start()], block.end()
        code = block["code"]
        candidate = _find_in_prose(code, dialect)
        if candidate is None and pattern is _FENCE:
            candidate = _find_in_code(code, _INLINE_CODE, dialect)
        if candidate is None:
            continue
        if selected is not None and not _CORRECTION.search(preceding):
            if _ALTERNATIVE.search(preceding):
                break
            if " ".join(candidate.sql.split()) in " ".join(selected.sql.split()):
                continue
        before, after = text[: block.start()], text[end:]
        is_inline = pattern is _INLINE_CODE and not _starts_line(before)
        selected = _Candidate(
            candidate.sql, before + candidate.before, candidate.after + after, is_inline
        )
    return selected


def _find_continuation(text: str, dialect: str) -> _Candidate | None:
    """Return the query of a reply that continues a prompt ending in SELECT."""
    from_match, start = _FROM.search(text), _START.search(text)
    if from_match is None or (
        (code := _INLINE_CODE.search(text)) and code.start() < from_match.start()
    ):
        return None
    if start and start["ambiguous"] and not _starts_paragraph(text[: start.start("ambiguous")]):
        start = None
    if start and start.start() <= from_match.start():
        is_subquery = start[0][0] == "(" and not _starts_line(text[: start.start()].rstrip())
        if not is_subquery:
            return None
    sql, tree = read_statement(normalize_sql("SELECT " + text.split("```")[0], dialect), dialect)
    is_sentence = bool(PROSE_START.match(text))
    if tree is not None:
        is_query = _reads_table(tree) and (from_match[0] == "FROM" or not is_sentence)
    else:
        is_query = not is_sentence and (from_match[0] == "FROM" or _resembles_sql(sql))
    return _Candidate(sql) if is_query else None


def _find_in_prose(text: str, dialect: str, max_corrections: int = 4) -> _Candidate | None:
    """Return the first statement outside inline code, or the one that corrects it."""
    spans = [range(*code.span()) for code in islice(_INLINE_CODE.finditer(text), 100)]
    starts = (s for s in _START.finditer(text) if not any(s.end() - 1 in span for span in spans))
    has_rejected = False
    for start in islice(starts, _MAX_CANDIDATES):
        offset = start.start("ambiguous" if start["ambiguous"] else 0)
        before = text[:offset]
        may_be_nested = has_rejected or (start[0][0] == "(" and not _starts_line(before))
        if ends_in_comment(before) or (may_be_nested and _NESTED.search(before.rstrip()[-12:])):
            continue
        if start["ambiguous"] and not _starts_paragraph(before):
            continue
        normalized = normalize_sql(text[offset:], dialect)
        sql, tree = read_statement(normalized, dialect)
        if not _is_statement(start, sql, tree, _starts_line(before)):
            has_rejected |= _starts_line(before)
            continue
        rest = NEXT_QUESTION.split(normalized[len(sql) :])[0]
        is_corrected = not start["write"] and _CORRECTION.search(rest.partition("SELECT")[0])
        correction = None
        if is_corrected and max_corrections:
            correction = _find_in_prose(rest, dialect, max_corrections - 1)
        return correction or _Candidate(sql, before, rest, not _starts_line(before))
    return None


def _is_statement(start: re.Match[str], sql: str, tree: exp.Expr | None, starts_line: bool) -> bool:
    """Return whether `sql` is a statement, and not a sentence that starts with a keyword."""
    keyword = start["ambiguous"] or start[0].lstrip("( \n").split()[0]
    if start["write"]:
        return starts_line and not start[0].istitle()
    if start["ambiguous"]:
        if keyword.istitle():
            return _resembles_sql(sql) and bool(re.search(r"\bselect\b", sql, re.I))
        return keyword.isupper() or not is_prose(sql)
    if starts_line and start[0] != "Select":
        return True
    if tree is None:
        return (starts_line or keyword.isupper()) and _resembles_sql(sql)
    return _reads_table(tree) and (starts_line or keyword.isupper() or sql.count(" ") > 2)


def _resembles_sql(text: str) -> bool:
    has_syntax = re.search(r"\bFROM\b|[(*=<>_]", text)
    return bool(has_syntax and _FROM.search(text)) and not is_prose(text)


def _starts_line(before: str) -> bool:
    return bool(_LINE_START.search(before[-200:]))


def _starts_paragraph(before: str) -> bool:
    previous_line = before[-200:].rstrip().rpartition("\n")[2]
    return bool(_PARAGRAPH_START.search(before[-200:])) or is_prose(previous_line)


def _reads_table(tree: exp.Expr) -> bool:
    return tree.find(exp.From) is not None and all(s.expressions for s in tree.find_all(exp.Select))
