"""Save an example from the command line or chat, and report the version that it replaces."""

from dail_sql.cli.views.console import print_notice
from dail_sql.knowledge.types import SavedExample
from dail_sql.pipeline import Dail


def save_example(dail: Dail, question: str, sql: str, note: str | None = None) -> None:
    previous = dail.find_example(question)
    saved = dail.add_example(question, sql, note)
    replaces_note = previous and previous.note and note is not None and previous.note != saved.note
    if previous and (previous.sql != saved.sql or replaces_note):
        report_replaced(dail, previous)
    print_notice(f"Saved in {dail.knowledge_path}.")


def report_replaced(dail: Dail, previous: SavedExample) -> None:
    print_notice(f"Replaced this example: {format_if_visible(dail, previous)}")


def format_if_visible(dail: Dail, example: SavedExample) -> str:
    is_visible = dail.is_example_visible(example)
    return format_example(example) if is_visible else "(it names an excluded table or column)"


def format_example(example: SavedExample) -> str:
    note_lines = [f"-- {line}" for line in example.note.splitlines()]
    return "\n    ".join([example.question, *note_lines, *example.sql.splitlines()])
