"""The knowledge file, pool and run directory of the release open with nothing lost."""

import json

import pytest

from dail_sql import Dail
from dail_sql.evaluation.runner.task import CallRecorder
from dail_sql.examples.pool import Pool
from dail_sql.models import Message, Request, open_model

COUNT_PRODUCTS = "SELECT count(*) FROM products"


@pytest.fixture
def resume_run(run_json, released_directory, model_options):
    options = ["--questions", released_directory / "questions.jsonl", *model_options]
    return lambda *extra_options: run_json(
        "run", "demo", *options, "--out", released_directory / "run", *extra_options
    )


def test_the_knowledge_file_is_read_completely(released_directory):
    with Dail("demo", "gpt-4", knowledge=released_directory / "knowledge.yaml") as dail:
        knowledge = dail.knowledge()
        assert dail.check_examples() == []
    examples = [(example.question, example.sql, example.note) for example in knowledge.examples]
    assert examples == [("Count the catalogue", COUNT_PRODUCTS, "Every product counts.")]
    assert [tuple(term)[:3] for term in knowledge.terms] == [
        ("revenue", "the sum of orders.total where status != 'cancelled'", ("turnover",))
    ]
    assert list(knowledge.notes) == ["Amounts are in euros."]
    assert [tuple(entry)[:3] for entry in knowledge.annotations.descriptions] == [
        (("customers", ""), "People who signed up.", ("clients", "客户")),
        (("customers", "signed_up"), "The day of the first login.", ()),
    ]
    assert [join.pairs for join in knowledge.annotations.joins] == [
        ((("orders", "customer_id"), ("customers", "id")),)
    ]


def test_the_knowledge_is_used(released_directory, server):
    path = released_directory / "knowledge.yaml"
    with Dail("demo", "gpt-4", base_url=server.url, knowledge=path) as dail:
        prompt = dail.dry_run("What is the turnover of clients by signed up day?").prompt
        assert dail.ask("Count the catalogue").rows == ((24,),)
    for text in ("People who signed up", "first login", "status != 'cancelled'", "in euros"):
        assert text in prompt
    assert not server.requests


def test_editing_the_knowledge_file_keeps_its_text(released_directory):
    path = released_directory / "knowledge.yaml"
    original = path.read_text("utf-8")
    with Dail("demo", "gpt-4", knowledge=path) as dail:
        dail.add_example("Count the orders", "SELECT count(*) FROM orders")
        assert path.read_text("utf-8").startswith(original.rstrip())
        dail.remove_example("Count the orders")
    assert path.read_text("utf-8").rstrip() == original.rstrip()


def test_the_pool_is_read_completely(released_directory, read_json_lines):
    path = released_directory / "examples.pool"
    pairs = [
        (q["question"], q["sql"]) for q in read_json_lines(released_directory / "questions.jsonl")
    ]
    examples = Pool.open(path).examples
    assert [(example.question, example.sql) for example in examples] == pairs
    assert [(example.masked, example.skeleton) for example in examples] == [
        ("how many <mask> are there ?", "select count ( _ ) from _"),
        ("how many <mask> live in <unk> ?", "select count ( _ ) from _ where _"),
        ("what is the dearest <mask> ?", "select _ from _ order by _ desc limit _"),
        ("how many <mask> has each <mask> ?", "select _ , count ( _ ) from _ group by _"),
    ]
    with Dail("demo", "gpt-4", pool=path) as dail:
        explanation = dail.dry_run("What is the dearest order?").explanation()
    assert explanation["skeletons"][0]["skeleton"] == examples[2].skeleton
    assert pairs[2][1] in [example["sql"] for example in explanation["examples"]]


def test_the_run_is_reported(run_json, released_directory):
    directory = released_directory / "run"
    [report] = run_json("report", directory)["runs"]
    expected = json.loads((directory / "summary.json").read_text())
    expected |= json.loads((directory / "manifest.json").read_text())
    del expected["unanswered"]
    assert {key: report[key] for key in expected} == expected
    assert "What is the dearest product?" in (directory / "report.html").read_text("utf-8")


def test_the_run_resumes_with_no_model_call(
    resume_run, released_directory, read_json_lines, server
):
    directory = released_directory / "run"
    expected_summary = json.loads((directory / "summary.json").read_text())
    expected_records = read_json_lines(directory / "records.jsonl")
    expected_files = {n: (directory / n).read_bytes() for n in ("replies.jsonl", "predictions.txt")}
    for _ in range(2):
        summary = resume_run()
        assert {key: summary[key] for key in expected_summary} == expected_summary
    records = read_json_lines(directory / "records.jsonl")
    for record, expected in zip(records, expected_records, strict=True):
        assert {key: record[key] for key in expected} == expected
    assert {name: (directory / name).read_bytes() for name in expected_files} == expected_files
    assert not server.requests


def test_a_run_that_used_the_pool_and_knowledge_resumes(resume_run, released_directory, server):
    path = released_directory / "run" / "manifest.json"
    released_digests = {"pool": "bef0d05745fabd3e", "knowledge": "68ab1a6329b574cd"}
    path.write_text(json.dumps(json.loads(path.read_text()) | released_digests))
    pool, knowledge = released_directory / "examples.pool", released_directory / "knowledge.yaml"
    assert resume_run("--pool", pool, "--knowledge", knowledge)["total"] == 4
    assert not server.requests


def test_the_same_request_finds_its_saved_reply(released_directory, read_json_lines):
    keys = set()
    for record in read_json_lines(released_directory / "run" / "records.jsonl"):
        recorder = CallRecorder(record["position"], lambda model, request, key: (key, 0))
        system, user = record["prompt"].split("\n\n", 1)
        request = Request((Message("system", system), Message("user", user)))
        keys.add(recorder.complete(open_model("gpt-4"), request))
    assert keys == {
        line["key"] for line in read_json_lines(released_directory / "run" / "replies.jsonl")
    }
