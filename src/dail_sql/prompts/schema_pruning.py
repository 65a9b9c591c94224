"""Select the part of a schema that fits a prompt's token budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, islice

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.table_ranking import TableRanker
from dail_sql.prompts.budget import fits_budget
from dail_sql.prompts.comments import CommentIndex, remove_comments
from dail_sql.schema import Table

_MAX_CANDIDATE_TABLES = 150
_MIN_TABLES = 3  # These lose columns rather than being left out.
_TOKENS_PER_COLUMN = 5
_MAX_RELEVANT_TABLES = 6
_MIN_RELEVANT_SCORE = 0.4


class SchemaPruner:
    """Caches each table's text and token count for one linker."""

    def __init__(
        self,
        linker: Linker,
        render: Callable[[Table], str],
        count_tokens: Callable[[str], int],
        *,
        exact_only: bool,
    ) -> None:
        """`exact_only` ranks tables by the question's exact words, for the paper's formats."""
        self.exact_only = exact_only
        self.linker, self._render, self._count_tokens = linker, render, count_tokens
        self._texts: dict[str, str] = {}
        self._token_counts: dict[str, int] = {}
        self._min_tokens = sum(len(table.columns) + 1 for table in linker.schema.tables)
        self.may_fit = lru_cache(maxsize=64)(self._may_fit)

    def render_table(self, table: Table) -> str:
        if self.linker.schema.get_table(table.key) is not table:
            return self._render(table)
        if table.key not in self._texts:
            self._texts[table.key] = self._render(table)
        return self._texts[table.key]

    def prune_comments(self, links: Links, max_tokens: int) -> list[Table] | None:
        """Return every table, with as many whole descriptions as fit, the most relevant first."""
        if not self.comments or self._min_tokens > max_tokens:
            return None
        tables = list(self._bare_tables.values())
        spare_tokens = max_tokens - sum(map(self._count_table_tokens, tables))
        return self.comments.add_to(tables, links, spare_tokens) if spare_tokens >= 0 else None

    def prune_tables(
        self, links: Links, required: Sequence[Table], table_tokens: int, total_tokens: int
    ) -> list[Table]:
        """Return the tables that fit `table_tokens`, with descriptions up to `total_tokens`."""
        if not self.comments:
            return self._select_tables(links, required, table_tokens)
        reserved = self.comments.count_tokens(self.linker.schema.tables, total_tokens // 3)
        tables = self._select_tables(links, required, min(table_tokens, total_tokens - reserved))
        spare_tokens = total_tokens - sum(map(self._count_table_tokens, tables))
        return self.comments.add_to(tables, links, spare_tokens)

    def select_relevant(
        self, links: Links, required: Sequence[Table], max_tokens: int
    ) -> list[Table]:
        """Return only the tables that score close to the best, and those that join them."""
        scores = self.ranker.score_tables(links).by_key
        ranked = list(islice(self.ranker.rank_tables(links), _MAX_RELEVANT_TABLES))
        while any(scores.values()) and scores[ranked[-1].key] < _MIN_RELEVANT_SCORE:
            ranked.pop()
        tables = self._select_tables(links, [*required, *ranked], max_tokens, adds_others=False)
        spare_tokens = max_tokens - sum(map(self._count_table_tokens, tables))
        return self.comments.add_to(tables, links, spare_tokens) if self.comments else tables

    def list_omitted(self, links: Links, shown: Sequence[Table], max_tokens: int) -> list[Table]:
        """Return the likeliest tables not in `shown`, as many as `max_tokens` can name."""
        visited, omitted = {table.key for table in shown}, []
        for table in self.ranker.rank_tables(links):
            if table.key not in visited:
                if (max_tokens := max_tokens - len(table.key) // 4 - 1) < 0:
                    break
                visited.add(table.key)
                omitted.append(table)
        return omitted

    @cached_property
    def comments(self) -> CommentIndex:
        return CommentIndex(self.linker.schema, self._count_tokens)

    @cached_property
    def _bare_tables(self) -> dict[str, Table]:
        return {table.key: remove_comments(table) for table in self.linker.schema.tables}

    @cached_property
    def ranker(self) -> TableRanker:
        return TableRanker(self.linker, exact_only=self.exact_only)

    @cached_property
    def _table_indexes(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self._bare_tables)}

    def _may_fit(self, max_tokens: int) -> bool:
        """False only if the whole schema is certainly too long. A huge one is never rendered."""
        texts = map(self.render_table, self.linker.schema.tables)
        return self._min_tokens <= max_tokens and fits_budget(
            "\n".join(texts), max_tokens, self._count_tokens
        )

    def _select_tables(
        self, links: Links, required: Sequence[Table], budget: int, *, adds_others: bool = True
    ) -> list[Table]:
        """Return the most relevant tables in schema order, without their descriptions."""
        selected: dict[str, Table] = {}
        table_limit = max(budget // min(len(self.linker.schema.tables), _MIN_TABLES), 1)
        candidates = chain(required, self.ranker.rank_tables(links) if adds_others else ())
        for candidate in islice(candidates, _MAX_CANDIDATE_TABLES):
            if candidate.key in selected:
                continue
            table = self._bare_tables[candidate.key]
            if len(table.columns) > table_limit or self._count_table_tokens(table) > table_limit:
                limit = table_limit if len(selected) < _MIN_TABLES else table_limit // 3
                if limit > budget:
                    continue
                table = self._prune_columns(table, links, limit)
            if (token_count := self._count_table_tokens(table)) <= budget:
                selected[table.key], budget = table, budget - token_count
            elif budget < 10 * _TOKENS_PER_COLUMN:
                break
        return sorted(selected.values(), key=lambda table: self._table_indexes[table.key])

    def _count_table_tokens(self, table: Table) -> int:
        if self._bare_tables[table.key] is not table:
            return self._count_tokens(self._render(table)) + 1
        if table.key not in self._token_counts:
            self._token_counts[table.key] = self._count_tokens(self._render(table)) + 1
        return self._token_counts[table.key]

    def _prune_columns(self, table: Table, links: Links, max_tokens: int) -> Table:
        ranked = self.ranker.rank_columns(table, links)
        size = min(max(max_tokens // _TOKENS_PER_COLUMN, 1), len(ranked))
        while True:
            names, omitted_count = {column.name for column in ranked[:size]}, len(ranked) - size
            pruned = replace(
                table,
                columns=tuple(column for column in table.columns if column.name in names),
                foreign_keys=tuple(k for k in table.foreign_keys if names.issuperset(k.columns)),
                comment=f"{omitted_count} more columns. " if omitted_count else "",
                ddl="",
            )
            token_count = self._count_table_tokens(pruned)
            if token_count <= max_tokens or size == 1:
                return pruned
            size = max(min(size - 1, size * max_tokens // token_count), 1)
