"""Spider's directory layout, and its scorer's preprocessing."""

import re
from pathlib import Path

from dail_sql.evaluation.datasets.base import Layout
from dail_sql.sql.result_comparison import remove_distinct

_SPACED_OPERATOR = re.compile(r"([<>!]) =")


def get_layout(root: Path, split: str) -> Layout:
    files = [root / f"{split}.json"]
    if split == "train":
        parts = (root / "train_spider.json", root / "train_others.json")
        files = [part for part in parts if part.is_file()] or files
    directory = root / f"{split}_database"
    return Layout("spider", files, directory if directory.is_dir() else root / "database")


def normalize_query(sql: str) -> str:
    """Join operators such as `> =` and remove DISTINCT, as the official scorer does."""
    return remove_distinct(_SPACED_OPERATOR.sub(r"\1=", sql), "sqlite")
