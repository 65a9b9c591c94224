"""Each note, term and description is in the prompt, or the answer reports its omission."""

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dail_sql import Dail
from dail_sql.models.tokens import count_tokens

UNIVERSAL_NOTE = "Always exclude test accounts."
INVOICE_SCHEMA = """
CREATE TABLE invoice (id INTEGER PRIMARY KEY, total REAL, day TEXT, margin REAL);
CREATE TABLE events (id INTEGER PRIMARY KEY, type TEXT, props TEXT);
INSERT INTO invoice VALUES (1, 10, '2020-05-02', 1);
"""


@pytest.fixture
def open_dail(make_sqlite, tmp_path, server):
    database, path = make_sqlite(INVOICE_SCHEMA), tmp_path / "knowledge.yaml"

    def open_with_knowledge(knowledge, **settings):
        path.write_text(yaml.safe_dump(knowledge))
        return Dail(database, "any", base_url=server.url, knowledge=path, **settings)

    return open_with_knowledge


def make_notes(count):
    return [f"Region {i} reports its figures in its own currency." for i in range(count)]


def test_all_notes_are_sent_while_they_fit(open_dail):
    notes = [*make_notes(200), UNIVERSAL_NOTE]
    answer = open_dail({"notes": notes}).ask("What is the total?")
    assert all(note in answer.prompt for note in notes)
    assert answer.doubts == ()


@given(st.integers(300, 1_500), st.integers(0, 150))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_each_note_is_sent_or_reported(open_dail, budget, count):
    notes = [*make_notes(count), UNIVERSAL_NOTE]
    answer = open_dail({"notes": notes}, max_prompt_tokens=budget).ask("What is the total?")
    omitted = [note for note in notes if note not in answer.prompt]
    assert UNIVERSAL_NOTE in answer.prompt
    assert count_tokens(answer.prompt) <= budget
    assert answer.explanation()["dropped"]["notes"] == omitted
    assert len(answer.doubts) == (1 if omitted else 0)
    assert all(f"no room for {len(omitted)} note" in warning for warning in answer.doubts)


def test_a_description_is_sent_whole_or_reported(open_dail):
    text = "One row for each invoice. " * 60 + "Never sum across months."
    knowledge = {"tables": {"invoice": {"description": text, "columns": {"day": "Issued."}}}}
    assert text in open_dail(knowledge).ask("What is the total?").prompt
    answer = open_dail(knowledge, max_prompt_tokens=300).ask("What is the total?")
    assert "Issued." in answer.prompt
    assert "One row" not in answer.prompt
    assert answer.doubts == ("the prompt had no room for 1 description ('invoice')",)


@pytest.mark.parametrize(
    "meaning",
    [
        "the dur_ms key of props in events",
        "events where type = workspace_purged",
        "events with type invoice.paid",
        "events where type = 'invoice.payment_failed'",
    ],
)
def test_a_term_may_name_a_json_key_or_an_unsampled_value(open_dail, meaning):
    dail = open_dail({"terms": {"purge": meaning}})
    assert meaning in dail.ask("How many purges?").prompt
    assert dail.check_examples() == []


@pytest.mark.parametrize(
    "note",
    [
        "Totals come from invoice.csv.",
        "See https://wiki.example/invoice.rules for totals.",
        "See wiki.example.com/events.aspx for types.",
        "Ask billing@invoice.example about totals.",
    ],
)
def test_a_note_may_name_a_file_or_url(open_dail, note):
    answer = open_dail({"notes": [note]}).ask("What is the total?")
    assert note in answer.prompt
    assert answer.doubts == ()


@pytest.mark.parametrize(
    ("term", "question"),
    [
        ("large sale", "How many large sales?"),
        ("Großkunde", "Wie viele Großkunden?"),
        ("Großauftrag", "Wie viele Großaufträge?"),
        ("proveedor", "¿Cuántos proveedores?"),
    ],
)
def test_a_term_is_sent_for_its_plural(open_dail, term, question):
    assert "total over 500" in open_dail({"terms": {term: "total over 500"}}).ask(question).prompt


def test_a_withheld_note_is_reported_without_its_text(open_dail):
    notes = ["Subtract the margin.", "Subtract invoice.discount."]
    answer = open_dail({"notes": notes}, exclude="invoice.margin").ask("What is the total?")
    assert "Subtract" not in answer.prompt
    assert answer.doubts == (
        "a note was not sent: it names an excluded table or column",
        "a note was not sent: it names invoice.discount, which the database lacks",
    )


@pytest.mark.parametrize(
    ("question", "condition", "is_replayed"),
    [
        ("Total last month", "day >= '2020-05-01' AND day < '2020-06-01'", False),
        ("Total this year", "strftime('%Y', day) + 0 = 2020", False),
        ("Total last month", "strftime('%m', day) = '05'", False),
        ("Umsatz im letzten Monat", "day LIKE '2020-05%'", False),
        ("上个月的总额", "day LIKE '2020-05%'", False),
        ("Overdue total", "day < '2020-06-01'", False),
        ("Total older than 30 days", "day < '2020-06-01'", False),
        ("Total since Monday", "day >= '2020-06-01'", False),
        ("Total last 7d", "day >= '2020-06-01'", False),
        ("Total from 2020 to today", "day BETWEEN '2020-01-01' AND '2020-06-01'", False),
        ("Total from 2020 to today", "day >= '2020-01-01'", True),
        ("Total last month", "day >= date('now', 'start of month', '-1 month')", True),
        ("Total in May 2020", "day >= '2020-05-01' AND day < '2020-06-01'", True),
        ("Total since launch", "day >= '2020-05-01'", True),
    ],
)
def test_a_relative_question_with_fixed_dates_is_not_replayed(
    open_dail, question, condition, is_replayed
):
    example = {"question": question, "sql": f"SELECT sum(total) FROM invoice WHERE {condition}"}
    answer = open_dail({"examples": [example]}).ask(question)
    assert (answer.saved, answer.usage.calls) == (is_replayed, int(not is_replayed))


def test_copying_an_examples_fixed_dates_causes_a_warning(open_dail, server):
    sql = "SELECT sum(total) FROM invoice WHERE day >= '2020-05-01'"
    server.set_script(sql)
    answer = open_dail({"examples": [{"question": "Total last month", "sql": sql}]}).ask(
        "Total last month"
    )
    assert "Work out the dates from today" in answer.prompt
    assert "(2020-05-01), which may be out of date" in answer.doubts[0]
