import csv
import io
import json
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner
from scripted import Scripted

from dail_sql.cli import dail

ANSWER_KEYS = {
    "question",
    "sql",
    "columns",
    "rows",
    "truncated",
    "examples",
    "prompt",
    "usage",
    "error",
}
ENDLESS_QUERY = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
)


def run_cli(*arguments, **options):
    return CliRunner().invoke(dail, arguments, catch_exceptions=False, **options)


@pytest.fixture
def model_options(server):
    server.set_script("SELECT name FROM customers WHERE id = 1")
    return "--model", "gpt-4o", "--base-url", server.url


def test_ask_prints_sql_and_rows_to_stdout_and_notices_to_stderr(model_options):
    result = run_cli("ask", "demo", "Who came first?", *model_options)
    assert result.exit_code == 0
    assert result.stdout.startswith("SELECT name")
    assert "Falcão" in result.stdout
    assert "tokens" in result.stderr
    assert "tokens" not in result.stdout


def test_a_dry_run_calls_no_model(model_options, server):
    answer = json.loads(
        run_cli("ask", "demo", "Who?", "--dry-run", "--format", "json", *model_options).stdout
    )
    assert ANSWER_KEYS - answer.keys() == {"sql", "rows"}
    assert answer["usage"]["prompt_tokens"] > 100
    assert answer["usage"]["cost"] > 0
    assert all(example["sql"] in answer["prompt"] for example in answer["examples"])
    assert not server.requests


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("ask", "typo.db", "Who?"), 2, "typo.db"),
        (("ask", "demo", ""), 2, "empty"),
        (("ask", "demo", "Who?", "--votes", "many"), 2, "--votes"),
        (("ask", "demo", "Who?", "--pool", "nowhere"), 2, "no pool"),
        (("sql", "demo", "DROP TABLE orders"), 1, "read-only"),
        (("sql", "demo", "SELECT nothing_here"), 1, "no such column"),
    ],
)
def test_a_failure_is_one_message_and_one_object(arguments, status, message):
    result = run_cli(*arguments, "--format", "json")
    answer = json.loads(result.stdout)
    assert result.exit_code == status
    assert answer.keys() >= ANSWER_KEYS
    assert message in answer["error"]
    assert message in result.stderr


def test_json_is_strict():
    result = run_cli("sql", "demo", "SELECT 9e999, x'00ff', NULL, 1.5", "--format", "json")
    assert json.loads(result.stdout, parse_constant=pytest.fail)["rows"] == [
        ["Infinity", "00ff", None, 1.5]
    ]


def test_csv_is_complete_and_escapes_formulas():
    sql = """SELECT '=1+1' AS "@a", -2 AS n, 'x,"y' AS t FROM order_items"""
    rows = list(csv.reader(io.StringIO(run_cli("sql", "demo", sql, "--format", "csv").stdout)))
    assert rows[:2] == [["'@a", "n", "t"], ["'=1+1", "-2", 'x,"y']]
    assert len(rows) > 1_001


def test_ask_exports_the_rows_past_max_rows(model_options, server):
    server.set_script("SELECT id FROM products")
    result = run_cli(
        "ask", "demo", "Which products?", "--format", "csv", "--max-rows", "2", *model_options
    )
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 25)
    assert "24 rows" in result.stderr
    assert "Cut at" not in result.stderr


def test_a_table_reports_truncation_and_escapes_markup():
    result = run_cli("sql", "demo", "SELECT '[red]' || char(27) FROM orders", "--max-rows", "2")
    assert result.stdout.count(r"[red]\x1b") == 2
    assert "Cut at 2 rows" in result.stderr


def test_a_flag_overrides_a_variable_which_overrides_the_config_file(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('max-rows = 1\nformat = "json"\nmodel = "any"')

    def count_rows(*flags, **variables):
        result = run_cli(
            "sql",
            "demo",
            "SELECT * FROM orders",
            *flags,
            env={"DAIL_CONFIG": str(config), **variables},
        )
        return len(json.loads(result.stdout)["rows"]) if result.stdout else result.stderr

    assert (
        count_rows(),
        count_rows(DAIL_MAX_ROWS="2"),
        count_rows("--max-rows", "3", DAIL_MAX_ROWS="2"),
    ) == (
        1,
        2,
        3,
    )
    config.write_text("max_rowz = 1")
    assert "'max_rowz'" in count_rows()


def test_skeleton_reads_stdin_and_compares_queries():
    lines = "SELECT a FROM t JOIN u ON t.i = u.i\n\nSELECT 1\n"
    assert run_cli("skeleton", input=lines).stdout == "select _ from _ join _\n\nselect _\n"
    against = run_cli(
        "skeleton", "SELECT a FROM t", "--against", "SELECT a FROM t WHERE b", "--db", "demo"
    )
    assert against.stdout == "0.667\n"


def test_help_imports_nothing_heavy():
    code = (
        "import sys, dail_sql.cli; print({'sqlglot', 'numpy', 'openai', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ctrl_c_ends_with_one_line(model_options, server):
    server.set_script(Scripted("SELECT 1", delay=20))
    command = [sys.executable, "-m", "dail_sql", "ask", "demo", "Who?", "-k", "0", *model_options]

    def handle_ctrl_c():  # A shell's background jobs inherit SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=handle_ctrl_c
    ) as process:
        while not server.requests and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1].strip(), process.returncode) == ("Interrupted.", 130)


@pytest.mark.parametrize("cell", ["''", "NULL", "'  '", "'城'", "'x' || char(10) || 'y'"])
def test_a_table_keeps_each_rows_cells_on_one_line(cell):
    sql = f"SELECT 1, {cell}, 'one' UNION ALL SELECT 2, 'b', 'two' UNION ALL SELECT 3, {cell}, ''"
    lines = [line.split() for line in run_cli("sql", "demo", sql).stdout.splitlines()[2:]]
    assert [line[0] for line in lines if line != ["y"]] == ["1", "2", "3"]
    assert lines[0][-1] == "one"
    assert ["2", "b", "two"] in lines


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        (("sql", "demo", ENDLESS_QUERY, "--timeout", "0.05"), "--timeout"),
        (("sql", "demo", "SELECT 1", "--date-format", "%d"), "--date-format"),
        (
            ("ask", "demo", "Who?", "--dry-run", "--model", "gpt-4o", "--max-prompt-tokens", "20"),
            "--max-prompt-tokens",
        ),
    ],
)
def test_an_error_names_the_flag(arguments, flag):
    result = run_cli(*arguments, "--format", "json")
    for message in (json.loads(result.stdout)["error"], result.stderr):
        assert flag in message
        assert "`" not in message


def test_an_explanation_and_chat_name_the_flag(model_options, server):
    server.set_script(ENDLESS_QUERY)
    result = run_cli(
        "chat", "demo", "--timeout", "0.05", "--explain", *model_options, input="Count?\n"
    )
    lines = [line for line in result.stderr.splitlines() if "timeout" in line]
    assert len(lines) >= 2
    assert all("--timeout" in line for line in lines)


def test_an_engine_error_keeps_a_name_in_backticks():
    result = run_cli("sql", "demo", "SELECT orders.[`timeout`] FROM orders")
    assert "`timeout`" in result.stderr


def test_a_logged_notice_names_the_flag(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("n\n" + "1\n" * 50 + "one\n")
    command = [sys.executable, "-m", "dail_sql", "sql", path, "SELECT count(*) FROM t"]
    assert "--date-format" in subprocess.run(command, capture_output=True, text=True).stderr
