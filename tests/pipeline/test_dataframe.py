from decimal import Decimal

import pandas
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Answer

NUMBERS = st.one_of(
    st.none(),
    st.integers(-(2**70), 2**70),
    st.floats(allow_nan=False, allow_infinity=False),
    st.decimals(allow_nan=False, allow_infinity=False),
)


def convert_column(cells):
    return Answer("q", columns=("a",), rows=tuple((cell,) for cell in cells)).to_pandas()["a"]


@given(st.lists(NUMBERS, max_size=4))
def test_no_number_changes(cells):
    converted = [
        None if pandas.isna(x) else Decimal(str(x)) for x in convert_column(cells).tolist()
    ]
    assert converted == [None if cell is None else Decimal(str(cell)) for cell in cells]


def test_numbers_get_a_numeric_dtype_where_it_is_exact():
    assert convert_column([2**53 + 1, None]).dtype == "Int64"
    assert convert_column([Decimal("10.50"), None]).dtype == "float64"
    assert convert_column([Decimal("12345678901234567.89")]).dtype == object


def test_repeated_column_names_are_kept():
    frame = Answer("q", columns=("a", "a"), rows=((1, "x"),)).to_pandas()
    assert (list(frame.columns), frame.values.tolist()) == (["a", "a"], [[1, "x"]])
