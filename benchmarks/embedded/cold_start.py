"""CPU and wall time of `dail ask` in a new process, on a database that it has seen.

    python benchmarks/embedded/cold_start.py SET DATABASE MODEL [--source DIRECTORY]

SET is chinook or company. `--source` runs another checkout's src directory, for a ratio.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import mean

import click

COMPANY_PATH = Path(__file__).parents[1] / "grounding" / "company" / "questions.jsonl"
# The first question of each set only fills the caches.
QUESTIONS = {
    "chinook": [
        "How many tracks are there?",
        "Which 5 artists have the most albums?",
        "How many customers are from Brazil?",
        "What is the total invoiced in each country?",
    ],
    "company": [
        "How many plans are there?",
        *(json.loads(line)["question"] for line in COMPANY_PATH.read_text().splitlines()[2:11:4]),
    ],
}


@click.command(help=__doc__)
@click.argument("set_name", type=click.Choice(list(QUESTIONS)))
@click.argument("database")
@click.argument("model")
@click.option("--source")
def main(set_name, database, model, source):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    times = []
    for question in QUESTIONS[set_name]:
        command = [sys.executable, "-m", "dail_sql", "ask", database, question, "--model", model]
        before, started = os.times(), time.perf_counter()
        output = subprocess.run([*command, "--format=json"], env=environment, capture_output=True)
        after, answer = os.times(), json.loads(output.stdout)
        times.append((sum(after[2:4]) - sum(before[2:4]), time.perf_counter() - started))
        print("{:5.1f} s CPU, {:5.1f} s wall".format(*times[-1]), answer["usage"], question)
        print("     ", " ".join((answer["sql"] or "").split()), answer["error"] or answer["doubts"])
    print("Mean: {:.1f} s CPU, {:.1f} s wall".format(*map(mean, zip(*times[1:], strict=True))))


if __name__ == "__main__":
    main()
