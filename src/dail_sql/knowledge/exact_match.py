"""Decide whether a question is identical to a saved question."""

import re
import unicodedata
from collections.abc import Callable

from dail_sql.knowledge.types import SavedExample
from dail_sql.linking.linker import Linker
from dail_sql.sql.lexer import find_string_literals
from dail_sql.text.tokenizer import STOP_WORDS

_QUOTED_TEXT = re.compile(r"""((?<![A-Za-z0-9])["“‘'`「«][^"“”‘’'`「」«»]*["”’'`」»])""")
_SPACES = re.compile(r"\s+")
_FINAL_PUNCTUATION = " ?.!？。！"


def normalize_question(question: str) -> str:
    """Normalize case, whitespace and final punctuation, except inside quotes.

    >>> normalize_question('Who  is in "New  York" ?')
    'who is in "New  York"'
    """
    parts = _QUOTED_TEXT.split(unicodedata.normalize("NFC", question).strip())
    parts[::2] = [_SPACES.sub(" ", part.lower()) for part in parts[::2]]
    return "".join(parts).rstrip(_FINAL_PUNCTUATION)


def is_same_question(
    question: str, saved: SavedExample, dialect: str, get_linker: Callable[[], Linker]
) -> bool:
    """A value may differ in case or spacing only if the database stores a single variant."""
    if question == saved.question:
        return True
    if normalize_question(question) != normalize_question(saved.question):
        return False
    questions = [unicodedata.normalize("NFC", text) for text in (question, saved.question)]
    # SQLite reads an unknown double-quoted name as a string.
    literals = find_string_literals(saved.sql, dialect, include_quoted_names=True)
    for value in (s.value.strip("% ") for s in literals if saved.sql[s.start] not in "`["):
        words = r"\s+".join(map(re.escape, value.rstrip(_FINAL_PUNCTUATION).split()))
        pattern = re.compile(rf"(?i)(?<![a-z0-9]){words}(?![a-z0-9])[.!]*")
        if words and pattern.findall(questions[0]) != pattern.findall(questions[1]):
            variants = {variant.value for variant in get_linker().values.find_variants(value)}
            if len(variants) != 1 or value.lower() in STOP_WORDS:  # "US" is not "us".
                return False
    return True
