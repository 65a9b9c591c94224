import json

import pytest


@pytest.mark.parametrize(
    ("model", "finish_reasons", "expected_limits", "expected_correct"),
    [
        ("gpt-4o", ["stop"], [1024], 1),
        ("gpt-4o", ["length", "stop"], [1024, 8192], 1),
        ("gpt-4o", ["length", "length"], [1024, 8192], 0),
        ("gpt-5-mini", ["length"], [8192], 0),
    ],
)
def test_a_truncated_result_is_requested_once_with_a_higher_limit(
    run,
    reply_with_gold,
    read_json_lines,
    tmp_path,
    model,
    finish_reasons,
    expected_limits,
    expected_correct,
):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    options = ["--model", model, "--limit", 1, "--batch-out", requests, "--format", "json"]
    run(*options)
    limits = []
    for finish_reason in finish_reasons:
        [line] = read_json_lines(requests)
        limits.append(line["body"].get("max_tokens") or line["body"]["max_completion_tokens"])
        choice = {
            "message": {"content": reply_with_gold(line["body"])},
            "finish_reason": finish_reason,
        }
        body = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        results.write_text(json.dumps({"custom_id": line["custom_id"], "response": {"body": body}}))
        assert "Not used" not in run(*options, "--batch-in", results).stderr
    summary = json.loads(run(*options, "--batch-in", results).stdout)
    assert (limits, read_json_lines(requests)) == (expected_limits, [])
    assert (summary["correct"], summary["usage"]["calls"]) == (expected_correct, len(limits))
    replies = read_json_lines(tmp_path / "run" / "replies.jsonl")
    assert summary["usage"]["cost"] == pytest.approx(sum(r["usage"]["cost"] for r in replies))
