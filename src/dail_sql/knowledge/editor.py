"""Add, edit, remove, import and check the entries of a knowledge file, on a user's request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dail_sql.databases import Database, FileOptions
from dail_sql.errors import InputError, QueryError
from dail_sql.knowledge.conflicts import ConflictReason, ExampleConflict
from dail_sql.knowledge.exact_match import is_same_question, normalize_question
from dail_sql.knowledge.importers import read_import_rows
from dail_sql.knowledge.retrieval import KnowledgeIndexCache
from dail_sql.knowledge.store import Document, KnowledgeFile
from dail_sql.knowledge.types import Knowledge, SavedExample
from dail_sql.knowledge.validation import IdentifierChecker
from dail_sql.knowledge.visibility import ExampleVisibility
from dail_sql.limits import MAX_QUESTION_LENGTH
from dail_sql.linking.annotations import Description, build_foreign_key, resolve_element
from dail_sql.linking.linker import Linker
from dail_sql.unicode import replace_surrogates


class Rejection(NamedTuple):
    place: str
    """The file and its line or row. The field name is a JSON key."""
    reason: str


class ValidationIssue(NamedTuple):
    line: int
    subject: str
    reason: str


@dataclass(frozen=True)
class ImportResult:
    examples: int
    descriptions: int
    notes: int
    rejected: tuple[Rejection, ...]
    skipped: tuple[Rejection, ...]
    """Rows of a type that is not imported, such as Vanna's DDL."""
    replaced: tuple[SavedExample, ...] = ()
    """The previous versions of the saved examples whose SQL or note the import overwrote."""


