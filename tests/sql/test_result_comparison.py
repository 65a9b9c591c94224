from hypothesis import given
from hypothesis import strategies as st

from dail_sql.sql.edits import remove_sql_comments
from dail_sql.sql.result_comparison import are_rows_equal, remove_distinct

ROWS = st.lists(st.tuples(*[st.integers(0, 2) | st.none()] * 3), min_size=1, max_size=6)


@given(ROWS, st.permutations(range(3)), st.randoms())
def test_row_and_column_order_are_ignored(rows, order, random):
    permuted = [tuple(row[i] for i in order) for row in rows]
    assert are_rows_equal(rows, permuted, ordered=True)
    random.shuffle(permuted)
    assert are_rows_equal(rows, permuted)
    assert not are_rows_equal(rows, [*permuted[1:], (9, 9, 9)])


def test_equal_columns_that_form_different_rows_are_unequal():
    assert not are_rows_equal([(1, "a"), (2, "b")], [(1, "b"), (2, "a")])


def test_edits_preserve_string_literals():
    sql = remove_distinct("SELECT DISTINCT 'distinct'", "sqlite")
    assert sql.split() == ["SELECT", "'distinct'"]
    assert (
        remove_sql_comments("SELECT 'a  -- b' -- why\nFROM t\nGROUP\nBY 1", "sqlite")
        == "SELECT 'a  -- b' FROM t GROUP BY 1"
    )
