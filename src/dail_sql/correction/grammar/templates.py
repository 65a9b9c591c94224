"""Expand the skeleton of one SELECT to a Lark expression, with a placeholder for each `_`."""

import re

SET_OPERATORS = {"union", "intersect", "except"}

_CLAUSES = {"select", "from", "where", "group", "having", "order", "limit"}
_CONDITION_TERMINATORS = {"", ")", "and", "or", *_CLAUSES}
_INEQUALITIES = {"<", "<=", ">", ">="}
_VALUE_OPERATORS = {"=", "!=", "between", *_INEQUALITIES}
_ARITHMETIC = {"+", "-", "*", "/"}
_AGGREGATES = {"count", "sum", "avg", "min", "max"}
_OTHER_KEYWORDS = set("join by asc desc and or not in is null distinct like".split())
_EXPRESSIBLE = {"_", "(", ")", ","}.union(
    SET_OPERATORS, _CLAUSES, _VALUE_OPERATORS, _ARITHMETIC, _AGGREGATES, _OTHER_KEYWORDS
)
_SELECTED_AGGREGATE = re.compile(r", (?:count|sum) \( _(?: \* _)? \) from")
_ANY_AGGREGATE = (
    '("COUNT(" ("*" | {column}) | ("SUM(" | "AVG(") {measure} (" * " {measure})?'
    ' | ("MIN(" | "MAX(") {column}) ")"'
)


def is_expressible(skeleton: str) -> bool:
    """False for a skeleton that defines a derived table or calls an unsupported function."""
    tokens = skeleton.split()
    is_simple = skeleton.count("from _") == tokens.count("select") and "join (" not in skeleton
    is_simple = is_simple and skeleton.count("_ (") == skeleton.count("by _ ( _ )")
    return is_simple and _EXPRESSIBLE.issuperset(tokens) and tokens.count("(") == tokens.count(")")


def generalize_ranking(skeleton: str) -> str:
    """Generalize COUNT and SUM in a ranking: the choice depends on the schema."""
    ranks_groups = "group by _ order by" in skeleton
    return _SELECTED_AGGREGATE.sub(", aggregate from", skeleton) if ranks_groups else skeleton


def build_select_template(tokens: list[str], max_values: int, widths: range) -> str:
    """Return the expression after SELECT, with fields such as {source}, {column} and {output}.

    In `tokens`, a subquery is the upper-case name of its terminal. `widths` are the allowed
    lengths of the select list.
    """
    skeleton = " ".join(tokens).replace(" join _", "").replace("select distinct", "select")
    skeleton = generalize_ranking(skeleton).replace("by _ ( _ )", "by aggregate")
    padded = ["", *skeleton.split(), ""]
    parts, clause = ['" DISTINCT"?'], "select"
    for index, token in enumerate(padded[2:-1], 2):
        previous, window = padded[index - 1], padded[index - 2 : index + 2]
        is_call = token == "(" and previous in _AGGREGATES
        if token in _CLAUSES:
            clause = token
            parts.append("S")
        elif previous != "(" and token not in (")", ",") and not is_call:
            parts.append('" "')
        if token == "_" and previous == "and" and padded[index - 3] == "between":
            parts.append("VALUE")
        elif token == "_":
            parts.append(_expand_placeholder(clause, window, max_values, widths))
        elif token == "aggregate":
            parts.append(_ANY_AGGREGATE)
        elif token in _INEQUALITIES:  # The model chooses the operator better than the predictor.
            parts.append('("<" | "<=" | ">" | ">=")')
        elif token[0].isupper():
            parts.append(f"S? {token} S?")
        else:
            parts.append(f'"{token.upper()}"')
    return " ".join(parts)


def _expand_placeholder(clause: str, window: list[str], max_values: int, widths: range) -> str:
    """Expand the `_` at `window[2]`, which may represent a list or a sequence of conditions."""
    before_previous, previous, _, following = window
    if clause == "from":
        return "{source}"
    if clause == "limit":
        return "ANY_NUMBER"
    if previous == "like":
        return "PATTERN"
    if previous in _VALUE_OPERATORS:
        return "VALUE"
    if previous == "(" and before_previous == "in":
        return '(ANY_TEXT | ANY_NUMBER) (", " (ANY_TEXT | ANY_NUMBER))*'
    if previous == "(" and before_previous == "count":
        return '("*" | {column})'
    if previous == "(" and before_previous in ("sum", "avg"):
        return "{measure}"
    if previous in _ARITHMETIC:
        return "({measure} | ANY_NUMBER)"
    if previous in ("where", "having", "and", "or"):
        last = "{condition}" if following in _CONDITION_TERMINATORS else "{column}"
        # A subquery may contain none of the question's values.
        optional_count = max_values if following in ("not", "in") else max_values - 1
        return "({condition} LOGIC)? " * optional_count + last if previous == "where" else last
    if clause == "order" or previous == "(" or following in _ARITHMETIC or following == ")":
        return "{column}"
    if clause == "select":
        return ' ", " '.join(["{output}"] * widths[0]) + ' (", " {output})?' * (len(widths) - 1)
    return '{column} (", " {column})?'
