import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.errors import InputError
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.datasets.predictions import NO_ANSWER, read_predictions
from dail_sql.evaluation.scoring.hardness import classify_hardness
from dail_sql.evaluation.scoring.metrics import Accuracy, PairedTest
from dail_sql.evaluation.scoring.scorer import score_predictions

EMPTY_RESULT = "SELECT name FROM animal WHERE age > 99"
INFINITE_LOOP = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
)


def score_query(directory, gold, sql, **options):
    return score_predictions(
        open_dataset(directory), [Question(0, "zoo", "?", gold)], [sql], **options
    )[0]


@pytest.mark.parametrize(
    ("gold", "sql", "by_spider", "by_bird"),
    [
        ("SELECT name, age FROM animal", "SELECT age, name FROM animal", True, False),
        ("SELECT name FROM animal", "SELECT name FROM animal ORDER BY age;", True, True),
        ("SELECT name FROM animal ORDER BY age", "SELECT name FROM animal", False, True),
        ("SELECT kind FROM animal", "SELECT kind FROM animal GROUP BY kind", False, True),
        ("SELECT count(kind) FROM animal", "SELECT count(DISTINCT kind) FROM animal", True, False),
        ("SELECT 2", "SELECT id FROM animal WHERE age > = 9", True, False),
        ("SELECT 'owl'", 'SELECT "owl"', True, True),
        ("SELECT 1", "SELECT id FROM animal", False, False),
        (EMPTY_RESULT, "SELECT 1 WHERE 0", True, True),
        (EMPTY_RESULT, "", False, False),
        (EMPTY_RESULT, "-- no idea", False, False),
        (EMPTY_RESULT, NO_ANSWER, False, False),
        (EMPTY_RESULT, "DELETE FROM animal", False, False),
        (EMPTY_RESULT, "SELECT '\0", False, False),
    ],
)
def test_each_benchmark_has_its_rules(spider, bird, gold, sql, by_spider, by_bird):
    assert score_query(spider, gold, sql).correct is by_spider
    assert score_query(bird, gold, sql).correct is by_bird


def test_a_timeout_is_incorrect_and_a_gold_failure_is_flagged(spider):
    assert "timed out" in score_query(spider, "SELECT 1", INFINITE_LOOP, timeout=0.02).reason
    assert score_query(spider, "SELECT nope", "SELECT nope")[::2] == (False, True)


def test_a_test_suite_rejects_a_coincidental_match(spider, tmp_path):
    suite = shutil.copytree(spider, tmp_path / "suite")
    other = shutil.copy(suite / "database/zoo/zoo.sqlite", suite / "database/zoo/a.sqlite")
    with closing(sqlite3.connect(other)) as connection:
        connection.executescript("DELETE FROM animal WHERE id = 1")
    gold = "SELECT count(*) FROM animal"
    assert score_query(spider, gold, "SELECT 3").correct
    assert not score_query(suite, gold, "SELECT 3").correct
    assert score_query(suite, gold, "SELECT count(id) FROM animal").correct
    assert open_dataset(suite).get_paths("zoo")[0].endswith("zoo.sqlite")


def test_score_accepts_predictions_for_the_sample_or_the_whole_split(
    run_command, spider, gold_queries, tmp_path
):
    path = tmp_path / "predictions.txt"
    path.write_text("\n".join(["", *gold_queries[1:]]))
    scores = json.loads(run_command("score", spider, path, "--format", "json").stdout)
    assert (scores["correct"], scores["total"], scores["verdicts"]) == (5, 6, [0, 1, 1, 1, 1, 1])
    assert "75.0%" in run_command("score", spider, path, "--exclude-db", "port").stdout
    path.write_text(f"{gold_queries[1]}\tport\r\n{gold_queries[3]}\tport\r\n\r\n")
    assert "100.0%" in run_command("score", spider, path, "--db", "port").stdout
    assert "2 lines, and there are 6" in run_command("score", spider, path, status=2).stderr
    assert "'pier'" in run_command("score", spider, path, "--db", "pier", status=2).stderr


def test_birds_json_must_match_the_questions(bird, tmp_path):
    dataset, path = open_dataset(bird / "dev"), tmp_path / "predictions.json"
    first = dataset.questions[:1]
    for key in ("100", "0"):
        path.write_text(json.dumps({key: "SELECT 3\t----- bird -----\tzoo"}))
        assert read_predictions(path, dataset, first) == ["SELECT 3"]
    for entries, message in [
        ({"100": "SELECT 3\t----- bird -----\tport"}, "about zoo, not port"),
        ({"7": "SELECT 3"}, "no prediction for question 100"),
        ({}, "has 0 predictions"),
    ]:
        path.write_text(json.dumps(entries))
        with pytest.raises(InputError, match=message):
            read_predictions(path, dataset, first)


def test_layouts(spider, bird, tmp_path):
    assert len(open_dataset(spider, "train").questions) == 6
    assert open_dataset(bird).questions[1].text == "How many ships are there? dev hint 1"
    (tmp_path / "other.jsonl").write_text('{"db_id": "zoo", "question": "几只？", "query": "x"}')
    assert open_dataset(spider, questions=tmp_path / "other.jsonl").questions[0].text == "几只？"
    shutil.copytree(spider / "database", tmp_path / "test_database")
    shutil.copy(spider / "dev.json", tmp_path / "test.json")
    assert "test_database" in open_dataset(tmp_path, "test").get_paths("zoo")[0]
    with pytest.raises(InputError, match="no databases"):
        open_dataset(tmp_path)


@given(st.integers(1, 6), st.integers(0, 3), st.integers())
def test_samples_with_one_seed_are_nested(spider, limit, increment, seed):
    dataset = open_dataset(spider)
    small, large = (dataset.select(limit=n, seed=seed) for n in (limit, limit + increment))
    assert len(small) == limit
    assert small == [question for question in large if question in small]


@pytest.mark.parametrize(
    ("sql", "level"),
    [
        ("SELECT a FROM t WHERE b = 1", "easy"),
        ("SELECT a FROM t WHERE b = 1 OR b = 2", "medium"),
        ("SELECT a FROM t GROUP BY a ORDER BY count(*) LIMIT 1", "hard"),
        ("SELECT a FROM t EXCEPT SELECT a FROM u", "hard"),
        ("SELECT count(*) FROM t WHERE a NOT IN (SELECT a FROM u)", "extra"),
        ("SELECT (", "unknown"),
    ],
)
def test_hardness(sql, level):
    assert classify_hardness(sql) == level


def test_statistics_match_known_values():
    assert Accuracy(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert Accuracy(0, 20).interval == pytest.approx((0, 0.1611), abs=1e-4)
    assert PairedTest(100, 1, 9).p_value == 22 / 1024
    assert PairedTest(9_000, 2_000, 2_000).p_value == PairedTest(5, 0, 0).p_value == 1
    assert PairedTest.from_verdicts({1: 1, 2: 0, 3: 1}, {1: 0, 2: 0, 4: 1}) == (2, 1, 0)


@pytest.mark.parametrize("name", ["gpt4", "gpt4_voting", "graphix"])
def test_the_official_scorers_verdicts_and_labels(run_command, data, read_json_lines, name):
    reference = read_json_lines(data / "reference" / "verdicts.jsonl")
    path = data / "reference" / f"predictions_{name}.txt"
    actual = json.loads(run_command("score", data / "spider", path, "--format", "json").stdout)
    assert actual["verdicts"] == [line[name] for line in reference]
    assert actual["hardness"] == [line["hardness"] for line in reference]
