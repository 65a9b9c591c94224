"""The largest inputs that the docs mention, Spider, and the embedded model's start."""

import os
from random import Random
from statistics import mean

import inputs
from bench import DAIL, MODEL, measure_thread_cpu, print_heading, print_row, run_process
from interfaces import time_library

from dail_sql import Dail
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.examples.pool import Pool


def measure_extremes(bench):
    print_heading("Large inputs", "Task", "Time")
    _measure_spider(bench)
    replies = inputs.generate_pairs(100, Random(bench.seed + 1))
    first, small = next(iter(replies)), bench.get_input(inputs.write_rows, 10_000, ".db")
    bench.script_model(replies)

    def ask(database, *options):
        return run_process(*DAIL, "ask", database, first, "--model", MODEL, *options)

    ask(small)
    pool = bench.get_input(inputs.write_pool, 1_000_000)
    with Dail(small, MODEL, pool=pool) as dail:
        dail.prompt("Read the predictor.")
        times = [1000 * measure_thread_cpu(dail.prompt, question) for question in replies]
    print_row(
        "A pool of a million: a prompt", f"{mean(times):.2f} ms; the slowest {max(times):.1f} ms"
    )
    print_row("The same: `dail ask`", ask(small, "--pool", pool))
    wide = bench.get_input(inputs.write_tables, 10_000, ".db")
    print_row("10,000 tables: `dail ask`, twice", f"{ask(wide)}; {ask(wide)}")
    print_row(
        "The same: a warm question",
        f"{1000 * time_library(wide, {}, list(replies)[:30]):.1f} ms",
    )
    long = bench.get_input(inputs.write_rows, 10_000_000, ".db")
    print_row("10 million rows: `dail ask`, twice", f"{ask(long)}; {ask(long)}")
    pairs = bench.get_input(inputs.write_pairs, 100_000, ".jsonl")
    built = run_process(*DAIL, "pool", "build", pairs, "--out", bench.temp_directory / "large.pool")
    print_row("`dail pool build`, 100,000 pairs", built)


def _measure_spider(bench):
    spider, path = bench.data / "spider", bench.temp_directory / "spider.pool"
    print_row(
        "`dail pool build`, Spider", run_process(*DAIL, "pool", "build", spider, "--out", path)
    )
    dev, pool = open_dataset(spider), Pool.open(path)
    dails = {name: Dail(dev.get_paths(name)[0], MODEL, pool=pool) for name in dev.databases}
    for dail in dails.values():
        dail.prompt("How many rows are there?")
    seconds = mean(measure_thread_cpu(dails[q.db_id].prompt, q.text) for q in dev.questions)
    print_row("A warm `lean` prompt, Spider dev", f"{1000 * seconds:.2f} ms")


def measure_embedded(bench):
    """With the user's own cache, so that the weights are prepared only once."""
    environment = {name: value for name, value in os.environ.items() if name != "DAIL_CACHE_DIR"}
    print_heading("The embedded model, second start", "Database", "Wall time", "Peak memory")
    run_process(*DAIL, "ask", "demo", "How many products are there?", env=environment)
    stats = run_process(*DAIL, "ask", bench.chinook, "How many tracks are there?", env=environment)
    print_row("Chinook", f"{stats.wall:.1f} s", f"{stats.mib:.0f} MiB")
