"""Lemmas of English words: simplemma's dictionary, cached as a trie for fast loading."""

from functools import lru_cache
from importlib.metadata import version

from marisa_trie import BytesTrie
lazy from simplemma.strategies import DefaultDictionaryFactory

from dail_sql.cache import cache_once, get_cache_path, read_cache, write_cache
from dail_sql.unicode import replace_surrogates


@lru_cache(maxsize=50_000)
def look_up_lemma(word: str) -> str | None:
    """Return the lemma of the lower-case `word`, or None if it is not in the dictionary.

    >>> look_up_lemma("mice"), look_up_lemma("mouse"), look_up_lemma("xqzt")
    ('mouse', 'mouse', None)
    """
    matches = _load_trie().get(replace_surrogates(word))
    return matches[0].decode() if matches else None


@cache_once
def _load_trie() -> BytesTrie:
    path = get_cache_path("words", version("simplemma"), version("marisa-trie"))
    if content := read_cache(path):
        return BytesTrie().frombytes(content)
    # Use only the dictionary: simplemma's rules for unknown words corrupt identifiers.
    dictionary = DefaultDictionaryFactory().get_dictionary("en")
    lemmas = {word.lower(): dictionary[word] for word in dictionary if word == word.capitalize()}
    lemmas |= {word: dictionary[word] for word in dictionary if word == word.lower()}
    trie = BytesTrie((word, lemma.lower().encode()) for word, lemma in lemmas.items())
    write_cache(path, trie.tobytes())
    return trie
