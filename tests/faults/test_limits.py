"""Each stated limit, from both sides, in a process whose memory and CPU time are capped."""

import sys

import pytest

from dail_sql.limits import MAX_KNOWLEDGE_BYTES, MAX_QUESTION_LENGTH, MAX_SQL_BYTES, MAX_SQL_DEPTH

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")

RLIMITS = {"AS": 1_500 * 2**20, "CPU": 30}
UNBOUNDED_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def build_nested_query(depth):
    return "SELECT " + "(" * depth + "1" + ")" * depth


def build_list_query(size):
    return ("SELECT 1 IN (" + "1," * size)[: size - 2].rstrip(",") + ")"


@pytest.mark.parametrize(
    ("sql", "options", "error"),
    [
        pytest.param(build_list_query(MAX_SQL_BYTES), (), None, id="longest"),
        pytest.param(build_list_query(MAX_SQL_BYTES + 10), (), "100 KB", id="too long"),
        pytest.param(build_nested_query(MAX_SQL_DEPTH - 10), (), None, id="deep"),
        pytest.param(build_nested_query(40_000), (), "100 deep", id="too deep"),
        pytest.param(
            "SELECT 1 FROM towns" + " JOIN towns" * 40, (), "parsing exceeded", id="many joins"
        ),
        pytest.param(
            "SELECT " + "date(" * 40 + "1" + ")" * 40, (), "parsing exceeded", id="many types"
        ),
        pytest.param(UNBOUNDED_QUERY.format("i"), (), None, id="unbounded rows, truncated"),
        pytest.param(
            UNBOUNDED_QUERY.format("max(i)"), ("--timeout", 0.2), "timed out", id="unbounded"
        ),
        pytest.param(UNBOUNDED_QUERY.format("zeroblob(999999)"), (), "100 MB", id="large rows"),
        pytest.param("SELECT zeroblob(200000000)", (), "100 MB", id="a large cell"),
        pytest.param("SELECT " + ",".join(["zeroblob(99000000)"] * 50), (), "100 MB", id="wide"),
    ],
)
def test_query_limits(command, towns, sql, options, error):
    answer = command("sql", towns, sql, "--format", "json", *options, **RLIMITS).json
    assert error in answer["error"] if error else answer["rows"]


def test_a_failed_export_prints_nothing(command, towns):
    sql = UNBOUNDED_QUERY.format("zeroblob(500)")
    result = command("sql", towns, sql, "--format", "csv", "--timeout", 0.5, **RLIMITS)
    assert (result.status, result.output) == (1, "")
    assert "timed out" in result.errors


@pytest.mark.parametrize("word", ["graz ", "城"])
def test_the_longest_question(command, towns, word):
    question = (word * MAX_QUESTION_LENGTH)[:MAX_QUESTION_LENGTH]
    options = ("--dry-run", "--model", "gpt-4o", "--max-prompt-tokens", 30_000, "-k", 0)
    assert command("ask", towns, question, *options, **RLIMITS).status == 0
    assert "10,000 characters" in command("ask", towns, f"{question}?", *options, **RLIMITS).errors


def test_a_knowledge_file_past_its_limit_is_not_read(command, towns, tmp_path):
    with (tmp_path / "large.yaml").open("wb") as file:
        file.truncate(100 * MAX_KNOWLEDGE_BYTES)
    result = command("examples", "list", towns, "--knowledge", file.name, **RLIMITS)
    assert (result.status, "50 MB" in result.errors) == (2, True)
