"""Look-ups, and the retry of a prompt that is too long."""

import json

import pytest
from scripted import Scripted, call_tools, failure

from dail_sql import Dail
from dail_sql.models.tokens import count_tokens

QUESTION = "How many orders has Acme Corp?"
SQL = "SELECT count(*) FROM orders"
DESCRIBE = call_tools(("describe_table", {"table": "zz_freight"}))
DEFINITION = "CREATE TABLE zz_freight"
COLUMNS = ", ".join(f"attribute_{index} INT" for index in range(12))
SCRIPT = f"""
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, email TEXT);
INSERT INTO orders VALUES (1, 'Acme Corp', 'ann@acme.test'), (2, 'Globex', 'bo@globex.test');
{"".join(f"CREATE TABLE filler_{index} ({COLUMNS});" for index in range(160))}
CREATE TABLE zz_freight (carrier TEXT, {COLUMNS});
"""


@pytest.fixture
def open_dail(server, make_sqlite):
    path = make_sqlite(f"BEGIN; {SCRIPT} COMMIT;")
    return lambda **options: Dail(path, "scripted", base_url=server.url, **options)


@pytest.fixture
def ask(server, open_dail):
    def ask(*replies, max_prompt_tokens=1_500, **options):
        server.set_script(*replies)
        with open_dail(max_prompt_tokens=max_prompt_tokens, **options) as dail:
            return dail.ask(QUESTION)

    return ask


def join_text(request):
    return "\n\n".join(message["content"] for message in request["messages"])


def list_tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def test_a_cut_schema_offers_tools_whose_results_reach_the_next_call(ask, server):
    search = call_tools(("search_values", {"text": "acme corp"}))
    answer = ask(DESCRIBE, search, SQL)
    first, _, last = server.requests
    assert list_tool_names(first) == ["describe_table", "search_values"]
    assert DEFINITION not in join_text(first)
    assert DEFINITION in join_text(last)
    assert "search_values('acme corp')\norders.customer = 'Acme Corp'" in join_text(last)
    assert (answer.rows, answer.usage.calls, answer.agreement) == (((2,),), 3, None)
    attempts = answer.explanation()["attempts"]
    assert [attempt["purpose"] for attempt in attempts] == ["lookup", "lookup", "answer"]
    assert attempts[0]["lookups"][0]["call"] == "describe_table('zz_freight')"


def test_a_whole_schema_has_tools_only_in_a_repair(ask, server):
    answer = ask("SELECT x FROM absent", DESCRIBE, SQL, max_prompt_tokens=50_000, repairs=1)
    assert [bool(list_tool_names(request)) for request in server.requests] == [False, True, True]
    assert "That query failed" in join_text(server.requests[2])
    assert answer.rows == ((2,),)


def test_the_paper_presets_have_no_tools(ask, server):
    ask("SELECT x FROM absent", SQL, preset="paper-mini", embedder="ngrams", k=0, repairs=1)
    assert [list_tool_names(request) for request in server.requests] == [[], []]


@pytest.mark.parametrize("budget", [450, 800, 1_500])
def test_the_call_limit_and_the_token_budget_hold(ask, server, budget):
    answer = ask(DESCRIBE, max_prompt_tokens=budget)
    assert (answer.rows, answer.usage.calls) == (None, 4)
    assert "tools" not in server.requests[-1]
    for request in server.requests:
        tools = json.dumps(request["tools"]) if "tools" in request else ""
        assert count_tokens(join_text(request) + tools) <= budget


