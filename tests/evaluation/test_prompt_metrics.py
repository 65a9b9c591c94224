import json

import pytest


@pytest.fixture
def prompts(run_command, spider, pool):
    options = ["--pool", pool, "--model", "gpt-4", "--embedder", "ngrams", "--format", "json"]
    return lambda *extra_options: json.loads(
        run_command("prompts", spider, *options, *extra_options).stdout
    )


def test_prompts_are_those_that_a_run_sends(prompts, run, server, read_json_lines, tmp_path):
    summary = prompts("--out", tmp_path / "prompts.jsonl")
    lines = read_json_lines(tmp_path / "prompts.jsonl")
    run()
    sent = {"\n\n".join(m["content"] for m in request["messages"]) for request in server.requests}
    assert {line["prompt"] for line in lines} == sent
    assert all(e["sql"] in line["prompt"] for line in lines for e in line["examples"])
    tokens = sum(line["prompt_tokens"] for line in lines)
    assert summary["mean_prompt_tokens"] == pytest.approx(tokens / 6, abs=1e-3)
    assert summary["cost"] == pytest.approx(tokens * 0.03e-3 + 6 * 50 * 0.06e-3)


def test_quality_is_similarity_to_the_gold_skeleton(prompts, gold_queries, tmp_path):
    first = prompts("--preset", "paper", "-k", 1)
    assert first["first_pass"]
    (tmp_path / "drafts.txt").write_text("\n".join(gold_queries))
    second = prompts("--preset", "paper", "-k", 1, "--drafts", tmp_path / "drafts.txt")
    assert (second["example_quality"], second["gold_skeleton_shown"]) == (1, 1)
    assert not second["first_pass"]
    assert second["cost"] < first["cost"] * 0.6
    none, some = prompts("--sweep", "k=0,4")["recipes"]
    assert none["example_quality"] is None
    assert 0 < some["example_quality"] < some["best_example_similarity"]


def test_training_questions_see_only_other_databases(prompts, read_json_lines, tmp_path):
    prompts("--split", "train", "--out", tmp_path / "prompts.jsonl")
    lines = read_json_lines(tmp_path / "prompts.jsonl")
    pairs = {(line["db_id"], example["db_id"]) for line in lines for example in line["examples"]}
    assert pairs == {("farm", "port"), ("port", "farm")}


def test_a_budget_that_fits_no_question_is_an_input_error(run_command, spider):
    options = ["--model", "gpt-4", "-k", 0, "--max-prompt-tokens", 5]
    assert "budget" in run_command("prompts", spider, *options, status=2).stderr
