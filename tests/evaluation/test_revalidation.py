"""A resumed run reports the current data, and pays only for requests that changed."""

import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

SETUP = """CREATE TABLE town (name TEXT, size INTEGER);
    INSERT INTO town VALUES ('Avon', 5), ('Brig', 7)"""
QUESTION = "How many towns are large?"
GOLD = "SELECT count(*) FROM town WHERE size > 3"


def execute_script(path, script):
    if path.suffix == ".duckdb":
        with duckdb.connect(path) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)


@pytest.fixture
def run_questions(run_command, server, tmp_path):
    server.set_script("SELECT count(*) FROM town")

    def run(database, *options, pairs=((QUESTION, GOLD),), status=0):
        path = tmp_path / "questions.jsonl"
        path.write_text("\n".join(json.dumps({"question": q, "sql": sql}) for q, sql in pairs))
        options += ("--model", "gpt-4", "--base-url", server.url, "-k", 0, "--format", "json")
        arguments = ["run", database, "--questions", path, "--out", tmp_path / "run", *options]
        result = run_command(*arguments, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run


@pytest.mark.parametrize("name", ["towns.sqlite", "towns.duckdb"])
def test_changed_rows_are_scored_again(run_questions, server, tmp_path, name):
    execute_script(database := tmp_path / name, SETUP)
    first = run_questions(database)
    assert (first["accuracy"], run_questions(database)) == (1, first)
    execute_script(database, "UPDATE town SET size = 1")
    assert (run_questions(database)["accuracy"], len(server.requests)) == (0, 1)
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["correct"] == 0
    run_questions(database, "--fail-under", 0.5, status=1)


def test_a_changed_data_file_is_scored_again(run_questions, server, tmp_path):
    (path := tmp_path / "town.csv").write_text("name,size\nAvon,5\nBrig,7\n")
    assert run_questions(path)["accuracy"] == 1
    path.write_text("name,size\nAvon,5\nBrig,2\n")
    assert (run_questions(path)["accuracy"], len(server.requests)) == (0, 1)


def test_a_record_from_another_version_is_scored_again(run_questions, server, tmp_path):
    execute_script(database := tmp_path / "towns.sqlite", SETUP)
    run_questions(database)
    records, replies = tmp_path / "run" / "records.jsonl", tmp_path / "run" / "replies.jsonl"
    records.write_text(json.dumps(json.loads(records.read_text()) | {"version": "0.0.1"}) + "\n")
    replies.write_text(json.dumps(json.loads(replies.read_text()) | {"key": "0-other"}) + "\n")
    execute_script(database, "UPDATE town SET size = 1")
    assert [run_questions(database)["accuracy"] for _ in range(2)] == [0, 0]
    assert len(server.requests) == 1


def test_only_a_changed_prompt_is_sent_again(run_questions, server, tmp_path):
    execute_script(database := tmp_path / "towns.sqlite", SETUP)
    gold = "SELECT size FROM town WHERE name = 'Corby'"
    pairs = [(QUESTION, GOLD), ("What is the size of Corby?", gold)]
    assert run_questions(database, pairs=pairs)["correct"] == 1
    execute_script(database, "INSERT INTO town VALUES ('Corby', 9)")
    server.set_script(gold)
    assert (run_questions(database, pairs=pairs)["correct"], len(server.requests)) == (2, 3)


def test_an_edited_gold_query_reuses_the_reply(run_questions, server, read_json_lines, tmp_path):
    execute_script(database := tmp_path / "towns.sqlite", SETUP)
    run_questions(database)
    gold = "SELECT count(*) FROM town WHERE size > 6"
    assert run_questions(database, pairs=[(QUESTION, gold)])["accuracy"] == 0
    assert read_json_lines(tmp_path / "run" / "records.jsonl")[0]["gold"] == gold
    assert "different run" in run_questions(database, pairs=[("Which towns?", gold)], status=2)
    assert len(server.requests) == 1


def test_changed_knowledge_is_refused(run_questions, tmp_path):
    execute_script(database := tmp_path / "towns.sqlite", SETUP)
    (knowledge := tmp_path / "knowledge.yaml").write_text("notes: [Large is over 3.]")
    run_questions(database, "--knowledge", knowledge)
    knowledge.write_text("notes: [Large is over 6.]")
    assert "knowledge was" in run_questions(database, "--knowledge", knowledge, status=2)


def test_unselected_benchmark_records_are_scored_again(
    run_command, run_arguments, spider, server, tmp_path
):
    def count_correct():
        report = json.loads(run_command("report", tmp_path / "run", "--format", "json").stdout)
        return report["runs"][0]["correct"]

    copy = shutil.copytree(spider, tmp_path / "spider")
    server.set_script("SELECT 2")
    run_command("run", copy, *run_arguments[2:])
    assert count_correct() == 1
    execute_script(copy / "database/port/port.sqlite", "INSERT INTO ship VALUES (3, 'Auk', 1)")
    run_command("run", copy, *run_arguments[2:], "--db", "zoo")
    assert (count_correct(), len(server.requests)) == (0, 6)
