import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted, failure

from dail_sql.errors import ModelError
from dail_sql.models import Message, Reply, Request, Usage, open_model
from dail_sql.models.openai.model import build_request_body
from dail_sql.models.openai.responses import parse_completion
from dail_sql.models.tokens import count_tokens

LONG_PROMPT = " ".join(
    f"CREATE TABLE orders_{n} (customer_name text, total real);" for n in range(500)
)


def build_request(text="How many?", **options):
    return Request((Message("user", text),), **options)


@pytest.fixture
def model(server):
    return open_model("any-model", base_url=server.url)


def test_prefill_stop_and_grammar_are_not_sent(server, model):
    completion = model.complete(
        build_request(reply_start="SELECT", stop=(";",), grammar='start: "x"')
    )
    assert completion.replies == (Reply("SELECT 1"),)
    assert completion.usage == Usage(1, 3, 3, None)
    messages = [{"role": "user", "content": "How many?"}]
    assert server.requests == [
        {"model": "any-model", "messages": messages, "max_tokens": 1024, "temperature": 0}
    ]


def test_a_batch_body_infers_capabilities_from_the_model_name():
    assert set(build_request_body("gpt-5-mini", build_request())) == {
        "model",
        "messages",
        "max_completion_tokens",
    }
    assert build_request_body("gpt-4", build_request(samples=5))["max_tokens"] == 1024


