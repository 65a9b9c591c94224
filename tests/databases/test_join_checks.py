"""Repeated rows under an aggregate, joins that match nothing, grain and undeclared joins."""

import pytest

from dail_sql import Dail
from dail_sql.profiling.builder import build_profiles


def insert_rows(table, rows):
    values = ", ".join(repr(row).replace("None", "NULL") for row in rows)
    return f"INSERT INTO {table} VALUES {values};"


def format_day(index):
    return f"2026-{1 + index % 12:02}-{1 + index % 28:02}"


CUSTOMERS, ORDERS = range(1, 41), range(1, 121)
LINES = [(order, line) for order in ORDERS for line in range(1, 2 + order % 3)]
SCRIPT = f"""
CREATE TABLE customers (id INT PRIMARY KEY, region VARCHAR(9), budget INT);
{insert_rows("customers", [(i, f"r{i % 3}", 100 * i) for i in CUSTOMERS])}
CREATE TABLE products (id INT PRIMARY KEY, price INT);
{insert_rows("products", [(i, 3 * i) for i in range(1, 8)])}
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, total INT, center INT);
{insert_rows("orders", [(i, 1 + i % 30, 7 * i, 4101 + i % 9) for i in ORDERS])}
CREATE TABLE items (order_id INT, line_no INT, product_id INT, quantity INT);
{insert_rows("items", [(o, n, 1 + (o + n) % 7, 1 + o * n % 5) for o, n in LINES])}
CREATE TABLE tickets (customer_id INT, effort INT, product_id INT);
{insert_rows("tickets", [(1 + i % 20, i % 4, 900 + i) for i in range(60)])}
CREATE TABLE centers (code VARCHAR(9) PRIMARY KEY, floor_area INT);
{insert_rows("centers", [(f"CC-{4101 + i}", i) for i in range(9)])}
CREATE TABLE tiers (customer_id INT, tier VARCHAR(9), discount INT, is_current INT);
{insert_rows("tiers", [(i, f"t{i % 2}", i % 9 + v, v) for i in CUSTOMERS for v in (0, 1)])}
CREATE TABLE wallets (customer_id INT, month_key INT, balance INT);
{insert_rows("wallets", [(i, 202601 + m, i * 3 + m) for i in CUSTOMERS for m in range(4)])}
CREATE TABLE sales (sale_no INT, sold_on DATE, net INT, freight INT);
{insert_rows("sales", [(o, format_day(o), o * n, 5 + o % 7) for o, n in LINES])}
CREATE TABLE archive (order_id INT, total INT)"""

ORDER_ITEMS = "orders o JOIN items i ON i.order_id = o.id"
CUSTOMER_ORDERS = "customers c JOIN orders o ON o.customer_id = c.id"
TWO_BRANCHES = f"{CUSTOMER_ORDERS} JOIN tickets t ON t.customer_id = c.id"
ORDER_TIERS = "orders o JOIN tiers t ON t.customer_id = o.customer_id"
ORDER_CENTERS = "c.code = CAST(o.center AS CHAR(4))"


@pytest.fixture(scope="module")
def database_url(create_database):
    return create_database(SCRIPT).url


