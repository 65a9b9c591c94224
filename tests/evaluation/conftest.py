"""A synthetic benchmark, in Spider's layout and in BIRD's."""

import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from dail_sql.cli import dail

DATABASES = {
    "zoo": """CREATE TABLE animal (id INTEGER PRIMARY KEY, name TEXT, kind TEXT, age INTEGER);
        INSERT INTO animal VALUES (1, 'Ada', 'owl', 3), (2, 'Bo', 'owl', 9), (3, 'Cy', 'yak', 5)""",
    "port": """CREATE TABLE ship (id INTEGER PRIMARY KEY, name TEXT, tons INTEGER);
        INSERT INTO ship VALUES (1, 'Gull', 40), (2, 'Tern', 75)""",
    "farm": """CREATE TABLE field (id INTEGER PRIMARY KEY, crop TEXT, acres INTEGER);
        INSERT INTO field VALUES (1, 'rye', 4), (2, 'oat', 11)""",
}
DEV = [
    ("zoo", "How many animals are there?", "SELECT count(*) FROM animal"),
    ("port", "How many ships are there?", "SELECT count(*) FROM ship"),
    ("zoo", "List the names of animals by age.", "SELECT name FROM animal ORDER BY age"),
    ("port", "Which ships weigh over 50 tons?", "SELECT name, tons FROM ship WHERE tons > 50"),
    ("zoo", "Which animals are older than 99?", "SELECT name FROM animal WHERE age > 99"),
    ("zoo", "List the kinds of animals.", "SELECT DISTINCT kind FROM animal"),
]
TRAIN = [
    ("farm", "How many fields are there?", "SELECT count(*) FROM field"),
    ("farm", "List the crops of fields by acres.", "SELECT crop FROM field ORDER BY acres"),
    ("farm", "Which fields are over 5 acres?", "SELECT crop FROM field WHERE acres > 5"),
    ("farm", "List the crops.", "SELECT DISTINCT crop FROM field"),
    ("farm", "Who owns each field?", "SELECT owner FROM field"),
    ("port", "What is the total tonnage?", "SELECT sum(tons) FROM ship"),
]


def write_databases(directory):
    for name, script in DATABASES.items():
        (directory / name).mkdir(parents=True)
        with closing(sqlite3.connect(directory / name / f"{name}.sqlite")) as connection:
            connection.executescript(script)


@pytest.fixture(scope="session")
def spider(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "spider"
    write_databases(root / "database")
    for name, rows in {"dev": DEV, "train_spider": TRAIN[:5], "train_others": TRAIN[5:]}.items():
        # As released, `sql` holds a syntax tree.
        items = [{"db_id": d, "question": q, "query": sql, "sql": {}} for d, q, sql in rows]
        (root / f"{name}.json").write_text(json.dumps(items))
    return root


@pytest.fixture(scope="session")
def bird(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "bird"
    for split, rows in {"dev": DEV, "train": TRAIN}.items():
        write_databases(root / split / f"{split}_databases")
        items = [
            {"question_id": 100 + i, "db_id": d, "question": q, "SQL": sql}
            | {"evidence": f"{split} hint {i}", "difficulty": ("simple", "moderate")[i % 2]}
            for i, (d, q, sql) in enumerate(rows)
        ]
        (root / split / f"{split}.json").write_text(json.dumps(items))
    return root


@pytest.fixture(scope="session")
def gold_queries():
    return [sql for _, _, sql in DEV]


@pytest.fixture(scope="session")
def reply_with_gold():
    """A scripted reply that answers each dev question with its gold query."""

    def answer(request):
        text = "\n".join(message["content"] for message in request["messages"])
        return max(DEV, key=lambda row: text.rfind(row[1]))[2]

    return answer


@pytest.fixture(scope="session")
def run_command():
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(dail, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def pool(spider, run_command, tmp_path_factory):
    path = tmp_path_factory.mktemp("pool") / "train.pool"
    run_command("pool", "build", spider, "--out", path)
    return path


@pytest.fixture
def run_arguments(spider, pool, server, reply_with_gold, tmp_path):
    server.set_script(reply_with_gold)
    model = ["--model", "gpt-4", "--base-url", server.url, "--embedder", "ngrams"]
    return ["run", spider, "--out", tmp_path / "run", "--pool", pool, *model]


@pytest.fixture
def run(run_command, run_arguments):
    return lambda *options, status=0: run_command(*run_arguments, *options, status=status)


@pytest.fixture(scope="session")
def read_json_lines():
    return lambda path: [json.loads(line) for line in path.read_text().splitlines()]
