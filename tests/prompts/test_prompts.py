import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail, InputError
from dail_sql.databases import open_database
from dail_sql.examples.example import Example
from dail_sql.models.tokens import count_tokens
from dail_sql.pipeline.recipe import get_component
from dail_sql.prompts.budget import pack_items
from dail_sql.prompts.history import PromptContext
from dail_sql.prompts.representations.base import PromptContent
from dail_sql.prompts.representations.compact import normalize_example_sql
from dail_sql.prompts.representations.organisations import ORGANISATIONS, PaperFormat
from dail_sql.prompts.representations.paper import REPRESENTATIONS
from dail_sql.schema import Column, Schema, Table

DEMO = open_database("demo")


def test_prompts_equal_the_published_ones(data):
    reference = json.loads((data / "reference" / "prompt_formats.json").read_text())

    def load_schema(db_id):
        return open_database(data / "spider" / "database" / db_id / f"{db_id}.sqlite").get_schema()

    schema, question = load_schema(reference["target"]["db_id"]), reference["target"]["question"]
    assert (len(reference["representations"]), len(reference["organizations"])) == (18, 6)
    for name, expected in reference["representations"].items():
        assert get_component(REPRESENTATIONS, name).render(schema, question) == expected, name
    code = get_component(REPRESENTATIONS, "SQL")
    examples = [Example(e["question"], e["query"], e["db_id"]) for e in reference["examples"]]
    content = PromptContent(schema, str, (), PromptContext(), question, may_decline=True)
    for name, expected in reference["organizations"].items():
        prompt_format = PaperFormat(code, get_component(ORGANISATIONS, name), load_schema)
        assert prompt_format.render(content, examples) == (("user", expected),), name


def test_the_whole_compact_prompt(make_sqlite):
    path = make_sqlite(
        """CREATE TABLE shops (id INTEGER PRIMARY KEY, "group" VARCHAR(9), country TEXT);
        CREATE TABLE sales (shop INT REFERENCES shops, day TEXT, net DECIMAL(9, 2), paid TEXT);
        INSERT INTO shops VALUES (1, 'north', 'Côte d''Ivoire');
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 40)
        INSERT INTO sales SELECT 1, '31/01/2024', i, iif(i % 2, 'Y', 'N') FROM n"""
    )
    prompt = Dail(path, "any", k=0).prompt("Paid sales in cote d'ivoire")
    assert prompt.messages[1].content == (
        'CREATE TABLE shops (id PRIMARY KEY, "group", country);\n'
        "CREATE TABLE sales (shop REFERENCES shops(id), day /* DD/MM/YYYY */, net decimal, "
        "paid /* 'N','Y' */);\n\n"
        "-- shops.country = 'Côte d''Ivoire'\n"
        "Question: Paid sales in cote d'ivoire"
    )
    private = Dail(path, "any", k=0, values=False).prompt("Paid sales in cote d'ivoire").text
    assert "Côte" not in private
    assert "'Y'" not in private


@pytest.mark.parametrize(
    ("question", "dated"),
    [("Sales last month", True), ("上个月的销量", True), ("Last names", False)],
)
def test_today_is_given_where_the_question_is_relative(question, dated):
    assert ("Today is" in Dail(DEMO, "any").prompt(question).text) == dated


def test_a_question_cannot_leave_its_comment():
    text = Dail(DEMO, "any", representation="code", k=0).prompt("Why */ DROP /* not?").text
    assert text.count("*/") == 2


@given(st.integers(200, 700), st.sampled_from(["compact", "code+rule"]))
def test_a_prompt_never_exceeds_its_budget(budget, representation):
    dail = Dail(DEMO, "gpt-4", representation=representation, max_prompt_tokens=budget, k=9)
    prompt = dail.prompt("Which products were never ordered in Brazil?")
    assert count_tokens(prompt.text) <= budget
    assert all(example.sql in prompt.text for example in prompt.examples)
    assert not any(example.question in prompt.text for example in prompt.dropped)


def test_a_budget_with_no_room_for_a_table_is_refused():
    with pytest.raises(InputError, match="no room"):
        Dail(DEMO, "gpt-4", max_prompt_tokens=20).prompt("Which products were never ordered?")


def test_the_budget_grows_for_a_large_schema_where_the_window_allows(make_sqlite):
    columns = ", ".join(f"measure_{i} REAL" for i in range(20))
    path = make_sqlite("".join(f"CREATE TABLE t{i} ({columns});" for i in range(50)))
    assert Dail(path, "gpt-4o").prompt("Why?").text.count("CREATE TABLE") == 50


def test_packing_skips_what_does_not_fit_and_goes_on():
    assert pack_items([3, 9, 2, 1, 1], 3, lambda selected: sum(selected) <= 6) == ([3, 2, 1], [9])


def test_examples_are_normalized_outside_their_strings():
    assert (
        normalize_example_sql('SELECT a ,  count( * ) FROM t WHERE b  =  "x  , y";')
        == "SELECT a, count(*) FROM t WHERE b = 'x  , y'"
    )


def build_log_tables(tables):
    logs = (f"CREATE TABLE log_{i} (id, stamp, level, detail, origin);" for i in range(tables))
    return f"BEGIN; {''.join(logs)} COMMIT;"


CLINIC = """
CREATE TABLE owners (id INTEGER PRIMARY KEY, town TEXT); INSERT INTO owners VALUES (1, 'Ghent');
CREATE TABLE xref (a REFERENCES owners(id), b REFERENCES vaccines(id));
CREATE TABLE vaccines (id INTEGER PRIMARY KEY, label TEXT);
"""


def test_a_wide_schema_keeps_what_is_asked_and_what_connects_it(make_sqlite):
    prompt = Dail(make_sqlite(build_log_tables(1_200) + CLINIC), "any").prompt(
        "Vaccines given in ghent"
    )
    assert all(f"CREATE TABLE {name} " in prompt.text for name in ("owners", "xref", "vaccines"))
    assert prompt.examples
    assert count_tokens(prompt.text) < 3_000


def test_a_wide_table_keeps_its_key_and_the_columns_asked_for(make_sqlite):
    columns = ", ".join(f"sensor_{i} REAL" for i in range(1_500))
    path = make_sqlite(f"CREATE TABLE readings ({columns}, humidity REAL, id INTEGER PRIMARY KEY)")
    text = Dail(path, "gpt-4").prompt("Average humidity where sensor 1400 is over 3").text
    assert all(
        part in text for part in ("humidity real", "sensor_1400", "id PRIMARY KEY", "more columns")
    )


def test_a_repair_pulls_in_the_table_that_the_query_named(make_sqlite, server):
    server.set_script("SELECT nothing_here FROM log_1199", "SELECT 1")
    dail = Dail(make_sqlite(build_log_tables(1_200) + CLINIC), "any", base_url=server.url)
    first, second = (attempt.prompt.text for attempt in dail.ask("Vaccines given").attempts)
    assert "TABLE log_1199" not in first
    assert "TABLE log_1199" in second


def test_a_paper_format_renders_a_table_that_has_no_stored_ddl():
    schema = Schema((Table("t", (Column("a", "integer"),)),), "postgres")
    assert "CREATE TABLE t (a int)" in get_component(REPRESENTATIONS, "code").render(schema, "Why?")
