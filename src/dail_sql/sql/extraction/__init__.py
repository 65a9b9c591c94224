"""Extract the query from a model's reply."""

from dail_sql.sql.extraction.candidates import extract_assumption, extract_sql
from dail_sql.sql.extraction.reasoning import remove_reasoning

__all__ = ["extract_assumption", "extract_sql", "remove_reasoning"]
