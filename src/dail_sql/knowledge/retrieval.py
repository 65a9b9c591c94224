"""Retrieve the saved examples, terms and notes relevant to a question."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from heapq import merge
from itertools import islice
from threading import Lock

import numpy as np

from dail_sql.databases import Database
from dail_sql.examples.example import Example
from dail_sql.knowledge.exact_match import is_same_question, normalize_question
from dail_sql.knowledge.ranking import ExampleRanker, get_keywords
from dail_sql.knowledge.types import Knowledge, SavedExample, Term
from dail_sql.knowledge.validation import IdentifierChecker, QueryValidator
from dail_sql.knowledge.visibility import ExampleVisibility
from dail_sql.linking.annotations import NO_ANNOTATIONS, Annotations, resolve_element
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.schema import SchemaElement
from dail_sql.sql.edits import format_for_prompt
from dail_sql.sql.skeleton import build_skeleton
from dail_sql.text.index import (
    LEXICAL_EMBEDDERS,
    NGRAMS,
    KeywordIndex,
    TextIndex,
    build_text_index,
    load_embedder,
)
from dail_sql.text.relative_dates import may_be_outdated
from dail_sql.text.tokenizer import split_question

MIN_CLOSE_SCORE = 0.3
"""An example with at least this score shares the question's topic, not only its tables."""

_NOTE_COSINE_WEIGHT = 6  # A cosine of 0.5 counts as much as 3 shared keywords.
_PLURAL_SUFFIXES = ("s", "es", "e", "n", "en", "x")
_MIN_STEM_LENGTH = 4
_UNIVERSAL_RULE = re.compile(
    r"\b(always|never|must|every|all|immer|nie|siempre|nunca|toujours|jamais)\b", re.I
)
_OUTDATED_EXAMPLE_NOTE = "Its dates were right when it was saved. Work out the dates from today."


@dataclass(frozen=True)
class RetrievedKnowledge:
    examples: tuple[Example, ...] = ()
    """Best first."""
    terms: tuple[Term, ...] = ()
    notes: tuple[str, ...] = ()
    """Every note that is not withheld, in file order."""
    note_priorities: tuple[int, ...] = ()
    """One for each note. Notes with the lowest priority are trimmed from the prompt first."""
    withheld: tuple[str, ...] = ()
    """The reason for each withheld term, note or description. It contains no excluded name."""
    described_elements: frozenset[SchemaElement] = frozenset()


class KnowledgeIndexCache:
    """Rebuild the `KnowledgeIndex` when the knowledge or the linker changes."""

    def __init__(
        self,
        database: Database,
        knowledge: Callable[[], Knowledge],
        *,
        values: bool,
        embedder: str = NGRAMS,
    ) -> None:
        self._embedder = None if embedder in LEXICAL_EMBEDDERS else embedder
        self._database, self._load_knowledge = database, knowledge
        self.validator = QueryValidator(database)
        self._linker_cache = LinkerCache(database, values=values)
        self._annotations_key: object = None
        self._annotations = NO_ANNOTATIONS
        self._index: KnowledgeIndex | None = None
        self._lock = Lock()

    def get_index(self) -> KnowledgeIndex:
        knowledge, schema = self._load_knowledge(), self._database.get_schema()
        with self._lock:
            if self._annotations_key != (knowledge, schema):
                self._annotations = _filter_annotations(knowledge.annotations, self.validator)
                self._annotations_key = knowledge, schema
            linker, index = self._linker_cache.get_linker(self._annotations), self._index
            if index is None or index.linker is not linker or index.knowledge is not knowledge:
                linker.embedder = self._embedder
                index = self._index = KnowledgeIndex(knowledge, linker, self.validator)
            return index


def _filter_annotations(annotations: Annotations, validator: QueryValidator) -> Annotations:
    """Clear each description that names an excluded or missing column."""
    if not any(annotations):
        return annotations
    checker = IdentifierChecker(validator.database.get_schema())
    visibility = ExampleVisibility(validator)
    descriptions = []
    for description in annotations.descriptions:
        text = description.text
        is_withheld = checker.find_missing_column(text) or visibility.find_excluded_name(text)
        descriptions.append(description._replace(text="") if is_withheld else description)
    return annotations._replace(descriptions=tuple(descriptions))


