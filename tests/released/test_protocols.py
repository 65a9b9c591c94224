"""The HTTP paths and MCP tools, served by the real commands."""
# ruff: noqa: F811

import asyncio
import json

import httpx2
import pytest
from mcp import Client
from scripted import ScriptedServer
from server.conftest import launch_server  # noqa: F401  # A fixture.

QUESTION, SQL = "How many products are there?", "SELECT count(*) FROM products"


@pytest.fixture(scope="module")
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture(scope="module")
def client(launch_server, server):
    options = ["--model", "gpt-4", "--base-url", server.url, "--votes", 3, "--selector", "dail"]
    with (
        launch_server("serve", "demo", *options) as url,
        httpx2.Client(base_url=url, timeout=60) as opened,
    ):
        yield opened


def test_query_paths(client, server, assert_keys):
    server.set_script(SQL)
    history = [{"question": "How many orders?", "sql": "SELECT count(*) FROM orders"}]
    body = {"question": QUESTION, "history": history, "details": True}
    answer = client.post("/api/ask", json=body).json()
    assert_keys(
        answer,
        """question sql columns rows truncated prompt examples usage error fixes doubts assumption
        agreement model seconds kinds explanation""",
    )
    assert answer["explanation"]["history"] == history
    assert client.post("/api/sql", json={"sql": SQL, "details": True}).json()["rows"] == [[24]]
    assert client.post("/api/csv", json={"sql": SQL}).text.split()[-1] == "24"


def test_stream_steps(client, server):
    server.set_script("SELECT no_such_column FROM products")
    response = client.post("/api/ask/stream", json={"question": QUESTION})
    *events, last = map(json.loads, response.text.splitlines())
    assert {"link", "draft", "answer", "run", "vote", "repair"} <= {e["step"] for e in events}
    assert last["answer"]["question"] == QUESTION


def test_example_paths(client):
    example = {"question": "Count the catalogue", "sql": SQL, "note": "All of them."}
    assert client.post("/api/examples", json=example).is_success
    [saved] = client.get("/api/examples").json()
    assert example.items() <= saved.items()
    assert client.post("/api/examples/remove", json={"question": example["question"]}).is_success
    assert client.get("/api/examples").json() == []


def test_information_paths(client):
    assert "products" in [table["name"] for table in client.get("/api/schema").json()["tables"]]
    assert client.get("/api/health").json()["status"] == "ok"
    assert "/api/ask" in client.get("/openapi.json").json()["paths"]


def test_mcp_tools(launch_server, server, assert_keys):
    async def call_tools(url):
        calls = {
            "context": {"question": QUESTION},
            "ask": {"question": QUESTION},
            "run_sql": {"sql": "SELECT a.id FROM products a, products b"},
        }
        async with Client(url) as client:
            return [(await client.call_tool(*call)).content[0].text for call in calls.items()]

    server.set_script(SQL)
    with launch_server(
        "mcp", "demo", "--http", "--model", "gpt-4", "--base-url", server.url
    ) as url:
        context, answer, truncated = asyncio.run(call_tools(url))
    assert url.endswith("/mcp")
    assert "products" in context
    assert_keys(json.loads(answer), "sql columns rows")
    assert_keys(json.loads(truncated), "columns rows truncated note")
