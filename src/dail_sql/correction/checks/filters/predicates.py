"""Find the conditions that test one stored column against constants, and the JSON keys read."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext
from dail_sql.correction.checks.filters.operands import (
    ELEMENT,
    Keys,
    Operand,
    get_function_name,
    is_accessor,
    list_array_elements,
    parse_path,
    resolve_operand,
    substitute,
)

type Kind = Literal["equal", "like", "ilike", "pattern", "contains", "overlaps", "key"]

_KINDS: dict[Kind, str] = {
    "equal": "eq neq in nullsafeeq nullsafeneq",
    "like": "like",
    "ilike": "ilike",
    "pattern": "regexplike regexpilike regexpfullmatch similarto glob startswith endswith contains "
    "strposition findinset",
    "contains": "arraycontainsall arraycontainedby arraycontains jsonarraycontains json_contains",
    "overlaps": "arrayoverlaps json_overlaps",
    "key": "jsonbcontainstopkey jsonbcontainsanytopkeys jsonbcontainsalltopkeys jsonbexists "
    "jsonbpathexists jsonb_path_exists json_exists json_contains_path",
}
_KIND_BY_NAME = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_POSITIVE_TYPES: dict[type, type[exp.Expr]] = {exp.NEQ: exp.EQ, exp.NullSafeNEQ: exp.EQ}
_INFIX_REGEXP = re.compile(r"\s(REGEXP|RLIKE)\s", re.IGNORECASE)
_LIKE_TO_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


class Term(NamedTuple):
    """A constant that is looked up at a JSON path. With no `text`, only the path is."""

    keys: Keys
    text: str | None = None


@dataclass(frozen=True)
class Predicate:
    node: exp.Expr
    kind: Kind
    operand: Operand
    terms: tuple[Term, ...]
    condition: exp.Expr
    """True for the rows that hold the constants, even if `node` excludes those rows."""
    is_negated: bool = False

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(term.text for term in self.terms if term.text is not None))

    @property
    def is_accessor(self) -> bool:
        """Whether `node` only reads a JSON path, and is not itself a condition."""
        return is_accessor(self.node)

    def accepts(self, value: str, text: str) -> bool:
        """Whether the stored `value` matches `text`. False where only the engine can tell."""
        for transform in self.operand.transforms:
            if transform is None:
                return False
            value = transform(value)
        if self.kind == "ilike":
            return matches_like(value.lower(), text.lower())
        if self.kind == "like":
            return matches_like(value, text)
        return value == text


def matches_like(value: str, pattern: str) -> bool:
    return fnmatchcase(value, pattern.translate(_LIKE_TO_GLOB))


def find_value_predicates(tree: exp.Expr, context: CheckContext) -> Iterator[Predicate]:
    for node in tree.walk():
        if isinstance(node, exp.Case) and node.this:
            for branch in node.args["ifs"]:
                equality = exp.EQ(this=node.this.copy(), expression=branch.this.copy())
                equality.parent = branch
                yield from _parse_predicate(equality, "equal", context)
        elif kind := _KIND_BY_NAME.get(get_function_name(node)):
            yield from _parse_predicate(node, kind, context)


def find_key_predicates(tree: exp.Expr, context: CheckContext) -> Iterator[Predicate]:
    """Yield a test for the path of each outermost JSON accessor."""
    for node in tree.walk(prune=is_accessor):
        if is_accessor(node) and (operand := resolve_operand(node, context)) and operand.has_keys:
            is_null = exp.paren(operand.expression).is_(exp.null())
            condition = exp.Not(this=is_null)
            yield Predicate(node, "key", operand, tuple(map(Term, operand.paths)), condition)


def _is_plain_number(node: exp.Expr, context: CheckContext) -> bool:
    """An id or an amount: a number that matches no row is then a true zero, not a wrong code."""
    if not (column := context.resolve_column(node)) or column.column.kind != "number":
        return False
    profile = column.profile
    return not (profile.labels or profile.code_labels or profile.date_format or profile.json_paths)


def _parse_predicate(node: exp.Expr, kind: Kind, context: CheckContext) -> Iterator[Predicate]:
    arguments = list(node.iter_expressions())
    variables = [argument for argument in arguments if argument.find(exp.Column, exp.Query)]
    if len(variables) != 1:
        return
    subject, constants = variables[0], [a for a in arguments if a is not variables[0]]
    if constants and all(c.is_number for c in constants) and _is_plain_number(subject, context):
        return
    if _is_quantifier(subject) or subject is node.args.get("field"):
        subject, kind = _remove_quantifier(subject), "contains" if kind == "equal" else "pattern"
    if not (operand := resolve_operand(subject, context)):
        return
    terms = tuple(
        Term(keys + term.keys, term.text)
        for term in _list_terms(node, kind, constants)
        for keys in operand.paths
    )
    if not terms:
        return
    is_negated = type(node) in _POSITIVE_TYPES or bool(node.args.get("negate"))
    parent = node.parent
    while isinstance(parent, exp.Not | exp.Paren | exp.Escape):
        is_negated, parent = is_negated != isinstance(parent, exp.Not), parent.parent
    condition = _make_positive(substitute(node, (subject, operand.expression)))
    if isinstance(node.parent, exp.Escape):
        kind, condition = "pattern", substitute(node.parent, (node, condition))
        condition.set("this", condition.this.unnest())
    if isinstance(node, exp.RegexpLike) and _INFIX_REGEXP.search(context.sql):
        # sqlglot would write REGEXP_LIKE(), which MariaDB lacks.
        sides = (side.sql(context.schema.dialect) for side in condition.iter_expressions())
        condition = exp.var(" REGEXP ".join(sides))
    yield Predicate(node, kind, operand, terms, condition, is_negated)


def _list_terms(node: exp.Expr, kind: Kind, constants: list[exp.Expr]) -> list[Term]:
    name = get_function_name(node)
    if kind == "key":
        paths = constants[1:] if name == "json_contains_path" else constants[:1]
        keys = list_array_elements(paths[0]) if name.endswith("keys") else None
        return [Term((key,)) for key in keys] if keys else [Term(parse_path(p)) for p in paths]
    if kind in ("contains", "overlaps"):
        prefix = parse_path(constants[1]) if len(constants) > 1 else ()
        return list(_parse_document(constants[0], prefix, is_element=kind == "contains"))
    terms = []
    for constant in constants if isinstance(node, exp.In) else constants[:1]:
        elements = list_array_elements(_remove_quantifier(constant))
        texts = elements if _is_quantifier(constant) else [_evaluate_constant(constant)]
        if not texts or None in texts:
            return []
        terms += [Term((), text) for text in texts]
    return terms


def _parse_document(node: exp.Expr, prefix: Keys, *, is_element: bool) -> Iterator[Term]:
    """Yield the leaves of a JSON document, an array or a single element."""
    text = _evaluate_constant(node)
    try:
        document = json.loads(text or "")
    except ValueError, RecursionError:
        document = list_array_elements(node) or ([text] if text and is_element else [])
    pending = [(prefix, document if isinstance(document, dict | list) else [document])]
    for keys, value in pending:
        if isinstance(value, dict):
            pending += [((*keys, key), child) for key, child in value.items()]
        elif isinstance(value, list):
            pending += [((*keys, ELEMENT), child) for child in value]
        else:
            yield Term(keys, value if isinstance(value, str) else json.dumps(value))


def _evaluate_constant(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Literal):
        return node.name
    if isinstance(node, exp.Neg) and node.is_number:
        return node.sql()
    if isinstance(node, exp.DPipe | exp.Concat):
        parts = [_evaluate_constant(part) for part in node.iter_expressions()]
        return None if None in parts else "".join(filter(None, parts))
    is_wrapper = isinstance(node, exp.Paren | exp.Cast | exp.Collate | exp.Lower | exp.Upper)
    if not is_wrapper or (text := _evaluate_constant(node.this)) is None:
        return None
    return {"lower": text.lower(), "upper": text.upper()}.get(node.key, text)


def _make_positive(node: exp.Expr) -> exp.Expr:
    is_negated = type(node) in _POSITIVE_TYPES or node.args.pop("negate", False)
    if is_negated and _is_quantifier(node.expression):
        node.set("expression", exp.Any(this=exp.paren(_remove_quantifier(node.expression))))
    if isinstance(node, exp.StrPosition | exp.FindInSet):
        return exp.GT(this=node, expression=exp.Literal.number(0))
    return _POSITIVE_TYPES[type(node)](**node.args) if type(node) in _POSITIVE_TYPES else node


def _is_quantifier(node: exp.Expr) -> bool:
    return get_function_name(node) in ("any", "all")


def _remove_quantifier(node: exp.Expr) -> exp.Expr:
    return next(node.iter_expressions()).unnest() if _is_quantifier(node) else node
