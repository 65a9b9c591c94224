import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail
from dail_sql.cli.views.answer import show_answer
from dail_sql.correction.checks.base import FindingKind
from dail_sql.databases import open_database
from dail_sql.models import Token
from dail_sql.pipeline.strategies.branching import list_branches
from dail_sql.pipeline.strategies.confidence import MIN_CONFIDENCE, WEIGHTS_PATH
from dail_sql.server.mcp.truncation import truncate_answer

DATABASE = open_database("demo")
QUESTION = "How many customers are from brazil?"
SQL = "SELECT COUNT(*) FROM customers WHERE country = 'Brazil'"
OTHER_SQL = "SELECT COUNT(DISTINCT country) FROM customers WHERE country = 'Brazil'"


def ask(*replies, question=QUESTION, **options):
    return Dail(DATABASE, ScriptedEmbedded(*replies), **options).ask(question)


def test_every_kind_of_finding_lowers_the_confidence():
    weights = json.loads(WEIGHTS_PATH.read_text())
    assert all(weights[kind] < 0 for kind in get_args(FindingKind.__value__))


def test_a_probable_reply_ends_the_search_with_no_doubt():
    answer = ask((SQL, -0.1))
    assert (answer.doubts, answer.usage.calls) == ((), 1)
    assert answer.to_json()["confidence"] == answer.confidence >= MIN_CONFIDENCE
    assert json.loads(truncate_answer(answer))["confidence"] == answer.confidence


def test_an_improbable_reply_is_reported_as_probably_wrong(capsys):
    answer = ask((SQL, -60), repairs=0)
    assert answer.rows
    assert answer.doubts[0].startswith("it is probably wrong")
    assert "`model`" in answer.doubts[0]
    show_answer(answer, "table")
    assert f"· confidence {answer.confidence:.0%} ·" in capsys.readouterr().err


@pytest.mark.parametrize("order", [1, -1])
def test_the_more_probable_of_two_results_wins(order):
    replies = [(SQL, -9), (OTHER_SQL, -25)][::order]
    assert ask(*replies, repairs=1).sql == SQL


def test_agreement_raises_the_confidence_and_disagreement_lowers_it():
    alone = ask((SQL, -12), repairs=0).confidence
    assert ask((SQL, -12), (SQL.replace("*", "id"), -12), repairs=1).confidence > alone
    assert ask((SQL, -12), (SQL, -12), repairs=1).confidence == alone
    assert ask((SQL, -12), (OTHER_SQL, -12), repairs=1).confidence < alone


def test_a_remote_model_has_no_confidence(server):
    server.set_script(SQL)
    assert Dail(DATABASE, "scripted", base_url=server.url).ask(QUESTION).confidence is None


def test_a_query_for_an_unrelated_question_is_doubted():
    answer = ask(("SELECT COUNT(*) FROM orders", -0.1), question="Will it rain tomorrow?")
    assert "the question names nothing in the database" in answer.doubts


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(-200, 0), st.floats(-200, 0))
def test_the_confidence_is_a_probability_that_grows_with_the_log_probability(first, second):
    low, high = (ask((SQL, value), repairs=0) for value in sorted([first, second]))
    assert 0 <= low.confidence <= high.confidence <= 1
    assert bool(low.doubts) == (low.confidence < MIN_CONFIDENCE)


def test_a_branch_changes_the_meaning_and_not_the_layout():
    tokens = [
        Token(" name", -0.1),
        Token("\n", -0.7, ((" FROM", -0.8), (",", -2.0))),
        Token("FROM", 0),
        Token(" t", -0.5, ((" T", -1.0),)),
        Token(" WHERE", -0.5, ((";", -1.0),)),
        Token(" a = '", 0),
        Token("x", -0.5, ((",", -0.6),)),
        Token("'", 0),
        Token(";", -0.01, ((" AND", -9.0),)),
    ]
    branches = ["".join(token.text for token in branch) for branch in list_branches(tokens)]
    assert branches == [" name\nFROM t;", " name,"]


def test_a_branch_is_prefilled_and_keeps_its_probability():
    sql = "SELECT 100.0 * SUM(country = 'Brazil') / COUNT(*) FROM customers"
    model = ScriptedEmbedded((sql, -4.5), (sql, -1))
    answer = Dail(DATABASE, model, repairs=1).ask("What percentage of customers are from brazil?")
    assert model.requests[1].reply_start.endswith("SELECT DISTINCT")
    assert answer.attempts[1].log_probability == -3
