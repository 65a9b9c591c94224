"""The loop of `dail chat`: each line is a question, or a command that starts with a slash."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

lazy from prompt_toolkit import PromptSession
lazy from prompt_toolkit.completion import CompleteEvent, Completer, Completion
lazy from prompt_toolkit.document import Document

from dail_sql.cache import write_stream, write_text
from dail_sql.cli.errors import EXIT_FAILURE
from dail_sql.cli.views.answer import show_answer
from dail_sql.cli.views.console import format_count, print_notice
from dail_sql.cli.views.examples import format_if_visible, save_example
from dail_sql.cli.views.explanation import explain_answer, show_explanation
from dail_sql.cli.views.messages import format_error
from dail_sql.errors import DailError, DatabaseError, InputError
from dail_sql.knowledge.types import SavedExample
from dail_sql.output.csv import to_csv
from dail_sql.pipeline import Answer, Dail

_QUIT_COMMANDS = ("/quit", "/exit", "/q", "quit", "exit")
_LAST_WORD = re.compile(r"(?:^/)?\w*$")
_MAX_COMPLETIONS = 200


def _create_prompt_session(list_words: Callable[[], Iterable[str]]) -> PromptSession[str]:
    """Create a line editor. Its history stays in memory: a question may hold private values."""

    class NameCompleter(Completer):  # Local, so that piped input does not import prompt_toolkit.
        def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
            prefix = _LAST_WORD.findall(document.text_before_cursor)[0].lower()
            matches = {word for word in list_words() if prefix and word.lower().startswith(prefix)}
            for word in sorted(filter(str.isprintable, matches))[:_MAX_COMPLETIONS]:
                yield Completion(word, -len(prefix))

    return PromptSession(completer=NameCompleter(), complete_while_typing=False)


class Chat:
    def __init__(self, dail: Dail, output_format: str, explain: bool) -> None:
        self._dail, self._output_format, self._explain = dail, output_format, explain
        self._conversation = dail.conversation()
        self._last_answer: Answer | None = None
        self._is_follow_up = False
        self._known_examples: tuple[SavedExample, ...] = ()
        """The versions that /save may replace: those saved before the last question."""
        self._commands: dict[str, tuple[Callable[[str], None], str, str]] = {
            "/new": (self._clear_history, "", "Clear the history."),
            "/edit": (self._edit_sql, "[SQL]", "Correct the last answer's SQL, and run it."),
            "/save": (self._save_example, "[QUESTION]", "Save the last answer as an example."),
            "/export": (self._export_rows, "FILE", "Write all its rows to a .csv or .json file."),
            "/explain": (self._explain_answer, "", "Show how it was produced."),
            "/history": (self._show_history, "", "Show the earlier questions."),
            "/tables": (self._show_tables, "", "List the tables and their columns."),
            "/help": (self._show_help, "", "Show this help."),
        }
        self._is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
        if self._is_interactive:
            self._question_editor = _create_prompt_session(self._list_completions)
            self._sql_editor = _create_prompt_session(self._list_completions)

    def run(self) -> None:
        """Process lines until EOF or /quit. With piped input, exit with 1 if any line failed."""
        self._dail.knowledge()  # Report an invalid knowledge file before the first question.
        if self._is_interactive:
            print_notice("Ask a question. Tab completes names; /help lists commands; Ctrl-D exits.")
        has_failed = False
        for line in filter(None, map(str.strip, self._read_lines())):
            if line.lower() in _QUIT_COMMANDS:
                break
            try:
                self._handle_line(line)
            except DailError as error:
                has_failed = True
                print_notice(f"Error: {format_error(error)}")
            except KeyboardInterrupt, EOFError:
                if not self._is_interactive:
                    raise
                print_notice("Stopped.")
        is_unanswered = self._last_answer and self._last_answer.clarification
        if (has_failed or is_unanswered) and not self._is_interactive:
            sys.exit(EXIT_FAILURE)

    def _read_lines(self) -> Iterator[str]:
        if not self._is_interactive:
            yield from (line.decode(errors="replace") for line in sys.stdin.buffer)
            return
        with suppress(EOFError):
            while True:
                with suppress(KeyboardInterrupt):
                    yield self._question_editor.prompt("> ")

    def _handle_line(self, line: str) -> None:
        name, _, argument = line.partition(" ")
        if name in self._commands:
            self._commands[name][0](argument.strip())
        elif line.startswith("/"):
            raise InputError(f"There is no command {name}. /help lists them.")
        else:
            is_follow_up = any(turn.question != line for turn in self._conversation.history)
            try:
                self._known_examples = self._dail.examples()
                answer = self._conversation.ask(line)
            except InputError as error:
                answer = Answer(line, failure=error)
            self._is_follow_up = is_follow_up
            self._show_answer(answer)

    def _show_answer(self, answer: Answer) -> None:
        self._last_answer = answer
        show_answer(answer, self._output_format, explain=self._explain)
        if answer.clarification:
            print_notice(f"{answer.error}\nReply on the next line, or use /new to start again.")
        elif answer.failure:
            raise answer.failure

    def _get_last_answer(self) -> Answer:
        if self._last_answer is None:
            raise InputError("Ask a question first.")
        return self._last_answer

    def _get_question_and_sql(self) -> tuple[str, str]:
        answer = self._get_last_answer()
        if answer.failure or not (answer.question and answer.sql):
            raise InputError("The last question has no answer. /edit gives it one.")
        return answer.question, answer.sql

    def _clear_history(self, _: str) -> None:
        self._conversation.clear()
        print_notice("The next question starts afresh.")

    def _edit_sql(self, sql: str) -> None:
        answer = self._get_last_answer()
        if not sql and self._is_interactive:
            sql = self._sql_editor.prompt(
                "sql> ", default=answer.sql or "", enable_open_in_editor=True
            )
        answer = replace(self._dail.run_sql(sql), question=answer.question)
        if answer.question and not answer.failure:
            self._conversation.remember(answer.question, sql)
        self._show_answer(answer)

    def _save_example(self, full_question: str) -> None:
        question, sql = self._get_question_and_sql()
        if self._is_follow_up and not full_question:
            # Saved unchanged, "only Germany" would later run this SQL out of context.
            raise InputError(
                "This question came after others, so say it in full: /save QUESTION. "
                f"If it stands alone: /save {question}"
            )
        question = full_question or question
        current = self._dail.find_example(question)
        if current and current.sql != sql.strip() and current not in self._known_examples:
            self._known_examples += (current,)
            raise InputError(
                "Conflict: this example was saved after you asked the question. "
                f"Repeat /save to replace it.\n{format_if_visible(self._dail, current)}"
            )
        save_example(self._dail, question, sql)
        self._known_examples += tuple(filter(None, [self._dail.find_example(question)]))

    def _export_rows(self, file: str) -> None:
        path = Path(file).expanduser()
        suffix = path.suffix.lower()
        if suffix not in (".csv", ".json"):
            raise InputError("Name a .csv or .json file: /export FILE.")
        answer, sql = self._get_last_answer(), self._get_question_and_sql()[1]
        if answer.truncated and suffix == ".csv":
            export = self._dail.export_csv(sql)
            with export.file:
                write_stream(path, export.file)
            print_notice(f"Wrote {format_count(export.row_count, 'row')} to {path}.")
            return
        if answer.truncated:
            answer = replace(self._dail.run_sql(sql, whole=True), question=answer.question)
        if answer.failure:
            raise answer.failure
        if suffix == ".csv":
            write_text(path, to_csv(answer.columns or (), answer.rows or ()))
        else:
            answer_json = answer.to_json()
            exported = {key: answer_json[key] for key in ("question", "sql", "columns", "rows")}
            write_text(path, json.dumps(exported, ensure_ascii=False) + "\n")
        print_notice(f"Wrote {format_count(len(answer.rows or ()), 'row')} to {path}.")

    def _explain_answer(self, _: str) -> None:
        answer = self._get_last_answer()
        if not (answer.first_prompt or answer.saved):
            raise InputError("No model was asked for the last answer.")
        show_explanation(explain_answer(answer))

    def _show_history(self, _: str) -> None:
        turns = [f"{turn.question}\n    {turn.sql}" for turn in self._conversation.history]
        print_notice("\n".join(turns) or "There are no earlier questions.")

    def _show_tables(self, _: str) -> None:
        for table in self._dail.database.get_schema().tables:
            print_notice(f"{table.key}: {', '.join(column.name for column in table.columns)}")

    def _show_help(self, _: str) -> None:
        for name, (_handler, argument, description) in self._commands.items():
            print_notice(f"{f'{name} {argument}':18} {description}")
        print_notice(f"{'/quit':18} Exit.")

    def _list_completions(self) -> Iterator[str]:
        yield from (*self._commands, "/quit")
        with suppress(DatabaseError, InputError):
            for table in self._dail.database.get_schema().tables:
                yield from (table.name, *(column.name for column in table.columns))
            yield from (term.name for term in self._dail.knowledge().terms)
