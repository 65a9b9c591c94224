"""Runs each line of cases/regressions/answers.jsonl through the command line."""

import json
from decimal import Decimal, InvalidOperation
from pathlib import Path

import pytest
from click.testing import CliRunner
from servers import create_file_database

from dail_sql.cli import dail

CASE_DIRECTORY = Path(__file__).parents[1] / "cases" / "regressions"
CASES = list(map(json.loads, (CASE_DIRECTORY / "answers.jsonl").read_text("utf-8").splitlines()))


def normalize_cell(cell):
    try:
        return str(Decimal(str(cell)).normalize())
    except InvalidOperation:
        return str(cell)


def normalize_rows(rows):
    return sorted(list(map(normalize_cell, row)) for row in rows)


def create_database(case, request, tmp_path):
    if case["engine"] == "file":
        return str(CASE_DIRECTORY / case["database"])
    script = case.get("setup") or (CASE_DIRECTORY / case["database"]).read_text("utf-8")
    if case["engine"] in ("sqlite", "duckdb"):
        return create_file_database(case["engine"], tmp_path, script).url
    return request.getfixturevalue(case["engine"]).create_database(script).url


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}: {case['args'][1][:40]}")
def test_regression_case(case, request, tmp_path, server):
    command, *arguments = case["args"]
    if "replies" in case:
        server.set_script(*case["replies"])
        arguments += ["--model", "scripted", "--base-url", server.url]
    location = create_database(case, request, tmp_path)
    result = CliRunner().invoke(dail, [command, location, *arguments, "--format", "json"])
    answer = json.loads(result.stdout)
    sent = "\n".join(m["content"] for call in server.requests for m in call["messages"])
    if "not_shown" not in case:
        assert (answer["error"] is not None) == case.get("refused", False), answer["error"]
    if "rows" in case:
        assert normalize_rows(answer["rows"]) == normalize_rows(case["rows"])
    assert [text for text in case.get("sent", ()) if text not in sent] == []
    assert [text for text in case.get("not_sent", ()) if text in sent] == []
    assert [text for text in case.get("not_shown", ()) if text in result.output] == []
