import json
import socket
from urllib.parse import urlsplit

import httpx2
import pytest
from click.testing import CliRunner
from scripted import Scripted, failure

from dail_sql import Answer
from dail_sql.cli import dail

TOKEN = "0123456789abcdef"


def send_raw_request(url, path, body=b"", length=None):
    """Send a request and return its open socket. `length` overrides Content-Length."""
    address = urlsplit(url)
    connection = socket.create_connection((address.hostname, address.port))
    head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)
    return connection


def test_an_answer_has_the_keys_of_to_json(api, model):
    model.set_script("SELECT count(*) FROM products")
    answer = api.post("/api/ask", json={"question": "How many products are there?"}).json()
    assert (answer["rows"], answer["error"]) == ([[24]], None)
    assert answer.keys() == Answer(None).to_json().keys()


def test_progress_is_streamed_through_a_repair(api, model):
    model.set_script("SELECT zzz FROM nowhere", "SELECT 7")
    response = api.post("/api/ask/stream", json={"question": "Seven?", "details": True})
    *steps, last = map(json.loads, response.text.splitlines())
    assert [line["step"] for line in steps] == ["link", "answer", "run", "repair", "run"]
    assert (last["answer"]["rows"], last["answer"]["kinds"]) == ([[7]], ["number"])


def test_a_follow_up_sees_only_its_own_history(api, model):
    model.set_script("SELECT 1")
    history = [{"question": "Orders from Narnia?", "sql": "SELECT count(*) FROM orders"}]
    follow_up = api.post("/api/ask", json={"question": "Now by month", "history": history})
    standalone = api.post("/api/ask", json={"question": "Now by month"})
    assert "Narnia" in follow_up.json()["prompt"]
    assert "Narnia" not in standalone.json()["prompt"]


def test_sql_is_guarded_and_truncated_but_an_export_is_complete(api):
    assert "Refused" in api.post("/api/sql", json={"sql": "DELETE FROM orders"}).json()["error"]
    assert api.post("/api/csv", json={"sql": "DELETE FROM orders"}).status_code == 400
    query = {"sql": "SELECT '=1' FROM products a, products b"}
    capped = api.post("/api/sql", json=query).json()
    assert (len(capped["rows"]), capped["truncated"]) == (300, True)
    assert api.post("/api/csv", json=query).text.splitlines()[1:] == ["'=1"] * 24**2


def test_an_export_larger_than_the_memory_buffer_is_complete(api):
    query = {"sql": "SELECT printf('%.500c', 'x') AS text FROM products a, products b, products c"}
    response = api.post("/api/csv", json=query)
    assert response.text.splitlines() == ["text", *["x" * 500] * 24**3]
    assert int(response.headers["Content-Length"]) == len(response.content)


def test_an_excluded_column_is_neither_listed_nor_read(api):
    schema = api.get("/api/schema").text
    assert "customers.id" in schema and "email" not in schema
    assert api.post("/api/sql", json={"sql": "SELECT email FROM customers"}).json()["error"]


