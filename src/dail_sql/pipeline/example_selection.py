"""The select stage: rank the team's and the pool's examples for a question."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain

from dail_sql.errors import InputError
from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
from dail_sql.examples.predictor.model import Predictor
from dail_sql.examples.selectors.predicted import select_by_prediction
from dail_sql.examples.selectors.similarity import SELECTORS, Ranker
from dail_sql.examples.starter import load_starter_pool
from dail_sql.linking.linker import Links
from dail_sql.pipeline.recipe import Recipe, get_component
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.prompts.representations.compact import normalize_example_sql
from dail_sql.sql.skeleton import build_skeleton
from dail_sql.sql.transpile import EXAMPLE_DIALECT, transpile_example

_get_ranker = lru_cache(maxsize=4)(Ranker)  # Shared by all the databases of a run.


class ExampleSelector:
    def __init__(self, pool: Pool | None, recipe: Recipe, db_id: str) -> None:
        self._pool, self._recipe, self._db_id = pool, recipe, db_id
        self._selector = get_component(SELECTORS, recipe.selector)
        self.needs_draft = bool(recipe.k) and self._selector.skeleton_source == "draft"

    @cached_property
    def pool(self) -> Pool:
        return self._pool or load_starter_pool()

    @property
    def predictor(self) -> Predictor | None:
        is_used = self._recipe.k and self._selector.ranking == "predicted"
        return self.pool.predictor if is_used else None

    def select_examples(
        self, context: QuestionContext, guide_sql: str | None, gold: str | None
    ) -> Iterator[Example]:
        """Rank examples, best first. The skeleton of `guide_sql` influences the ranking."""
        if not self._recipe.k:
            return iter(())
        schema, selector = context.linker.schema, self._selector
        if selector.skeleton_source == "gold":
            if gold is None:
                raise InputError(f"The selector {selector.name} needs a benchmark's gold query.")
            guide_sql = gold
        skeleton = None
        if guide_sql is None:
            selector = replace(selector, skeleton_source=None)
        else:
            skeleton = build_skeleton(guide_sql, names=schema.names, dialect=schema.dialect)
        adapt, links = partial(self._adapt_example, schema.dialect), context.links
        if prediction := context.prediction:
            ranked = select_by_prediction(self.pool, links.question, prediction, adapt, skeleton)
        else:
            ranker = _get_ranker(self.pool, self._recipe.embedder)
            ranked = ranker.rank(selector, links, skeleton, adapt, self._recipe.seed)
        return chain(context.knowledge.examples, ranked)

    def prefetch_embeddings(self, questions: Iterable[Links]) -> None:
        if self._recipe.k and self._selector.ranking not in ("predicted", "random"):
            index = _get_ranker(self.pool, self._recipe.embedder).get_index(self._selector.text)
            index.prefetch(getattr(links, self._selector.text) for links in questions)

    def _adapt_example(self, dialect: str, example: Example) -> Example | None:
        """Rewrite a pool's example for `dialect`. Return None if it must not be shown."""
        if self._recipe.cross_domain and example.db_id == self._db_id:
            return None
        if self._recipe.published and dialect == EXAMPLE_DIALECT:
            return example
        sql = normalize_example_sql(example.sql) if example.runs else None
        if sql and dialect != EXAMPLE_DIALECT:
            sql = transpile_example(sql, dialect, self.pool.get_schema(example.db_id))
        return example._replace(sql=sql) if sql else None
