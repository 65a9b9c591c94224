"""The paper's representations of a schema and a question: six layouts, with three switches."""

from collections.abc import Callable
from dataclasses import dataclass

from dail_sql.prompts.ddl import render_table
from dail_sql.schema import Schema
from dail_sql.sql.dialects import get_dialect


@dataclass(frozen=True)
class Representation:
    name: str
    published_name: str
    layout: str
    keys: bool = False
    """Lists the foreign keys."""
    rule: bool = False
    """Asks for no explanation."""
    steps: bool = False
    """Asks for a chain of thought."""

    def render(self, schema: Schema, question: str) -> str:
        text = _LAYOUTS[self.layout](self, schema, question)
        return text if self.steps else text + (" " if self.layout == "basic" else "\n") + "SELECT "

    @property
    def steps_prefix(self) -> str:
        return "Let's think step by step. " if self.steps else ""

    @property
    def rule_suffix(self) -> str:
        return " only and with no explanation" if self.rule else ""


REPRESENTATIONS = (
    Representation("compact", "", "compact", keys=True, rule=True),
    Representation("code", "SQL", "code", keys=True),
    Representation("code+rule", "SQLWRULE", "code", keys=True, rule=True),
    Representation("code+steps", "SQLCOT", "code", keys=True, steps=True),
    Representation("text", "TEXT", "text"),
    Representation("text+keys", "TEXTWFK", "text", keys=True),
    Representation("text+rule", "TEXTWRULE", "text", rule=True),
    Representation("text+steps", "TEXTCOT", "text", steps=True),
    Representation("demo", "NUMBERSIGNWORULE", "demo"),
    Representation("demo+rule", "NUMBERSIGN", "demo", rule=True),
    Representation("demo+keys+rule", "NUMBERSIGNWFK", "demo", keys=True, rule=True),
    Representation("demo+rule+steps", "NUMBERSIGNCOT", "demo", rule=True, steps=True),
    Representation("basic", "BASELINEWOFK", "basic"),
    Representation("basic+keys", "BASELINE", "basic", keys=True),
    Representation("instruction", "INSTRUCTION", "instruction"),
    Representation("instruction+keys", "INSTRUCTIONWFK", "instruction", keys=True),
    Representation("instruction+rule", "INSTRUCTIONWRULE", "instruction", rule=True),
    Representation("instruction+steps", "INSTRUCTIONCOT", "instruction", steps=True),
    Representation("case-based", "CBR", "case-based", keys=True, rule=True),
)


def format_comment(text: str) -> str:
    return f"/* {text.replace('*/', '* /')} */"


def format_request(question: str, rule: bool = False) -> str:
    return f"Answer the following{' with no explanation' if rule else ''}: {question}"


def _format_tables(schema: Schema, template: str) -> str:
    return "\n".join(
        template.format(table.key, ", ".join(column.name for column in table.columns))
        for table in schema.tables
    )


def _format_keys(schema: Schema) -> str:
    return ", ".join(
        f"{table.key}.{source}={key.table}.{target}"
        for table in schema.tables
        for key in table.foreign_keys
        if not key.is_inferred
        for source, target in zip(key.columns, key.references, strict=True)
    )


def _render_code(style: Representation, schema: Schema, question: str) -> str:
    tables = "\n\n".join(table.ddl or render_table(table, schema, {}) for table in schema.tables)
    request = format_comment(style.steps_prefix + format_request(question, style.rule))
    return f"/* Given the following database schema: */\n{tables}\n\n{request}"


def _render_text(style: Representation, schema: Schema, question: str) -> str:
    tables = _format_tables(schema, "{}: {}")
    keys = f" \nAnd their foreign keys:\n{_format_keys(schema)}" if style.keys else ""
    request = style.steps_prefix + format_request(question, style.rule)
    return f"Given the following database schema:\n{tables}{keys}\n{request}"


def _render_demo(style: Representation, schema: Schema, question: str) -> str:
    engine = get_dialect(schema.dialect).display_name
    keys = f"### Their foreign keys:\n#\n# Foreign_keys=({_format_keys(schema)})\n#\n"
    return (
        f"### {style.steps_prefix}Complete {engine.lower()} SQL query{style.rule_suffix}\n"
        f"### {engine} SQL tables, with their properties:\n"
        f"#\n{_format_tables(schema, '# {}({})')}\n#\n{keys if style.keys else ''}### {question}"
    )


def _render_basic(style: Representation, schema: Schema, question: str) -> str:
    keys = f"\nForeign_keys=[{_format_keys(schema)}]" if style.keys else ""
    return f'{_format_tables(schema, "Table {}, columns = [{}]")}{keys}\nQ: "{question}"\nA:'


def _render_instruction(style: Representation, schema: Schema, question: str) -> str:
    keys = f"\nForeign Keys:{_format_keys(schema)}" if style.keys else ""
    return (
        "Below is an instruction that describes a task, paired with an input that provides "
        "further context. Write a response that appropriately completes the request.\n\n"
        f"### Instruction:\n{style.steps_prefix}Write a sql{style.rule_suffix} "
        f'to answer the question "{question}"\n\n'
        f"### Input:\n{_format_tables(schema, '{}({})')}{keys}\n\n### Response:"
    )


def _render_case_based(style: Representation, schema: Schema, question: str) -> str:
    columns = (f"{table.key}.{column.name}" for table in schema.tables for column in table.columns)
    return (
        "# The following are the table names and column names needed to generate SQL:\n"
        f"Tables: {', '.join(table.key for table in schema.tables)}\n"
        f"Columns: {', '.join(['*', *columns])}\n"
        f"Foreign keys: {_format_keys(schema)}\n"
        f'# translate "{question}" into SQL query{style.rule_suffix}:'
    )


_LAYOUTS: dict[str, Callable[[Representation, Schema, str], str]] = {
    "code": _render_code,
    "text": _render_text,
    "demo": _render_demo,
    "basic": _render_basic,
    "instruction": _render_instruction,
    "case-based": _render_case_based,
}
