"""One recipe on one dataset: a `Dail` per database, all sharing a model and a pool."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Any

from dail_sql.errors import InputError
from dail_sql.evaluation.datasets.base import Dataset, Question
from dail_sql.examples.pool import Pool
from dail_sql.examples.selectors.similarity import SELECTORS
from dail_sql.examples.starter import load_starter_pool
from dail_sql.knowledge.types import NO_KNOWLEDGE, Knowledge
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.models import Model
from dail_sql.pipeline import Answer, Dail, Recipe
from dail_sql.pipeline.recipe import get_component

UPPER_BOUND_NOTICE = "An upper bound: the examples were chosen with the gold query."

_MAX_ROWS = 100_000  # Votes compare rows, so the default max_rows is too low.
_BIRD_EXAMPLE_COUNT = 7


def build_recipe(dataset: Dataset, preset: str = "lean", **changes: Any) -> Recipe:
    """Apply the paper's settings for `dataset` to `preset`, then each non-None change."""
    recipe = Recipe.preset(preset)
    is_published = recipe.with_changes(published=changes.get("published")).published
    if dataset.rules == "bird" and is_published:
        recipe = replace(recipe, values=False, k=_BIRD_EXAMPLE_COUNT)
    return replace(recipe, cross_domain=dataset.split == "train").with_changes(**changes)


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    recipe: Recipe
    model: Model
    draft_model: Model | None = None
    pool: Pool | None = None
    drafts: Mapping[int, str] = field(default_factory=dict)
    """Draft SQL by question position."""
    timeout: float = DEFAULT_TIMEOUT
    knowledge: Knowledge = NO_KNOWLEDGE
    prompts: Sequence[str] = ()
    """Finished prompts by question position, which are sent instead of built ones."""

    @property
    def models(self) -> list[Model]:
        return [self.model, *filter(None, [self.draft_model])]

    @property
    def is_upper_bound(self) -> bool:
        return self._selects_by_skeleton("gold")

    @property
    def writes_drafts(self) -> bool:
        return self._selects_by_skeleton("draft") and not self.drafts

    def build_manifest(self) -> dict[str, Any]:
        """Describe what determines the answers. Omit `base_url`, which may hold a secret."""
        dataset = self.dataset
        return {
            "dataset": {"name": dataset.name, "rules": dataset.rules, "digest": dataset.digest},
            "recipe": asdict(self.recipe),
            "model": self.model.name,
            "draft_model": self.draft_model.name if self.draft_model else None,
            "pool": (self.pool or load_starter_pool()).fingerprint if self.recipe.k else None,
            "knowledge": self.knowledge.digest,
            "schema": dataset.custom.schema_digest if dataset.custom else None,
            "drafts": _hash_drafts(self.drafts) if self.drafts else None,
            "timeout": self.timeout,
            "upper_bound": self.is_upper_bound,
        }

    @contextmanager
    def open_session(self, questions: Sequence[Question]) -> Iterator[ExperimentSession]:
        texts, is_published = defaultdict(list), self.recipe.published
        for question in questions:
            texts[question.db_id].append(question.text)
        with ExitStack() as stack:
            dails = {
                db_id: Dail(
                    stack.enter_context(closing(self.dataset.open(db_id, lenient=is_published))),
                    self.model,
                    preset=self.recipe,
                    pool=self.pool,
                    knowledge=self.knowledge,
                    draft_model=self.draft_model,
                    timeout=self.timeout,
                    max_rows=_MAX_ROWS,
                    db_id=db_id,
                )
                for db_id in texts
            }
            for db_id, dail in dails.items():
                dail.prefetch_embeddings(texts[db_id])
            yield ExperimentSession(self, dails)

    def _selects_by_skeleton(self, source: str) -> bool:
        selector = get_component(SELECTORS, self.recipe.selector)
        return bool(self.recipe.k) and selector.skeleton_source == source


@dataclass(frozen=True)
class ExperimentSession:
    experiment: Experiment
    dails: Mapping[str, Dail]

    def ask(self, question: Question, *, dry_run: bool = False) -> Answer:
        """An `InputError`, such as an exceeded prompt budget, becomes the answer's failure."""
        dail, experiment = self.dails[question.db_id], self.experiment
        prompt_text = experiment.prompts[question.position] if experiment.prompts else None
        try:
            return (dail.dry_run if dry_run else partial(dail.ask, prompt_text=prompt_text))(
                question.text,
                draft=experiment.drafts.get(question.position),
                gold=question.gold if experiment.is_upper_bound else None,
                held_out=True,
            )
        except InputError as error:
            return Answer(question.text, failure=error)


def raise_if_all_failed(dry_runs: Sequence[Answer]) -> None:
    """Raise the first failure if every dry run failed: the options are then invalid."""
    failures = [answer.failure for answer in dry_runs if answer.failure]
    if failures and len(failures) == len(dry_runs):
        raise failures[0]


def _hash_drafts(drafts: Mapping[int, str]) -> str:
    return sha256(json.dumps(sorted(drafts.items())).encode()).hexdigest()[:16]
