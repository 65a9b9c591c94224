"""What happens to a finding: one repair, then `doubts`."""

import pytest
from scripted import failure
from scripted_embedded import ScriptedEmbedded
from sqlglot import exp

from dail_sql import Dail
from dail_sql.correction.checks import Finding

SCRIPT = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, country TEXT, state TEXT, closed INT);
INSERT INTO orders VALUES (1, 'John Smith', 'DE', 'CANC', 1), (2, 'Acme Corp', 'FR', 'open', 0),
  (3, 'Research and Development', 'FR', 'open', 0);
"""
STORED = {"John Smith", "Acme Corp", "Research and Development", "DE", "CANC", "open", "%Smith%"}
COUNT = "SELECT count(*) FROM orders"
MISSING, FOUND = f"{COUNT} WHERE customer = 'Jon Smith'", f"{COUNT} WHERE customer = 'Acme Corp'"
REASON = "no row has 'Jon Smith'"


def check_literals(context):
    for literal in context.tree.find_all(exp.Literal):
        if literal.is_string and literal.name not in STORED:
            yield Finding(f"no row has {literal.name!r}", is_hint=True)


@pytest.fixture
def ask(server, make_sqlite, monkeypatch):
    monkeypatch.setattr("dail_sql.pipeline.strategies.base.CHECKS", [check_literals])

    def ask(*replies, subject="Jon Smith", model="scripted", **options):
        server.set_script(*replies)
        with Dail(make_sqlite(SCRIPT), model, base_url=server.url, **options) as dail:
            return dail.ask(f"How many orders are there for {subject}?")

    return ask


@pytest.mark.parametrize(
    "reply",
    [
        MISSING,
        COUNT,
        f"{COUNT} WHERE customer IS NOT NULL",
        "SELECT x FROM absent",
        "There is no such customer.",
        "Clarify: Do you mean John Smith?",
        failure(401),
    ],
)
def test_a_true_zero_stays_whatever_the_repair_does(ask, server, reply):
    answer = ask(MISSING, reply, FOUND, repairs=5)
    assert (answer.rows, answer.doubts, answer.error) == (((0,),), (REASON,), None)
    assert REASON in server.requests[1]["messages"][-1]["content"]
    assert len(answer.attempts) <= 2


@pytest.mark.parametrize(
    "condition",
    ["customer = 'John Smith'", "customer LIKE '%Smith%'", "closed = 1", "id IS NULL OR closed"],
)
def test_a_replaced_name_is_a_doubt(ask, condition):
    answer = ask(MISSING, f"{COUNT} WHERE {condition}")
    assert answer.rows == ((1,),)
    assert ["'Jon Smith'" in doubt for doubt in answer.doubts] == [True]


@pytest.mark.parametrize(
    ("subject", "column", "condition"),
    [
        ("Acme", "customer", "customer = 'Acme Corp'"),
        ("R&D", "customer", "customer = 'Research and Development'"),
        ("Germany", "country", "country = 'DE'"),
        ("cancelled", "state", "state = 'CANC'"),
        ("finished", "state", "closed = 1"),
    ],
)
def test_the_stored_form_of_a_value_is_no_doubt(ask, subject, column, condition):
    replies = f"{COUNT} WHERE {column} = '{subject}'", f"{COUNT} WHERE {condition}"
    answer = ask(*replies, subject=subject)
    assert (answer.rows, answer.doubts) == (((1,),), ())


def test_a_repair_may_remove_an_alternative_that_matches_nothing(ask):
    replies = f"{COUNT} WHERE state IN ('cancelled', 'CANC')", f"{COUNT} WHERE state = 'CANC'"
    answer = ask(*replies, subject="cancelled items")
    assert (answer.sql, answer.doubts) == (replies[1], ())


def test_a_repair_may_not_remove_one_of_several_names(ask):
    sql = f"{COUNT} WHERE customer IN ('Acme Corp', 'Jon Smith')"
    assert ask(sql, FOUND, subject="Acme Corp and Jon Smith").doubts == (REASON,)


def test_dropping_a_filter_that_the_question_only_implies_is_a_doubt(ask):
    answer = ask(f"{COUNT} WHERE state = 'void'", COUNT, subject="refunds")
    assert answer.doubts == ("a repair dropped the filter on 'void', because no row has 'void'",)


def test_the_repaired_query_is_checked_again(ask):
    answer = ask(MISSING, f"{MISSING} AND state = 'new'")
    assert (set(answer.doubts), answer.usage.calls) == ({REASON, "no row has 'new'"}, 2)


@pytest.mark.parametrize(("repairs", "call_count"), [(1, 2), (2, 3)])
def test_findings_follow_an_error_repair_within_the_limit(ask, repairs, call_count):
    answer = ask("SELECT x FROM absent", MISSING, repairs=repairs)
    assert (answer.doubts, answer.usage.calls) == ((REASON,), call_count)


@pytest.mark.parametrize("option", ["values", "hints"])
def test_a_finding_about_data_is_shown_but_not_sent_when_values_are_off(ask, option):
    answer = ask(MISSING, **{option: False})
    assert (answer.doubts, answer.usage.calls) == ((REASON,), 1)


def test_a_query_with_no_finding_wins_a_tied_vote(ask):
    answer = ask(MISSING, FOUND, votes=2, repairs=0)
    assert (answer.sql, answer.doubts) == (FOUND, ())


def test_a_finding_does_not_outvote_a_majority(ask):
    answer = ask(MISSING, COUNT, MISSING, votes=3, repairs=0)
    assert (answer.rows, answer.doubts) == (((0,),), (REASON,))


def test_the_embedded_model_gets_the_finding(ask):
    replies = [f"{COUNT} WHERE id > {number}" for number in ("'1'", "1")]
    model = ScriptedEmbedded(*replies)
    answer = ask(model=model, subject="an id over 1", repairs=1)
    assert "no row has '1'" in model.requests[1].messages[-1].content
    assert (answer.sql, answer.doubts) == (replies[1], ())


def test_the_embedded_model_cannot_win_by_dropping_the_filter(ask):
    answer = ask(model=ScriptedEmbedded(MISSING, COUNT, COUNT))
    assert answer.rows == ((0,),)
    assert REASON in answer.doubts
