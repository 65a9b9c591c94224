import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.databases import open_database
from dail_sql.databases.sqlite.builtin import BuiltinSQLite
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.profiling.date_formats import infer_date_format
from dail_sql.schema import Column, ForeignKey, SchemaElement

SCRIPT = """
CREATE TABLE InvoiceLines (UnitPrice REAL, zipcode TEXT, company_id INT);
CREATE TABLE companies (id INTEGER PRIMARY KEY, home_city TEXT, code TEXT, password TEXT);
INSERT INTO companies VALUES (1, 'São Paulo', 'IN', 'opensesame'), (2, 'New York', 'X', ''),
  (3, 'York', '', ''), (4, 'Helsinki', '', ''), (5, '北京', '', '');
CREATE TABLE 员工 (姓名 TEXT, 部门 TEXT);
INSERT INTO 员工 VALUES ('甲', '销售部');
"""


def build_linker(script):
    database = BuiltinSQLite("test", script)
    return LinkerCache(database, values=True).get_linker()


LINKER = build_linker(SCRIPT)


@pytest.mark.parametrize(
    ("question", "masked"),
    [
        (
            "Unit prices of each invoice line over 2.5",
            "<mask> <mask> of each <mask> <mask> over <unk>",
        ),
        ("Which company has a zip code?", "which <mask> has a <mask> <mask> ?"),
        ("List the homes in sao paulo", "list the <mask> in <unk> <unk>"),
        ("销售部的员工姓名", "<unk> <unk> <unk> 的 <mask> <mask> <mask> <mask>"),
    ],
)
def test_names_and_values_are_masked(question, masked):
    assert LINKER.link(question).masked == masked


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("companies in SAO PAULO", ["São Paulo"]),
        ("companies in new york", ["New York"]),
        ("companies in Helsniki", ["Helsinki"]),
        ("北京有多少公司", ["北京"]),
        ("companies with the code IN", ["IN"]),
        ("companies in Paulo", []),
        ("is it opensesame?", []),
    ],
)
def test_only_complete_values_are_linked(question, values):
    assert [stored.value for stored in LINKER.link(question).stored_values] == values


def test_at_most_ten_values_are_linked():
    names = [f"item{letter}" for letter in "abcdefghijklmno"]
    rows = ", ".join(f"('{name}')" for name in names)
    linker = build_linker(f"CREATE TABLE t (a); INSERT INTO t VALUES {rows}")
    assert len(linker.link(" ".join(names)).stored_values) == 10


@pytest.mark.parametrize("row_count", [100, 60_000])
def test_codes_are_listed_only_if_every_one_is_common(row_count):
    linker = build_linker(
        f"""CREATE TABLE t AS
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {row_count})
        SELECT char(65 + i % 2) AS common, iif(i = {row_count}, 'rare', 'usual') AS uneven FROM n"""
    )
    assert linker.values.codes == {SchemaElement("t", "common"): ["A", "B"]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2024-01-31 10:00:00"], "YYYY-MM-DD HH:MM:SS"),
        (["31/01/2024", "01/02/2024"], "DD/MM/YYYY"),
        (["1/31/2024"], "M/D/YYYY"),
        (["01.02.2024"], "DD.MM.YYYY or MM.DD.YYYY"),
        (["1700000000"], "Unix seconds"),
        (["2024-01-31", "soon"], ""),
    ],
)
def test_the_date_format_is_inferred(values, expected):
    assert infer_date_format(Column("created_at"), values) == expected


def test_an_undeclared_key_is_inferred_and_marked():
    keys = LINKER.schema.get_table("InvoiceLines").foreign_keys
    assert keys == (ForeignKey(("company_id",), "companies", ("id",), is_inferred=True),)


def test_the_linker_is_rebuilt_after_a_write_or_cache_corruption(make_sqlite, private_home):
    path = make_sqlite(SCRIPT)
    linker_cache = LinkerCache(open_database(path), values=True)
    assert not linker_cache.get_linker().link("in Lima").values
    with closing(sqlite3.connect(path)) as writer, writer:
        writer.execute("INSERT INTO companies VALUES (9, 'Lima', '', '')")
    assert linker_cache.get_linker().link("in Lima").values
    for file in (private_home / "cache" / "values").iterdir():
        assert file.stat().st_mode & 0o077 == 0
        file.write_bytes(file.read_bytes()[:-9])
    assert LinkerCache(open_database(path), values=True).get_linker().link("in Lima").values


@given(st.text())
def test_any_text_gets_one_mask_per_word(question):
    links = LINKER.link(question)
    assert len(links.masks) == len(links.words)
    assert all(links.question[word.start : word.end] == word.text for word in links.words)


def test_an_abbreviated_key_is_inferred_when_none_is_declared():
    linker = build_linker("CREATE TABLE boat (bid, name); CREATE TABLE trip (tid, bid, paid)")
    assert [edge.on for edge in linker.joins.get_edges("trip")] == [(("bid", "bid"),)]