def test_capabilities_are_inferred_once(server, model):
    def reply_as_reasoning_model(body):
        if "max_tokens" in body:
            return failure(
                400,
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
            )
        if "temperature" in body:
            return failure(400, "Only the default (1) value is supported.", param="temperature")
        return "SELECT 2"

    server.set_script(reply_as_reasoning_model)
    assert [model.complete(build_request()).usage.calls for _ in range(2)] == [1, 1]
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("maximum", "message"),
    [
        (1, "Invalid n value (currently only n = 1 is supported)"),
        (1, "Multiple candidates is not enabled for this model"),
        (1, "n must be 1 when using greedy sampling, got 5."),
        (1, "Bad request"),
        (4, "Range of n should be [1, 4]"),
        (2, "Field 'n': Value must be between 1 <= value <= 2, but got 5"),
    ],
)
def test_a_rejected_sample_count_is_split_into_calls(server, model, maximum, message):
    server.set_script(
        lambda body: failure(400, message) if body.get("n", 1) > maximum else "SELECT 2"
    )
    calls = -(-5 // maximum)
    for _ in range(2):
        completion = model.complete(build_request(samples=5))
        assert (len(completion.replies), completion.usage.calls) == (5, calls)
    assert len(server.requests) == 1 + 2 * calls


def test_an_ignored_sample_count_is_split_into_calls(server, model):
    server.ignores_n = True
    server.set_script("a", "b", "c")
    completion = model.complete(build_request(samples=3, temperature=1))
    assert [reply.text for reply in completion.replies] == ["a", "b", "c"]
    assert completion.usage == Usage(3, 9, 3, None)


@pytest.mark.parametrize(
    ("maximum", "message"),
    [
        (4096, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens"),
        (2000, "Range of max_tokens should be [1, 2000]"),
        (2048, "max_tokens is too large"),
        (1024, "This model's maximum context length is 4096 tokens. However, you requested 8200"),
    ],
)
def test_the_answer_limit_adapts(server, maximum, message):
    model = open_model("any-thinking-model", base_url=server.url)
    server.set_script(
        lambda body: failure(400, message) if body["max_tokens"] > maximum else "SELECT 2"
    )
    assert model.complete(build_request()).replies == (Reply("SELECT 2"),)
    assert model.answer_tokens == maximum


def test_an_oversized_prompt_does_not_affect_later_requests(server, model):
    server.set_script(failure(400, "The request exceeds the context window."))
    with pytest.raises(ModelError, match="context window"):
        model.complete(build_request(samples=3))
    server.set_script("SELECT 2")
    model.complete(build_request(samples=3))
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize(
    ("message", "finish", "reply"),
    [
        ({"content": None}, "length", Reply("", cut=True)),
        ({"content": "SELECT a FR"}, "length", Reply("SELECT a FR", cut=True)),
        ({"content": None, "refusal": "I can't."}, "stop", Reply("I can't.")),
        ({"content": [{"type": "thinking", "text": "Hm"}, {"text": "a"}, "b"]}, None, Reply("ab")),
        ({"content": "a\ud800"}, "stop", Reply("a?")),
    ],
)
def test_kinds_of_content(message, finish, reply):
    body = {"choices": [{"message": message, "finish_reason": finish}]}
    assert parse_completion(body).replies == (reply,)


@pytest.mark.parametrize(
    "reply",
    [
        Scripted(body=b"<html>Welcome</html>"),
        Scripted(body=b'{"choices": [{"mess'),
        Scripted(body={"choices": []}),
        Scripted(body={"choices": [None]}),
        Scripted(text=7),
        Scripted("SELECT a FROM b", finish_reason="content_filter"),
    ],
)
def test_a_malformed_response_is_an_error(server, model, reply):
    server.set_script(reply)
    with pytest.raises(ModelError, match="reply"):
        model.complete(build_request())


KEYS = ["message", "content", "finish_reason", "text", "prompt_tokens", "total_tokens"]
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


@given(
    choice=JSON | st.fixed_dictionaries({"message": st.fixed_dictionaries({"content": JSON})}),
    usage=JSON,
)
def test_any_json_gives_text_or_a_clear_error(choice, usage):
    try:
        completion = parse_completion({"choices": [choice], "usage": usage}, "gpt-4")
    except ModelError as error:
        assert "reply" in str(error)
    else:
        assert isinstance(completion.replies[0].text, str)


def test_missing_usage_is_estimated(server):
    server.set_script(Scripted("SELECT 1", usage={}))
    usage = open_model("gpt-4", base_url=server.url).complete(build_request()).usage
    assert usage == Usage(1, 3, 3, pytest.approx(3 * 30e-6 + 3 * 60e-6))


def test_cached_tokens_cost_less():
    def get_cost(cached):
        usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": cached}}
        body = {"model": "gpt-4o", "choices": [{"message": {}}], "usage": usage}
        return parse_completion(body).usage.cost

    assert get_cost(2000) == pytest.approx(get_cost(0) / 2)


def test_prices_and_windows():
    for name in ["gpt-4", "gpt-3.5-turbo", "text-davinci-003", "openai/gpt-4o"]:
        assert open_model(name).estimate_cost(1000, 10) > 0
    assert open_model("gpt-4").window == 8192
    assert (open_model("custom").estimate_cost(1000, 10), open_model("custom").window) == (
        None,
        None,
    )


@pytest.mark.parametrize(
    ("reported", "fingerprint"), [(2048, "fp_ollama"), (4096, None), (1500, None)]
)
def test_a_truncated_prompt_is_an_error(server, model, reported, fingerprint):
    server.set_script(build_usage_response(reported, fingerprint))
    with pytest.raises(ModelError, match="truncated"):
        model.complete(build_request(LONG_PROMPT))


@pytest.mark.parametrize(
    ("text", "reported", "fingerprint"),
    [
        pytest.param(LONG_PROMPT, 0, None, id="no count"),
        pytest.param(LONG_PROMPT, 100, None, id="placeholder"),
        pytest.param(LONG_PROMPT, 5000, None, id="another tokenizer"),
        pytest.param(LONG_PROMPT, 1500, "fp_ollama", id="cached prefix"),
        pytest.param("哪个城市的订单最多" * 400, 1600, None, id="Chinese"),
    ],
)
def test_a_low_count_alone_is_no_error(server, model, text, reported, fingerprint):
    server.set_script(build_usage_response(reported, fingerprint))
    assert model.complete(build_request(text)).replies == (Reply("SELECT 1"),)


def test_a_cached_prefix_may_be_uncounted(server, model):
    server.set_script("SELECT 1", build_usage_response(700))
    model.complete(build_request(LONG_PROMPT))
    assert model.complete(build_request(LONG_PROMPT + " and more" * 350)).usage.prompt_tokens == 700


def build_usage_response(prompt_tokens, fingerprint=None):
    return Scripted(
        body={
            "choices": [{"message": {"content": "SELECT 1"}}],
            "usage": {"prompt_tokens": prompt_tokens},
            "system_fingerprint": fingerprint,
        }
    )


def test_token_counts():
    assert count_tokens("<|endoftext|>") == 7
    text = "哪个城市的订单最多"
    assert count_tokens(text, "gpt-5-mini") == count_tokens(text, "openai/gpt-4.1")
    assert count_tokens(text, "gpt-5-mini") < count_tokens(text) == count_tokens(text, "custom")
