"""Each model server fault ends in correct rows or one clear error."""

import json

import pytest
from click.testing import CliRunner
from scripted import Scripted, failure

from dail_sql.cli import dail
from dail_sql.models.openai import client

CORRECT_SQL = "SELECT count(*) FROM towns"
TRANSIENT_FAULTS = {
    "429": (failure(429, "Slow down"), "Slow down"),
    "500": (Scripted(status=500, body=b"<h1>Oops</h1>"), "HTTP 500"),
    "disconnect": (Scripted(CORRECT_SQL, hang_up=True), "closed the connection"),
}
PERMANENT_FAULTS = {
    "binary data": (Scripted(body=b"\x00\xff<html>"), "not JSON"),
    "truncated JSON": (Scripted(body=b'{"choices": [{"message": {"content": "SEL'), "not JSON"),
    "other JSON": (Scripted(body={"choices": [3]}), "no answer"),
    "truncated query": (Scripted("SELECT name FROM towns", finish_reason="length"), "cut off"),
    "an empty reply": (Scripted(None), "empty"),
    "timeout": (Scripted(CORRECT_SQL, delay=30), "timed out"),
}


@pytest.fixture
def ask(server, towns, monkeypatch):
    monkeypatch.setattr(client, "INITIAL_RETRY_DELAY", 0.001)
    monkeypatch.setattr(client, "REPLY_TIMEOUT", 2)

    def run_ask(*script):
        server.set_script(*script)
        options = ["--model", "gpt-4o", "--base-url", server.url, "--format", "json", "-k", "0"]
        arguments = ["ask", str(towns), "How many towns are there?", *options]
        result = CliRunner().invoke(dail, arguments, catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    return run_ask


def test_consecutive_transient_faults_are_retried(ask):
    status, answer = ask(*(reply for reply, _ in TRANSIENT_FAULTS.values()), CORRECT_SQL)
    assert (status, answer["rows"], answer["usage"]["calls"]) == (0, [[2]], 1)


@pytest.mark.parametrize("fault", [*TRANSIENT_FAULTS, *PERMANENT_FAULTS])
def test_a_persistent_fault_reports_its_cause_and_no_rows(ask, server, fault):
    reply, cause = (TRANSIENT_FAULTS | PERMANENT_FAULTS)[fault]
    status, answer = ask(reply)
    assert (status, answer["rows"]) == (1, None)
    assert cause in answer["error"]
    expected_count = 5 if fault in TRANSIENT_FAULTS else 2 if fault == "truncated query" else 1
    assert len(server.requests) == expected_count
