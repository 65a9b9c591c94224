"""The documented Python names."""

import asyncio
import inspect
import logging
from dataclasses import fields

import pytest
from scripted import failure

import dail_sql.progress
from dail_sql import Answer, Conversation, Dail, DailError, InputError, Recipe, Turn
from dail_sql.databases import Database, FileOptions
from dail_sql.errors import ModelError, ModelUnavailable
from dail_sql.models import Message, Model, Request, open_model
from dail_sql.pipeline import Prompt

QUESTION, SQL = "How many products are there?", "SELECT count(*) FROM products"
RECIPE_VALUES = {
    "representation": "code",
    "organisation": "sql-only",
    "selector": "masked",
    "embedder": "ngrams",
    "k": 2,
    "scope_factor": 50,
    "cross_domain": True,
    "max_prompt_tokens": 3000,
    "max_answer_tokens": 300,
    "votes": 3,
    "repairs": 1,
    "temperature": 0.5,
    "values": False,
    "hints": False,
    "fixes": False,
    "published": True,
    "seed": 7,
}
COMPONENT_NAMES = {
    "selector": """predicted random=RANDOM question-cosine=COSSIMILAR question=EUCDISTANCE
        question-near=EUCDISTANCETHRESHOLD masked=EUCDISQUESTIONMASK
        gold-upper-bound=EUCDISSKLSIMTHR question-draft=EUCDISPRESKLSIMTHR
        question-draft-sum=EUCDISPRESKLSIMPLUS dail=EUCDISMASKPRESKLSIMTHR
        dail-gate=EUCDISMASKPRESKLSIMTHRSHIFT""",
    "representation": """compact code=SQL code+rule=SQLWRULE code+steps=SQLCOT text=TEXT
        text+keys=TEXTWFK text+rule=TEXTWRULE text+steps=TEXTCOT demo=NUMBERSIGNWORULE
        demo+rule=NUMBERSIGN demo+keys+rule=NUMBERSIGNWFK demo+rule+steps=NUMBERSIGNCOT
        basic=BASELINEWOFK basic+keys=BASELINE instruction=INSTRUCTION
        instruction+keys=INSTRUCTIONWFK instruction+rule=INSTRUCTIONWRULE
        instruction+steps=INSTRUCTIONCOT case-based=CBR""",
    "organisation": """qa=QA qa+rule=QAWRULE qa-demo=NUMBERSIGNQA qa-basic=BASELINEQA
        sql-only=ONLYSQL complete=COMPLETE""",
}


@pytest.fixture
def dail(server, tmp_path):
    server.set_script(SQL)
    with Dail("demo", model="gpt-4", base_url=server.url, knowledge=tmp_path / "k.yaml") as opened:
        yield opened


def test_errors():
    assert issubclass(ModelUnavailable, ModelError)
    assert all(issubclass(error, DailError) for error in (InputError, ModelError))


def test_constructor_keywords(released_directory, assert_keys):
    assert_keys(inspect.signature(Dail).parameters, "database draft_model api_key")
    keywords = {"preset": "lean", "timeout": 5, "max_rows": 2, "files": None, **RECIPE_VALUES}
    keywords |= {"pool": released_directory / "examples.pool", "include": ["products"]}
    with Dail("demo", "gpt-4", exclude=["products.price"], **keywords) as dail:
        answer = dail.run_sql("SELECT * FROM products")
        assert dail.recipe == Recipe(**RECIPE_VALUES)
    assert (answer.columns, len(answer.rows)) == (("id", "name", "category"), 2)


def test_recipe_fields():
    assert [field.name for field in fields(Recipe)][: len(RECIPE_VALUES)] == list(RECIPE_VALUES)
    selectors = [Recipe.preset(name).selector for name in ("lean", "paper", "paper-mini")]
    assert selectors == ["predicted", "dail", "masked"]


@pytest.mark.parametrize("field", COMPONENT_NAMES)
def test_component_names_and_their_published_aliases(field):
    for names in (entry.split("=") for entry in COMPONENT_NAMES[field].split()):
        for name in names:
            assert getattr(Recipe(**{"representation": "code", field: name}), field) == names[0]


def test_asking_methods(dail):
    history = [Turn(question="How many orders?", sql="SELECT count(*) FROM orders")]
    assert dail.ask(question=QUESTION, history=history).rows == ((24,),)
    assert asyncio.run(dail.ask_async(QUESTION)).rows == dail.run_sql(SQL).rows
    conversation = dail.conversation()
    assert isinstance(conversation, Conversation)
    assert conversation.ask(QUESTION).sql == SQL
    assert QUESTION in dail.dry_run(QUESTION).prompt


def test_example_methods(dail, tmp_path):
    dail.add_example(QUESTION, SQL, note="All of them.")
    dail.export_examples(path := tmp_path / "examples.json")
    dail.remove_example(QUESTION)
    assert not dail.examples()
    dail.import_examples(path)
    assert [(e.question, e.sql, e.note) for e in dail.examples()] == [
        (QUESTION, SQL, "All of them.")
    ]
    assert dail.check_examples() == []


def test_answer_members(dail, assert_keys):
    answer = dail.ask(QUESTION)
    assert isinstance(answer, Answer)
    assert_keys(
        dir(answer),
        """question sql columns rows truncated prompt examples usage error fixes doubts assumption
        agreement model seconds failure attempts to_json explanation to_pandas""",
    )
    assert answer.usage.cost > 0
    assert answer.to_pandas().iloc[0, 0] == answer.to_json()["rows"][0][0] == 24
    assert "<table" in answer._repr_html_()


def test_prompt_members(dail, assert_keys):
    prompt = dail.prompt(QUESTION)
    assert isinstance(prompt, Prompt)
    assert_keys(dir(prompt), "messages examples tables links")


def test_database_members(dail):
    assert isinstance(dail.database, Database)
    assert dail.database.run(SQL).rows == dail.database.execute(SQL, None, 5).rows == ((24,),)


def test_file_options(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_bytes("Titel ä\nday;amount\n02/01/2024;1,5\n".encode("latin-1"))
    options = FileOptions(
        delimiter=";",
        decimal=",",
        date_format="%d/%m/%Y",
        skip_rows=1,
        totals="keep",
        encoding="latin-1",
    )
    with Dail(path, "gpt-4", files=options) as dail:
        [(day, amount)] = dail.run_sql("SELECT * FROM sales").rows
    assert (str(day), amount) == ("2024-01-02", 1.5)


def test_models(server):
    model: Model = open_model("any-model", base_url=server.url, timeout=5)
    messages = (Message(role="user", content="Hello."),)
    request = Request(messages, samples=2, temperature=1, reply_start="", stop=(), grammar=None)
    completion = model.complete(request)
    assert [reply.text for reply in completion.replies] == ["SELECT 1"] * 2
    assert completion.usage.calls == 1


def test_job(dail):
    steps = []
    job = dail_sql.progress.Job(on_step=steps.append)
    assert job.run(lambda: dail.ask(QUESTION)).sql == SQL
    assert {"answer", "run"} <= set(steps)
    job.cancel()
    with pytest.raises(dail_sql.progress.Cancelled):
        job.run(lambda: dail.ask(QUESTION))


def test_logger_name(dail, server, caplog):
    caplog.set_level(logging.DEBUG, "dail_sql")
    server.set_script(failure(429, "Slow down", {"retry-after-ms": "1"}), SQL)
    dail.ask(QUESTION)
    messages = [r.getMessage() for r in caplog.records if r.name.partition(".")[0] == "dail_sql"]
    assert any("Slow down" in message for message in messages)
