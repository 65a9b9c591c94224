"""Find where a reply nearly took another course, so that the model can continue from there."""

import re
from collections.abc import Iterator, Sequence

from dail_sql.models import Token

_MIN_LOG_ODDS = -3.0  # Of an alternative against the chosen token.
# A change at one of these alters the meaning of a query. A change of alias or layout does not.
_MEANINGFUL_TOKEN = re.compile(
    r"\s*(?:[,;*<>=!)]|\.\w|(?:distinct|from|left|join|where|and|or|not|in|like|group|having|order"
    r"|desc|limit|count|sum|avg|min|max|union|intersect|except)$)",
    re.I,
)


def list_branches(tokens: Sequence[Token]) -> list[tuple[Token, ...]]:
    """Return starts of `tokens` that end in an alternative token, the closest choice first."""
    branches = sorted(_find_branches(tokens), key=lambda branch: -branch[0])
    return [(*tokens[:index], token) for _, index, token in branches]


def _find_branches(tokens: Sequence[Token]) -> Iterator[tuple[float, int, Token]]:
    for index, chosen in enumerate(tokens):
        rest = "".join(token.text for token in tokens[index : index + 4]).strip() or ";"
        if "".join(token.text for token in tokens[:index]).count("'") % 2:
            continue  # Inside a string.
        for text, log_probability in chosen.alternatives:
            log_odds = log_probability - chosen.log_probability
            if log_odds >= _MIN_LOG_ODDS and _changes_meaning(chosen.text, text, rest):
                yield log_odds, index, Token(text, log_probability)
                break


def _changes_meaning(chosen: str, alternative: str, rest: str) -> bool:
    """`rest` is the text that starts at `chosen`, without leading whitespace."""
    word = alternative.strip().lower()
    if not word:
        return bool(alternative) and rest[0] in ",;"
    if rest.lower().startswith((word, "as ")) or word.startswith(rest[0].lower()):
        return word[0] == "." and not rest.lower().startswith(word)
    if word in ("as", "inner", "asc"):
        return False
    return bool(_MEANINGFUL_TOKEN.match(chosen) or _MEANINGFUL_TOKEN.match(alternative))
