import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from dail_sql import Dail

COUNT_SQL = "SELECT count(*) FROM products"
COUNTRIES_SQL = "SELECT DISTINCT country FROM customers"
SOURCES = {
    "a.csv": f"Question;SQL Query\nHow many?;{COUNT_SQL}\nWipe;DELETE FROM orders\n",
    "a.jsonl": f'{{"question": "How many?", "sql": "{COUNT_SQL}"}}\n\n{{"question": "No SQL"}}\n',
    "a.sql": f"-- How many?\n{COUNT_SQL}; -- Not a question.\nSELECT ';';\n",
    "vanna.csv": "id,question,content,training_data_type\n"
    f"1-sql,How many?,{COUNT_SQL},sql\n2-sql,Bad,SELECT x,sql\n3-ddl,,CREATE TABLE t (a),ddl\n"
    "4-doc,,Prices are in euros.,documentation\n",
}


def test_add_list_check_and_remove(run_command):
    assert (
        run_command("examples", "add", "demo", "How many?", COUNT_SQL, "--note", "All.").exit_code
        == 0
    )
    assert run_command("examples", "add", "demo", "Wipe", "DROP TABLE orders").exit_code == 1
    examples = json.loads(run_command("examples", "list", "demo", "--format", "json").stdout)
    assert examples == [{"question": "How many?", "sql": COUNT_SQL, "note": "All."}]
    assert run_command("examples", "check", "demo").exit_code == 0
    failed_check = run_command("examples", "check", "demo", "--exclude", "products")
    assert (failed_check.exit_code, "line 3: How many?" in failed_check.stdout) == (1, True)
    assert [run_command("examples", "remove", "demo", "how many").exit_code for _ in range(2)] == [
        0,
        2,
    ]


@pytest.mark.parametrize("name", SOURCES)
def test_import_saves_valid_rows_and_reports_invalid_rows(run_command, shop, tmp_path, name):
    (tmp_path / name).write_text(SOURCES[name])
    result = run_command("examples", "import", "demo", tmp_path / name)
    assert (result.exit_code, result.stderr.count(" is rejected")) == (1, 1)
    assert " 3 is rejected" in result.stderr
    assert shop.examples() == (("How many?", COUNT_SQL, ""),)
    assert shop.knowledge().notes == (("Prices are in euros.",) if name == "vanna.csv" else ())


def test_a_rejection_has_stable_json_keys(run_command, tmp_path):
    (source := tmp_path / "a.sql").write_text("SELECT 1;")
    result = run_command("examples", "import", "demo", source, "--format", "json")
    assert json.loads(result.stdout)["rejected"][0].keys() == {"place", "reason"}


def test_import_reads_a_workbook_and_a_data_frame(shop, tmp_path):
    import pandas

    frame = pandas.DataFrame({"question": ["One", "Two"], "content": ["SELECT 1", "SELECT 2"]})
    frame.to_json(tmp_path / "a.json")
    frame.to_excel(tmp_path / "a.xlsx")
    for name in ("a.json", "a.xlsx"):
        assert shop.import_examples(tmp_path / name).examples == 2
    assert [example.sql for example in shop.examples()] == ["SELECT 1", "SELECT 2"]


def test_bird_descriptions_do_not_overwrite_existing_ones(shop, path, tmp_path):
    path.write_text("tables:\n  Products:\n    columns:\n      name: Existing.  # Keep.\n")
    (directory := tmp_path / "database_description").mkdir()
    (directory / "products.csv").write_text(
        "original_column_name,column_name,column_description,data_format,value_description\n"
        "name,label,Imported.,text,\nprice,,The price,real,In euros\ngone,,Gone,text,\n"
    )
    assert len(shop.import_examples(directory).rejected) == 1
    text = shop.prompt("The label of each product").text
    assert "name /* Existing. */" in text
    assert "The price; In euros" in text
    assert '"label" means products.name' in text
    assert "# Keep." in path.read_text()


