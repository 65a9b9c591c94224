"""Provider-specific responses, replayed by a loopback server."""

import json

import pytest
from scripted import Scripted, failure

from dail_sql.errors import ModelError, ModelUnavailable
from dail_sql.models import Message, Reply, Request, open_model
from dail_sql.models.openai import client

QUESTION = Message("user", "How many?")
REQUEST = Request((QUESTION,))
SCHEMA = " ".join(f"CREATE TABLE orders_{index} (name text, total real);" for index in range(90))
TRUNCATED = Scripted("SELECT name FROM", finish_reason="length")


@pytest.fixture(autouse=True)
def shorten_backoff(monkeypatch):
    monkeypatch.setattr(client, "INITIAL_RETRY_DELAY", 0.001)


@pytest.fixture
def model(server):
    return open_model("any-model", base_url=server.url)


def build_response(choice=None, **fields):
    default_choice = {"message": {"content": "SELECT 1"}, "finish_reason": "stop"}
    return Scripted(body={"choices": [default_choice | (choice or {})], **fields})


def get_limits(server):
    return [body.get("max_tokens") or body["max_completion_tokens"] for body in server.requests]


@pytest.mark.parametrize(
    ("name", "expected_limit"),
    [
        ("gpt-4o", 1024),
        ("qwen2.5-coder", 1024),
        ("grok-2-non-reasoning", 1024),
        ("gpt-5-mini", 8192),
        ("openai/o3", 8192),
        ("deepseek-r1:8b", 8192),
        ("gemini-2.5-flash", 8192),
    ],
)
def test_only_a_reasoning_model_starts_at_the_highest_limit(server, name, expected_limit):
    open_model(name, base_url=server.url).complete(REQUEST)
    assert get_limits(server) == [expected_limit]


