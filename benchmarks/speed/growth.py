"""One question through each interface, as each input grows to ten times its usual size."""

from random import Random

import inputs
from bench import print_heading, print_row
from interfaces import time_cli, time_http, time_library, time_mcp

QUESTIONS = 35
TYPICAL_SIZES = {
    "pool": 10_000,
    "tables": 100,
    "rows": 100_000,
    "result rows": 100,
    "question characters": 1_000,
    "saved examples": 1_000,
}


def measure_growth(bench):
    columns = ("Library, ms", "HTTP, ms", "MCP, ms", "Whole command, s")
    print_heading("A question, at the usual size → ten times that", "What grows", *columns)
    for name, typical in TYPICAL_SIZES.items():
        small, large = (_time_interfaces(bench, name, size) for size in (typical, 10 * typical))
        cells = (f"{a:.3g} → {b:.3g}" for a, b in zip(small, large, strict=True))
        print_row(f"{name.capitalize()}: {typical:,}", *cells)


def _time_interfaces(bench, name, size):
    random = Random(bench.seed + 1)
    database, options = bench.get_input(inputs.write_rows, 10_000, ".db"), {}
    replies = inputs.generate_pairs(QUESTIONS, random)
    if name == "pool":
        options["pool"] = bench.get_input(inputs.write_pool, size)
    elif name in ("tables", "rows"):
        database = bench.get_input(getattr(inputs, f"write_{name}"), size, ".db")
    elif name == "result rows":
        replies = {
            q: f"SELECT * FROM parcels LIMIT {size} OFFSET {n}" for n, q in enumerate(replies)
        }
    elif name == "question characters":
        replies = {inputs.pad_question(q, size, random): sql for q, sql in replies.items()}
    else:
        options["knowledge"] = bench.get_input(inputs.write_examples, size, ".yaml")
    bench.script_model(replies)
    case = database, options, list(replies)
    milliseconds = [1000 * measure(*case) for measure in (time_library, time_http, time_mcp)]
    return *milliseconds, time_cli(*case)
