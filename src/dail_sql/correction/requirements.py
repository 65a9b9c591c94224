"""Constraints that a question's wording imposes on any correct query, whatever its skeleton."""

import re
from typing import NamedTuple

from dail_sql.linking.linker import Links


class Requirement(NamedTuple):
    question_pattern: re.Pattern[str]
    """Searched in the masked question, in which <table> marks the start of a table's name."""
    sql_pattern: re.Pattern[str]
    """Searched in a query or its skeleton."""
    message: str


CALCULATION = Requirement(
    re.compile(
        r"\b(what percent(age)?|(?<!est )(percentage|ratio|proportion|fraction) (of|between)"
        r"|difference (between|in)|how (many|much) (more|fewer|less))\b|百 分 比|比 例|占 比|相 差"
    ),
    re.compile(r"/|[\w)]\s+-\s+[\w(]|\)-|avg\s*\(|percent|pct|ratio", re.I),
    "it calculates no share or difference",
)
_NEGATION = Requirement(
    re.compile(r"\b(not|never|no|without)\b(?! (\w+ than|only|matter|\.))|n ['’] t\b|从 未|没 有"),
    re.compile(
        r"\b(not|except|null|false|case|iif|left|coalesce|ifnull)\b|!\s*=|<|>\s*="
        r"|=\s*['\"]?(0|n|no|none|f)\b|= ''|where _",  # A skeleton hides `!=`.
        re.I,
    ),
    "it leaves out the question's negation",
)
_DESCENDING_ORDER = Requirement(
    re.compile(r"\b(descending|decreasing|(high|large)(est)? to (low|small)(est)?)\b|降 序"),
    re.compile(r"\bdesc\b", re.I),
    "it does not sort downwards",
)
_COUNT = Requirement(
    re.compile(r"\b(how many|(number|count) of)( different| distinct)? <table>"),
    re.compile(r"\b(count|sum)\s*\(|num|total|by _ \(", re.I),
    "it counts nothing",
)


def find_requirements(links: Links) -> list[Requirement]:
    words = links.masked.split(" ")
    for name in links.names:
        if name.is_exact and not any(element.column for element in name.elements):
            words[name.start] = "<table>"
    text = " ".join(words)
    requirements = (CALCULATION, _NEGATION, _DESCENDING_ORDER, _COUNT)
    return [r for r in requirements if r.question_pattern.search(text)]
