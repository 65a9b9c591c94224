import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail, InputError
from dail_sql.linking.linker import Linker
from dail_sql.pipeline.lookups import (
    MAX_RESULT_LENGTH,
    describe_table,
    list_tables,
    resolve_name,
    search_values,
)
from dail_sql.schema import Column, Schema, Table

SCRIPT = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, salary INT);
INSERT INTO customers VALUES (1, 'Acme Corp', 'ann@acme.test', 5), (2, 'Globex', 'b@g.test', 6);
CREATE TABLE order_items (id INTEGER PRIMARY KEY, customer_id INT, quantity INT);
"""
WIDE = Table("wide", tuple(Column(f"measure_{index}", "int") for index in range(1_500)))
TABLES = [Table(f"table_{i}", (Column("id"),), namespace="sales") for i in range(2_000)]
LARGE = Linker(Schema((*TABLES, WIDE), "postgres"))


@pytest.fixture
def open_linker(make_sqlite):
    with Dail(make_sqlite(SCRIPT), "unused") as owner:

        def open_linker(**options):
            dail = Dail(owner.database, "unused", **options)
            return dail._index_cache.get_index().linker, dail.database

        yield open_linker


def test_tables_are_listed_and_filtered(open_linker):
    linker, _ = open_linker()
    assert list_tables(linker).splitlines()[1] == "order_items: id, customer_id, quantity"
    assert list_tables(linker, "QUANT") == "order_items: id, customer_id, quantity"
    assert "Nearest names: customers" in list_tables(linker, "custmer")


def test_output_is_bounded():
    listing, definition = list_tables(LARGE), describe_table(LARGE, "wide")
    assert max(len(listing), len(definition)) <= MAX_RESULT_LENGTH
    assert listing.endswith("more; narrow the pattern")
    assert "Other columns" in definition
    assert "measure_1499 int" in describe_table(LARGE, "wide.measure_1499")


@pytest.mark.parametrize("name", ["sales.table_7", '"sales"."TABLE_7"', "table_7", "table_7.id"])
def test_a_name_is_resolved_in_any_spelling(name):
    assert resolve_name(LARGE.schema, name)[0].key == "sales.table_7"


@given(st.text('abdeiw_."[%* ', max_size=12))
def test_any_name_gives_a_table_or_an_input_error(name):
    try:
        text = describe_table(Linker(Schema((Table("a", (Column("b"),)),), "sqlite")), name)
    except InputError as error:
        text = str(error)
    assert text.startswith("CREATE TABLE a") or "Nearest names" in text


def test_an_unknown_table_gives_the_nearest_names(open_linker):
    with pytest.raises(InputError, match="Nearest names: order_items"):
        describe_table(open_linker()[0], "OrderItem")


def test_a_search_finds_a_name_but_no_contact_details(open_linker):
    assert search_values(*open_linker(), "acme corp") == "customers.name = 'Acme Corp'"
    assert "@" not in search_values(*open_linker(), "acme", "customers.email")


def test_a_model_cannot_search_for_what_the_question_does_not_name(open_linker):
    assert "'Globex'" not in search_values(*open_linker(), "globex", question="How many?")


def test_exclude_and_values_are_obeyed(open_linker):
    linker, database = open_linker(exclude=["customers.salary", "order_items"], values=False)
    text = list_tables(linker) + describe_table(linker, "customers")
    assert not any(word in text for word in ("salary", "order_items", "Acme", "rows"))
    assert "Acme" not in search_values(linker, database, "acme corp")