class KnowledgeIndex:
    """Lazily built indexes for one version of the knowledge and one version of the database."""

    def __init__(self, knowledge: Knowledge, linker: Linker, validator: QueryValidator) -> None:
        self.knowledge, self.linker, self._validator = knowledge, linker, validator
        self._get_prompt_example = cache(self._build_prompt_example)

    def find_saved_answer(self, question: str) -> SavedExample | None:
        """Return the example saved for `question`, if it is still valid and has no stale dates."""
        dialect = self.linker.schema.dialect
        for saved in reversed(self._examples_by_question.get(normalize_question(question), ())):
            is_match = is_same_question(question, saved, dialect, lambda: self.linker)
            if is_match and self._get_prompt_example(saved):
                return None if may_be_outdated(saved.question, saved.sql) else saved
        return None

    def retrieve(
        self, queries: Sequence[Links], k: int, *, held_out: bool = False
    ) -> RetrievedKnowledge:
        """`queries` holds the question and, for a follow-up, the question joined to its history."""
        if self.linker.embedder:
            load_embedder(self.linker.embedder)  # Report a wrong name even if nothing is embedded.
        examples = self._rank_examples(queries, held_out) if self.knowledge.examples else iter(())
        selected = list(islice(examples, k))
        if len(selected) == k > 1 and selected[-1].score < MIN_CLOSE_SCORE:
            selected.pop()  # Leave one slot for a pool example with the predicted skeleton.
        terms = self._find_terms(queries[-1].question) if self.knowledge.terms else []
        reasons = {term: self._find_withholding_reason(term.meaning) for term in terms}
        withheld = [f"a term was not sent: {reason}" for reason in reasons.values() if reason]
        return RetrievedKnowledge(
            tuple(selected),
            tuple(term for term in terms if not reasons[term]),
            tuple(self._note_bonuses),
            self._prioritize_notes(queries[-1]) if self._note_bonuses else (),
            tuple(dict.fromkeys([*withheld, *self._withholding_reasons])),
            self.described_elements,
        )

    def _prioritize_notes(self, links: Links) -> tuple[int, ...]:
        match_counts = self._note_index.count_matches(get_keywords(links.words))
        scores = np.add(match_counts, list(self._note_bonuses.values()), dtype=float)
        if self._semantic_note_index:
            cosines = self._semantic_note_index.compare(links.question).cosines
            scores += _NOTE_COSINE_WEIGHT * cosines
        return tuple((100 * scores).astype(int).tolist())

    def _rank_examples(self, queries: Sequence[Links], held_out: bool) -> Iterator[Example]:
        question, seen = normalize_question(queries[0].question), set()
        ranked = merge(*map(self._ranker.rank, queries), key=lambda pair: -pair[1])
        for saved, score in ranked:
            # A benchmark appends its evidence to the question; an example stores it as a note.
            questions = (saved.question, f"{saved.question} {saved.note}")
            if saved.sql in seen or (held_out and question in map(normalize_question, questions)):
                continue
            seen.add(saved.sql)
            if example := self._get_prompt_example(saved):
                yield example._replace(score=score)

    def _find_terms(self, question: str) -> list[Term]:
        """Return the terms in `question` and, recursively, the terms in their meanings."""
        terms = self._match_terms(question)
        seen = set(terms)
        for term in terms:
            nested = [t for t in self._match_terms(term.meaning) if t not in seen]
            seen.update(nested)
            terms.extend(nested)
        return terms

    def _match_terms(self, text: str) -> list[Term]:
        tokens = split_question(text)
        lemmas = dict.fromkeys(word.lemma for word in tokens)
        for word in tokens:  # The lemmatizer is English, and keeps plurals such as "sales".
            stems = (word.folded.removesuffix(suffix) for suffix in _PLURAL_SUFFIXES)
            lemmas.update((stem, None) for stem in stems if len(stem) >= _MIN_STEM_LENGTH)
        candidates = (pair for lemma in lemmas for pair in self._terms_by_lemma.get(lemma, ()))
        return list(dict.fromkeys(t for words, t in candidates if all(w in lemmas for w in words)))

    def _find_withholding_reason(self, text: str) -> str | None:
        if text and self._visibility.find_excluded_name(text):
            return "it names an excluded table or column"
        column = text and self._identifier_checker.find_missing_column(text)
        return f"it names {column}, which the database lacks" if column else None

    def _build_prompt_example(self, saved: SavedExample) -> Example | None:
        """Return None if `saved` is invalid. Flatten it, so it can't imitate prompt sections."""
        schema = self.linker.schema
        is_visible = self._visibility.is_visible(saved._replace(note=""))
        if not (is_visible and self._validator.is_valid(saved.sql)):
            return None
        sql = format_for_prompt(saved.sql, schema.dialect)
        note = "" if self._find_withholding_reason(saved.note) else saved.note
        if may_be_outdated(saved.question, saved.sql):
            note = f"{note} {_OUTDATED_EXAMPLE_NOTE}".strip()
        return Example(
            " ".join(saved.question.split()),
            sql,
            skeleton=build_skeleton(sql, names=schema.names, dialect=schema.dialect),
            source="team",
            note=note,
        )

    @cached_property
    def _visibility(self) -> ExampleVisibility:
        return ExampleVisibility(self._validator)

    @cached_property
    def _identifier_checker(self) -> IdentifierChecker:
        return IdentifierChecker(self._validator.database.get_schema())

    @cached_property
    def _ranker(self) -> ExampleRanker:
        examples = self.knowledge.examples
        questions = (example.question for example in examples)
        return ExampleRanker(examples, self.linker, self._build_semantic_index(questions))

    @cached_property
    def _semantic_note_index(self) -> TextIndex | None:
        return self._build_semantic_index(self._note_bonuses)

    def _build_semantic_index(self, texts: Iterable[str]) -> TextIndex | None:
        """A text that names something excluded is not embedded, because vectors are cached."""
        if not self.linker.embedder:
            return None
        visible = ["" if self._visibility.find_excluded_name(text) else text for text in texts]
        return build_text_index(self.linker.embedder, visible)

    @cached_property
    def _examples_by_question(self) -> dict[str, list[SavedExample]]:
        examples = defaultdict(list)
        for example in self.knowledge.examples:
            examples[normalize_question(example.question)].append(example)
        return examples

    @cached_property
    def _terms_by_lemma(self) -> dict[str, list[tuple[tuple[str, ...], Term]]]:
        terms = defaultdict(list)
        for term in self.knowledge.terms:
            for name in (term.name, *term.names):
                if words := tuple(word.lemma for word in split_question(name) if word.folded):
                    terms[words[0]].append((words, term))
        return terms

    @cached_property
    def _note_bonuses(self) -> dict[str, int]:
        """The notes that are not withheld. One that applies to every question gets a bonus."""
        notes = (n for n in self.knowledge.notes if n and not self._find_withholding_reason(n))
        return {note: 2 if _UNIVERSAL_RULE.search(note) else 0 for note in notes}

    @cached_property
    def _note_index(self) -> KeywordIndex:
        return KeywordIndex(list(self._note_bonuses))

    @cached_property
    def _withholding_reasons(self) -> list[str]:
        texts = [("a note", note) for note in self.knowledge.notes]
        texts += [
            (f"the description of {element}", description.text)
            for description in self.knowledge.annotations.descriptions
            if (element := resolve_element(description.element, self.linker.schema))
        ]
        reasons = ((label, self._find_withholding_reason(text)) for label, text in texts)
        return [f"{label} was not sent: {reason}" for label, reason in reasons if reason]

    @cached_property
    def described_elements(self) -> frozenset[SchemaElement]:
        """The tables and columns that the knowledge file describes."""
        descriptions = self.knowledge.annotations.descriptions
        elements = (resolve_element(d.element, self.linker.schema) for d in descriptions if d.text)
        return frozenset(filter(None, elements))