@pytest.fixture
def ask(database_url, server):
    def ask_with(sql, **options):
        server.set_script(sql)
        with Dail(database_url, "scripted", base_url=server.url, **options) as dail:
            answer = dail.ask("Report on the business")
        assert answer.error is None
        return answer

    return ask_with


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT sum(o.total) FROM {ORDER_ITEMS}", "rows of orders more than once"),
        (f"SELECT avg(total) FROM {ORDER_ITEMS} WHERE quantity > 1", "rows of orders more"),
        (f"SELECT region, count(c.id) FROM {CUSTOMER_ORDERS} GROUP BY 1", "rows of customers"),
        (f"SELECT c.id, sum(budget) FROM {CUSTOMER_ORDERS} GROUP BY c.id", "rows of customers"),
        (f"SELECT c.id, sum(t.effort) FROM {TWO_BRANCHES} GROUP BY c.id", "rows of tickets"),
        (f"SELECT count(*) FROM {TWO_BRANCHES}", "more than once"),
        (f"WITH m AS (SELECT total AS t FROM {ORDER_ITEMS}) SELECT sum(t) FROM m", "of orders"),
        (f"WITH m (t) AS (SELECT total FROM {ORDER_ITEMS}) SELECT sum(t) FROM m", "of orders"),
        (f"SELECT sum(total) FROM (SELECT o.* FROM {ORDER_ITEMS}) m", "rows of orders"),
        (
            f"WITH m AS (SELECT sum(total) AS t FROM {ORDER_ITEMS}) SELECT t FROM m",
            "rows of orders",
        ),
        (
            "WITH s AS (SELECT customer_id, sum(total) AS spent FROM orders GROUP BY 1) "
            "SELECT sum(spent) FROM s JOIN tickets USING (customer_id)",
            "rows of s more than once",
        ),
        (f"SELECT sum(o.total) FROM {ORDER_TIERS}", "current: is_current = 1"),
        (f"SELECT tier, count(*) FROM {ORDER_TIERS} GROUP BY tier", "current: is_current = 1"),
        ("SELECT avg(discount) FROM tiers", "several versions of the same customer_id"),
        ("SELECT sum(balance) FROM wallets", "several values of month_key"),
        ("SELECT sum(freight) FROM sales", "one row per sale_no"),
        (f"SELECT count(*) FROM orders o JOIN centers c ON {ORDER_CENTERS}", "'CC-9999'"),
        (f"SELECT o.id, c.code FROM orders o LEFT JOIN centers c ON {ORDER_CENTERS}", "'CC-9999'"),
        (
            "SELECT id FROM orders o WHERE NOT EXISTS "
            f"(SELECT 1 FROM centers c WHERE {ORDER_CENTERS})",
            "'CC-9999'",
        ),
        (
            "SELECT count(*) FROM customers WHERE id IN (SELECT center FROM orders)",
            "orders.customer_id = customers.id",
        ),
        (
            "WITH t AS (SELECT product_id + 1 AS p FROM tickets) "
            "SELECT price FROM products JOIN t ON p = id",
            "matches no rows",
        ),
    ],
)
def test_a_finding_costs_one_repair_and_is_reported_if_it_stands(ask, server, sql, expected):
    answer = ask(sql)
    assert (answer.usage.calls, [expected in doubt for doubt in answer.doubts]) == (2, [True])
    assert expected in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*), sum(quantity), max(total), count(DISTINCT o.id) FROM {ORDER_ITEMS}",
        f"SELECT sum(total) FROM {ORDER_ITEMS} WHERE line_no = 1",
        f"SELECT sum(CASE WHEN line_no = 1 THEN total ELSE 0 END) FROM {ORDER_ITEMS}",
        f"SELECT sum(CASE WHEN total > 50 THEN 1 ELSE 0 END) FROM {ORDER_ITEMS}",
        f"SELECT c.id, count(c.id) FROM {CUSTOMER_ORDERS} GROUP BY c.id",
        "SELECT sum(price * quantity), sum(price) FROM items JOIN products p ON p.id = product_id",
        f"SELECT sum(total) FROM (SELECT DISTINCT o.id, total FROM {ORDER_ITEMS}) m",
        "SELECT sum(total), sum(n) FROM orders JOIN "
        "(SELECT order_id, count(*) AS n FROM items GROUP BY order_id) i ON order_id = id",
        f"SELECT sum(o.total) FROM {ORDER_TIERS} WHERE is_current = 1",
        "SELECT sum(balance) FROM wallets WHERE month_key = 202602",
        "SELECT month_key, sum(balance) FROM wallets GROUP BY month_key",
        "SELECT avg(balance) FROM wallets",
        "SELECT sum(net) FROM sales",
        "SELECT c.id FROM customers c LEFT JOIN orders o ON customer_id = c.id WHERE o.id IS NULL",
        f"SELECT count(*) FROM {CUSTOMER_ORDERS} WHERE c.id > 35",
        "SELECT count(*) FROM orders o JOIN archive a ON a.order_id = o.id",
        "SELECT count(*) FROM orders o JOIN centers c ON c.code = concat('CC-', o.center)",
    ],
)
def test_a_legitimate_query_costs_one_call(ask, sql):
    answer = ask(sql)
    assert (answer.usage.calls, list(answer.doubts)) == (1, [])


def test_formats_are_not_sent_when_values_are_off(ask):
    answer = ask(f"SELECT count(*) FROM orders o JOIN centers c ON {ORDER_CENTERS}", values=False)
    assert (answer.usage.calls, ["matches no rows" in d for d in answer.doubts]) == (1, [True])


def test_the_prompt_states_the_grain_and_the_confirmed_joins(ask):
    prompt = ask("SELECT 1").prompt
    assert "one row per order_id, line_no" in prompt
    assert "several versions per customer_id; current: is_current = 1" in prompt
    assert "a snapshot of each customer_id per month_key" in prompt
    assert "freight: same in all rows of a sale_no" in prompt
    assert prompt.count("REFERENCES products") == 1  # The values refute tickets.product_id.
    assert prompt.count("guess") == 1  # The empty table confirms nothing.


def test_the_condition_for_keys_in_different_formats_matches_every_row(database_url):
    with Dail(database_url, "gpt-4o") as dail:
        _, profiles = build_profiles(dail.database, {})
        reference = profiles["orders"].structure.get_reference("center")
        sql = f"SELECT count(*) FROM orders JOIN centers ON {reference.condition}"
        assert dail.run_sql(sql).rows[0][0] == len(ORDERS)
    # Small integers lie within every serial key.
    assert profiles["items"].structure.get_reference("quantity") is None
