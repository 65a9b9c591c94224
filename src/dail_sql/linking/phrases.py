"""The words and phrases of a question that may refer to stored values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, is_unspaced
lazy from dail_sql.linking.linker import Links

QUOTED = re.compile(r"""(?<![A-Za-z0-9])["“‘'「]([^"“”‘’'「」]{1,80})["”’'」](?![A-Za-z0-9])""")

_MAX_TERMS = 120
_MAX_NAME_LENGTH = 4
_IDENTIFIER = re.compile(r"(?<![\w.+-])((?=[\w.+-]{0,60}[\d@])[^\W\d_][\w.+@-]{2,60}\w)")
_INITIALS = re.compile(r"\b(?:[A-Za-z]{1,2}&[A-Za-z]\b|[A-Za-z](?:\.[A-Za-z]\b)+)")
_TITLE = re.compile(r"\b(?:Dr|Mrs?|Ms|Prof|St|Mt|[A-Z])\. $")
_QUERY_WORDS = frozenset(
    """many much number count total sum average mean list show find give get return tell display
    name id different distinct unique every least less fewer high low large small big great good
    top first last order sort ascend descend alphabetical group per percent percentage ratio rate
    maximum minimum max min value amount decimal include exclude ignore without either also ever
    never still already one two three people date time day week month quarter year today please
    information detail type kind use make take come go like null would could whether since within
    among along across contain appear belong exist long short old young recent late early""".split()
)
_TITLES_AND_DATES = frozenset(
    """dr mr mrs ms q1 q2 q3 q4 january february march april may june july august september october
    november december monday tuesday wednesday thursday friday saturday sunday""".split()
)


class Term(NamedTuple):
    """A word of the question, or initials with their punctuation, such as "R&D"."""

    start: int
    end: int
    text: str
    folded: str
    is_name: bool
    """It is quoted, capitalised within a sentence, or not an English word."""
    is_generic: bool
    """It is a stop word, a number, a word that any question may have, or a name in the schema."""
    is_linked: bool
    """It is part of one of `Links.values`."""


def list_terms(links: Links) -> list[Term]:
    question = links.question
    quotes = [range(*match.span(1)) for match in QUOTED.finditer(question)]
    initials = {match.start(): match for match in _INITIALS.finditer(question)}
    schema_positions = {i for n in links.names if n.is_exact for i in range(n.start, n.end)}
    value_positions = {i for link in links.values for i in range(link.start, link.end)}
    terms: list[Term] = []
    for position, word in enumerate(links.words):
        if not word.folded or (terms and word.start < terms[-1].end):
            continue
        if len(terms) == _MAX_TERMS:
            break
        is_linked = position in value_positions
        if match := initials.get(word.start):
            text, folded = match[0].upper(), re.sub(r"\W", "", match[0].lower())
            is_generic = folded in ("eg", "ie")
            terms.append(Term(*match.span(), text, folded, not is_generic, is_generic, is_linked))
            continue
        before = question[max(word.start - 8, 0) : word.start]
        is_first = before.rstrip()[-1:] in ".?!" and not _TITLE.search(before)
        is_capitalised = word.text[is_first:] != word.text[is_first:].lower()
        is_quoted = any(word.start in quote for quote in quotes)
        is_title_case = is_capitalised and word.text.istitle()
        is_unknown = len(word.folded) > 4 and not look_up_lemma(word.folded)
        is_generic = (
            word.folded in STOP_WORDS
            or word.is_number
            or (len(word.folded) == 1 and not is_unspaced(word.text))
            or (word.lemma in _TITLES_AND_DATES and not is_quoted)
            or (word.lemma in _QUERY_WORDS and not (is_quoted or is_title_case))
            or (position in schema_positions and not (is_quoted or is_capitalised))
        )
        is_name = not is_generic and (is_capitalised or is_quoted or is_unknown)
        terms.append(
            Term(word.start, word.end, word.text, word.folded, is_name, is_generic, is_linked)
        )
    return terms


def list_runs(terms: list[Term], question: str, max_length: int) -> Iterator[list[Term]]:
    """Yield each phrase of up to `max_length` terms that are not all generic, the longest first."""
    ends = [len(terms)] * len(terms)  # For each term, the index after the next punctuation.
    for index in range(len(terms) - 2, -1, -1):
        is_divided = question[terms[index].end : terms[index + 1].start].strip(" -&'’")
        ends[index] = index + 1 if is_divided else ends[index + 1]
    first_specific = 0
    for first, end in enumerate(ends):
        while first_specific < len(terms) and (
            first_specific < first or terms[first_specific].is_generic
        ):
            first_specific += 1
        for last in range(min(first + max_length, end), first_specific, -1):
            yield terms[first:last]


def list_literals(links: Links) -> dict[str, list[Term]]:
    """Return the quoted phrases, identifiers and runs of capitalised words that are not linked."""
    question, literals = links.question, {}
    name_starts = {links.words[i].start for n in links.names for i in range(n.start, n.end)}
    spans = [m.span(1) for pattern in (QUOTED, _IDENTIFIER) for m in pattern.finditer(question)]
    spans += (
        (run[0].start, run[-1].end)
        for run in sorted(list_runs(links.terms, question, _MAX_NAME_LENGTH), key=len, reverse=True)
        if all(term.is_name and not term.text.islower() for term in run)
        and not name_starts.issuperset(term.start for term in run)
    )
    covered: set[Term] = set()
    for start, end in spans:
        terms = [term for term in links.terms if start <= term.start < end]
        unlinked = [term for term in terms if not (term.is_generic or term.is_linked)]
        if unlinked and end - start > 2 and covered.isdisjoint(terms):
            literals[question[start:end]] = terms
            if any(term.is_linked and not term.is_generic for term in terms):
                literals[" ".join(term.text for term in unlinked)] = unlinked  # A last name.
            covered.update(terms)
    return literals
