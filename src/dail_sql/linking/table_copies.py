"""Find the backup, staging and temporary copies of a schema's tables."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from dail_sql.linking.linker import Links
from dail_sql.schema import Table

_MARKERS = frozenset(
    "bak bck bk bkp backup copy deprecated legacy obsolete old stg staging tmp temp".split()
)
# Not "old", "copy" or "temp", which questions use in other senses.
_REQUEST_WORDS = frozenset("backup backups bak deprecated legacy obsolete staging stg tmp".split())


def find_copies(tables: Sequence[Table]) -> dict[str, list[int]]:
    """Map the key of each copy in `tables` to the positions of the tables that it may copy.

    A copy has a marker in its name or namespace, and otherwise the name and most of the columns of
    a table that has none. Numbers are ignored, so `orders_bak_2025` copies `orders`.
    """
    copies: dict[int, tuple[str, ...]] = {}
    originals: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, table in enumerate(tables):
        words = _split_words(table.name)
        stem = tuple(word for word in words if word not in _MARKERS)
        if _MARKERS.isdisjoint((*words, *_split_words(table.namespace))):
            originals[stem].append(position)
        else:
            copies[position] = stem
    return {
        tables[position].key: matches
        for position, stem in copies.items()
        if (matches := [p for p in originals[stem] if _shares_columns(tables[position], tables[p])])
    }


def exclude_requested(copies: Mapping[str, list[int]], links: Links) -> dict[str, list[int]]:
    """Return the `copies` that the question neither names nor asks for, as with "backup"."""
    if not _REQUEST_WORDS.isdisjoint(word.folded for word in links.words):
        return {}
    named = {e.table for n in links.names if n.is_exact for e in n.elements if not e.column}
    return {key: originals for key, originals in copies.items() if key not in named}


def _split_words(name: str) -> list[str]:
    """Return the words without lemmatizing: "staging" is a marker, and "stages" is not."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _shares_columns(copy: Table, original: Table) -> bool:
    shared_count = sum(original.get_column(column.name) is not None for column in copy.columns)
    return 2 * shared_count > max(len(copy.columns), len(original.columns))
