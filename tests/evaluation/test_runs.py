import json
import re
import subprocess
import sys
import threading
from itertools import count

import pytest
from filelock import FileLock
from scripted import Scripted, failure

from dail_sql import Dail
from dail_sql.evaluation.datasets.predictions import NO_ANSWER
from dail_sql.evaluation.runner.task import CallRecorder
from dail_sql.models import Message, Request, open_model


def read_predictions(tmp_path):
    return (tmp_path / "run" / "predictions.txt").read_text().splitlines()


def test_a_run_saves_aligned_records_and_repeats_no_call(
    run, server, gold_queries, read_json_lines, tmp_path
):
    assert "3 questions to ask" in run("--limit", 3).stderr
    summary = json.loads(run("--format", "json").stdout)
    assert (summary["correct"], summary["usage"]["calls"], len(server.requests)) == (6, 6, 6)
    assert read_predictions(tmp_path) == gold_queries
    record = read_json_lines(tmp_path / "run" / "records.jsonl")[3]
    assert (record["position"], record["db_id"], record["hardness"]) == (3, "port", "medium")
    assert record["question"] in record["prompt"]
    assert [(a["purpose"], a["reply"]) for a in record["attempts"]] == [("answer", gold_queries[3])]

    (tmp_path / "run" / "records.jsonl").unlink()
    assert json.loads(run("--format", "json").stdout)["usage"] == summary["usage"]
    assert len(server.requests) == 6


