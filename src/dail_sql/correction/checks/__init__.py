"""The validate stage. To add a check for every model, write a `Check` and list it in `CHECKS`."""

from dail_sql.correction.checks.base import Check, CheckContext, Finding, run_checks
from dail_sql.correction.checks.empty_join import check_empty_join
from dail_sql.correction.checks.fan_out import check_fan_out
from dail_sql.correction.checks.filters import check_filters
from dail_sql.correction.checks.integer_division import check_integer_division
from dail_sql.correction.checks.keywords import check_keywords
from dail_sql.correction.checks.lookalikes import check_lookalikes
from dail_sql.correction.checks.not_in import check_not_in
from dail_sql.correction.checks.sentinels import check_sentinels
from dail_sql.correction.checks.text_order import check_text_order

CHECKS: list[Check] = [
    check_filters,
    check_lookalikes,
    check_keywords,
    check_empty_join,
    check_fan_out,
    check_sentinels,
    check_text_order,
    check_not_in,
    check_integer_division,
]

__all__ = ["CHECKS", "Check", "CheckContext", "Finding", "run_checks"]
