"""Tool calls in a run: saved, replayed, and passed through Batch files."""

import json

from scripted import call_tools, failure

DESCRIBE = call_tools(("describe_table", {"table": "animal"}))
FAILING = "SELECT x FROM absent"


def test_tool_calls_are_replayed_from_the_log(
    run, server, reply_with_gold, read_json_lines, tmp_path
):
    rejection = failure(400, "This model does not support tools")
    server.set_script(FAILING, DESCRIBE, rejection, reply_with_gold)
    run("--limit", 1)
    (tmp_path / "run" / "records.jsonl").unlink()
    server.requests.clear()
    summary = json.loads(run("--limit", 1, "--format", "json").stdout)
    assert (summary["correct"], summary["usage"]["calls"], server.requests) == (1, 3, [])
    lines = read_json_lines(tmp_path / "run" / "replies.jsonl")
    assert ["tool_calls" in line["replies"][0] for line in lines] == [False, True, False]


def test_tool_calls_pass_through_batch_files(run, reply_with_gold, read_json_lines, tmp_path):
    requests, results = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    options = ["--limit", 1, "--batch-out", requests, "--format", "json"]
    bodies = [
        {"choices": [{"message": {"content": FAILING}}]},
        {"choices": [{"message": {"content": None, "tool_calls": DESCRIBE.tool_calls}}]},
        failure(400, "'tools' is not supported with this model.").body,
        None,
    ]
    run(*options)
    sent = []
    for body in bodies:
        [line] = read_json_lines(requests)
        sent.append(line["body"])
        body = body or {"choices": [{"message": {"content": reply_with_gold(line["body"])}}]}
        results.write_text(json.dumps({"custom_id": line["custom_id"], "response": {"body": body}}))
        output = run(*options, "--batch-in", results).stdout
    assert ["tools" in body for body in sent] == [False, True, True, False]
    assert "-- describe_table('animal')" in sent[-1]["messages"][-1]["content"]
    assert json.loads(output)["correct"] == 1
