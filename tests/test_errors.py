import pickle
import pkgutil
from importlib import import_module

import pytest

import dail_sql
from dail_sql.errors import DailError, QueryFailed, replace_parameter_names
from dail_sql.progress import Cancelled


def find_exception_classes(base=BaseException):
    subclasses = set(base.__subclasses__())
    return subclasses.union(*map(find_exception_classes, subclasses))


def build_exception(exception_class):
    """Build an instance whose `args` do not match its constructor, as many real ones don't."""
    exception = exception_class.__new__(exception_class, "message", 1, 2, 3)
    exception.detail = "attribute"
    return exception


def test_every_exception_class_survives_pickling_with_its_attributes():
    for module in pkgutil.walk_packages(dail_sql.__path__, "dail_sql."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    classes = {cls for cls in find_exception_classes() if cls.__module__.startswith("dail_sql.")}
    assert {DailError, Cancelled} < classes
    for exception_class in classes:
        original = build_exception(exception_class)
        copy = pickle.loads(pickle.dumps(original))
        assert (type(copy), copy.args, vars(copy)) == (
            type(original),
            original.args,
            vars(original),
        )


def test_a_constructed_error_keeps_its_message_and_attributes():
    copy = pickle.loads(pickle.dumps(QueryFailed("Bad value 7", shareable="Bad value")))
    assert (str(copy), copy.shareable) == ("Bad value 7", "Bad value")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `date_format='%d/%m/%Y'`.", "Set --date-format %d/%m/%Y."),
        ("Set `decimal=','` or `decimal='.'`.", "Set --decimal ',' or --decimal '.'."),
        ("`decimal` is not decimal", "--decimal is not decimal"),
        ("No column `total`", "No column `total`"),
    ],
)
def test_only_marked_parameters_with_a_flag_are_replaced(message, expected):
    flags = {"date_format": "--date-format", "decimal": "--decimal"}
    assert replace_parameter_names(message, flags) == expected
