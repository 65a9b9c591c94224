"""Find a filter value, pattern or JSON key that matches no row, or that misses a variant."""

from dail_sql.correction.checks.filters.check import check_filters

__all__ = ["check_filters"]
