"""Open experiments from plain, picklable options, in this process or on a Dask worker."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any
lazy from uuid import uuid4

from dail_sql.evaluation.datasets import load_questions
from dail_sql.evaluation.datasets.base import Dataset, Question
from dail_sql.evaluation.datasets.predictions import read_predictions_by_position
from dail_sql.evaluation.experiment import Experiment, build_recipe
from dail_sql.evaluation.sweeps import expand_sweep
from dail_sql.examples.pool import Pool
from dail_sql.knowledge.store import KnowledgeFile, read_knowledge
from dail_sql.knowledge.types import NO_KNOWLEDGE, Knowledge
from dail_sql.models import open_model
lazy from dail_sql.evaluation.runner.dask_worker import ExperimentFactory, Sweep

_log = logging.getLogger("dail_sql")


def open_experiments(
    sweep: Sequence[str],
    *,
    model: str | None,
    draft_model: str | None,
    base_url: str | None,
    pool: str | None,
    knowledge: str | None,
    drafts: str | None,
    timeout: float,
    **options: Any,
) -> tuple[dict[str, Experiment], list[Question]]:
    """Return an experiment for each recipe of `sweep`, by name, and the selected questions.

    `options` holds the arguments of `load_questions` and `build_recipe`.
    """
    names = options.keys() & signature(load_questions).parameters
    dataset, questions = load_questions(**{name: options.pop(name) for name in names})
    recipes = {
        name: build_recipe(dataset, **options | changes)
        for name, changes in expand_sweep(sweep).items()
    }
    if not pool and any(recipe.published and recipe.k for recipe in recipes.values()):
        _log.info(
            "Using the starter pool. The paper's is the training split: see `dail pool build`."
        )
    shared = (
        open_model(model, base_url=base_url),
        open_model(draft_model, base_url=base_url) if draft_model else None,
        Pool.open(pool) if pool else None,
        read_predictions_by_position(drafts, dataset, questions) if drafts else {},
        timeout,
        _load_knowledge(knowledge, dataset, questions),
    )
    return {
        name: Experiment(dataset, recipe, *shared) for name, recipe in recipes.items()
    }, questions


def open_sweep(output_directory: Path, sweep: Sequence[str], options: Mapping[str, Any]) -> Sweep:
    """Call `open_experiments`, and key the experiments by their run directories."""
    experiments, questions = open_experiments(sweep, **options)
    return {output_directory / name: value for name, value in experiments.items()}, questions


def build_experiment_factory(
    output_directory: Path, sweep: Sequence[str], options: Mapping[str, Any]
) -> ExperimentFactory:
    """Bind `open_sweep` for a worker, which has another working directory and environment."""
    resolved = dict(options)
    for name in ("dataset", "questions", "databases", "pool", "knowledge", "drafts"):
        if (path := options[name]) and path != "demo" and "://" not in path:
            resolved[name] = str(Path(path).expanduser().absolute())
    # Without this, a worker would send to OpenAI the requests for another server.
    resolved["base_url"] = options["base_url"] or os.environ.get("OPENAI_BASE_URL")
    return ExperimentFactory(uuid4().hex, partial(open_sweep, output_directory, sweep, resolved))


def _load_knowledge(path: str | None, dataset: Dataset, questions: list[Question]) -> Knowledge:
    """Read the file once, so that the whole run uses the version that its manifest records."""
    if not path:
        custom = dataset.custom
        return KnowledgeFile(custom.default_knowledge).load() if custom else NO_KNOWLEDGE
    if len({question.db_id for question in questions}) > 1:
        _log.warning("The knowledge file is not used: the questions span several databases.")
        return NO_KNOWLEDGE
    return read_knowledge(path)
