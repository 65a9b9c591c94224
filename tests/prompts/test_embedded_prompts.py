import pytest
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail
from dail_sql.models.tokens import count_tokens


def open_dail(database="demo", **options):
    model = ScriptedEmbedded()
    model.count_tokens = count_tokens
    return Dail(database, model, **options)


def test_every_question_about_a_small_schema_starts_with_the_same_text():
    questions = "How many customers are from brazil?", "Orders last month", "Will it rain?"
    prompts = list(map(open_dail().prompt, questions))
    assert len({(prompt.messages[0], prompt.static_text) for prompt in prompts}) == 1
    for prompt in prompts:
        assert prompt.messages[1].content.startswith(prompt.static_text)
        assert "CREATE TABLE" not in prompt.messages[1].content.removeprefix(prompt.static_text)


def test_a_large_schema_gives_only_the_relevant_tables(make_sqlite):
    columns = ", ".join(f"attribute_{letter} int" for letter in "abcdefgh")
    script = "".join(f"CREATE TABLE log_{index} (id, {columns});" for index in range(40))
    script += """
        CREATE TABLE author (id INTEGER PRIMARY KEY, name);
        CREATE TABLE book (id INTEGER PRIMARY KEY, title);
        CREATE TABLE credit (a REFERENCES author(id), b REFERENCES book(id));
    """
    prompt = open_dail(make_sqlite(script)).prompt("Which author has the most books?")
    assert {table.name for table in prompt.tables} == {"author", "book", "credit"}


@pytest.mark.parametrize(
    ("options", "has_examples"),
    [({}, False), ({"pool_examples": "on"}, True), ({"selector": "masked"}, True)],
)
def test_pool_examples_are_shown_only_on_request(options, has_examples):
    prompt = open_dail(**options).prompt("How many customers are there?")
    assert bool(prompt.examples) == has_examples


def test_pool_examples_can_be_hidden_from_a_remote_model():
    assert not Dail("demo", "gpt-4", pool_examples=False).prompt("How many orders?").examples


def test_tables_are_suggested_only_if_the_prediction_agrees():
    dail = open_dail()
    assert "Use only the table customers" in dail.prompt("How many customers are there?").text
    assert "-- Use " not in dail.prompt("Which five customers spent the most?").text
