"""Describe how an answer was produced, as JSON values."""

from collections.abc import Sequence
from typing import Any

from dail_sql.examples.example import Example
from dail_sql.linking.linker import Links
from dail_sql.prompts.prompt import Prompt
lazy from dail_sql.pipeline.answer import Answer

_MAX_ELEMENTS = 10
_MAX_SKELETONS = 5
_MAX_DROPPED = 20
_SECTIONS = ("instructions", "schema", "examples", "notes", "history", "question")


def build_explanation(answer: Answer) -> dict[str, Any]:
    """Every key is always present. The offsets in `links` index `question`."""
    prompt = answer.first_prompt
    links = prompt.links if prompt else None
    skeletons = prompt.prediction.skeletons if prompt and prompt.prediction else ()
    return {
        "question": links.question if links else answer.question,
        "saved": answer.saved,
        "links": _describe_links(links) if links else [],
        "masked": links.masked if links else None,
        "skeletons": [
            {"skeleton": skeleton, "probability": round(probability, 4)}
            for skeleton, probability in skeletons[:_MAX_SKELETONS]
        ],
        "examples": _describe_examples(answer.examples),
        "notes": list(prompt.context.notes) if prompt else [],
        "history": [turn._asdict() for turn in prompt.context.history] if prompt else [],
        "dropped": _describe_dropped(prompt),
        "tables": [table.key for table in prompt.tables] if prompt else [],
        "attempts": [attempt.to_json() for attempt in answer.attempts],
        "tokens": _count_tokens(prompt),
    }


def _describe_links(links: Links) -> list[dict[str, Any]]:
    names = [("name", link, link.elements) for link in links.names]
    values = [("value", link, [stored.element for stored in link.stored]) for link in links.values]
    described: list[dict[str, Any]] = [
        {
            "start": links.words[link.start].start,
            "end": links.words[link.end - 1].end,
            "text": links.get_text(link),
            "kind": kind,
            "places": list(map(str, dict.fromkeys(elements[:_MAX_ELEMENTS]))),
        }
        for group in (names, values)
        for kind, link, elements in group
    ]
    return sorted(described, key=lambda link: link["start"])


def _describe_examples(examples: Sequence[Example]) -> list[dict[str, Any]]:
    keys = ("question", "sql", "skeleton", "source")
    return [
        {key: getattr(example, key) for key in keys} | {"score": round(float(example.score), 4)}
        for example in examples
    ]


def _describe_dropped(prompt: Prompt | None) -> dict[str, Any]:
    if prompt is None:
        return {"examples": [], "notes": [], "descriptions": [], "turns": 0, "tables": 0}
    return {
        "examples": _describe_examples(prompt.dropped[:_MAX_DROPPED]),
        "notes": list(prompt.dropped_context.notes),
        "descriptions": list(map(str, prompt.dropped_descriptions)),
        "turns": len(prompt.dropped_context.history),
        "tables": prompt.dropped_tables,
    }


def _count_tokens(prompt: Prompt | None) -> dict[str, int]:
    counts = prompt.count_section_tokens() if prompt else {}
    sections = {section: counts.get(section, 0) for section in _SECTIONS}
    return sections | {"total": sum(counts.values()), "budget": prompt.budget if prompt else 0}