def test_a_killed_run_reuses_the_calls_of_an_unfinished_question(
    run, run_arguments, server, reply_with_gold, gold_queries, tmp_path
):
    calls, reached = count(1), threading.Event()

    def block_fourth_call(request):
        if next(calls) != 4:
            return reply_with_gold(request)
        reached.set()
        return Scripted(delay=60)

    server.set_script(block_fourth_call)
    options = ["--preset", "paper", "--concurrency", "1"]
    command = [sys.executable, "-m", "dail_sql", *map(str, run_arguments), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        arrived = reached.wait(60)
        process.kill()
    assert arrived
    for name in ("replies.jsonl", "records.jsonl"):
        with (tmp_path / "run" / name).open("a") as file:
            file.write('{"torn": ')
    assert "damaged" not in run(*options).stderr
    assert len(server.requests) == 12 + 1
    assert read_predictions(tmp_path) == gold_queries
    assert "torn" not in (tmp_path / "run" / "replies.jsonl").read_text()


def test_a_key_ignores_the_current_date_and_distinguishes_repeats():
    with Dail("demo", "gpt-4", k=0) as dail:
        prompt = dail.prompt("How many orders were placed last week?").text
    other_prompt, replacement_count = re.subn(
        r"\w+day \d{4}-\d\d-\d\d", "Monday 2024-01-01", prompt
    )
    assert replacement_count == 1

    def build_keys(position, *texts):
        recorder = CallRecorder(position, lambda model, request, key: (key, 0))
        return [recorder.complete(open_model("m"), Request((Message("user", t),))) for t in texts]

    assert build_keys(1, prompt) == build_keys(1, other_prompt) != build_keys(2, prompt)
    assert len(set(build_keys(1, prompt, prompt))) == 2


def test_a_directory_accepts_one_experiment_and_one_process(
    run, bird, run_command, server, tmp_path
):
    run("--limit", 1)
    assert "recipe.k was 4, and is now 2" in run("-k", 2, status=2).stderr
    assert "model was gpt-4, and is now gpt-4o" in run("--model", "gpt-4o", status=2).stderr
    run_command("pool", "build", bird, "--out", tmp_path / "other.pool")
    assert "pool was" in run("--pool", tmp_path / "other.pool", status=2).stderr
    assert "dataset.digest was" in run("--split", "train", status=2).stderr
    with FileLock(tmp_path / "run" / ".lock"):
        assert "Another run" in run(status=2).stderr
    assert len(server.requests) == 1


def test_an_existing_predictions_file_is_not_overwritten(run, tmp_path):
    (tmp_path / "predictions.txt").write_text("mine")
    run("--out", tmp_path, status=2)
    assert (tmp_path / "predictions.txt").read_text() == "mine"


def test_a_failed_question_is_retried_on_resume(
    run, server, reply_with_gold, gold_queries, tmp_path
):
    server.set_script(
        lambda r: failure(400) if reply_with_gold(r) == gold_queries[2] else reply_with_gold(r)
    )
    assert "1 question could not be asked" in run().stderr
    assert read_predictions(tmp_path) == [*gold_queries[:2], NO_ANSWER, *gold_queries[3:]]
    server.set_script(reply_with_gold)
    server.requests.clear()
    run()
    assert (read_predictions(tmp_path), len(server.requests)) == (gold_queries, 1)


def test_a_wrong_api_key_aborts_the_run_and_is_not_saved(
    run, server, reply_with_gold, monkeypatch, tmp_path
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    server.set_script(failure(401, "Incorrect API key: sk-very-secret"))
    result = run("--concurrency", 1, status=1)
    assert "refused the API key" in result.stderr
    assert len(server.requests) == 1
    server.set_script(reply_with_gold)
    run("--model", "gpt-4o")  # Nothing was answered, so the directory is reusable.
    written = [path.read_text() for path in (tmp_path / "run").iterdir()]
    assert "very-secret" not in "".join([result.output, *written])


def test_refused_and_non_sql_replies_are_not_scored(run, run_command, spider, server, tmp_path):
    server.set_script(
        "DROP TABLE animal", "I can't say.", "SELECT name -- all\nFROM animal\nORDER BY age"
    )
    run("--db", "zoo", "--concurrency", 1, "--repairs", 0)
    assert read_predictions(tmp_path)[:3] == [
        *[NO_ANSWER] * 2,
        "SELECT name FROM animal ORDER BY age",
    ]
    scored = run_command("score", spider, tmp_path / "run/predictions.txt", "--db", "zoo")
    assert scored.stdout == run("--db", "zoo", "--repairs", 0).stdout


def test_max_cost_includes_saved_calls(run, server, gold_queries, read_json_lines, tmp_path):
    assert "spending cap" in run("--max-cost", 0.02, status=1).stderr
    call_count = len(server.requests)
    spent = sum(
        line["usage"]["cost"] for line in read_json_lines(tmp_path / "run" / "replies.jsonl")
    )
    assert 0 < spent <= 0.02
    assert read_predictions(tmp_path).count(NO_ANSWER) == 6 - call_count
    run("--max-cost", 0.02, status=1)
    assert len(server.requests) == call_count
    run("--max-cost", 1)
    assert (read_predictions(tmp_path), len(server.requests)) == (gold_queries, 6)
    assert "unknown" in run("--max-cost", 1, "--model", "home-made", status=2).stderr


@pytest.mark.parametrize("limit", ["--requests-per-minute", "--tokens-per-minute"])
def test_a_rate_limit_delays_calls(run, server, limit):
    server.set_script(
        Scripted(status=401, delay=0.1)
    )  # The other calls wait, until this one aborts the run.
    run(limit, 1, status=1)
    assert len(server.requests) == 1


def test_questions_are_asked_concurrently(run, server, reply_with_gold, gold_queries, tmp_path):
    barrier = threading.Barrier(3, timeout=20)
    server.set_script(lambda request: (barrier.wait(), reply_with_gold(request))[1])
    run("--concurrency", 3)
    assert read_predictions(tmp_path) == gold_queries


def test_drafts_skip_the_first_call_and_an_upper_bound_is_labelled(
    run, server, gold_queries, tmp_path
):
    (tmp_path / "drafts.txt").write_text("\n".join(gold_queries))
    options = ["--preset", "paper", "--drafts", tmp_path / "drafts.txt"]
    run(*options, "--limit", 2)
    run(*options)
    assert len(server.requests) == 6
    assert "upper bound" in run("--out", tmp_path / "top", "--selector", "EUCDISSKLSIMTHR").stderr


def test_bird_evidence_defaults_and_json_predictions(
    run_command, run_arguments, bird, gold_queries, tmp_path
):
    run_command("run", bird, *run_arguments[2:], "--preset", "paper-mini")
    directory = tmp_path / "run"
    recipe = json.loads((directory / "manifest.json").read_text())["recipe"]
    assert (recipe["k"], recipe["values"]) == (7, False)
    assert "there? dev hint 1 */" in (directory / "records.jsonl").read_text()
    written = json.loads((directory / "predictions.json").read_text())
    assert written["101"] == f"{gold_queries[1]}\t----- bird -----\tport"
    assert "moderate" in run_command("score", bird, directory / "predictions.json").stdout


def test_batches_take_a_round_for_each_pass(
    run, server, reply_with_gold, gold_queries, read_json_lines, tmp_path
):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"

    def build_result(line):
        choices = [{"message": {"content": reply_with_gold(line["body"])}, "finish_reason": "stop"}]
        body = {"choices": choices, "usage": {"prompt_tokens": 1000, "completion_tokens": 500}}
        return {"custom_id": line["custom_id"], "response": {"status_code": 200, "body": body}}

    options = ["--preset", "paper", "--batch-out", requests]
    run(*options)
    sizes = []
    while lines := read_json_lines(requests):
        assert {line["url"] for line in lines} == {"/v1/chat/completions"}
        answered = [build_result(line) for line in reversed(lines)]
        if not sizes:
            answered[0] |= {"response": None, "error": {"message": "expired"}}
        sizes.append(len(lines))
        results.write_text("\n".join(map(json.dumps, answered)))
        summary = json.loads(run(*options, "--batch-in", results, "--format", "json").stdout)
    assert (sizes, read_predictions(tmp_path), server.requests) == ([6, 6, 1], gold_queries, [])
    assert summary["usage"]["cost"] == pytest.approx(12 * 0.06 / 2)
    run(*options, "--batch-in", results)
    assert "None of" in run("--out", tmp_path / "other", "--batch-in", results, status=2).stderr


@pytest.mark.parametrize(
    "axis", ["k=many", "colour=red", "k", "k=1,-1", "organisation=qa,sql-only"]
)
def test_an_invalid_sweep_makes_no_call(run, server, axis, tmp_path):
    run("--sweep", axis, status=2)
    assert not server.requests
    assert not (tmp_path / "run").exists()


def test_a_sweep_and_its_report(run, run_command, server, reply_with_gold, tmp_path):
    markup_sql = "SELECT '</pre><script>alert(1)</script>'"
    server.set_script(lambda r: reply_with_gold(r) if "FROM field" in str(r) else markup_sql)
    assert "k=10,values=off" in run("--sweep", "k=0,2,10", "--sweep", "values=off").stdout
    report = json.loads(run_command("report", tmp_path / "run", "--format", "json").stdout)
    assert [(r["recipe"]["k"], r["correct"]) for r in report["runs"]] == [(0, 0), (2, 6), (10, 6)]
    assert report["runs"][1]["paired"]["p_value"] == 2 / 64
    page = (tmp_path / "run" / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not any(mark in page for mark in ("<script", "src=", "href=", "//"))
    assert "worse" in run_command("report", tmp_path / "run", "--baseline", "k=2,values=off").stdout

    run("--out", tmp_path / "train", "--split", "train", "-k", 0)
    mixed = run_command(
        "report", tmp_path / "run", tmp_path / "train", "--out", tmp_path / "both.html"
    )
    assert "no question in common" in mixed.stderr
    assert "not a run directory" in run_command("report", tmp_path / "absent", status=2).stderr


def test_only_the_question_over_budget_fails(run, gold_queries, tmp_path):
    questions = tmp_path / "questions.jsonl"
    texts = ["How many animals are there?", "Why? " * 500]
    items = [{"db_id": "zoo", "question": text, "query": gold_queries[0]} for text in texts]
    questions.write_text("\n".join(map(json.dumps, items)))
    assert "budget" in run("--max-prompt-tokens", 5, status=2).stderr
    for _ in range(2):
        assert "budget" in run("--questions", questions, "--max-prompt-tokens", 400).stderr
        assert read_predictions(tmp_path) == [gold_queries[0], NO_ANSWER]


@pytest.mark.parametrize("layout", ["spider", "bird"])
def test_only_a_published_recipe_reads_an_unknown_quoted_name_as_a_string(
    run_command, run_arguments, server, read_json_lines, request, tmp_path, layout
):
    dataset = request.getfixturevalue(layout)
    quoted, repaired = 'SELECT "wingspan" FROM animal', "SELECT name FROM animal"
    question = {"db_id": "zoo", "question": "List the animals.", "query": quoted}
    (path := tmp_path / "questions.json").write_text(json.dumps([question]))

    def run_preset(preset):
        server.set_script(quoted, repaired)
        options = ["--questions", path, "--preset", preset, "--out", tmp_path / preset]
        run_command("run", dataset, *run_arguments[2:], *options)
        return read_json_lines(tmp_path / preset / "records.jsonl")[0]

    lean = run_preset("lean")
    run_feedback = server.requests[-1]["messages"][-1]
    server.set_script(quoted, repaired)
    database = next(dataset.rglob("zoo.sqlite"))
    run_command("ask", database, question["question"], *run_arguments[4:])
    assert run_feedback == server.requests[-1]["messages"][-1]
    assert "no such column" in run_feedback["content"]
    assert [attempt["purpose"] for attempt in lean["attempts"]] == ["answer", "repair"]
    assert (lean["sql"], lean["gold_failed"]) == (repaired, False)
    published = run_preset("paper-mini")
    assert (published["sql"], published["error"], published["verdict"]) == (quoted, None, 1)
