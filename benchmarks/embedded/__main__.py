"""Accuracy and calibration of an embedded model. Every completion is saved, so a run resumes.

    dail pool build DATA/spider --out WORK/spider.pool
    python benchmarks/held_out.py DATA/spider WORK/held
    python benchmarks/embedded run SUITE local:MODEL --data DATA --work WORK --limit N
    python benchmarks/embedded fit WORK       # the confidence weights, from the `starter` runs
    python benchmarks/embedded report WORK    # also writes verdicts.json, beside this file

For `defog`, load each of DATA/defog/defog_data into a PostgreSQL database of its name.
"""

import json
import sys
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

sys.path.append(str(Path(__file__).parents[1]))

import click
import psutil
from fitting import fit_weights
from recorded_model import RecordedModel
from reporting import read_runs, summarize_run, write_verdicts
from suites import SUITES

from dail_sql import Dail
from dail_sql.pipeline.stages import Question
from dail_sql.pipeline.strategies.confidence import WEIGHTS_PATH, extract_features
from dail_sql.pipeline.strategies.voting import group_by_result


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("suite_name", type=click.Choice(list(SUITES)))
@click.argument("model_name")
@click.option("--data", type=Path, required=True)
@click.option("--work", type=Path, required=True)
@click.option("--limit", type=int)
@click.option("--postgres", default="postgresql://localhost/{}", help="{} is a database's name.")
@click.option("--pool-examples", type=click.BOOL)
@click.option("--shard", nargs=2, type=int, default=(0, 1), help="An index and a count.")
def run(suite_name, model_name, limit, pool_examples, shard, **options):
    work = options["work"]
    suite = SUITES[suite_name](SimpleNamespace(**options), limit)
    model = RecordedModel(model_name, work / "completions.db")
    name = f"{suite_name}{'+examples' * bool(pool_examples)} {Path(model_name).name}"
    get_name = attrgetter("database_name")
    groups = [list(cases) for _, cases in groupby(sorted(suite.cases, key=get_name), get_name)]
    with (work / f"{name}.{shard[0]}.run").open("w") as output:
        for cases in sorted(groups, key=len, reverse=True)[shard[0] :: shard[1]]:
            database = cases[0].open_database()
            with Dail(database, model, pool=suite.pool, pool_examples=pool_examples) as dail:
                for case in cases:
                    print(json.dumps(answer_case(dail, case)), file=output, flush=True)


def answer_case(dail, case):
    started = dail.model.seconds
    answer = dail.ask(case.question)
    context = dail._pipeline._link(Question(case.question.strip(), (), None, None, False)).context
    # The candidates that were ranked after each call, grouped by their rows.
    states = [
        [
            {
                "features": extract_features(group, context),
                "score": case.score(dail, group[0].sql, group[0].result.rows),
            }
            for group in group_by_result(answer.attempts[:count])
        ]
        for count in range(1, len(answer.attempts) + 1)
    ]
    processes = [psutil.Process(), *psutil.Process().children()]
    return {
        "position": case.position,
        "question": case.question,
        "score": 0 if answer.rows is None else case.score(dail, answer.sql, answer.rows),
        "confidence": answer.confidence,
        "has_warning": bool(answer.doubts or answer.error),
        "error": answer.error,
        "attempts": [attempt.to_json() for attempt in answer.attempts],
        "states": states,
        "seconds": dail.model.seconds - started,
        "memory": sum(process.memory_info().rss for process in processes),
    }


@main.command()
@click.argument("work", type=Path)
def fit(work):
    runs = read_runs(work)
    records = [r for name, run in runs.items() if name.startswith("starter ") for r in run]
    WEIGHTS_PATH.write_text(json.dumps(fit_weights(records), indent=2) + "\n")
    print(f"Fitted on {len(records)} answers: {WEIGHTS_PATH.read_text()}")


@main.command()
@click.argument("work", type=Path)
def report(work):
    runs = read_runs(work)
    for name, records in runs.items():
        print(f"{name}: {summarize_run(records)}")
    write_verdicts(runs, Path(__file__).with_name("verdicts.json"))


if __name__ == "__main__":
    main()
