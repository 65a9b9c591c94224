import json

import pytest
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail


def test_a_string_that_matches_rows_is_not_edited(server, make_sqlite):
    path = make_sqlite("CREATE TABLE t (a COLLATE NOCASE); INSERT INTO t VALUES ('Oslo')")
    server.set_script("SELECT a FROM t WHERE a = 'oslo'")
    answer = Dail(path, "scripted", base_url=server.url).ask("Where?")
    assert (answer.rows, answer.fixes) == ((("Oslo",),), ())


COUNT_CUSTOMERS = "SELECT count(*) FROM customers WHERE full_name = '{}'"
COUNT_PRODUCTS = "SELECT count(*) FROM products WHERE category = '{}'"


def test_a_similar_name_returns_zero_and_a_warning(ask_remote, server):
    answer = ask_remote("Is Kristen Larson a customer?", COUNT_CUSTOMERS.format("Kristen Larson"))
    assert (answer.rows, answer.fixes, len(server.requests)) == (((0,),), (), 2)
    assert "'Kristin Larsen'" in server.requests[-1]["messages"][-1]["content"]
    assert "no row has customers.full_name = 'Kristen Larson'" in answer.doubts[0]


def test_a_similar_value_that_the_model_accepts_is_reported(ask_remote):
    replies = (f"SELECT id FROM addresses WHERE city = '{city}'" for city in ("Lisbom", "Lisbon"))
    answer = ask_remote("Which addresses are in Lisbom?", *replies)
    assert answer.rows == ((2,),)
    assert answer.doubts == ("it uses the stored value 'Lisbon' where the question has 'Lisbom'",)


@pytest.mark.parametrize("second_reply", ["SELECT nothing_here", "I cannot tell."])
def test_a_failed_review_keeps_the_first_result(ask_remote, second_reply):
    sql = COUNT_CUSTOMERS.format("Kristen Larson")
    assert ask_remote("Is Kristen Larson a customer?", sql, second_reply).rows == ((0,),)


@pytest.mark.parametrize("options", [{"repairs": 0}, {"hints": False}, {"values": False}])
def test_an_option_disables_the_review(ask_remote, server, options):
    sql = COUNT_CUSTOMERS.format("Kristen Larson")
    answer = ask_remote("Is Kristen Larson a customer?", sql, **options)
    assert (answer.rows, len(server.requests)) == (((0,),), 1)


def test_a_review_sends_no_value_that_a_fix_inserted(ask_remote, server):
    sql = "SELECT id FROM addresses WHERE city = 'Lisbom' OR city = 'oslo'"
    answer = ask_remote("Which addresses are in Lisbom?", sql)
    assert answer.rows == ((1,),)
    assert "Oslo" not in json.dumps(server.requests[1]["messages"][-2:])


@pytest.mark.parametrize(
    ("question", "expected_count"),
    [
        ("How many products are books?", 2),
        ("How many products are 'Books'?", 2),
        ("How many products are 'books'?", 0),
        ("How many products are “books,” in all?", 0),
        ("How many products are `BOOKS`?", 0),
        ("How many products are filed under lowercase books?", 0),
    ],
)
def test_a_value_that_the_question_quotes_is_not_edited(ask_remote, question, expected_count):
    assert ask_remote(question, COUNT_PRODUCTS.format("books")).rows == ((expected_count,),)


def test_a_value_with_two_stored_variants_is_not_edited(make_sqlite, server):
    path = make_sqlite("CREATE TABLE t (a); INSERT INTO t VALUES ('Oslo'), ('OSLO')")
    server.set_script("SELECT a FROM t WHERE a <> 'oslo'")
    answer = Dail(path, "scripted", base_url=server.url).ask("Which are not oslo?")
    assert (len(answer.rows), answer.fixes, len(answer.doubts)) == (2, (), 1)


def test_the_embedded_model_is_not_constrained_to_a_similar_name(shop_path):
    replies = map(COUNT_CUSTOMERS.format, ["Kristen Larson", "Kristin Larsen", "Kristin Larsen"])
    answer = Dail(shop_path, ScriptedEmbedded(*replies)).ask(
        "How many customers are Kristen Larson?"
    )
    assert answer.rows == ((0,),)
