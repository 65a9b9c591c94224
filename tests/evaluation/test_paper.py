import json
import shutil
from pathlib import Path

import pytest
from scripted import failure

FIRST_PASS = Path(
    "dataset/process/SPIDER-TEST_SQL_9-SHOT_EUCDISQUESTIONMASK_QA-EXAMPLE_CTX-200_ANS-4096"
)
ZERO_SHOT = Path("dataset/process/SPIDER-TEST_SQL_0-SHOT_CTX-200_ANS-2048")
RESULTS = "RESULTS_MODEL-gpt-4.txt"
GENERATE = (
    "generate-question --data_type spider --split test --tokenizer gpt-3.5-turbo "
    "--max_seq_len 4096 --prompt_repr SQL --k_shot 9 --example_type QA --selector_type"
)


@pytest.fixture
def paper(run_command, spider, bird, server, reply_with_gold, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("DAIL_EMBEDDER", "ngrams")
    shutil.copytree(spider, "dataset/spider")
    shutil.copytree(bird, "dataset/bird")
    server.set_script(lambda request: reply_with_gold(request).removeprefix("SELECT "))
    return lambda line, status=0: run_command("paper", *line.split(), status=status)


def read_lines(path):
    return path.read_text().splitlines()


def test_the_published_recipe(paper, server, gold_queries):
    paper("preprocess")
    paper(f"{GENERATE} EUCDISQUESTIONMASK")
    document = json.loads((FIRST_PASS / "questions.json").read_text())
    first = document["questions"][0]
    assert (first["response"], first["n_examples"]) == ("count(*) FROM animal", 6)
    first["prompt"] = f"Edited. {first['prompt']}"
    (FIRST_PASS / "questions.json").write_text(json.dumps(document))

    paper(f"ask-llm --openai_api_key sk-own --model gpt-4 --question {FIRST_PASS}")
    sent = sorted(request["messages"][0]["content"] for request in server.requests)
    assert sent == sorted(question["prompt"] for question in document["questions"])
    assert server.headers[0]["authorization"] == "Bearer sk-own"
    assert read_lines(FIRST_PASS / RESULTS) == gold_queries
    assert {path.name for path in FIRST_PASS.iterdir()} == {"questions.json", RESULTS}

    assert "--pre_test_result" in paper(f"{GENERATE} EUCDISMASKPRESKLSIMTHR", 2).stderr
    paper(f"{GENERATE} EUCDISMASKPRESKLSIMTHR --pre_test_result {FIRST_PASS / RESULTS}")
    second = str(FIRST_PASS).replace("EUCDISQUESTIONMASK", "EUCDISMASKPRESKLSIMTHR")
    paper(f"ask-llm --model gpt-4 --question {second} --n 1")
    assert read_lines(Path(second, RESULTS)) == gold_queries


def test_votes_ranges_and_mini_indexes(paper, server, gold_queries):
    paper("generate-question")
    ask = f"ask-llm --model gpt-4 --question {ZERO_SHOT}"
    paper(f"{ask} --n 1 --end_index 2")
    for _ in range(2):
        paper(f"{ask} --n 1 --start_index 2")
        assert read_lines(ZERO_SHOT / RESULTS) == gold_queries

    Path("mini.json").write_text("[0]")
    server.set_script("SELECT nope", "SELECT 7", "SELECT 3", gold_queries[0], "SELECT 8")
    paper(f"{ask} --temperature 1.0 --db_dir dataset/spider/database --mini_index_path mini.json")
    assert read_lines(ZERO_SHOT / "RESULTS_MODEL-gpt-4_MINI.txt") == ["SELECT 3"]
    Path("mini.json").write_text("[6]")
    paper(f"{ask} --mini_index_path mini.json", 2)


def test_an_interrupted_ask_resumes(paper, server, reply_with_gold, gold_queries):
    paper("generate-question")
    ask = f"ask-llm --model gpt-4 --question {ZERO_SHOT} --n 1 --concurrency 1"
    server.set_script(reply_with_gold, reply_with_gold, failure(402), reply_with_gold)
    paper(ask, 1)
    paper(ask)
    assert (read_lines(ZERO_SHOT / RESULTS), len(server.requests)) == (gold_queries, 7)


def test_bird_and_realistic(paper, gold_queries):
    paper("preprocess --data_type bird --data_dir ./dataset/bird")
    paper("generate-question --data_type bird --k_shot 7")
    (directory,) = Path("dataset/process").glob("BIRD-TEST_SQL_7-SHOT_*")
    paper(f"ask-llm --model gpt-4 --question {directory} --db_dir ./dataset/bird/database")
    paper(
        f"to-bird-output --dail_output {directory / RESULTS} --bird_dev dataset/bird/dev/dev.json"
    )
    written = json.loads((directory / RESULTS).with_suffix(".json").read_text())
    assert written["100"] == f"{gold_queries[0]}\t----- bird -----\tzoo"

    Path("dataset/spider_realistic").mkdir()
    Path("dataset/spider_realistic/spider-realistic.json").write_text(
        json.dumps([{"db_id": "zoo", "question": "Head count?", "query": gold_queries[0]}])
    )
    paper("generate-question --data_type realistic --k_shot 1")
    (path,) = Path("dataset/process").glob("REALISTIC-TEST_*/questions.json")
    assert "Head count?" in path.read_text()
