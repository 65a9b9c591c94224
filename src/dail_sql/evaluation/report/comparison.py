"""Load saved runs, complete or not, and compare them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonpath
from pathlib import Path
from typing import Any

from dail_sql.errors import InputError
from dail_sql.evaluation.runner.records import Record, RunSummary
from dail_sql.evaluation.runner.run_directory import MANIFEST, RunDirectory
from dail_sql.evaluation.scoring.metrics import PairedTest


@dataclass(frozen=True)
class SavedRun:
    name: str
    manifest: dict[str, Any]
    records: list[Record]

    @cached_property
    def summary(self) -> RunSummary:
        return RunSummary.from_records(self.records)

    @property
    def label(self) -> str:
        return f"{self.name} (upper bound)" if self.manifest.get("upper_bound") else self.name

    def compare_with(self, baseline: SavedRun) -> PairedTest | None:
        """Return None if this run is `baseline`, or shares no question with it."""
        digest, baseline_digest = (run.manifest["dataset"]["digest"] for run in (self, baseline))
        if self is baseline or digest != baseline_digest:
            return None
        verdicts = ({r.position: r.verdict for r in run.records} for run in (self, baseline))
        paired = PairedTest.from_verdicts(*verdicts)
        return paired if paired.shared else None

    def to_json(self, baseline: SavedRun) -> dict[str, Any]:
        test = None
        if paired := self.compare_with(baseline):
            test = paired._asdict() | {"difference": paired.difference, "p_value": paired.p_value}
        return {"name": self.name, **self.summary.to_json(), "paired": test, **self.manifest}


def load_runs(paths: Sequence[Path], baseline: str | None = None) -> list[SavedRun]:
    """Each path is a run directory or a parent of some. The `baseline` is sorted first."""
    directories = list(
        dict.fromkeys(f.resolve() for path in paths for f in _find_run_directories(path))
    )
    root = commonpath([directory.parent for directory in directories])
    runs = []
    for path in directories:
        directory = RunDirectory(path)
        manifest, records = directory.read_manifest(), directory.read_records()
        if records:  # A sweep in progress has empty run directories.
            ordered = [records[position] for position in sorted(records)]
            runs.append(SavedRun(path.relative_to(root).as_posix(), manifest, ordered))
    if not runs:
        raise InputError("No question has been answered in these runs yet.")
    if baseline is not None and baseline not in (names := [run.name for run in runs]):
        raise InputError(f"There is no run {baseline!r}. Choose from: {'; '.join(names)}.")
    return sorted(runs, key=lambda run: run.name != baseline)


def _find_run_directories(path: Path) -> list[Path]:
    manifests = [*path.glob(MANIFEST), *sorted(path.glob(f"*/{MANIFEST}"), key=_get_sort_key)]
    if not manifests:
        raise InputError(f"{path} is not a run directory, and contains none.")
    return [manifest.parent for manifest in manifests]


def _get_sort_key(path: Path) -> str:
    """Zero-pad integers, so that k=3 sorts before k=10."""
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(12), str(path))
