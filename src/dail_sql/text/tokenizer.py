"""Split questions, names and values into words, normalized for case, accents and inflection."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dail_sql.text.lemmas import look_up_lemma

# Chinese and Japanese have no spaces, so each character is a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_WORD = rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+|[+#%@]"
_WORDS = re.compile(_WORD)
_TOKENS = re.compile(rf"({_WORD})|[^\s_]")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=\d)")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LETTER_REPLACEMENTS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")

STOP_WORDS = frozenset(
    """a about above after again against all am an and any are as at be because been before being
    below between both but by can did do does doing down during each few for from further
    had has have having he her here him his how i if in into is it its just me more most
    my no nor not now of off on once only or other our out over own s same she should so
    some such t than that the their them then there these they this those through to too
    under until up very was we were what when where which while who whom whose why will
    with you your 的 是 有 在 和 了""".split()
)


class Word(NamedTuple):
    text: str
    start: int
    folded: str
    """Case-folded, without accents. Empty for punctuation."""
    lemma: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit() and _NUMBER.fullmatch(self.text) is not None


def fold_text(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(
        _LETTER_REPLACEMENTS
    )


@lru_cache(maxsize=50_000)
def lemmatize(folded: str) -> str:
    if len(folded) < 3 or not (folded.isascii() and folded.isalpha()):
        return folded
    return look_up_lemma(folded) or re.sub("(?<![su])s$", "", folded)


def split_question(question: str) -> tuple[Word, ...]:
    words = []
    for token in _TOKENS.finditer(question):
        folded = fold_text(token[1]) if token[1] else ""
        words.append(Word(token[0], token.start(), folded, lemmatize(folded)))
    return tuple(words)


@lru_cache(maxsize=50_000)
def split_name(name: str) -> tuple[str, ...]:
    """Return the lemmas in a snake_case or CamelCase `name`.

    >>> split_name("InvoiceLines"), split_name("unit_prices")
    (('invoice', 'line'), ('unit', 'price'))
    """
    spaced = _WORD_BOUNDARY.sub(" ", unicodedata.normalize("NFC", name))
    return tuple(lemmatize(fold_text(word)) for word in _WORDS.findall(spaced))


@lru_cache(maxsize=4_096)
def extract_keywords(text: str) -> frozenset[str]:
    """Return the lemmas of the words in `text` that are not stop words."""
    words = split_question(text)
    return frozenset(w.lemma for w in words if w.folded and w.folded not in STOP_WORDS)


def list_ngrams(tokens: Sequence[str], max_length: int) -> list[str]:
    return [
        " ".join(tokens[start : start + length])
        for length in range(1, max_length + 1)
        for start in range(len(tokens) - length + 1)
    ]


def normalize_value(value: str) -> str:
    """Return a key that ignores the case, accents and punctuation of `value`."""
    if value.isascii():
        return " ".join(_WORDS.findall(value.lower()))
    return " ".join(map(fold_text, _WORDS.findall(unicodedata.normalize("NFC", value))))


def is_unspaced(text: str) -> bool:
    """Whether `text` contains Chinese or Japanese characters."""
    return _IS_UNSPACED.search(text) is not None
