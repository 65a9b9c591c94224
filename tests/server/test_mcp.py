import asyncio
import json
import os
import sys

import httpx2
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from dail_sql import Answer
from dail_sql.models.tokens import count_tokens
from dail_sql.server.mcp.truncation import MAX_RESULT_LENGTH, truncate_answer


async def call_tool(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text, result.is_error


def test_over_stdio_with_no_model(tmp_path):
    knowledge = tmp_path / "k.yaml"
    knowledge.write_text("version: 1\nterms:\n  big spender: a customer with 9 orders\n")
    arguments = ["mcp", "demo", "--exclude", "customers.email", "--knowledge", str(knowledge)]
    process = StdioServerParameters(
        command=sys.executable,
        args=["-m", "dail_sql", *arguments],
        env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)},
    )

    async def run_scenario():
        async with Client(process) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                "ask",
                "context",
                "run_sql",
                "list_tables",
                "describe_table",
                "search_values",
            }
            assert all(tool.annotations.read_only_hint for tool in tools)
            tools_json = "".join(t.model_dump_json(exclude_none=True, by_alias=True) for t in tools)
            assert count_tokens(tools_json) < 700

            context, _ = await call_tool(client, "context", question="Big spenders in germany?")
            for part in ("SQLite", "customers", "'Germany'", "9 orders", "SELECT"):
                assert part in context
            assert "email" not in context

            text, _ = await call_tool(
                client, "run_sql", sql="SELECT a.id FROM products a, products b"
            )
            assert (len(json.loads(text)["rows"]), json.loads(text)["truncated"]) == (100, True)
            text, is_error = await call_tool(client, "run_sql", sql="DROP TABLE orders")
            assert is_error and "Refused" in text
            assert (await call_tool(client, "run_sql", sql="SELECT email FROM customers"))[1]
            sql = "SELECT count(*) FROM orders WHERE status = 'shiped'"
            result = json.loads((await call_tool(client, "run_sql", sql=sql))[0])
            assert (result["rows"], "'shipped'" in result["doubts"][0]) == ([[0]], True)
            text, is_error = await call_tool(client, "run_sql", sql="EXPLAIN SELECT 1 FROM orders")
            assert not is_error and json.loads(text)["rows"]

            assert "customers" in (await call_tool(client, "list_tables", pattern="country"))[0]
            text, _ = await call_tool(client, "describe_table", name="orders")
            assert "'shipped'" in text
            assert "email" not in (await call_tool(client, "describe_table", name="customers"))[0]
            text, is_error = await call_tool(client, "describe_table", name="ordres")
            assert is_error and "orders" in text
            text, _ = await call_tool(client, "search_values", text="germany")
            assert "customers.country = 'Germany'" in text

    asyncio.run(run_scenario())


def test_over_http(launch_server, model, model_options):
    model.set_script("SELECT count(*) AS n FROM products")

    async def run_scenario(url, **options):
        async with Client(url, **options) as client:
            return json.loads((await call_tool(client, "ask", question="How many products?"))[0])

    with launch_server("mcp", "demo", "--http", *model_options) as url:
        assert asyncio.run(run_scenario(url))["rows"] == [[24]]
        assert asyncio.run(run_scenario(url, mode="legacy"))["rows"] == [[24]]
        cross_origin_response = httpx2.post(
            url, json={}, headers={"Origin": "http://a.test"}, trust_env=False
        )
        assert cross_origin_response.status_code == 403


def test_omitted_notes_are_reported(launch_server, model, model_options, tmp_path):
    knowledge = tmp_path / "k.yaml"
    notes = [f"Rule {number} applies to the products of that season." for number in range(300)]
    knowledge.write_text(json.dumps({"notes": notes}))
    model.set_script("SELECT count(*) FROM products")

    async def call_tools(url):
        async with Client(url) as client:
            question = "How many products?"
            return [(await call_tool(client, t, question=question))[0] for t in ("context", "ask")]

    options = ["--http", "--max-prompt-tokens", 1000, *model_options]
    with launch_server("mcp", "demo", *options, knowledge=knowledge) as url:
        context, answer = asyncio.run(call_tools(url))
    omitted_count = sum(f"-- {note}" not in context for note in notes)
    assert 0 < omitted_count < len(notes)
    assert f"Warning: the prompt had no room for {omitted_count} notes" in context
    assert "no room for" in json.loads(answer)["doubts"][0]


@given(st.integers(1, 40), st.integers(0, 110), st.integers(0, 600), st.sampled_from('a"漢\0'))
def test_a_result_is_bounded_and_reports_truncation(
    column_count, row_count, cell_length, character
):
    row = (character * cell_length,) * column_count
    text = truncate_answer(Answer(None, "SELECT", row, (row,) * row_count))
    result = json.loads(text)
    assert len(text) <= MAX_RESULT_LENGTH
    is_complete = (result["columns"], result["rows"]) == (list(row), [list(row)] * row_count)
    assert result["truncated"] != is_complete
