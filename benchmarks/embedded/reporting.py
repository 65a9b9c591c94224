"""Summarize runs, and keep each question's verdict for paired tests."""

import json
from collections import defaultdict
from statistics import mean

from dail_sql.evaluation.scoring.metrics import Accuracy

CALIBRATION_BINS = ((0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1.01))


def read_runs(work):
    runs = defaultdict(list)
    for path in sorted(work.glob("*.run")):
        runs[path.name.rsplit(".", 2)[0]] += map(json.loads, path.read_text().splitlines())
    return runs


def summarize_run(records):
    first_scores = [_get_best_score(r["states"][:1]) for r in records]
    memory = [record["memory"] / 1024**3 for record in records]
    lines = [
        f"right {_format_accuracy(records)}",
        f"first reply {sum(score == 1 for score in first_scores)}",
        f"a right candidate {sum(_get_best_score(r['states']) == 1 for r in records)}",
        f"no warning {_format_accuracy([r for r in records if not r['has_warning']])}",
        f"AUC {_compute_auc([r for r in records if r['confidence'] is not None]):.2f}",
        f"{mean(len(r['attempts']) for r in records):.2f} calls",
        f"{mean(r['seconds'] for r in records):.1f} s of model time",
        f"memory, GiB: tenth question {memory[:10][-1]:.2f}, last {memory[-1]:.2f}, "
        f"highest {max(memory):.2f}",
    ]
    for low, high in CALIBRATION_BINS:
        members = [r for r in records if r["confidence"] is not None]
        if members := [r for r in members if low <= r["confidence"] < high]:
            confidence = mean(record["confidence"] for record in members)
            lines.append(f"mean confidence {confidence:.0%}: right {_format_accuracy(members)}")
    return "".join(f"\n  {line}" for line in lines)


def write_verdicts(runs, path):
    """For each run, the questions' positions with their verdict, confidence and warning."""
    verdicts = json.loads(path.read_text()) if path.exists() else {}
    for name, records in runs.items():
        records = sorted(records, key=lambda record: record["position"])
        keys = "position", "score", "confidence", "has_warning"
        verdicts[name] = {key: [record[key] for record in records] for key in keys}
    lines = (f"{json.dumps(name)}: {json.dumps(run)}" for name, run in sorted(verdicts.items()))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _get_best_score(states):
    return max((group["score"] for state in states for group in state), default=0)


def _format_accuracy(records):
    if not records:
        return "0 of 0"
    accuracy = Accuracy(sum(record["score"] == 1 for record in records), len(records))
    share = accuracy.correct / accuracy.total
    return f"{accuracy.correct} of {accuracy.total} ({share:.1%}; {accuracy.interval_text})"


def _compute_auc(records):
    right, wrong = ([r["confidence"] for r in records if r["score"] == s] for s in (1, 0))
    pairs = [(a > b) + (a == b) / 2 for a in right for b in wrong]
    return mean(pairs) if pairs else float("nan")
