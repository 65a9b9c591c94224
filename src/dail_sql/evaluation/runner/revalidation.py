"""Check a run's saved records against the current data before it resumes, with no model call.

A database server offers no fingerprint of its rows, so every record is computed again.
"""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace

from dail_sql.evaluation.experiment import Experiment
from dail_sql.evaluation.runner.completion_log import CompletionLog, TimedCompletion
from dail_sql.evaluation.runner.openai_batch import CallDeferred
from dail_sql.evaluation.runner.records import Record, get_package_version
from dail_sql.evaluation.runner.task import open_answerer
from dail_sql.evaluation.scoring.scorer import Scorer
from dail_sql.models import Model, Request


def revalidate_records(
    experiment: Experiment, records: Iterable[Record], log: CompletionLog
) -> dict[int, Record]:
    """Return up-to-date records by position, omitting those that need a new model call."""

    def replay_request(model: Model, request: Request, key: str) -> TimedCompletion:
        if key not in log:
            raise CallDeferred
        return log.get(key)

    questions = experiment.dataset.questions
    updated, to_replay = {}, []
    with closing(Scorer(experiment.dataset, experiment.timeout)) as scorer:
        for record in sorted(records, key=lambda record: record.db_id):
            # Another version has other prompts, so a replay would discard the saved answer.
            is_current = record.version == get_package_version() and not record.retry
            if is_current and log.get_completions(record.position):
                to_replay.append(record)
            else:
                updated[record.position] = record.rescore(questions[record.position], scorer)
    # Rerun the pipeline on the saved replies: its prompts, fixes and repairs depend on the data.
    with open_answerer(experiment, [questions[r.position] for r in to_replay]) as answer:
        for record in to_replay:
            with suppress(CallDeferred):
                replayed = answer(questions[record.position], replay_request)
                updated[record.position] = replace(replayed, seconds=record.seconds)
    return updated
