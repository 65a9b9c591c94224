"""Match a question's words to the abbreviated and concatenated words in a schema's names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, Word, lemmatize

_COMPOUND_WEIGHT = 0.8
_ABBREVIATION_WEIGHT = 0.8
_AMBIGUOUS_WEIGHT = 0.5  # For an abbreviation that is also a word, or has only two letters.
_SHORT_ACRONYM_WEIGHT = 0.25
_MAX_ABBREVIATION_LENGTH = 6
_MAX_COMPOUND_LENGTH = 30
_VOWEL = re.compile("[aeiou]")
_IRREGULAR_ABBREVIATIONS = {
    "diagnosis": ("dx",),
    "history": ("hx",),
    "passenger": ("pax",),
    "prescription": ("rx",),
    "transaction": ("tx", "txn", "trx"),
    "transfer": ("xfer",),
}


class NameVariants:
    """`vocabulary` holds the lemmas of the words in the names."""

    def __init__(self, vocabulary: Collection[str]) -> None:
        self._vocabulary = vocabulary
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        self._compounds: dict[str, list[str]] = defaultdict(list)
        for word in filter(str.isalpha, vocabulary):
            if len(word) <= _MAX_ABBREVIATION_LENGTH:
                self._by_initial[word[0]].append(word)
            for part in _split_compound(word):
                self._compounds[part].append(word)

    def find_variants(self, lemma: str) -> dict[str, float]:
        """Return the vocabulary's other spellings of `lemma`, each with a weight below 1."""
        variants = {
            short: _AMBIGUOUS_WEIGHT
            if len(short) < 3 or (look_up_lemma(short) and _VOWEL.search(short, 1))
            else _ABBREVIATION_WEIGHT
            for short in self._by_initial.get(lemma[0], ())
            if is_abbreviation(short, lemma)
        }
        variants |= dict.fromkeys(_IRREGULAR_ABBREVIATIONS.get(lemma, ()), _ABBREVIATION_WEIGHT)
        return variants | dict.fromkeys(self._compounds.get(lemma, ()), _COMPOUND_WEIGHT)

    def find_acronyms(self, words: Sequence[Word]) -> Iterator[tuple[str, float]]:
        """Yield the vocabulary's words that are the initials of 2 to 4 consecutive `words`."""
        initials = "".join(w.folded[:1] or " " for w in words if w.folded not in STOP_WORDS)
        for length in (2, 3, 4):
            for start in range(len(initials) - length + 1):
                acronym = initials[start : start + length]
                is_word = length > 2 and _VOWEL.search(acronym, 1) and look_up_lemma(acronym)
                if acronym in self._vocabulary and acronym.isascii() and not is_word:
                    yield acronym, _ABBREVIATION_WEIGHT if length > 2 else _SHORT_ACRONYM_WEIGHT


def is_abbreviation(short: str, word: str) -> bool:
    """Whether `short` is the start of `word`, its start and last letter, or its consonants.

    >>> pairs = [("cust", "customer"), ("dept", "department"), ("amt", "amount"), ("ln", "line")]
    >>> all(is_abbreviation(*pair) for pair in pairs), is_abbreviation("cat", "count")
    (True, False)
    """
    if not 2 <= len(short) < len(word) or short[0] != word[0]:
        return False
    if len(short) > 2 and word.startswith(short):
        is_word = len(short) > 4 and look_up_lemma(short)  # "count" is not short for "country".
        return len(word) - len(short) >= (4 if is_word else 2)
    if not _VOWEL.search(short, 1):
        if len(short) == 2:
            return len(word) <= 6 and word.rstrip("e").endswith(short[1])
        letters = iter(word)
        return all(letter in letters for letter in short)
    return len(short) > 3 and word.startswith(short[:-1]) and word.endswith(short[-1])


def _split_compound(word: str) -> set[str]:
    """Return the lemmas of the two words that `word` concatenates, as `stagename` does."""
    if len(word) > _MAX_COMPOUND_LENGTH or look_up_lemma(word):
        return set()
    splits = [(word[:index], word[index:]) for index in range(3, len(word) - 1)]
    return {
        lemmatize(part)
        for head, tail in splits
        if look_up_lemma(head) and (tail == "id" or (len(tail) > 2 and look_up_lemma(tail)))
        for part in (head, tail)
    }
