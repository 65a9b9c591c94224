import json
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail
from dail_sql.correction.identifiers import fix_names
from dail_sql.databases import open_database
from dail_sql.linking.linker import Linker
from dail_sql.linking.mentions import Mentions

CASES = (Path(__file__).parents[1] / "cases" / "fixes.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, CASES)], ids=lambda case: case["kind"])
def test_identifiers_are_fixed_as_in_the_case_file(case, server):
    server.set_script(case["sql"])
    answer = Dail("demo", "scripted", base_url=server.url, repairs=0).ask("Who is in Germny?")
    assert (None if answer.error else answer.sql) == case["fixed"]
    assert bool(answer.fixes) == (case["fixed"] not in (None, case["sql"]))


@given(
    padding=st.sampled_from([" ", "  ", "\t", " /* é */ "]),
    expression=st.sampled_from(["CAST('7' AS NUMERIC)/2", "iif(id,'São',x'00')", "1e2||'it''s'"]),
    table=st.sampled_from(["product", "PRODUCT", "[product]", '"próducts"']),
)
def test_a_fix_changes_only_the_identifier(padding, expression, table):
    template = padding.join(["select", expression, "from", "{}", "limit 1"])
    with closing(open_database("demo")) as database:
        linker = Linker(database.get_schema())
        fixed = fix_names(template.format(table), Mentions(linker.link("?"), linker), database)
    assert fixed.sql == template.format("products")


@pytest.mark.parametrize("expression", ["sum(items)", "avg(o.items)", "items * 2"])
def test_a_numeric_operand_is_repaired_not_read_as_a_text_column(expression, make_sqlite, server):
    path = make_sqlite(
        "CREATE TABLE orders (item TEXT, item_count INT); INSERT INTO orders VALUES ('pen', 3)"
    )
    server.set_script(f"SELECT {expression} FROM orders o", "SELECT item_count FROM orders")
    answer = Dail(path, "scripted", base_url=server.url).ask("How many items?")
    assert (answer.rows, answer.fixes) == (((3,),), ())
