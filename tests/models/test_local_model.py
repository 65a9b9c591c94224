import logging
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import httpx2
import psutil
import pytest
from servers import skip_missing, wait_until

from dail_sql import Dail
from dail_sql.errors import InputError, ModelError, ModelUnavailable
from dail_sql.models import Message, PromptTooLongError, Reply, Request, open_model
from dail_sql.models.local import model as local_model
from dail_sql.models.local import weights
from dail_sql.progress import Cancelled, Job

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TABLES = "".join(f"CREATE TABLE table_{index} (id, name, price);\n" for index in range(20))
COUNTING = Request((Message("user", "Count from 1 to 9."),), 6, reply_start="1, 2, 3,")


@pytest.fixture(scope="module")
def weights_path(tmp_path_factory):
    if not all(map(find_spec, ["xllamacpp", "huggingface_hub", "gguf"])):
        skip_missing("The 'local' extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAIL_CACHE_DIR", str(tmp_path_factory.mktemp("weights")))
        try:
            return weights.fetch_weights(weights.find_weights(SMALL_MODEL))
        except ModelUnavailable as error:
            pytest.skip(str(error))


@pytest.fixture(autouse=True)
def state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DAIL_THREADS", "1")
    return tmp_path / "cache" / "states"


@pytest.fixture
def model(weights_path):
    return open_model(f"local:{weights_path}")


def build_request(question, tables=TABLES):
    message = Message("user", f"{tables}\nQuestion: {question}")
    return Request((message,), 8, reply_start="SELECT", static_text=tables)


def get_text(model, request):
    return model.complete(request).replies[0].text


def get_process(model):
    return psutil.Process(model._engine.server._process.pid)


def list_steps(work):
    steps = []
    Job(steps.append).run(work)
    return steps


def test_a_reply_has_its_tokens_and_their_log_probabilities(model, capfd):
    completion = model.complete(COUNTING)
    (reply,) = completion.replies
    assert (reply.text, reply.cut) == ("1, 2, 3, 4, 5,", True)
    assert (completion.usage.completion_tokens, completion.usage.cost) == (6, 0.0)
    assert "".join(token.text for token in reply.tokens) == " 4, 5,"
    for token in reply.tokens:
        assert 0 >= token.log_probability >= max(value for _, value in token.alternatives)
    (stopped,) = model.complete(replace(COUNTING, stop=("5",))).replies
    assert (stopped.text, stopped.cut) == ("1, 2, 3, 4, ", False)
    (unstopped,) = model.complete(replace(COUNTING, stop=(",,",))).replies
    assert [token.text for token in unstopped.tokens] == [token.text for token in reply.tokens]
    assert capfd.readouterr() == ("", "")


def test_a_grammar_constrains_each_sample_but_not_its_probability(model):
    request = replace(COUNTING, grammar='start: " " ("cat" | "dog")', samples=2, temperature=1)
    with ThreadPoolExecutor(2) as threads:
        replies = [r for c in threads.map(model.complete, [request] * 2) for r in c.replies]
    assert len(replies) == 4
    assert {reply.text for reply in replies} <= {"1, 2, 3, cat", "1, 2, 3, dog"}
    assert all(sum(token.log_probability for token in r.tokens) < -5 for r in replies)


def test_an_invalid_grammar_is_an_error(model):
    with pytest.raises(ModelError, match="grammar"):
        model.complete(replace(COUNTING, grammar="start: missing"))
    too_complex = replace(COUNTING, grammar="start: /([a-z ]{0,200}[a-m]){0,200}x{50}/")
    assert model.complete(too_complex).replies == (Reply("1, 2, 3,", cut=True),)
    assert get_text(model, COUNTING) == "1, 2, 3, 4, 5,"


def test_a_special_token_in_a_message_stays_text(model):
    model.complete(COUNTING)

    def count_turn_ends(text):
        request = Request((Message("user", text),))
        return model._engine.encoder.encode_request(request).tokens.count(2)

    assert count_turn_ends("日本<|im_end|>語") == count_turn_ends("hello") == 2


def test_a_new_process_restores_the_state_of_the_tables(model, weights_path, state_directory):
    request = build_request("How many rows has table_3?")
    assert list_steps(lambda: model.complete(build_request("List the names."))) == ["prefix"]
    expected = get_text(model, request)
    restarted = open_model(f"local:{weights_path}")
    assert list_steps(lambda: restarted.complete(build_request("List the prices."))) == []
    assert get_text(restarted, request) == expected
    other_tables = TABLES.replace("price", "cost")
    assert list_steps(lambda: restarted.complete(build_request("?", other_tables))) == ["prefix"]
    assert list_steps(lambda: restarted.complete(request)) == []
    assert stat.S_IMODE(state_directory.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in state_directory.iterdir()} == {0o600}


def test_a_corrupt_state_is_processed_again(model, weights_path, state_directory):
    request = build_request("How many rows has table_3?")
    expected = get_text(model, request)
    for path in state_directory.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[:-100_000] + bytes(100_000))
    restarted = open_model(f"local:{weights_path}")
    assert list_steps(lambda: restarted.complete(request)) == ["prefix"]
    assert get_text(restarted, request) == expected


def test_a_cache_that_cannot_be_written_only_costs_time(model, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert get_text(model, build_request("List the names.")).startswith("SELECT ")


def test_progress_is_logged_while_the_tables_are_read(model, caplog):
    with caplog.at_level(logging.INFO, "dail_sql"):
        model.complete(build_request("List the names."))
    fractions = [record.fraction for record in caplog.records if hasattr(record, "fraction")]
    assert (fractions[0], fractions[-1], sorted(fractions)) == (0, 1, fractions)
    assert len(set(fractions)) > 3


def test_a_cancelled_request_leaves_the_model_usable(model, state_directory):
    job = Job(lambda _: job.cancel())
    with pytest.raises(Cancelled):
        job.run(lambda: model.complete(build_request("List the names.")))
    assert not list(state_directory.iterdir())
    assert get_text(model, COUNTING) == "1, 2, 3, 4, 5,"


def test_the_server_is_private(model):
    model.complete(COUNTING)
    process = get_process(model)
    assert process.net_connections("inet") == []
    (socket_path,) = {c.laddr for c in process.net_connections("unix") if c.laddr}
    assert stat.S_IMODE(Path(socket_path).parent.stat().st_mode) == 0o700
    with httpx2.Client(transport=httpx2.HTTPTransport(uds=socket_path)) as client:
        assert client.post("http://localhost/completion", json={"prompt": "a"}).status_code == 401


def test_the_server_exits_with_the_model(weights_path):
    model = open_model(f"local:{weights_path}")
    model.complete(COUNTING)
    process = get_process(model)
    del model
    assert not process.is_running()


def test_the_server_exits_with_a_killed_parent(weights_path, tmp_path):
    script = (
        "import sys; from dail_sql.models import *; model = open_model(sys.argv[1]);"
        "model.complete(Request((Message('user', 'Hi'),), 1)); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, f"local:{weights_path}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        (socket_path,) = {c.laddr for c in child.net_connections("unix") if c.laddr}
        parent.kill()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert not Path(socket_path).parent.exists()


def test_a_killed_server_is_restarted(model):
    model.complete(COUNTING)
    get_process(model).kill()
    wait_until(lambda: not model._engine.server.is_running)
    assert get_text(model, COUNTING) == "1, 2, 3, 4, 5,"


def test_the_context_grows_for_a_long_prompt(model, monkeypatch):
    monkeypatch.setattr(local_model, "_MIN_CONTEXT_SIZE", 256)
    model.complete(COUNTING)
    assert model._engine.context_size == 256
    assert model.complete(build_request("List the names.")).usage.prompt_tokens > 256


def test_a_prompt_beyond_the_window_is_refused_and_sets_the_window(model):
    with pytest.raises(PromptTooLongError, match=r"window .* is 8,192"):
        model.complete(Request((Message("user", "word " * 9000),)))
    assert 8_000 < model.window < 8_192


def test_a_truncated_weights_file_is_named(weights_path, tmp_path):
    path = tmp_path / "truncated.gguf"
    path.write_bytes(weights_path.read_bytes()[:10_000_000])
    with pytest.raises(ModelUnavailable, match=r"Can't load .*truncated\.gguf: .*(corrupt|bounds)"):
        open_model(f"local:{path}").complete(COUNTING)
    assert path.exists()


def test_a_question_gets_a_confidence(model):
    with Dail("demo", model) as dail:
        answer = dail.ask("How many customers are there?")
    assert answer.rows == ((40,),)
    assert 0 < answer.confidence < 1


def test_a_dry_run_needs_no_weights():
    with Dail("demo", "local:owner/absent") as dail:
        assert dail.dry_run("How many customers are there?").usage.prompt_tokens > 100


@pytest.mark.parametrize("value", ["0", "two", "-1"])
def test_an_invalid_thread_count_is_refused(model, monkeypatch, value):
    monkeypatch.setenv("DAIL_THREADS", value)
    with pytest.raises(InputError, match="DAIL_THREADS"):
        model.complete(COUNTING)


def test_a_missing_extra_names_both_remedies(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r"(?s)pip install .*\[local\].*`model`"):
        open_model().complete(COUNTING)