def test_a_truncated_reply_is_retried_and_both_calls_are_counted(server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    server.set_script(Scripted(SCHEMA, "length", usage=usage), Scripted("SELECT 2", usage=usage))
    model = open_model("gpt-4o", base_url=server.url)
    completion = model.complete(REQUEST)
    assert completion.replies == (Reply("SELECT 2"),)
    assert (completion.usage.calls, completion.usage.prompt_tokens) == (2, 200)
    assert completion.usage.cost == pytest.approx(2 * model.estimate_cost(100, 10))
    model.complete(REQUEST)
    assert get_limits(server) == [1024, 8192, 1024]


def test_only_truncated_samples_are_retried(server, model):
    server.set_script("a", TRUNCATED, "b", "c")
    completion = model.complete(Request((QUESTION,), samples=3, temperature=1))
    assert completion.replies == (Reply("a"), Reply("b"), Reply("c"))
    assert [body.get("n") for body in server.requests] == [3, None]


@pytest.mark.parametrize(
    "reply",
    [
        Scripted(None, "length"),
        Scripted("<think>The table is", "length"),
        Scripted("SELECT", "length", usage={"prompt_tokens": 9, "total_tokens": 1033}),
        build_response({"message": {"content": "a", "reasoning": "b"}, "finish_reason": "length"}),
    ],
)
def test_an_unknown_reasoning_model_is_detected_once(server, model, reply):
    server.set_script(lambda body: reply if body["max_tokens"] < 3000 else "SELECT 2")
    assert [model.complete(REQUEST).replies for _ in range(2)] == [(Reply("SELECT 2"),)] * 2
    assert get_limits(server) == [1024, 8192, 8192]


def test_an_explicit_limit_is_never_raised(server, model):
    server.set_script(TRUNCATED)
    assert model.complete(Request((QUESTION,), max_tokens=200)).replies[0].cut
    assert get_limits(server) == [200]


@pytest.mark.parametrize(("max_tokens", "expected_calls"), [(512, 1), (1024, 1), (2000, 2)])
def test_the_retry_respects_the_servers_maximum(server, model, max_tokens, expected_calls):
    rejection = failure(400, f"Range of max_tokens should be [1, {max_tokens}]")
    server.set_script(lambda body: rejection if body["max_tokens"] > max_tokens else TRUNCATED)
    completion = model.complete(REQUEST)
    assert (completion.replies[0].cut, completion.usage.calls) == (True, expected_calls)


@pytest.mark.parametrize(
    "reply",
    [
        failure(
            403,
            "x requires moderation on OpenAI. Your input was flagged for violence",
            metadata={"reasons": ["violence"], "flagged_input": "... insufficient funds ..."},
        ),
        failure(403, "Request blocked: prompt injection patterns detected"),
        Scripted(body={"error": {"code": 403, "message": "Your input was flagged"}}),
    ],
)
def test_moderation_fails_only_that_request(server, model, reply):
    server.set_script(reply)
    with pytest.raises(ModelError, match="content filter") as caught:
        model.complete(Request((QUESTION,), samples=2))
    assert not isinstance(caught.value, ModelUnavailable)
    assert len(server.requests) == 1


def test_any_other_403_is_fatal(server, model):
    server.set_script(failure(403, "Key limit exceeded"))
    with pytest.raises(ModelUnavailable):
        model.complete(REQUEST)


UPSTREAM_ERROR = {"error": {"message": "temperature is not supported"}}


@pytest.mark.parametrize(
    "raw", [json.dumps(UPSTREAM_ERROR), UPSTREAM_ERROR, "temperature is not supported"]
)
def test_the_upstream_error_is_shown_and_adapted_to(server, model, raw):
    rejection = failure(400, "Provider returned error", metadata={"raw": raw, "provider_name": "P"})
    server.set_script(rejection)
    with pytest.raises(ModelError, match=r"temperature is not supported \[P\]"):
        model.complete(REQUEST)
    server.set_script(lambda body: rejection if "temperature" in body else "SELECT 2")
    assert model.complete(REQUEST).replies == (Reply("SELECT 2"),)


@pytest.mark.parametrize(
    "reply",
    [
        build_response({"finish_reason": "error", "error": {"code": 502, "message": "Lost"}}),
        build_response({"finish_reason": None, "error": {"code": 429, "message": "Slow down"}}),
        build_response({"finish_reason": "error"}),
        build_response({"finish_reason": "error"}, error={"code": "server_error"}),
        build_response({"finish_reason": None}, error={"message": "Disconnected"}),
        Scripted(body={"error": {"code": "503", "message": "No capacity"}}),
        Scripted(body={"error": {"code": "rate_limit_exceeded", "message": "Slow down"}}),
    ],
)
def test_a_transient_error_inside_a_200_is_retried(server, model, reply):
    server.set_script(reply, "SELECT 2")
    assert model.complete(REQUEST).replies == (Reply("SELECT 2"),)


def test_a_permanent_error_inside_a_200_is_not_retried(server, model):
    server.set_script(
        build_response({"finish_reason": "error", "error": {"code": 402, "message": "Pay"}})
    )
    with pytest.raises(ModelUnavailable, match="credit"):
        model.complete(REQUEST)
    assert len(server.requests) == 1


@pytest.mark.parametrize("message", [None, {"content": "SELECT name FROM customers"}])
@pytest.mark.parametrize("reason", ["content_filter: RECITATION", "SAFETY", "PROHIBITED_CONTENT"])
def test_a_filtered_reply_is_an_error(server, model, reason, message):
    server.set_script(build_response({"finish_reason": reason, "message": message}))
    with pytest.raises(ModelError, match=reason):
        model.complete(REQUEST)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "System role not supported"),
        (500, "System role not supported"),
        (400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        (400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        (400, "role 'system' is not supported on this model"),
        (400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        (500, "Only user and assistant roles are supported!"),
    ],
)
def test_a_rejected_system_message_moves_to_the_user_message(server, model, status, message):
    rejection = failure(status, message)
    server.set_script(
        lambda body: rejection if body["messages"][0]["role"] == "system" else "SELECT 2"
    )
    for _ in range(2):
        model.complete(Request((Message("system", "Write SQL."), QUESTION)))
    expected = [{"role": "user", "content": "Write SQL.\n\nHow many?"}]
    assert [body["messages"] for body in server.requests[1:]] == [expected] * 2


def test_messages_dropped_by_ollama_are_an_error(server, model):
    def set_prompt_tokens(count):
        server.set_script(
            build_response(usage={"prompt_tokens": count}, system_fingerprint="fp_ollama")
        )

    repair = Request((Message("user", SCHEMA), Message("assistant", "SELECT x"), QUESTION))
    set_prompt_tokens(model.count_tokens(SCHEMA))
    assert model.complete(repair).replies == (Reply("SELECT 1"),)
    set_prompt_tokens(35)
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH"):
        model.complete(repair)


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt_tokens_details": {"cache_write_tokens": 1000}},
        {"cache_creation_input_tokens": 1000},
    ],
)
def test_cache_writes_have_their_own_price(server, fields):
    server.set_script(Scripted(usage={"prompt_tokens": 1000, "completion_tokens": 10, **fields}))
    model = open_model("claude-sonnet-4-5", base_url=server.url)
    expected = 1.25 * model.estimate_cost(1000, 0) + model.estimate_cost(0, 10)
    assert model.complete(REQUEST).usage.cost == pytest.approx(expected)
    model = open_model("gpt-4o", base_url=server.url)  # It has no cache write price.
    assert model.complete(REQUEST).usage.cost == pytest.approx(model.estimate_cost(1000, 10))


@pytest.mark.parametrize("name", ["deepseek-r1", "mistral-nemo", "openai/gpt-oss-20b"])
def test_a_self_hosted_model_has_no_list_price_or_window(server, name):
    model = open_model(name, base_url=server.url)
    assert (model.complete(REQUEST).usage.cost, model.estimate_cost(1, 1), model.window) == (
        None,
    ) * 3


def test_an_ollama_alias_of_an_api_model_has_no_cost(server):
    server.set_script(build_response(system_fingerprint="fp_ollama"))
    assert open_model("gpt-4", base_url=server.url).complete(REQUEST).usage.cost is None
