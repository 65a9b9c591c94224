import pytest

from dail_sql import Dail

SHOP_SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, full_name TEXT, credit_limit REAL, created_at TEXT);
CREATE TABLE addresses (id INTEGER PRIMARY KEY, city TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers,
    shipping_address_id REFERENCES addresses, billing_ref INTEGER, total REAL, placed_on TEXT);
CREATE TABLE order_items (order_id REFERENCES orders, product_id REFERENCES products);
INSERT INTO customers VALUES (1, 'Kristin Larsen', 50, '2021-01-01'), (2, 'Ann Lee', 5, NULL);
INSERT INTO addresses VALUES (1, 'Oslo'), (2, 'Lisbon');
INSERT INTO products VALUES (1, 'Atlas', 'Books'), (2, 'Novel', 'Books'), (3, 'Lamp', 'Home');
INSERT INTO orders VALUES (1, 1, 1, 2, 100, '2024-02-01'), (2, 1, 1, 2, 40, '2024-03-01'),
    (3, NULL, 2, 1, 10, '2023-12-01');
INSERT INTO order_items VALUES (1, 1), (1, 2), (2, 3);
"""


@pytest.fixture
def shop_path(make_sqlite):
    return make_sqlite(SHOP_SCHEMA)


@pytest.fixture
def ask_remote(shop_path, server):
    def ask(question, *replies, **options):
        server.set_script(*replies)
        with Dail(shop_path, "scripted", base_url=server.url, **options) as dail:
            return dail.ask(question)

    return ask
