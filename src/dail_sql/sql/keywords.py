"""Find reserved words that a query uses as bare table or column names."""

from collections.abc import Iterator

from dail_sql.schema import Schema
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.edits import Edit
from dail_sql.sql.parsing import tokenize
from dail_sql.sql.quoting import format_identifier, quote_identifier

_OPERATORS = {"=", "<>", "!=", "<", ">", "<=", ">=", "/", "||", ",", ".", "and", "or"}
_BEFORE_OPERAND = _OPERATORS | {
    *"( + - select distinct from join on where having when then else".split(),
    *("group by", "order by", "partition by"),
}
_AFTER_OPERAND = _OPERATORS | {
    *") ; :: as from join on where having is in like between then asc desc limit".split(),
    *("group by", "order by", ""),
}
_CONSTANTS = {"null", "true", "false", "default", "all"}


def find_keywords_used_as_names(sql: str, schema: Schema) -> Iterator[Edit]:
    """Quote each schema name that is reserved and occurs where only an operand is valid.

    This reads tokens, because such a query often does not parse.
    """
    tokens, rules = tokenize(sql, schema.dialect)[0], get_dialect(schema.dialect)
    texts = ["", *(" ".join(sql[t.start : t.end + 1].lower().split()) for t in tokens), ""]
    for token, before, word, after in zip(tokens, texts, texts[1:], texts[2:], strict=False):
        if word not in schema.names or not word.isidentifier():
            continue
        is_value = word in _CONSTANTS or word in rules.value_keywords
        is_operand = before in _BEFORE_OPERAND and after in _AFTER_OPERAND and not is_value
        if is_operand and format_identifier(word, schema.dialect) != word:
            name = word if rules.folds_unquoted_names else token.text
            yield Edit(token.start, token.end + 1, quote_identifier(name, schema.dialect))
