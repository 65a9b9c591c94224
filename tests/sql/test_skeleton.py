import json
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.sql.skeleton import build_skeleton, compute_similarity

build_sqlite_skeleton = partial(build_skeleton, dialect="sqlite")

CASES = (Path(__file__).parents[1] / "cases" / "skeletons.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, CASES)], ids=lambda case: case["sql"][:40])
def test_build_skeleton_matches_the_fixture(case):
    assert build_sqlite_skeleton(case["sql"]) == case["joins"]


def test_the_published_style_omits_joins():
    sql = "SELECT a FROM t JOIN u ON t.i = u.i WHERE b = 1"
    assert build_sqlite_skeleton(sql, "published") == "select _ from _ where _"


def test_nearly_all_published_skeletons_match(data):
    files = ("train_spider.json", "train_others.json", "dev.json")
    queries = [row["query"] for f in files for row in json.loads((data / "spider" / f).read_text())]
    published = [
        json.loads(line)["skeleton"]
        for split in ("train", "dev")
        for line in (data / "reference" / f"spider_{split}.jsonl").read_text().splitlines()
    ]
    match_count = sum(
        build_sqlite_skeleton(q, "published") == p for q, p in zip(queries, published, strict=True)
    )
    assert match_count / len(queries) >= 0.99


@given(st.text(min_size=1).filter(lambda text: "\0" not in text), st.integers())
def test_names_and_values_do_not_change_a_skeleton(text, number):
    name, value = text.replace('"', '""'), text.replace("'", "''")
    sql = f"""SELECT "{name}" FROM t WHERE a = '{value}' AND b > {number}"""
    assert build_sqlite_skeleton(sql) == "select _ from _ where _"


WORDS = st.lists(
    st.sampled_from("select from order by asc ( ) , . * - as case end _ 'a' 1 join on =".split())
)


@given(WORDS.map(" ".join), WORDS.map(" ".join))
def test_any_token_sequence_has_a_skeleton_with_a_symmetric_similarity(first, second):
    first, second = build_sqlite_skeleton(first), build_sqlite_skeleton(second)
    assert 0 <= compute_similarity(first, second) == compute_similarity(second, first) <= 1
    assert compute_similarity(first, first) == 1
