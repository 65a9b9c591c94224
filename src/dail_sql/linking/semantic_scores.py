"""Score tables by meaning, with an embedder. Only names and descriptions are embedded."""

from collections.abc import Sequence

import numpy as np

from dail_sql.linking.keyword_scores import Scores
from dail_sql.schema import Column, Table
from dail_sql.text.index import Floats, build_text_index
from dail_sql.text.tokenizer import split_name

_MAX_COLUMN_TEXTS = 20_000  # Bounds the first question's delay: about 5 ms a text with torch.
_MAX_TEXT_LENGTH = 500
_MIN_COSINE = 0.2


class SemanticScorer:
    """Indexes one text for each table, and one for each of its columns."""

    def __init__(self, embedder: str, tables: Sequence[Table]) -> None:
        columns = [
            (i, position, c) for position, t in enumerate(tables) for i, c in enumerate(t.columns)
        ]
        columns = sorted(columns, key=lambda item: item[0])[:_MAX_COLUMN_TEXTS]
        self._table_count = len(tables)
        self._column_tables = np.array([position for _, position, _ in columns], np.intp)
        texts = [*map(_describe_table, tables)]
        texts += [_describe_column(tables[position], column) for _, position, column in columns]
        self._index = build_text_index(embedder, [text[:_MAX_TEXT_LENGTH] for text in texts])

    def score_question(self, question: str) -> Scores:
        """Return each table's standard deviations above the mean. All 0 if none is similar."""
        cosines = self._index.compare(question).cosines
        if cosines.max() < _MIN_COSINE:
            return np.zeros(self._table_count)
        by_table, by_column = np.split(cosines, [self._table_count])
        best_columns = np.full_like(by_table, cosines.min())
        np.maximum.at(best_columns, self._column_tables, by_column)
        combined = _standardize(by_table) + _standardize(best_columns)
        return np.maximum(_standardize(combined), 0).astype(np.float64)


def _standardize(values: Floats) -> Floats:
    standardized: Floats = (values - values.mean()) / (values.std() + 1e-6)
    return standardized


def _describe_table(table: Table) -> str:
    columns = ", ".join(_join_words(column.name) for column in table.columns)
    return " ".join(filter(None, [f"{_join_words(table.name)}:", table.comment, columns]))


def _describe_column(table: Table, column: Column) -> str:
    return f"{_join_words(table.name)} {_join_words(column.name)} {column.comment}".strip()


def _join_words(name: str) -> str:
    return " ".join(split_name(name))
