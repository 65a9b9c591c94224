"""Counts the stored values that reach the first prompt when a question words them differently.

python benchmarks/paraphrased_values.py DATA [--split tuning] [--embedder NAME] [--verbose]

Each line of paraphrased_values.jsonl replaces a value in a question of Spider's training split.
The replacements are model-written. A hash of its name assigns a database to one of two splits.
"""

import json
import zlib
from functools import cache
from pathlib import Path
from statistics import mean

import click

from dail_sql import Dail
from dail_sql.text.tokenizer import normalize_value

QUOTES = "'\"‘’“”"
SPLITS = ("tuning", "report")


def replace_value(question, case):
    """Also remove the quotes, since a user quotes only what is stored."""
    before, after = question[: case["start"]], question[case["end"] :]
    if before[-1] in QUOTES:
        before, after = before[:-1], after[1:]
    return before + case["replacement"] + after


@click.command(help=__doc__)
@click.argument("data_directory", type=Path)
@click.option("--split", type=click.Choice(SPLITS), default="report")
@click.option("--embedder")
@click.option("--verbose", is_flag=True, help="List each miss.")
def main(data_directory, split, embedder, verbose):
    @cache
    def open_dail(db_id):
        path = data_directory / "spider" / "database" / db_id / f"{db_id}.sqlite"
        return Dail(path, "gpt-4o", embedder=embedder)

    def link_question(question, db_id):
        return open_dail(db_id)._index_cache.get_index().linker.link(question)

    examples = json.loads((data_directory / "spider" / "train_spider.json").read_text())
    examples = {
        position: example
        for position, example in enumerate(examples)
        if SPLITS[zlib.crc32(example["db_id"].encode()) % 2] == split
    }
    outcomes, db_ids = [], set()
    for case in map(json.loads, Path(__file__).with_suffix(".jsonl").read_text().splitlines()):
        if not (example := examples.get(case["position"])):
            continue
        question, db_id = example["question"], example["db_id"]
        key = normalize_value(question[case["start"] : case["end"]])
        stored = link_question(question, db_id).stored_values
        if not (expected := {s.value for s in stored if normalize_value(s.value) == key}):
            continue  # The database does not have the value of the gold query.
        db_ids.add(db_id)
        paraphrase = replace_value(question, case)
        links, prompt = link_question(paraphrase, db_id), open_dail(db_id).prompt(paraphrase).text
        outcome = (
            any(s.value in expected for s in links.stored_values),
            any(s.value in expected for s in (*links.stored_values, *links.related)),
            any(f"'{value.replace("'", "''")}'" in prompt for value in expected),
        )
        outcomes.append(outcome)
        if verbose and not outcome[1]:
            print(expected, paraphrase, [(r.phrase, r.value) for r in links.related])
    names = ("linked exactly", "linked exactly or loosely", "in the first prompt")
    for name, hits in zip(names, zip(*outcomes, strict=True), strict=True):
        print(f"{name}: {sum(hits)} of {len(hits)} ({mean(hits):.0%})")

    noise = []
    for example in (e for e in examples.values() if e["db_id"] in db_ids):
        related = link_question(example["question"], example["db_id"]).related
        noise.append([r for r in related if r.value.lower() not in example["query"].lower()])
    print(
        f"loose matches that the gold query does not use, on {len(noise):,} original questions: "
        f"{mean(map(len, noise)):.2f} a question, in {mean(map(bool, noise)):.0%} of them"
    )
    if verbose:
        print(
            *sorted({f"{r.phrase}={r.value[:30]}:{r.score:.2f}" for rs in noise for r in rs}),
            sep=" | ",
        )


if __name__ == "__main__":
    main()
