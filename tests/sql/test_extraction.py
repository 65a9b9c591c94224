import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.sql.extraction import extract_assumption, extract_sql

CASES = Path(__file__).parents[1] / "cases" / "extraction.jsonl"


@pytest.mark.parametrize(
    "case", [*map(json.loads, CASES.read_text("utf-8").splitlines())], ids=lambda c: c["kind"]
)
def test_extract_sql_returns_the_expected_statement(case):
    assert extract_sql(case["reply"], case.get("dialect", "sqlite")) == case["sql"]


def test_extract_assumption_reads_only_an_assumed_comment():
    assert extract_assumption("-- Assumed: by revenue\nSELECT 1") == "by revenue"
    assert extract_assumption("SELECT 1 -- the first") is None


FRAGMENTS = [*"SELECT a FROM t ``` ; ' ( ) { -- /* WITH Sorry.".split(), "sql\n", "\n"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map(" ".join))
def test_extraction_returns_a_substring_of_a_reply_without_markup(reply):
    sql = extract_sql(reply, "sqlite")
    assert sql is None or sql.removeprefix("SELECT").strip() in reply


QUERIES = [
    ("sqlite", "SELECT count(*) FROM t"),
    ("sqlite", "select t.* from t where a = 'it''s; no data. Sorry'"),
    ("sqlite", 'SELECT "a b" FROM "t"'),
    ("sqlite", "WITH a AS (\nSELECT id FROM t\n),\nb AS (\nSELECT id FROM a\n)\nSELECT * FROM b"),
    ("sqlite", 'WITH "a b" AS (SELECT id FROM t)\nSELECT sum(like) FROM "a b"'),
    ("sqlite", "((SELECT a FROM t)) UNION SELECT 1"),
    ("postgres", "SELECT a FROM t\nWhere b is null and 'x' <% a"),
    ("postgres", "SELECT a FROM t WHERE b > c\n- d AND 'x' <% a"),
    ("postgres", "Select a\nFROM t\nORDER BY a USING >"),
    ("postgres", "SELECT a FROM t -- All rows. It is fine\nUNION\nSELECT a FROM u WHERE a %> 'x'"),
    ("mysql", "SELECT `a`, sum(b) FROM `t` GROUP BY a DESC"),
    ("duckdb", "FROM t\nSELECT count(*)"),
    ("duckdb", "from t where a in (select a from u)"),
    ("duckdb", "SELECT a FROM t WHERE a ~~~ 'x*'"),
    ("duckdb", "PIVOT (SELECT * FROM t) ON a IN (1, 2) USING sum(b)"),
    ("duckdb", "UNPIVOT t ON a, b\nINTO NAME measure VALUE amount"),
]
FORMATS = [
    "{}",
    "{};",
    "```sql\n{}\n```",
    "Here it is:\n~~~\n{};\n~~~\nIt reads one table.",
    "{}\n\nThis query reads one table.",
    "`{}`",
    "Use `{};` to get it.",
    "**{}**",
    "**`{}`**",
    "SQL: {}",
    "**Answer:** {}",
    "<answer>{}</answer>",
    "<result>\n{}\n</result>",
    "<sql><![CDATA[{}]]></sql>",
    "[SQL]{}[/SQL]",
    "{}<|im_end|>",
]
REASONING = [
    ("<think>", "</think>"),
    ("<Thought>", "</Thought>"),
    ('<thinking mode="long">', "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
DRAFT = "Let's try:\n```sql\nSELECT draft FROM wrong\n```\nThat can't answer it."


@pytest.mark.parametrize(("dialect", "sql"), QUERIES)
def test_a_query_is_extracted_whole_from_every_format(dialect, sql):
    replies = [template.format(sql) for template in FORMATS]
    replies += [json.dumps({"sql": sql}), textwrap.indent(f"```sql\n{sql}\n```", "> ")]
    assert {reply: extract_sql(reply, dialect) for reply in replies} == dict.fromkeys(replies, sql)


@pytest.mark.parametrize(("opening", "closing"), REASONING)
def test_a_draft_inside_reasoning_is_never_extracted(opening, closing):
    assert extract_sql(f"{opening}{DRAFT}{closing}SELECT 1", "sqlite") == "SELECT 1"
    assert extract_sql(f"{DRAFT}{closing}SELECT 1", "sqlite") == "SELECT 1"
    assert extract_sql(f"{opening}Try:\nSELECT draft FROM wrong\n{closing}", "sqlite") is None
    assert extract_sql(f"{opening}Try:\nSELECT draft FROM wrong", "sqlite") is None
