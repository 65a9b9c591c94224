"""State which interpretation of an ambiguous question an answer used."""

from dail_sql.linking.mentions import Mentions
from dail_sql.pipeline.answer import Attempt
from dail_sql.sql.extraction import extract_assumption
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.scopes import find_compared_strings, resolve_table


def find_assumption(attempt: Attempt, mentions: Mentions) -> str | None:
    """Use the model's own statement, or a value that two columns of one table both store."""
    if stated := extract_assumption(attempt.reply):
        return stated
    schema = mentions.linker.schema
    if attempt.sql is None or not any(len(link.stored) > 1 for link in mentions.links.values):
        return None
    tree = try_parse(attempt.sql, schema.dialect)
    compared = list(find_compared_strings(tree, schema)) if tree else []
    compared_names = {column.name.lower() for column, _ in compared}
    for column, literal in compared:
        table = resolve_table(column, schema)
        other_columns = [
            element.column
            for element, value in mentions.links.stored_values
            if table
            and element.table == table.key
            and value == literal.name
            and element.column.lower() not in compared_names
        ]
        if other_columns:
            return f"'{literal.name}' means {column.name}, not {other_columns[0]}."
    return None
