"""A run's directory: its manifest, records, predictions and summary."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dail_sql.cache import write_text
from dail_sql.errors import InputError
from dail_sql.evaluation.datasets import bird
from dail_sql.evaluation.datasets.base import Dataset, Question
from dail_sql.evaluation.datasets.predictions import NO_ANSWER, format_lines
from dail_sql.evaluation.runner.jsonl import AppendLog, write_json, write_json_lines
from dail_sql.evaluation.runner.records import Record, RunSummary
from dail_sql.readers.records import parse_json, read_text

FORMAT = 1
MANIFEST = "manifest.json"

_IGNORED_KEYS = ("dataset.name",)  # A moved or renamed dataset is still the same dataset.


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.replies = path / "replies.jsonl"
        self.predictions = path / "predictions.txt"
        self._bird_predictions = path / "predictions.json"
        self._summary = path / "summary.json"
        self._records = AppendLog(path / "records.jsonl")

    @contextmanager
    def claim(self, manifest: Mapping[str, Any], dataset: Dataset) -> Iterator[None]:
        """Lock the directory, and check that it holds no run with another `manifest`."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is using {self.path}.") from None
        except OSError as error:
            raise InputError(f"Can't use {self.path} as a directory: {error.strerror}.") from None
        with lock:
            expected = {"format": FORMAT, **manifest}
            self._check_manifest(expected, dataset)
            write_json(self.path / MANIFEST, expected)
            yield

    def read_manifest(self) -> dict[str, Any]:
        path = self.path / MANIFEST
        manifest = parse_json(read_text(path), path)
        if not isinstance(manifest, dict) or not manifest.keys() >= {"format", "dataset", "recipe"}:
            raise InputError(f"{path} is not the manifest of a run.")
        if manifest["format"] != FORMAT:
            raise InputError(f"{self.path} is in run format {manifest['format']}, not {FORMAT}.")
        return manifest

    def read_records(self) -> dict[int, Record]:
        """Return the records by position. A later line overrides an earlier one."""
        return {record.position: record for record in self._records.read(Record.from_json)}

    def append_record(self, record: Record) -> None:
        self._records.append(asdict(record))

    def write_results(
        self, dataset: Dataset, questions: Sequence[Question], records: Mapping[int, Record]
    ) -> None:
        """Rewrite the result files. Unanswered questions get `NO_ANSWER`, to keep lines aligned."""
        write_json_lines(self._records.path, (asdict(records[key]) for key in sorted(records)))
        selected = [records.get(question.position) for question in questions]
        lines = [record.prediction if record else NO_ANSWER for record in selected]
        write_text(self.predictions, format_lines(lines))
        if dataset.rules == "bird":
            write_text(self._bird_predictions, bird.format_predictions(dataset, questions, lines))
        summary = RunSummary.from_records([record for record in selected if record])
        write_json(self._summary, summary.to_json() | {"unanswered": selected.count(None)})

    def _check_manifest(self, expected: Mapping[str, Any], dataset: Dataset) -> None:
        derived = (self._records.path, self.predictions, self._bird_predictions, self._summary)
        if not (self.path / MANIFEST).exists():
            for path in (self.replies, *derived):
                if path.exists():
                    raise InputError(f"{path} was not written by a run. Use another directory.")
            return
        saved = self.read_manifest()
        if diff_manifests(saved, expected) and self._has_same_questions(dataset):
            # Edited gold queries and appended questions invalidate no reply.
            saved["dataset"]["digest"] = dataset.digest
        changes = diff_manifests(saved, expected)
        if not changes:
            return
        if self.replies.exists() or not all(
            record.retry for record in self.read_records().values()
        ):
            raise InputError(
                f"{self.path} holds a different run: {'; '.join(changes)}. Use another directory."
            )
        for path in derived:  # No call succeeded, for example after a mistyped model name.
            path.unlink(missing_ok=True)

    def _has_same_questions(self, dataset: Dataset) -> bool:
        """Whether there are records, and `dataset` has each one's question at its position."""
        answered = {(r.position, r.db_id, r.question) for r in self.read_records().values()}
        return bool(answered) and answered <= {
            (q.position, q.db_id, q.text) for q in dataset.questions
        }


def diff_manifests(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> list[str]:
    before, after = flatten_manifest(earlier), flatten_manifest(later)
    return [
        f"{key} was {before.get(key)}, and is now {after.get(key)}"
        for key in before | after
        if before.get(key) != after.get(key) and key not in _IGNORED_KEYS
    ]


def flatten_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten one level, to keys such as `recipe.k`."""
    flat: dict[str, Any] = {}
    for key, value in manifest.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat
