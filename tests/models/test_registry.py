import subprocess
import sys

import pytest

from dail_sql import Dail
from dail_sql.errors import InputError
from dail_sql.models import Completion, ModelCapabilities, Reply, Usage, open_model
from dail_sql.models.registry import MODEL_ENGINES


class EchoModel:
    """A minimal engine, whose reply selects its own name."""

    capabilities = ModelCapabilities(max_concurrency=1)
    window, answer_tokens = 8_000, 100
    count_tokens = len

    def __init__(self, name, **options):
        self.name, self.options = name, options

    def estimate_cost(self, prompt_tokens, completion_tokens):
        return 0.0

    def complete(self, request):
        return Completion((Reply(f"SELECT '{self.name}'"),) * request.samples, Usage(1))


@pytest.fixture(autouse=True)
def registered_engine(monkeypatch):
    monkeypatch.setitem(MODEL_ENGINES, "echo:", EchoModel)


def test_one_class_and_one_registry_row_add_an_engine(make_sqlite):
    with Dail(make_sqlite("CREATE TABLE towns (name TEXT)"), "echo:hello", k=0) as dail:
        answer = dail.ask("What is your name?")
    assert (answer.rows[0][0], answer.usage.calls) == ("hello", 1)


def test_an_engine_receives_the_options():
    model = open_model("echo:hello", timeout=5)
    assert model.options == {"base_url": None, "api_key": None, "timeout": 5}


@pytest.mark.parametrize(
    ("name", "on_device"), [(None, True), ("local:a/b", True), ("gpt-4", False), ("qwen:7b", False)]
)
def test_the_prefix_selects_the_engine(name, on_device):
    assert open_model(name).capabilities.on_device == on_device


@pytest.mark.parametrize("name", ["", " ", "local:", "echo: "])
def test_an_empty_name_is_refused(name):
    with pytest.raises(InputError, match="empty"):
        open_model(name)


def test_opening_a_model_imports_nothing_heavy():
    code = (
        "import sys; from dail_sql.models import open_model; open_model(); open_model('gpt-4');"
        "print({'openai', 'genai_prices', 'mistralrs', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
