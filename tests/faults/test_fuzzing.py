"""Mutated SQL, replies and files: no crash, and no write gets through.

These run a few hundred cases. `pytest --hypothesis-profile long` runs thousands of new ones.
"""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from dail_sql import Dail, DailError
from dail_sql.databases import open_database
from dail_sql.examples.pairs import read_pairs
from dail_sql.knowledge.importers import read_import_rows
from dail_sql.knowledge.store import read_knowledge
from dail_sql.models import Completion, ModelCapabilities, Reply, Usage
from dail_sql.sql.extraction import extract_sql
from dail_sql.sql.guard import guard_query
from dail_sql.sql.skeleton import build_skeleton

DIALECTS = st.sampled_from(["sqlite", "postgres", "mysql", "duckdb"])
STATEMENTS = (
    "SELECT a, count(*) FROM t WHERE b = 'x' GROUP BY a ORDER BY 2 DESC LIMIT 3",
    'WITH c AS (SELECT "a" FROM t) SELECT * FROM c JOIN t USING (a) UNION SELECT 1, 2',
    "SELECT CASE WHEN a IN (SELECT max(x.a) FROM t AS x) THEN CAST(b AS TEXT) END FROM t",
    "SELECT u.c, sum(t.a) OVER (PARTITION BY b) FROM t LEFT JOIN u ON u.a = t.a WHERE c LIKE 'y%'",
    "SELECT 1; DELETE FROM t",
    "WITH c AS (SELECT 1) INSERT INTO t SELECT a, b FROM t RETURNING a",
    "WITH c AS (SELECT 1) UPDATE t SET a = 2",
    "WITH c AS (SELECT 1) REPLACE INTO t VALUES (1, 2)",
    "CREATE TABLE v AS SELECT * FROM t",
    "PRAGMA user_version = 7",
)
SQL_TOKENS = [
    *"; ' \" ` [ ] ( ) , . * -- /* */ /*! # \\ $$ $a$ :: := @ % { } E' x' 1e 。".split(),
    *"SELECT FROM WITH AS INTO LIMIT IN ON JOIN END VALUES TABLE DELETE DROP t u a c".split(),
    *("\n", "\r", "\0", "\xa0", "\ud800", "```", "</think>", "```sql\n", '{"sql": "'),
]
FILE_TOKENS = [*"\"',;\t|\n\r\0-:#[]{}&*!%>\\ ", "\ufeff", "1e999", "1,5", "null", "sep=", "9" * 50]
FILES = {
    "a.csv": 'question,sql,n,day\n"One, two?",SELECT 1,1.5,2024-01-31\nMore?,SELECT 2,2,\n',
    "a.jsonl": '{"question": "One?", "sql": "SELECT 1", "n": [1, {"k": 2.5}]}\n{"n": null}\n',
    "a.json": json.dumps([{"question": "One?", "sql": "SELECT 1", "content": 3}], indent=1),
    "a.sql": "-- Question: One?\n-- Note: so\nSELECT 1;\n/* Two? */ SELECT ';';\n",
    "a.yaml": "version: 1\ntables:\n  t: {names: [x], columns: {a: y}}\nterms:\n  b: c\njoins:\n"
    "  - t.a = u.a\nexamples:\n  - question: One?\n    sql: |\n      SELECT 1\n",
}


@st.composite
def mutate_text(draw, texts, tokens):
    pieces = re.findall(r"\w+|\W", draw(st.sampled_from(texts)))
    for _ in range(draw(st.integers(0, 5))):
        start = draw(st.integers(0, len(pieces)))
        replacement = draw(
            st.lists(st.sampled_from([*tokens, *texts]) | st.text(max_size=2), max_size=2)
        )
        pieces[start : start + draw(st.integers(0, 3))] = replacement
    return "".join(pieces)


SQL = mutate_text(STATEMENTS, SQL_TOKENS)
SETUP_SQL = """CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT); INSERT INTO t VALUES (1, 'X');
    CREATE TABLE u (a REFERENCES t(a), c TEXT, secret TEXT, derived TEXT AS (trim(secret)));
    INSERT INTO u VALUES (1, 'y', 'shh'); CREATE VIEW renamed AS SELECT secret AS s FROM u"""


@given(SQL, DIALECTS)
def test_reading_sql_never_crashes(text, dialect):
    assert isinstance(build_skeleton(text, dialect=dialect), str)
    for read in (extract_sql, guard_query):
        with suppress(DailError):
            read(text, dialect)


@given(SQL)
def test_sql_that_passes_the_guard_does_not_modify_a_writable_database(sql):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as writable:
        writable.executescript(SETUP_SQL)
        before = writable.serialize()
        with suppress(DailError, sqlite3.Error, ValueError):
            guard_query(sql, "sqlite")
            writable.executescript(sql)
        assert writable.serialize() == before


class FixedReplyModel:
    name, window, answer_tokens, count_tokens = "fixed", 8_000, 300, len

    def __init__(self, is_embedded):
        self.capabilities = ModelCapabilities(prefill=is_embedded, grammar=is_embedded)
        self.reply = ""

    def complete(self, request):
        return Completion((Reply(self.reply),), Usage(1))


@pytest.fixture(scope="module", params=["remote", "embedded"])
def restricted_dail(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzzing") / "a.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SETUP_SQL)
    with Dail(
        path, FixedReplyModel(request.param == "embedded"), exclude="u.secret", timeout=1
    ) as dail:
        yield dail


SECRET_QUERIES = (
    "SELECT * FROM u",
    "SELECT secret FROM u",
    "SELECT x.*, b FROM u AS x JOIN t USING (a)",
    "WITH c AS (SELECT * FROM main.u) SELECT * FROM c",
    "SELECT (SELECT max(secret) FROM u) FROM t",
    "SELECT * FROM renamed",
    "SELECT derived FROM u",
)
"""Each returns the secret unless `exclude` is set."""


@pytest.mark.parametrize("sql", SECRET_QUERIES)
def test_each_fuzzing_seed_reads_the_secret_without_exclude(restricted_dail, sql):
    assert "shh" in repr(restricted_dail.database.get_unrestricted().run(sql).rows)


@given(reply=mutate_text(SECRET_QUERIES, SQL_TOKENS) | SQL)
@example(reply=SECRET_QUERIES[0])
def test_any_reply_gives_rows_or_an_error_and_no_excluded_value(restricted_dail, reply):
    restricted_dail.model.reply = reply.encode(errors="replace").decode()
    answer = restricted_dail.ask("Which b of t is x?")
    assert (answer.rows is None) == (answer.error is not None)
    assert "shh" not in json.dumps([answer.to_json(), answer.explanation()], allow_nan=False)


def read_as_database(path):
    with closing(open_database(path)) as database:
        database.run('SELECT * FROM "a"')


READERS = {
    "examples": (lambda path: list(read_import_rows(path, "sqlite")), list(FILES)),
    "pairs": (read_pairs, ["a.json", "a.jsonl"]),
    "knowledge": (read_knowledge, ["a.yaml"]),
    "table": (read_as_database, ["a.csv", "a.jsonl"]),
}


@pytest.mark.parametrize("reader", READERS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_reader_accepts_a_file_or_names_it_in_an_error(reader, data, tmp_path):
    read, names = READERS[reader]
    path = Path(tmp_path, name := data.draw(st.sampled_from(names)))
    content = data.draw(mutate_text([FILES[name]], FILE_TOKENS)).encode(errors="surrogatepass")
    path.write_bytes(content)
    try:
        read(path)
    except DailError as error:
        assert name in str(error)
    assert path.read_bytes() == content
