import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dail_sql.errors import InputError
from dail_sql.examples.pairs import read_pairs
from dail_sql.examples.pool import Pool

QUESTION, SQL = "Which cafés are in Lyon?", "SELECT name FROM shop WHERE city = 'Lyon'"
LINE = json.dumps({"question": QUESTION, "sql": SQL})


def test_a_dataset_pool_counts_invalid_queries(run_command, bird, tmp_path):
    output = run_command("pool", "build", bird, "--out", tmp_path / "pool").stdout
    assert "5 examples" in output
    assert "1 whose SQL does not run" in output
    assert Pool.open(tmp_path / "pool").examples[0].question.endswith("? train hint 0")


@pytest.mark.parametrize(
    "keys",
    [("question", "query"), ("Question", "SQL"), ("query", "sql"), ("sql_prompt", "answer")],
)
@pytest.mark.parametrize("template", ["[{}]", "\ufeff{}\r\n\r\n"])
def test_common_keys_and_file_formats(tmp_path, keys, template):
    pair = json.dumps(dict(zip(keys, (QUESTION, SQL), strict=True)), ensure_ascii=False)
    (tmp_path / "pairs.json").write_text(template.format(pair), "utf-8")
    assert [pair[:2] for pair in read_pairs(tmp_path / "pairs.json")] == [(QUESTION, SQL)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{LINE}\n\n{{"question": "Why?"}}'.encode(), "line 3 has no SQL"),
        (f"{LINE}\n{LINE[:-3]}".encode(), "line 2 is not JSON"),
        (f"[{LINE}, 7]".encode(), "item 2 is not an object"),
        (b'{"question": "Why?", "query": null, "answer": "42"}', "query is empty"),
        (b'{"sql": "SELECT 1"}', "line 1 has no question"),
        (LINE.replace("Lyon?", "x" * 10_000).encode(), "past the limit"),
        (LINE.encode("utf-16"), "not UTF-8"),
        (b"[" * 100_000, "too deep"),
        (b"\n", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_file_names_its_line(tmp_path, content, message):
    (tmp_path / "pairs.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_pairs(tmp_path / "pairs.jsonl")


def test_parquet_is_masked_by_its_own_queries(run_command, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    path = tmp_path / "pairs.parquet"
    with duckdb.connect() as connection:
        query = "SELECT 1 AS id, ? AS sql_prompt, ? AS sql"
        connection.sql(query, params=[QUESTION, SQL]).write_parquet(str(path))
    run_command("pool", "build", path, "--out", tmp_path / "pool")
    assert Pool.open(tmp_path / "pool").examples[0].masked == "which cafés are in <unk> ?"
    path.write_text(LINE)
    assert (
        "Parquet" in run_command("pool", "build", path, "--out", tmp_path / "pool", status=2).stderr
    )


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        exists = self.path == "/datasets/town/shops/resolve/v2/data/train.jsonl"
        self.send_response(200 if exists else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(LINE)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(LINE.encode())

    def log_message(self, *_):
        pass


def test_a_file_on_the_hub(tmp_path):
    pytest.importorskip("huggingface_hub")

    def build(source):  # In a new process, since the hub's client reads its settings on import.
        hub_settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("HF_")
        }
        command = [sys.executable, "-m", "dail_sql", "pool", "build", source, "--out", "pool"]
        return subprocess.run(
            command, env=environment | hub_settings, cwd=tmp_path, capture_output=True, text=True
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        existing = build("hf://datasets/town/shops@v2/data/train.jsonl")
        missing = build("hf://datasets/town/shops/absent.jsonl")
        hub.shutdown()
    assert "1 example" in existing.stdout, existing.stderr
    assert (missing.returncode, "Can't download" in missing.stderr) == (2, True), missing.stderr
    with pytest.raises(InputError, match="OWNER/NAME/FILE"):
        read_pairs("hf://datasets/town/shops")
