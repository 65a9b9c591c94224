"""Greedy packing by token count."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice


def fits_budget(text: str, budget: int, count_tokens: Callable[[str], int]) -> bool:
    # No token is shorter than a byte, so a short text needs no tokenizer.
    return len(text.encode(errors="replace")) <= budget or count_tokens(text) <= budget


def pack_items[Item](
    candidates: Iterable[Item], max_items: int, fits: Callable[[Sequence[Item]], bool]
) -> tuple[list[Item], list[Item]]:
    """Return the first `max_items` candidates that fit together, and those that were skipped."""
    remaining = iter(candidates)
    best = list(islice(remaining, max_items))
    if fits(best):
        return best, []
    selected: list[Item] = []
    dropped: list[Item] = []
    for candidate in chain(best, remaining):
        (selected if fits([*selected, candidate]) else dropped).append(candidate)
        if len(selected) == max_items:
            break
    return selected, dropped
