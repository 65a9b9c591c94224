"""Reports what a prompt left out, and the team's knowledge that may be out of date."""

from collections.abc import Iterator, Sequence

from dail_sql.prompts.prompt import Prompt
from dail_sql.text.relative_dates import find_fixed_dates

_MAX_LISTED_ITEMS = 5
_MAX_ITEM_LENGTH = 80


def describe_omissions(prompt: Prompt, sql: str | None) -> Iterator[str]:
    """One doubt for each kind of omission. `sql` is the query that answered `prompt`, if any."""
    # An embedded model, whose prompt has a static text, gets far fewer tables.
    if prompt.match_strength == "none" or (prompt.match_strength == "weak" and prompt.static_text):
        yield (
            "the question's words barely match the schema, and the prompt had room for only "
            + _format_table_counts(prompt)
            + ("" if prompt.has_embedder else " (an embedder matches tables by meaning)")
        )
    if notes := prompt.dropped_context.notes:
        yield f"the prompt had no room for {_format_list(notes, 'note')}"
    lowered = (sql or "").lower()
    descriptions = [
        str(element)
        for element in prompt.dropped_descriptions
        if element in prompt.team_descriptions
        or element.table.rpartition(".")[2].lower() in lowered
    ]
    if descriptions:
        yield f"the prompt had no room for {_format_list(descriptions, 'description')}"
    yield from prompt.withheld
    for example in prompt.examples:
        dates = find_fixed_dates(example.question, example.sql) if example.source == "team" else ()
        if dates and all(date in lowered for date in dates):
            yield (
                f"it repeats the fixed dates of the saved example {example.question!r} "
                f"({', '.join(sorted(dates))}), which may be out of date"
            )


def describe_cut(prompt: Prompt) -> str:
    """A sentence on the tables that `prompt` omits, or "" if it has all of them."""
    return f"This shows {_format_table_counts(prompt)}." if prompt.is_cut else ""


def _format_table_counts(prompt: Prompt) -> str:
    return f"{len(prompt.tables):,} of the {len(prompt.tables) + prompt.dropped_tables:,} tables"


def _format_list(items: Sequence[str], noun: str) -> str:
    listed = [
        repr(item if len(item) <= _MAX_ITEM_LENGTH else f"{item[:_MAX_ITEM_LENGTH]}...")
        for item in items[:_MAX_LISTED_ITEMS]
    ]
    if len(items) > len(listed):
        listed.append(f"and {len(items) - len(listed):,} more")
    return f"{len(items):,} {noun if len(items) == 1 else f'{noun}s'} ({', '.join(listed)})"