@dataclass(frozen=True)
class KnowledgeEditor:
    file: KnowledgeFile
    database: Database
    index_cache: KnowledgeIndexCache
    timeout: float

    def add_example(
        self, question: str, sql: str, note: str | None = None, *, overwrite: bool = True
    ) -> SavedExample:
        example = self._validate_example(SavedExample(question, sql, note or ""))

        def add_entries(document: Document, knowledge: Knowledge) -> None:
            for other in () if overwrite else self.find_same_question(question, knowledge.examples):
                if other.sql != example.sql or (other.note and note not in (None, other.note)):
                    raise self._build_conflict("duplicate", other)
            self._upsert_examples(document, [example], keep_notes=note is None)

        self.file.update(add_entries)
        return example

    def edit_example(self, expected: SavedExample, replacement: SavedExample) -> SavedExample:
        example = self._validate_example(replacement)

        def replace_entry(document: Document, knowledge: Knowledge) -> None:
            index = self._find_unchanged_index(expected, knowledge)
            # Duplicates that the file already has do not block an edit that keeps the question.
            if example.question != expected.question:
                others = knowledge.examples[:index] + knowledge.examples[index + 1 :]
                if duplicates := self.find_same_question(example.question, others):
                    raise self._build_conflict("duplicate", duplicates[-1])
            entry = document["examples"][index]
            entry |= {"question": example.question, "sql": example.sql}
            _set_note(entry, example.note)

        self.file.update(replace_entry)
        return example

    def remove_example(self, question: str) -> None:
        def remove_entries(document: Document, knowledge: Knowledge) -> None:
            matches = _find_by_question(question, knowledge.examples)
            variants = {example.question for example in matches}
            if not variants:
                raise InputError(f"No saved example has the question {question!r}.")
            target_question = question.strip() if len(variants) > 1 else matches[0].question
            if target_question not in variants:
                visible = filter(ExampleVisibility(self.index_cache.validator).is_visible, matches)
                choices = ", ".join(sorted({repr(example.question) for example in visible}))
                hint = f" Give exactly one of: {choices}." if choices else ""
                raise InputError(f"Several examples match the question {question!r}.{hint}")
            entries = [e for e in document["examples"] if e["question"] != target_question]
            document["examples"] = entries or ""

        self.file.update(remove_entries)

    def remove_unchanged_example(self, expected: SavedExample) -> None:
        def remove_entries(document: Document, knowledge: Knowledge) -> None:
            del document["examples"][self._find_unchanged_index(expected, knowledge)]
            document["examples"] = document["examples"] or ""

        self.file.update(remove_entries)

    def find_same_question(
        self, question: str, examples: Iterable[SavedExample]
    ) -> list[SavedExample]:
        return [e for e in _find_by_question(question, examples) if self._is_match(question, e)]

    def _is_match(self, question: str, saved: SavedExample) -> bool:
        return is_same_question(question, saved, self.database.dialect, self._get_linker)

    def _get_linker(self) -> Linker:
        return self.index_cache.get_index().linker

    def _find_unchanged_index(self, expected: SavedExample, knowledge: Knowledge) -> int:
        """Return the index of `expected`. An example's version is its question, SQL and note."""
        for index in reversed(range(len(knowledge.examples))):
            if knowledge.examples[index] == expected:
                return index
        if matches := self.find_same_question(expected.question, knowledge.examples):
            raise self._build_conflict("changed", matches[-1])
        raise ExampleConflict("removed")

    def _build_conflict(self, reason: ConflictReason, current: SavedExample) -> ExampleConflict:
        is_visible = ExampleVisibility(self.index_cache.validator).is_visible(current)
        return ExampleConflict(reason, current if is_visible else None)

    def import_path(self, path: Path, options: FileOptions | None = None) -> ImportResult:
        self.file.load()  # Report an invalid knowledge file before any query runs.
        examples, descriptions, notes = [], [], []
        rejected: list[Rejection] = []
        skipped: list[Rejection] = []
        for location, item in read_import_rows(path, self.database.dialect, options):
            try:
                if isinstance(item, SavedExample):
                    examples.append(self._validate_example(item))
                elif isinstance(item, Description):
                    descriptions.append(self._resolve_description(item))
                elif isinstance(item, str):
                    notes.append(_clean_text(item, "note"))
                else:
                    rejections = rejected if item.is_error else skipped
                    rejections.append(Rejection(location, item.reason))
            except (InputError, QueryError) as error:
                rejected.append(Rejection(location, str(error)))

        replaced: list[SavedExample] = []

        def add_entries(document: Document, knowledge: Knowledge) -> None:
            self._upsert_examples(document, examples, keep_notes=True)
            for old, entry in zip(knowledge.examples, document.get("examples", ()), strict=False):
                if old.sql != entry["sql"] or old.note not in ("", entry.get("note")):
                    replaced.append(old)
            for description in descriptions:
                _merge_description(document, description)
            if new_notes := [note for note in dict.fromkeys(notes) if note not in knowledge.notes]:
                document["notes"] = [*(document.get("notes") or ()), *new_notes]

        if examples or descriptions or notes:
            self.file.update(add_entries)
        counts = len(examples), len(descriptions), len(notes)
        return ImportResult(*counts, tuple(rejected), tuple(skipped), tuple(replaced))

    def check_knowledge(self) -> list[ValidationIssue]:
        knowledge = self.file.load()
        issues, line_numbers = self._find_issues(knowledge), knowledge.line_numbers
        return sorted(ValidationIssue(line_numbers[item], *details) for item, *details in issues)

    def _find_issues(self, knowledge: Knowledge) -> Iterator[tuple[object, str, str]]:
        linker, checker = self._get_linker(), IdentifierChecker(self.database.get_schema())
        visibility = ExampleVisibility(self.index_cache.validator)
        for example in knowledge.examples:
            try:
                self._validate_example(example)
            except (InputError, QueryError) as error:
                yield example, example.question, str(error)
        texts: list[tuple[object, str, str]] = [(e, e.question, e.note) for e in knowledge.examples]
        texts += [(term, term.name, term.meaning) for term in knowledge.terms]
        texts += [(note, note, note) for note in knowledge.notes]
        for description in knowledge.annotations.descriptions:
            if resolve_element(description.element, linker.schema):
                texts.append((description, str(description.element), description.text))
            else:
                yield description, str(description.element), "The database lacks it."
        for item, subject, text in texts:
            name = visibility.find_excluded_name(text) or checker.find_missing_column(text)
            if not (name or isinstance(item, Description)):
                name = checker.find_unknown_operand(text, linker)
            if name:
                yield item, subject, f"It names {name}, which the database lacks."
        for join in knowledge.annotations.joins:
            if not build_foreign_key(join, linker.schema):
                condition = " and ".join(f"{source} = {target}" for source, target in join.pairs)
                yield join, condition, "The database lacks one of these columns."

    def _validate_example(self, example: SavedExample) -> SavedExample:
        """Normalize `example` and run its SQL. Raise if either fails."""
        question = _clean_text(example.question, "question")
        note = _clean_text(example.note, "note")
        sql = replace_surrogates(example.sql.strip())
        if not (question and sql):
            raise InputError(f"The {'SQL' if question else 'question'} is empty.")
        self.index_cache.validator.run(sql, self.timeout)
        return SavedExample(question, sql, note)

    def _resolve_description(self, description: Description) -> Description:
        if not (element := resolve_element(description.element, self.database.get_schema())):
            raise InputError(f"The database has no {description.element}.")
        names = tuple(_clean_text(name, "name") for name in description.names)
        return Description(element, _clean_text(description.text, "description"), names)

    def _upsert_examples(
        self, document: Document, examples: Sequence[SavedExample], *, keep_notes: bool
    ) -> None:
        """Insert or update by question. With `keep_notes`, an empty note keeps the old one."""
        entries = list(document.get("examples") or ())
        entries_by_key = defaultdict(list)
        for entry in entries:
            entries_by_key[normalize_question(entry["question"])].append(entry)
        for example in examples:
            candidates = entries_by_key[normalize_question(example.question)]
            matches = [e for e in candidates if self._is_match(example.question, SavedExample(**e))]
            if not matches:
                matches = [{"question": example.question}]
                candidates += matches
                entries += matches
            for entry in matches:
                entry["sql"] = example.sql
                if example.note or not keep_notes:
                    _set_note(entry, example.note)
        if entries:
            document["examples"] = entries


def _find_by_question(question: str, examples: Iterable[SavedExample]) -> list[SavedExample]:
    key = normalize_question(question)
    return [example for example in examples if normalize_question(example.question) == key]


def _set_note(entry: dict[str, str], note: str) -> None:
    if note:
        entry["note"] = note
    elif entry.get("note"):
        del entry["note"]


def _merge_description(document: Document, description: Description) -> None:
    """Set the description and names of an element only where the file has none."""
    table, column = description.element
    entry = _ensure_mapping(_ensure_mapping(document, "tables"), table)
    if column:
        entry = _ensure_mapping(_ensure_mapping(entry, "columns"), column)
    if description.text and not entry.get("description"):
        entry["description"] = description.text
    if description.names and not entry.get("names"):
        entry["names"] = list(description.names)


def _ensure_mapping(parent: Document, name: str) -> Document:
    """Return the mapping under `name`, in any case. Create it, or expand its short form."""
    key = next((key for key in parent if key.lower() == name.lower()), name)
    value = parent.get(key) or {}
    entry = parent[key] = {"description": value} if isinstance(value, str) else value
    return entry


def _clean_text(text: str, field_name: str) -> str:
    if len(text) > MAX_QUESTION_LENGTH:
        raise InputError(f"The {field_name} exceeds {MAX_QUESTION_LENGTH:,} characters.")
    return replace_surrogates(text.strip())