@pytest.mark.parametrize("extension", ["csv", "json", "jsonl", "sql"])
def test_an_export_can_be_imported(shop, tmp_path, extension):
    shop.add_example('=1+1, "客户"; ok?', "SELECT 'a;b',\n  2", "A note: kept.")
    shop.add_example("Two", COUNT_SQL)
    shop.export_examples(tmp_path / f"a.{extension}")
    other = Dail("demo", knowledge=tmp_path / "other.yaml")
    other.import_examples(tmp_path / f"a.{extension}")
    assert other.examples() == shop.examples()


def test_explain_writes_to_stderr(run_command):
    plain = run_command("ask", "demo", "Customers in Germany", "--explain")
    assert "Germany (value): customers.country" in plain.stderr
    assert "Masked" not in plain.stdout
    output = json.loads(
        run_command("ask", "demo", "Customers", "--explain", "--format", "json").stdout
    )
    assert output["explain"]["masked"] == "<mask>"


def test_chat_follows_up_edits_saves_and_exports(run_command, server, shop, tmp_path):
    server.set_script(COUNT_SQL)
    edited_sql, csv_path = "SELECT name FROM products", tmp_path / "rows.csv"
    lines = [
        "How many products?",
        "list them",
        f"/edit {edited_sql}",
        "/save",
        "/save All products",
    ]
    lines += [
        f"/export {csv_path}",
        "now by price",
        "/explain",
        "/new",
        "Hello",
        "/help",
        "/tables",
    ]
    result = run_command("chat", "demo", "--max-rows", 2, input="\n".join(lines))
    prompts = [request["messages"][-1]["content"] for request in server.requests]
    assert f"How many products?\n{COUNT_SQL};\nQuestion: list them\n{edited_sql};" in prompts[2]
    assert "list them" not in prompts[3]
    assert result.stderr.count("Error:") == result.stderr.count("say it in full") == 1
    assert shop.examples() == (("All products", edited_sql, ""),)
    assert len(list(csv.reader(csv_path.read_text().splitlines()))) == 25


def test_a_custom_run_respects_distinct_and_holds_out_each_saved_answer(
    run_command, server, shop, path, tmp_path
):
    shop.add_example("How many products?", COUNT_SQL)
    shop.add_example("Countries of customers", COUNTRIES_SQL)
    server.set_script(
        lambda r: (
            COUNT_SQL
            if r["messages"][-1]["content"].endswith("?")
            else "SELECT country FROM customers"
        )
    )
    command = ("run", "demo", "--questions", path, "--out", tmp_path / "run", "--format", "json")
    result = run_command(*command, "--fail-under", "50")
    assert (result.exit_code, json.loads(result.stdout)["correct"]) == (0, 1)
    assert not any(sql in json.dumps(server.requests) for sql in (COUNT_SQL + ";", COUNTRIES_SQL))
    assert run_command(*command, "--fail-under", "0.6").exit_code == 1
    assert run_command("report", tmp_path / "run", "--fail-under", "60%").exit_code == 1
    assert len(server.requests) == 2
    path.write_text(path.read_text() + "notes: [Prices are in euros.]\n")
    assert "knowledge was" in run_command(*command).stderr


def test_the_benchmark_of_team_examples_resumes_and_shares_no_query(server, make_sqlite, tmp_path):
    (tmp_path / "dev_databases" / "t").mkdir(parents=True)
    make_sqlite("CREATE TABLE t (a); INSERT INTO t VALUES (1)", "dev_databases/t/t.sqlite")
    questions = [
        {"db_id": "t", "question": f"Row {n} of t", "SQL": f"SELECT a + {n // 2} FROM t"}
        for n in range(6)
    ]
    (tmp_path / "dev.json").write_text(json.dumps(questions))
    script = Path(__file__).parents[2] / "benchmarks" / "team_examples.py"
    command = [sys.executable, script, tmp_path, "t", "--out", tmp_path / "out", "--sizes", "2"]
    for _ in range(2):
        subprocess.run([*command, "--model", "x", "--base-url", server.url], check=True)
    tests = json.loads((tmp_path / "out" / "questions.json").read_text())
    assert len(tests) == len(server.requests) == 2
    assert "on this database" in json.dumps(server.requests)
    assert tests[0]["sql"] not in json.dumps(server.requests)