def test_examples_are_checked_saved_used_and_removed(api):
    example = {"question": "What is a/b?", "sql": "SELECT 2", "note": "Two."}
    assert api.post("/api/examples", json=example | {"sql": "SELECT zzz"}).status_code == 400
    assert api.post("/api/examples", json=example).status_code == 204
    assert api.get("/api/examples").json() == [example]
    answer = api.post("/api/ask", json={"question": "What is a/b?"}).json()
    assert (answer["rows"], answer["usage"]["calls"]) == ([[2]], 0)
    api.post("/api/examples/remove", json={"question": "What is a/b?"})
    assert api.get("/api/examples").json() == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "JSON"),
        (b"[]", "JSON"),
        (b"[" * 100_000, "pars"),
        (b'{"question": " "}', "empty"),
        (b'{"question": 1}', "question"),
        (b'{"question": "\\ud800"}', "question"),
        (b'{"question": "%s"}' % (b"a" * 10_001), "10000"),
        (b'{"question": "a", "database": "other.db"}', "database"),
    ],
    ids=range(8),
)
def test_an_invalid_request_names_its_cause(api, body, cause):
    response = api.post("/api/ask", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 400
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "localhost.example.com"},
        {"Host": "localhost@example.com"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(api, headers):
    response = api.post("/api/sql", json={"sql": "SELECT 1"}, headers=headers)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_large_body_is_refused_before_it_is_sent(api, server_url):
    with send_raw_request(server_url, "/api/ask", length=1_000_001) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert api.post("/api/ask", content=iter([b" " * 100_000] * 11)).status_code == 413


@pytest.mark.parametrize("path", ["/api/ask", "/api/ask/stream", "/api/sql", "/api/csv"])
def test_a_disconnect_cancels_the_query(api, server_url, model, endless_query, wait_until, path):
    model.set_script(endless_query)
    expected_call_count = len(model.requests) + ("ask" in path)
    field, pool = ("question", "questions") if "ask" in path else ("sql", "queries")
    with send_raw_request(server_url, path, json.dumps({field: endless_query}).encode()):
        wait_until(
            lambda: (
                api.get("/api/health").json()[pool] and len(model.requests) == expected_call_count
            )
        )
    wait_until(lambda: not api.get("/api/health").json()[pool])
    assert len(model.requests) == expected_call_count


def test_the_server_recovers_from_a_model_failure(api, model):
    model.set_script(failure(404), Scripted(hang_up=True), "SELECT 5")
    assert api.post("/api/ask", json={"question": "Five?"}).status_code == 502
    assert api.post("/api/ask", json={"question": "Five?"}).json()["rows"] == [[5]]


def test_a_token_is_required_and_a_missing_database_gives_503(
    launch_server, make_sqlite, model_options
):
    path = make_sqlite("CREATE TABLE t (a)")
    with (
        launch_server("serve", path, "--token", TOKEN, *model_options) as url,
        httpx2.Client(base_url=url, trust_env=False) as client,
    ):
        assert client.get("/").status_code == client.get("/page/main.js").status_code == 200
        assert client.get("/api/schema").status_code == 401
        assert client.get("/api/schema", headers={"Authorization": "Bearer no"}).status_code == 401
        client.headers.update({"Authorization": f"Bearer {TOKEN}", "Host": "sql.example.com"})
        moved_path = path.rename(path.with_name("away"))
        assert client.get("/api/health").status_code == 503
        assert client.post("/api/ask", json={"question": "How many?"}).status_code == 503
        moved_path.rename(path)
        assert client.get("/api/health").status_code == 200


@pytest.mark.parametrize("command", [["serve"], ["mcp", "--http"]])
def test_a_non_loopback_host_requires_a_token(command):
    result = CliRunner().invoke(dail, [*command, "demo", "--host", "0.0.0.0"])
    assert (result.exit_code, "DAIL_TOKEN" in result.output) == (2, True)


def test_a_port_in_use_is_named(server_url, model_options):
    port = str(urlsplit(server_url).port)
    result = CliRunner().invoke(dail, ["serve", "demo", "--port", port, *model_options])
    assert (result.exit_code, port in result.output) == (2, True)
    assert "--port" in result.output


def test_a_schema_change_is_detected_while_serving(
    launch_server, model, model_options, make_sqlite
):
    path = make_sqlite("CREATE TABLE towns (name TEXT); INSERT INTO towns VALUES ('Graz')")
    with launch_server("serve", path, *model_options) as url:
        client = httpx2.Client(base_url=url, timeout=60, trust_env=False)

        def ask():
            return client.post("/api/ask", json={"question": "List the towns"}).json()

        stale_example = {"question": "List the towns", "sql": "SELECT name FROM towns"}
        assert client.post("/api/examples", json=stale_example).status_code == 204
        assert ask()["saved"]
        make_sqlite("ALTER TABLE towns RENAME name TO title")
        model.set_script("SELECT title FROM towns")
        answer = ask()
        assert (answer["rows"], answer["saved"]) == ([["Graz"]], False)
        assert stale_example["sql"] not in answer["prompt"]

        def drop_table_during_model_call(request):
            make_sqlite("DROP TABLE IF EXISTS towns; CREATE TABLE IF NOT EXISTS other (a)")
            return "SELECT title FROM towns"

        model.set_script(drop_table_during_model_call)
        assert "no such table" in ask()["error"]
        path.rename(moved_path := path.with_suffix(".moved"))
        assert client.get("/api/health").status_code == 503
        moved_path.rename(path)
        assert [table["name"] for table in client.get("/api/schema").json()["tables"]] == ["other"]
