import pytest
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail


@pytest.mark.parametrize(
    ("question", "sql", "expected_condition"),
    [
        (
            "Orders with a customer_id and a credit limit over 10",
            "SELECT id FROM orders WHERE credit_limit > 10 ORDER BY id",
            "FROM orders LEFT JOIN customers ON orders.customer_id = customers.id WHERE",
        ),
        ("List the product names", "SELECT product_name FROM products", "products.name"),
        (
            "Full names of customers with orders",
            "SELECT o.full_name FROM orders o JOIN customers c ON o.client = c.id",
            "SELECT c.full_name FROM orders o JOIN customers c ON o.customer_id = c.id",
        ),
    ],
)
def test_an_embedded_rewrite_is_reported_though_replies_agree(
    shop_path, question, sql, expected_condition
):
    answer = Dail(shop_path, ScriptedEmbedded(sql, sql, sql)).ask(question)
    assert expected_condition in answer.sql
    assert answer.agreement[0] >= 2
    assert any("rewritten by a guess" in doubt for doubt in answer.doubts)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(total) FROM orders WHERE category = 'Books'",
        "SELECT count(*) FROM customers WHERE total > 5",
        "SELECT sum(credit_limit) FROM orders",
        "SELECT * FROM orders WHERE credit_limit > 5",
    ],
)
def test_no_embedded_rewrite_repeats_or_widens_rows(shop_path, sql):
    answer = Dail(shop_path, ScriptedEmbedded(sql), repairs=0).ask("What is the total of orders?")
    assert (answer.rows, answer.fixes) == (None, ())


def test_a_reply_that_needs_no_rewrite_is_preferred(shop_path):
    sql = "SELECT count(*) FROM orders WHERE {} >= '2024'"
    model = ScriptedEmbedded(sql.format("created_at"), *[sql.format("placed_on")] * 2)
    assert Dail(shop_path, model).ask("How many orders since 2024?").rows == ((2,),)


@pytest.mark.parametrize(
    "condition",
    ["EXTRACT(YEAR FROM placed_on) >= 2024", "YEAR(placed_on) >= 2024 AND month(placed_on) > 0"],
)
def test_date_parts_are_translated_for_sqlite(shop_path, condition):
    model = ScriptedEmbedded(f"SELECT count(*) FROM orders WHERE {condition}")
    answer = Dail(shop_path, model, repairs=0).ask("How many orders since 2024?")
    assert answer.rows == ((2,),)
    assert "Read the year with strftime." in answer.fixes
