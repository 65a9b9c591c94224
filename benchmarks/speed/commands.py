"""Every other command as a whole process, at the usual size and at ten times that."""

import json
from random import Random

import inputs
from bench import DAIL, MODEL, print_heading, print_row, run_process


def measure_commands(bench):
    print_heading("Commands", "Command", "Usual size", "At that size", "At ten times that")
    bench.model.set_script("SELECT count(*) FROM parcels")
    run_process(*DAIL, "ask", "demo", "Fill the cache.", "--model", MODEL, "--dry-run")
    small, large = ([*_time_commands(bench, scale)] for scale in (1, 10))
    for (name, size, before), (_, _, after) in zip(small, large, strict=True):
        print_row(f"`{name}`", size, before, after)


def _time_commands(bench, scale):
    def run_dail(*arguments, **options):
        return run_process(*DAIL, *arguments, **options)

    directory = bench.temp_directory / f"commands-{scale}"
    directory.mkdir()
    database, model = bench.get_input(inputs.write_rows, 100_000, ".db"), ("--model", MODEL)
    pairs = inputs.generate_pairs(1_000 * scale, Random(bench.seed))

    yield "skeleton", "1,000 queries", run_dail("skeleton", text="\n".join(pairs.values()))
    for output_format, rows in (("table", 1_000), ("json", 10_000), ("csv", 10_000)):
        query = f"SELECT * FROM parcels LIMIT {rows * scale}"
        stats = run_dail(
            "sql", database, query, "--format", output_format, "--max-rows", rows * scale
        )
        yield f"sql --format {output_format}", f"{rows:,} rows", stats
    sheet = bench.get_input(inputs.write_csv, 20_000 * scale, ".csv")
    count_sql = f'SELECT count(*) FROM "{sheet.stem}"'
    yield "sql FILE.csv", "20,000 rows", run_dail("sql", sheet, count_sql)
    yield "the same again", "", run_dail("sql", sheet, count_sql)
    turns = "\n".join(list(pairs)[: 10 * scale])
    yield "chat", "10 questions", run_dail("chat", database, *model, text=turns)

    knowledge = ("--knowledge", directory / "knowledge.yaml")
    saved = bench.get_input(inputs.write_examples, 1_000 * scale, ".json")
    for name, size, arguments in (
        ("import", "1,000 examples", [saved]),
        ("add", "", ["One more", "SELECT 1"]),
        ("list", "", []),
        ("check", "", []),
    ):
        yield f"examples {name}", size, run_dail("examples", name, database, *arguments, *knowledge)

    questions = directory / "questions.json"
    selected = list(pairs.items())[: 100 * scale]
    questions.write_text(json.dumps([{"question": q, "sql": sql} for q, sql in selected]))
    dataset, run = (database, "--questions", questions), directory / "run"
    bench.script_model(dict(selected))
    yield "prompts", "100 questions", run_dail("prompts", *dataset, *model)
    yield "run", "", run_dail("run", *dataset, *model, "--out", run)
    yield "score", "", run_dail("score", *dataset, run / "predictions.txt")
    yield "report", "", run_dail("report", run)
    source = bench.get_input(inputs.write_pairs, 1_000 * scale, ".jsonl")
    stats = run_dail("pool", "build", source, "--out", directory / "pool")
    yield "pool build", "1,000 pairs", stats
