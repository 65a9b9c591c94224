import pytest
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail


@pytest.mark.parametrize(
    ("sql", "expected_hints"),
    [
        (
            "SELECT sum(total) FROM orders WHERE category = 'Books'",
            ["order_items.product_id = products.id", "can repeat rows"],
        ),
        (
            "SELECT count(*) FROM orders o WHERE o.created_at >= '2024-01-01'",
            ["orders has no column created_at", "orders.customer_id = customers.id"],
        ),
        (
            "SELECT a.city FROM orders o JOIN addresses a ON o.billing_address_id = a.id",
            ["billing_ref"],
        ),
        (
            "SELECT c.name FROM customers c JOIN products p ON p.id = c.id",
            ["similar name: full_name"],
        ),
        ("SELECT customers.id FROM customers c", ["the alias c"]),
        ("SELECT * FROM items", ["like items: order_items"]),
    ],
)
def test_an_unknown_name_is_repaired_with_hints(ask_remote, server, sql, expected_hints):
    answer = ask_remote("Show the figures", sql, "SELECT 7")
    assert (answer.rows, answer.fixes) == (((7,),), ())
    feedback = server.requests[-1]["messages"][-1]["content"]
    assert [hint for hint in expected_hints if hint not in feedback] == []


@pytest.mark.parametrize("sql", ["SELECT 'unclosed FROM orders", "SELECT 'a' FROM orders WHERE )"])
def test_a_query_that_does_not_parse_is_repaired(ask_remote, shop_path, sql):
    count = "SELECT count(*) FROM orders"
    assert ask_remote("How many orders?", f"```sql\n{sql}\n```", count).rows == ((3,),)
    model = ScriptedEmbedded(f"```sql\n{sql}\n```", count)
    assert Dail(shop_path, model).ask("How many orders?").rows == ((3,),)
