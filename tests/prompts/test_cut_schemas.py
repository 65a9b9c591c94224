import re

import pytest

from dail_sql import Dail
from dail_sql.models.tokens import count_tokens
from dail_sql.prompts.omissions import describe_cut


@pytest.fixture
def wide_database(make_sqlite):
    columns = ", ".join(f"measure_{i} REAL" for i in range(12))
    logs = "".join(f"CREATE TABLE log_{i} ({columns});" for i in range(400))
    return make_sqlite(
        f"BEGIN; {logs}CREATE TABLE vaccines (id INTEGER PRIMARY KEY, label TEXT); COMMIT"
    )


def test_an_unknown_model_name_does_not_shrink_the_schema(make_sqlite):
    columns = ", ".join(f"measure_{i} REAL" for i in range(20))
    path = make_sqlite("".join(f"CREATE TABLE t{i} ({columns});" for i in range(80)))
    prompt = Dail(path, "my-deployment").prompt("Why?")
    assert (len(prompt.tables), prompt.is_cut, describe_cut(prompt)) == (80, False, "")
    assert "not shown" not in prompt.text


def test_more_omitted_tables_are_named_when_the_match_is_weaker(wide_database):
    dail = Dail(wide_database, "gpt-4o")
    questions = "List the vaccine labels", "Which vaccines upset toddlers overnight?", "Wieso?"
    prompts = [dail.prompt(question) for question in questions]
    assert [prompt.match_strength for prompt in prompts] == ["strong", "weak", "none"]
    assert 0 < len(prompts[0].named_tables) < len(prompts[1].named_tables)
    assert len(prompts[2].named_tables) == prompts[2].dropped_tables
    for prompt in prompts:
        names, count = re.search(r"not shown: (.*?)(?: and (\d+) more)?\.", prompt.text).groups(0)
        assert tuple(names.split(", ")) == prompt.named_tables
        assert len(prompt.named_tables) + int(count) == prompt.dropped_tables
        assert {table.key for table in prompt.tables}.isdisjoint(prompt.named_tables)


@pytest.mark.parametrize("budget", [700, 1_000, 2_500])
def test_omitted_names_stay_within_the_budget(wide_database, budget):
    prompt = Dail(wide_database, "gpt-4", max_prompt_tokens=budget).prompt("Wieso?")
    assert prompt.named_tables
    assert count_tokens(prompt.text) <= budget


def test_the_answer_says_when_nothing_matched_a_cut_schema(wide_database, server):
    server.set_script("SELECT COUNT(*) FROM vaccines")
    dail = Dail(wide_database, "any", base_url=server.url)
    (doubt,) = dail.ask("Wie viele Impfstoffe gibt es?").doubts
    assert re.search(r"barely match the schema.* of the 401 tables", doubt)
    assert not dail.ask("How many vaccines are there?").doubts


def test_a_remote_model_may_ask_for_clarification():
    instruction = Dail("demo", "any").prompt("Best one?").messages[0].content
    assert instruction.index("-- Assumed:") < instruction.index("Clarify:")
