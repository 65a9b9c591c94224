"""How one word can stand for another: inflection, spelling, transliteration and abbreviation."""

import re
from functools import lru_cache
from itertools import combinations

lazy from anyascii import anyascii
lazy from rapidfuzz.distance import OSA

from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import is_unspaced, lemmatize

VARIANT_SCORE = 0.9
DERIVATION_SCORE = 0.8
ABBREVIATION_SCORE = 0.7

_MIN_STEM_LENGTH = 4
_MIN_MISSPELLING_LENGTH = 6
_MAX_WORD_LENGTH = 40
_MAX_CONTRACTION_LENGTH = 4
_SUFFIXES = (
    "",
    *"""e y a s ed ing er or al ial ic ical ist ion ation ition ment ure ance ence ful ly ive ern
    an ian ese ish ery""".split(),
)
# British and American spellings, and the letters on which romanisation systems disagree.
_SPELLING_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[aou])e", ""),
        (r"our", "or"),
        (r"re$", "er"),
        (r"^[yj](?=e)", ""),
        (r"s?c?hch|t?sch|tch", "sh"),
        (r"ph", "f"),
        (r"que$|ck|kh|ch|c|q", "k"),
        (r"x", "ks"),
        (r"[yj]", "i"),
        (r"w", "v"),
        (r"z", "s"),
        (r"(.)\1+", r"\1"),
    )
]


@lru_cache(maxsize=50_000)
def compare_words(word: str, stored: str) -> float:
    """Score from 0 to 1 how well the folded `word` stands for the folded word `stored`.

    >>> [compare_words(*pair.split()) for pair in ("mueller muller", "east eastern", "check chk")]
    [0.9, 0.8, 0.7]
    """
    if word == stored:
        return 1.0
    if not (word.isalpha() and stored.isalpha()):
        return 0.0
    if lemmatize(word) == lemmatize(stored) or _is_same_spelling(word, stored):
        return VARIANT_SCORE
    if _is_misspelling(word, stored) or _is_derivation(word, stored):
        return DERIVATION_SCORE
    short, long = sorted((word, stored), key=len)
    return ABBREVIATION_SCORE if is_abbreviation(short, long) else 0.0


def is_abbreviation(short: str, word: str) -> bool:
    """Whether `short` is a prefix of `word`, a plural of one ("peds"), or a contraction.

    >>> [is_abbreviation(*pair.split()) for pair in ("dept department", "lt lieutenant", "an ant")]
    [True, True, False]
    """
    if word.startswith(short) or (len(short) > 3 and word.startswith(short.removesuffix("s"))):
        return len(short) >= 3 and len(word) - len(short) >= 2
    is_short = 2 <= len(short) <= min(_MAX_CONTRACTION_LENGTH, len(word) - 2)
    letters = iter(word)
    is_subsequence = is_short and short[0] == word[0] and all(c in letters for c in short)
    # "dept" keeps its first vowel, and ends as the word does.
    return is_subsequence and not re.search("[aeiou]", short[1 + (short[-1] == word[-1]) :])


@lru_cache(maxsize=20_000)
def list_variants(word: str) -> frozenset[str]:
    """Return the strings that may be derivations or abbreviations of the folded `word`."""
    variants = {word, lemmatize(word), f"{word}s"}
    if word.isalpha() and len(word) <= _MAX_WORD_LENGTH:
        variants |= {stem + suffix for stem in _list_stems(word) for suffix in _SUFFIXES}
        variants |= {word[:end] + suffix for end in range(3, len(word) - 1) for suffix in ("", "s")}
        consonants = re.sub("[aeiou]", "", word[1:])[:8]
        variants |= {word[0] + "".join(c) for n in (2, 3) for c in combinations(consonants, n)}
    return frozenset(variants)


def transliterate(word: str) -> str:
    """Return `word` in Latin letters. Chinese and Japanese, with many homophones, stay."""
    return word if word.isascii() or is_unspaced(word) else anyascii(word).lower().replace("'", "")


@lru_cache(maxsize=50_000)
def normalize_spelling(word: str) -> str:
    key = transliterate(word)
    for pattern, replacement in _SPELLING_RULES:
        key = pattern.sub(replacement, key)
    return key


def _is_same_spelling(word: str, stored: str) -> bool:
    if min(len(word), len(stored)) < _MIN_STEM_LENGTH or abs(len(word) - len(stored)) > 4:
        return False
    first, second = normalize_spelling(word), normalize_spelling(stored)
    if look_up_lemma(word) and look_up_lemma(stored):  # "cheap" is not "keep".
        return first == second and len(first) > 3 and word[:2] == stored[:2]
    return first == second


def _is_misspelling(word: str, stored: str) -> bool:
    if len(word) < _MIN_MISSPELLING_LENGTH or look_up_lemma(word):
        return False
    return OSA.distance(normalize_spelling(word), normalize_spelling(stored)) == 1


def _is_derivation(word: str, stored: str) -> bool:
    """The name 'Rivera' is not derived from "river"."""
    if word[0] != stored[0] or _list_stems(word).isdisjoint(_list_stems(stored)):
        return False
    return len(stored) < len(word) or look_up_lemma(stored) is not None


@lru_cache(maxsize=50_000)
def _list_stems(word: str) -> frozenset[str]:
    stems = (form.removesuffix(s) for form in {word, lemmatize(word)} for s in _SUFFIXES)
    return frozenset(stem for stem in stems if len(stem) >= _MIN_STEM_LENGTH)
