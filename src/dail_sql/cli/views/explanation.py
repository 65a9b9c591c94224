"""`--explain` on the terminal."""

from collections.abc import Iterator
from typing import Any

from dail_sql.cli.views.console import print_notice
from dail_sql.cli.views.messages import format_error
from dail_sql.pipeline import Answer


def explain_answer(answer: Answer) -> dict[str, Any]:
    """Return `answer.explanation()`, with flags in place of the parameters in its errors."""
    explanation = answer.explanation()
    for attempt, serialized in zip(answer.attempts, explanation["attempts"], strict=True):
        serialized["error"] = attempt.failure and format_error(attempt.failure)
    return explanation


def show_explanation(explanation: dict[str, Any]) -> None:
    if explanation["saved"]:
        print_notice("This very question was saved, so its SQL ran with no model call.")
    for heading, lines in _build_sections(explanation):
        if lines:
            print_notice("\n  ".join([f"{heading}:", *(line.replace("\n", " ") for line in lines)]))
    print_notice("")


def _build_sections(explanation: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    if explanation["masked"] is None:
        return
    links = explanation["links"]
    yield "Linked", [f"{n['text']} ({n['kind']}): {', '.join(n['places'])}" for n in links]
    yield "Masked", [explanation["masked"]]
    skeletons = explanation["skeletons"]
    yield "Predicted skeletons", [f"{s['probability']:4.0%} {s['skeleton']}" for s in skeletons]
    yield "Tables shown", [", ".join(explanation["tables"])]
    yield (
        "Examples",
        [line for example in explanation["examples"] for line in _format_example(example)],
    )
    yield "Notes", explanation["notes"]
    yield "History", [turn["question"] for turn in explanation["history"]]
    yield "Dropped for the budget", list(_format_dropped(explanation["dropped"]))
    yield (
        "Attempts",
        [line for attempt in explanation["attempts"] for line in _format_attempt(attempt)],
    )
    tokens = dict(explanation["tokens"])
    total, budget = tokens.pop("total"), tokens.pop("budget")
    breakdown = " · ".join(f"{section} {count:,}" for section, count in tokens.items() if count)
    yield "Prompt tokens", [f"{total:,} of {budget:,}: {breakdown}"]


def _format_example(example: dict[str, Any]) -> tuple[str, str]:
    heading = f"{example['score']:.2f} {example['source']} "
    return heading + example["question"], " " * len(heading) + example["skeleton"]


def _format_dropped(dropped: dict[str, Any]) -> Iterator[str]:
    yield from (f"example: {example['question']}" for example in dropped["examples"])
    yield from (f"note: {note}" for note in dropped["notes"])
    yield from (f"{kind}: {dropped[kind]:,}" for kind in ("turns", "tables") if dropped[kind])


def _format_attempt(attempt: dict[str, Any]) -> Iterator[str]:
    calls = ", ".join(lookup["call"] for lookup in attempt.get("lookups", ()))
    yield f"{attempt['purpose']}: {attempt['sql'] or calls or 'no query'}"
    yield from (f"  fixed: {fix}" for fix in attempt["fixes"])
    yield from (f"  doubted: {doubt}" for doubt in attempt["doubts"])
    if attempt["error"]:
        yield f"  error: {attempt['error']}"
