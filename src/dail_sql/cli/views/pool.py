"""The summary of an example pool."""

from dail_sql.cli.views.console import format_count
from dail_sql.examples.pool import Pool


def describe_pool(pool: Pool) -> str:
    valid_examples = [example for example in pool.examples if example.runs]
    skeletons = format_count(len({example.skeleton for example in valid_examples}), "skeleton")
    text = f"{format_count(len(valid_examples), 'example')} with {skeletons}."
    if invalid_count := len(pool.examples) - len(valid_examples):
        text += (
            f" Left out, except by the paper's presets: {invalid_count:,} whose SQL does not run."
        )
    return text
