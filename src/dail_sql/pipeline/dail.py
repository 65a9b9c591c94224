"""The library's entry point, which every front end calls."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self, SupportsFloat, SupportsIndex
lazy import asyncio

from dail_sql.cache import write_text
from dail_sql.correction.checks import CHECKS, CheckContext, run_checks
from dail_sql.databases import Database, FileOptions, Result, open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.databases.catalog_scope import reuse_catalog_reads
from dail_sql.errors import DatabaseError, InputError, QueryError, QueryFailed
from dail_sql.examples.pool import Pool
from dail_sql.knowledge.retrieval import KnowledgeIndexCache
from dail_sql.knowledge.store import KnowledgeFile, get_default_path
from dail_sql.knowledge.types import Knowledge, SavedExample
from dail_sql.limits import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT, MAX_QUESTION_LENGTH
from dail_sql.models import Model, open_model
from dail_sql.output.csv import CsvExport, export_csv
from dail_sql.pipeline.answer import Answer
from dail_sql.pipeline.conversation import Conversation
from dail_sql.pipeline.example_selection import ExampleSelector
from dail_sql.pipeline.execution import QueryExecutor
from dail_sql.pipeline.recipe import Recipe
from dail_sql.pipeline.stages import Pipeline, Question
from dail_sql.progress import Job
from dail_sql.prompts.history import Turn
from dail_sql.prompts.omissions import describe_omissions
from dail_sql.prompts.prompt import Prompt
from dail_sql.prompts.question_context import link_question
from dail_sql.sql.lexer import find_string_literals
from dail_sql.text.index import NGRAMS
from dail_sql.unicode import replace_surrogates
lazy from dail_sql.knowledge.editor import ImportResult, KnowledgeEditor, ValidationIssue
lazy from dail_sql.knowledge.exporters import format_examples
lazy from dail_sql.knowledge.visibility import ExampleVisibility
lazy from dail_sql.pipeline import lookups


class Dail:
    """Answers questions about one database. Safe to share between threads.

    >>> with Dail("demo") as shop:
    ...     shop.run_sql("SELECT count(*) FROM products").rows
    ((24,),)

    Invalid input raises `InputError`. A question that gets no answer comes back as an `Answer`
    with an `error`. Any field of `Recipe` may be given as a keyword, to change the preset's.
    """

    def __init__(
        self,
        database: str | PathLike[str] | Database,
        model: str | Model | None = None,
        *,
        preset: str | Recipe = "lean",
        pool: str | PathLike[str] | Pool | None = None,
        knowledge: str | PathLike[str] | Knowledge | None = None,
        draft_model: str | Model | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        max_rows: int | None = DEFAULT_MAX_ROWS,
        files: FileOptions | None = None,
        include: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None,
        db_id: str = "",
        **changes: Any,
    ) -> None:
        def resolve_model(model: str | Model | None) -> Model:
            if model is None or isinstance(model, str):
                return open_model(model, base_url=base_url, api_key=api_key)
            return model

        if not (isinstance(timeout, SupportsFloat) and float(timeout) > 0):
            raise InputError(f"`timeout` must be a positive number, got {timeout!r}.")
        if max_rows is not None and not (isinstance(max_rows, SupportsIndex) and max_rows > 0):
            raise InputError(f"`max_rows` must be a positive integer or None, got {max_rows!r}.")
        recipe = Recipe.preset(preset) if isinstance(preset, str) else preset
        self.recipe = recipe = recipe.with_changes(**changes)
        self.model = resolve_model(model)
        draft_model = resolve_model(draft_model) if draft_model else self.model
        self._owns_database = not isinstance(database, Database)
        self.database = (
            database if isinstance(database, Database) else open_database(database, files)
        )
        try:
            self.database = restrict_database(self.database, include, exclude)
        except InputError, DatabaseError:
            self.close()
            raise
        self._knowledge: Knowledge | KnowledgeFile
        if isinstance(knowledge, Knowledge):
            self._knowledge = knowledge
        else:
            path = Path(knowledge).expanduser().absolute() if knowledge else None
            self._knowledge = KnowledgeFile(
                path or get_default_path(self.database), self._has_excluded_name
            )
        embedder = NGRAMS if recipe.published else recipe.embedder  # The paper's is for its pool.
        self._index_cache = KnowledgeIndexCache(
            self.database, self.knowledge, values=recipe.values, embedder=embedder
        )
        self._executor = QueryExecutor(self.database, max_rows, timeout, recipe.fixes)
        pool = pool if pool is None or isinstance(pool, Pool) else Pool.open(pool)
        selector = ExampleSelector(pool, recipe, db_id)
        builder = recipe.create_prompt_builder(
            self.model, lambda name: selector.pool.get_schema(name)
        )
        self._pipeline = Pipeline(
            recipe, self.model, draft_model, self._index_cache, selector, builder, self._executor
        )

    @reuse_catalog_reads()
    def ask(
        self,
        question: str,
        history: Sequence[Turn] = (),
        *,
        draft: str | None = None,
        gold: str | None = None,
        held_out: bool = False,
        prompt_text: str | None = None,
    ) -> Answer:
        """Answer `question`, which may be a follow-up to `history`. `Question` has the keywords."""
        started = time.perf_counter()
        text = _validate_question(question)
        try:
            answer = None if history or held_out else self._run_saved_example(text)
            answer = answer or self._pipeline.answer_question(
                Question(text, history, draft, gold, held_out, prompt_text)
            )
        except DatabaseError as error:
            answer = Answer(question, failure=error)
        return replace(answer, question=question, seconds=time.perf_counter() - started)

    async def ask_async(self, question: str, history: Sequence[Turn] = ()) -> Answer:
        """`ask`, in a thread. Cancelling the task stops its query and any further call."""
        job = Job()
        try:
            return await asyncio.to_thread(job.run, lambda: self.ask(question, history))
        except asyncio.CancelledError:
            job.cancel()
            raise

    def conversation(self) -> Conversation:
        return Conversation(self)

    @reuse_catalog_reads()
    def prompt(
        self,
        question: str,
        history: Sequence[Turn] = (),
        *,
        draft: str | None = None,
        gold: str | None = None,
        held_out: bool = False,
    ) -> Prompt:
        """Return the prompt that `ask` would send first."""
        text = _validate_question(question)
        return self._pipeline.build_first_prompt(Question(text, history, draft, gold, held_out))

    def dry_run(
        self,
        question: str,
        history: Sequence[Turn] = (),
        *,
        draft: str | None = None,
        gold: str | None = None,
        held_out: bool = False,
    ) -> Answer:
        """Return the first prompt, its tokens and the estimated cost, without calling the model."""
        prompt = self.prompt(question, history, draft=draft, gold=gold, held_out=held_out)
        return Answer(
            question,
            usage=self._pipeline.estimate_usage(prompt, has_draft=draft is not None),
            doubts=tuple(describe_omissions(prompt, None)),
            model=self.model.name,
            first_prompt=prompt,
            dry_run=True,
        )

    def prefetch_embeddings(self, questions: Iterable[str]) -> None:
        """Embed many questions in one batch, ahead of asking them."""
        links = (self._index_cache.get_index().linker.link(q.strip()) for q in questions)
        self._pipeline.selector.prefetch_embeddings(links)

    @reuse_catalog_reads()
    def run_sql(self, sql: str, *, whole: bool = False, check: bool = False) -> Answer:
        """Run one statement under the same guard and limits.

        `whole` ignores `max_rows`. `check` validates the result, and lists findings in `doubts`.
        """
        sql = _validate_sql(sql)
        started = time.perf_counter()
        max_rows = None if whole else self._executor.max_rows
        try:
            result = self.database.run(sql, max_rows, self._executor.timeout)
        except (QueryError, DatabaseError) as error:
            return Answer(None, sql, failure=error)
        doubts = self._check_result(sql, result) if check else ()
        seconds = time.perf_counter() - started
        return Answer(None, sql, **vars(result), doubts=doubts, seconds=seconds)

    def explain_sql(self, sql: str) -> Answer:
        """Run a plain `EXPLAIN query`, which does not run the query. Raises its error, if any."""
        return Answer(None, sql, **vars(self.database.explain(sql, self._executor.timeout)))

    def export_csv(self, sql: str) -> CsvExport:
        """Stream all rows of `sql` to a temporary CSV file. Raises the query's error, if any."""
        sql = _validate_sql(sql)
        return export_csv(
            lambda consume: self.database.stream(sql, consume, self._executor.timeout)
        )

    @reuse_catalog_reads()
    def list_tables(self, pattern: str = "") -> str:
        """List the tables whose name, column or description matches a substring or a glob."""
        return lookups.list_tables(self._index_cache.get_index().linker, pattern)

    @reuse_catalog_reads()
    def describe_table(self, name: str) -> str:
        """Return the definition and the profile of a table, or of one `table.column`."""
        return lookups.describe_table(self._index_cache.get_index().linker, name)

    @reuse_catalog_reads()
    def search_values(self, text: str, column: str = "") -> str:
        """List the stored values that are nearest to `text`, optionally in one table or column."""
        return lookups.search_values(
            self._index_cache.get_index().linker, self.database, text, column
        )

    def close(self) -> None:
        if self._owns_database:
            self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def knowledge_path(self) -> Path | None:
        return self._knowledge.path if isinstance(self._knowledge, KnowledgeFile) else None

    def knowledge(self) -> Knowledge:
        """Return the current content of the knowledge file."""
        return (
            self._knowledge.load()
            if isinstance(self._knowledge, KnowledgeFile)
            else self._knowledge
        )

    def examples(self) -> tuple[SavedExample, ...]:
        return self.knowledge().examples

    def visible_examples(self) -> list[SavedExample]:
        """Return the examples that name nothing excluded."""
        return list(
            filter(ExampleVisibility(self._index_cache.validator).is_visible, self.examples())
        )

    def is_example_visible(self, example: SavedExample) -> bool:
        return ExampleVisibility(self._index_cache.validator).is_visible(example)

    def find_example(self, question: str) -> SavedExample | None:
        """Return the example that `add_example` would overwrite for this question."""
        matches = self._open_editor().find_same_question(question, self.examples())
        return matches[-1] if matches else None

    def add_example(
        self, question: str, sql: str, note: str | None = None, *, overwrite: bool = True
    ) -> SavedExample:
        """Save an example if its SQL passes the guard and runs.

        An example with the same question gets the new SQL; with `overwrite=False` that raises
        `ExampleConflict` instead. `note=None` keeps its note, and `note=""` clears it.
        """
        return self._open_editor().add_example(question, sql, note, overwrite=overwrite)

    def edit_example(
        self,
        expected: SavedExample,
        *,
        question: str | None = None,
        sql: str | None = None,
        note: str | None = None,
    ) -> SavedExample:
        """Atomically change the given fields of `expected`, an item of `examples()`.

        Raises `ExampleConflict` if the file no longer holds `expected` unchanged, or if another
        example has the new question.
        """
        fields = {"question": question, "sql": sql, "note": note}
        changes = {name: value for name, value in fields.items() if value is not None}
        return self._open_editor().edit_example(expected, expected._replace(**changes))

    def remove_example(self, question: str | SavedExample) -> None:
        """Given an item of `examples()`, raises `ExampleConflict` if it has since changed."""
        if isinstance(question, SavedExample):
            self._open_editor().remove_unchanged_example(question)
        else:
            self._open_editor().remove_example(question)

    def import_examples(
        self, path: str | PathLike[str], files: FileOptions | None = None
    ) -> ImportResult:
        """Save the valid rows in one write, and report why each other row was rejected."""
        return self._open_editor().import_path(Path(path).expanduser(), files)

    def export_examples(self, path: str | PathLike[str]) -> int:
        """Write a .csv, .json, .jsonl or .sql file that can be imported. Return the count."""
        target, examples = Path(path).expanduser(), self.examples()
        if self.knowledge_path and target.resolve() == self.knowledge_path.resolve():
            raise InputError(f"{path} is the knowledge file itself.")
        write_text(target, format_examples(examples, target.suffix.lower().removeprefix(".")))
        return len(examples)

    def check_examples(self) -> list[ValidationIssue]:
        """Run every example, and return the examples, notes and joins that are no longer valid."""
        return self._open_editor().check_knowledge()

    def _has_excluded_name(self, text: str) -> bool:
        return ExampleVisibility(self._index_cache.validator).has_excluded_name(text)

    def _open_editor(self) -> KnowledgeEditor:
        if not isinstance(self._knowledge, KnowledgeFile):
            raise InputError("knowledge is a Knowledge object, not a file, so it can't be changed.")
        return KnowledgeEditor(
            self._knowledge, self.database, self._index_cache, self._executor.timeout
        )

    def _check_result(self, sql: str, result: Result) -> tuple[str, ...]:
        """There is no question, so the query's own strings are the phrases to look up."""
        literals = find_string_literals(sql, self.database.dialect)
        phrases = ", ".join(literal.value for literal in literals)[:MAX_QUESTION_LENGTH]
        try:
            index = self._index_cache.get_index()
            question = link_question(phrases, (), index, None, 0, held_out=False)
        except InputError, DatabaseError:  # The rows are still the result.
            return ()
        findings = run_checks(CHECKS, CheckContext(sql, result, question, self.database))
        return tuple(finding.reason for finding in findings if finding.always_reported)

    def _run_saved_example(self, question: str) -> Answer | None:
        example = self.examples() and self._index_cache.get_index().find_saved_answer(question)
        answer = replace(self.run_sql(example.sql), saved=True) if example else None
        return None if answer and isinstance(answer.failure, QueryFailed) else answer


def _validate_sql(sql: str) -> str:
    """A file that Notepad saved starts with a byte order mark."""
    if not (sql := sql.removeprefix("\ufeff")).strip():
        raise InputError("The SQL is empty.")
    return sql


def _validate_question(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty.")
    if len(question) > MAX_QUESTION_LENGTH:
        raise InputError(f"The question exceeds the limit of {MAX_QUESTION_LENGTH:,} characters.")
    return replace_surrogates(question.strip())