def test_parallel_calls_count_toward_the_limit(ask, server):
    calls = [("describe_table", {"table": f"filler_{index}"}) for index in range(150, 155)]
    answer = ask(call_tools(*calls), SQL)
    assert (len(answer.attempts[0].lookups), answer.rows) == (3, ((2,),))
    assert "tools" not in server.requests[1]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (call_tools(("drop_table", {"table": "orders"})), "no such tool"),
        (call_tools(("describe_table", "{")), "needs the string argument `table`"),
        (call_tools(("describe_table", {"table": ["a"]})), "needs the string argument `table`"),
        (call_tools(("describe_table", None)), "needs the string argument `table`"),
        (call_tools(("describe_table", {"table": "freight"})), "Nearest names: zz_freight"),
        (call_tools(("search_values", {"text": "x" * 500})), "exceeds the limit"),
        (call_tools(("functions.describe_table", {"table_name": "zz_freight"})), DEFINITION),
        (call_tools(("describe_table", '{"table": "zz_freight"')), DEFINITION),
        (Scripted(None, tool_calls=[7]), "no such tool"),
        (Scripted(None, "function_call_filter: MALFORMED_FUNCTION_CALL"), "malformed"),
        ("zz_freight", DEFINITION),
        ("Could you show me the table `zz_freight`?", DEFINITION),
        ("I need the definition of zz freight.", DEFINITION),
        ("DESCRIBE zz_freight", DEFINITION),
        ("SELECT count(carrier) FROM zz_freight", DEFINITION),
    ],
)
def test_any_request_gets_a_further_call(ask, server, reply, expected):
    answer = ask(reply, SQL)
    assert expected in join_text(server.requests[1])
    assert (answer.rows, answer.usage.calls) == (((2,),), 2)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "search_values", "arguments": {"text": "Acme Corp"}}</tool_call>',
        '```json\n{"parameters": {"text": "Acme Corp"}, "name": "search_values"}\n```',
        '{"name": "search_values", "arguments": "{\\"text\\": \\"Acme Corp\\"}"}',
        '[TOOL_CALLS]search_values[ARGS]{"text": "Acme Corp"}',
        "<function=search_values>\n<parameter=text>\nAcme Corp\n</parameter>\n</function>",
        "<tool_call>search_values<arg_key>text</arg_key><arg_value>Acme Corp</arg_value>",
        "```tool_code\nprint(default_api.search_values(text='Acme Corp'))\n```",
        'search_values("Acme Corp")',
    ],
)
def test_a_call_written_as_text_is_run(ask, text):
    [lookup] = ask(text, SQL).attempts[0].lookups
    assert lookup == ("search_values('Acme Corp')", "orders.customer = 'Acme Corp'")


def test_a_refusal_that_names_no_omitted_table_costs_one_call(ask):
    assert ask("The orders hold nothing about that.", SQL).usage.calls == 1


@pytest.mark.parametrize("option", ["values", "hints"])
def test_no_stored_value_is_looked_up_when_they_are_off(ask, server, option):
    calls = ("search_values", {"text": "acme"}), ("describe_table", {"table": "orders"})
    answer = ask(call_tools(*calls), SQL, **{option: False})
    assert list_tool_names(server.requests[0]) == ["describe_table"]
    results = str(answer.attempts[0].lookups)
    assert not any(text in results for text in ("Acme", "Globex", "rows"))


def test_a_search_does_not_disclose_what_the_question_does_not_name(ask, server):
    calls = [("search_values", {"text": text}) for text in ("globex", "bo@globex.test", "@")]
    results = [lookup.result for lookup in ask(call_tools(*calls), SQL).attempts[0].lookups]
    assert [result.startswith("Found no value") for result in results] == [True] * 3


@pytest.mark.parametrize(
    "rejection",
    [
        failure(400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
        failure(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        failure(500, "tools param requires --jinja flag"),
        failure(404, "No endpoints found that support tool use."),
        failure(400, "Function calling is not enabled for models/gemma-3-27b-it"),
        failure(422, "Invalid request."),
    ],
)
def test_a_server_without_tools_rejects_them_once(open_dail, server, rejection):
    server.set_script(lambda request: rejection if "tools" in request else SQL)
    with open_dail(max_prompt_tokens=1_500) as dail:
        assert [dail.ask(QUESTION).rows for _ in range(2)] == [((2,),)] * 2
    assert ["tools" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    "reply",
    [
        failure(400, "This model's maximum context length is 4096 tokens."),
        failure(400, "This model's maximum context length is 4500 tokens."),
        failure(400, "prompt is too long: 12000 tokens > 4096 maximum"),
        failure(400, "The input token count exceeds the maximum number of tokens allowed (4096)."),
        failure(400, "the request exceeds the available context size, try increasing it"),
        failure(413, "Request Entity Too Large"),
        Scripted("SELECT 0", usage={"prompt_tokens": 4_096, "completion_tokens": 3}),
    ],
)
def test_a_prompt_that_is_too_long_is_rebuilt_and_the_window_remembered(open_dail, server, reply):
    server.set_script(lambda request: reply if count_tokens(join_text(request)) > 4_096 else SQL)
    with open_dail(max_prompt_tokens=16_000) as dail:
        answer = dail.ask(QUESTION)
        assert (answer.rows, answer.prompt) == (((2,),), join_text(server.requests[-1]))
        assert answer.usage.calls == (2 if reply.status == 200 else 1)
        assert 1 < len(server.requests) <= 8
        server.requests.clear()
        assert dail.ask("How many orders are there?").rows == ((2,),)
    assert len(server.requests) == 1


def test_a_server_that_rejects_every_length_gives_its_error(ask, server):
    answer = ask(failure(400, "Context length exceeded."), max_prompt_tokens=16_000)
    assert "Context length exceeded" in answer.error
    assert len(server.requests) < 15
