"""Rewrite an expression of a query as a function of one stored column."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, ProfiledColumn
from dail_sql.sql.quoting import format_identifier
from dail_sql.sql.scopes import (
    find_candidate_sources,
    find_source_query,
    is_alias_reference,
    resolve_source,
)

type Keys = tuple[str, ...]

ELEMENT = "[]"

_MAX_DEPTH = 20
_TRANSFORMS: dict[str, Callable[[str], str] | None] = {
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    **dict.fromkeys(("paren", "cast", "trycast", "collate", "nullif"), str),
    **dict.fromkeys(("replace", "regexpreplace", "initcap", "unaccent", "strip_accents")),
    **dict.fromkeys(("arraytostring", "left", "right", "substring", "splitpart")),
}
_SCALAR_ACCESSORS = {"jsonextractscalar", "jsonbextractscalar", "jsonvalue", "json_unquote", "dot"}
_SCALAR_ACCESSORS |= {"jsonb_extract_path_text"}
_ACCESSORS = {*_SCALAR_ACCESSORS, "jsonextract", "jsonbextract", "jsonb_extract_path", "bracket"}
_EXPANSION = re.compile(r"unnest|explode|jsonb?_array_elements(_text)?|json_each")

_PATH_STEP = re.compile(r'\[[^\]]*\]|"[^"]*"|[^.\[\]"$/]+')


@dataclass(frozen=True)
class Operand:
    column: ProfiledColumn
    expression: exp.Expr
    """Valid in a query on the table of `column` and on `expansions`."""
    stored: exp.Expr
    """`expression` without the text functions around it."""
    paths: tuple[Keys, ...] = ((),)
    """The JSON paths that it reads. COALESCE can read several."""
    transforms: tuple[Callable[[str], str] | None, ...] = ()
    """From `stored` to `expression`. None is a function that only the engine evaluates."""
    expansions: tuple[exp.Expr, ...] = ()
    """The FROM sources, such as UNNEST, that turn an array into rows."""

    @property
    def has_keys(self) -> bool:
        return any(key != ELEMENT for keys in self.paths for key in keys)


def resolve_operand(node: exp.Expr, context: CheckContext, depth: int = 0) -> Operand | None:
    name, arguments = get_function_name(node), list(node.iter_expressions())
    if depth > _MAX_DEPTH:
        return None
    if isinstance(node, exp.Column):
        return _resolve_reference(node, context, depth + 1)
    if not (name in _TRANSFORMS or name in _ACCESSORS or name == "coalesce"):
        return None
    variables = [argument for argument in arguments if argument.find(exp.Column)]
    operands = list(filter(None, (resolve_operand(v, context, depth + 1) for v in variables)))
    if len(operands) < len(variables) or len({(o.column, o.expansions) for o in operands}) != 1:
        return None
    first = operands[0]
    expression = substitute(node, *zip(variables, (o.expression for o in operands), strict=True))
    if len(operands) > 1:
        paths = tuple(keys for operand in operands for keys in operand.paths)
        merged = replace(first, expression=expression, stored=expression, paths=paths)
        return merged if name == "coalesce" else None
    if name not in _ACCESSORS:
        transforms = (*first.transforms, _TRANSFORMS.get(name, str))
        return replace(first, expression=expression, transforms=transforms)
    steps = [parse_path(a, name) for a in arguments if a is not variables[0]]
    paths = tuple(sum(steps, keys) for keys in first.paths)
    transforms = () if name in _SCALAR_ACCESSORS else (None,)
    return Operand(first.column, expression, expression, paths, transforms, first.expansions)


def is_accessor(node: exp.Expr) -> bool:
    return get_function_name(node) in _ACCESSORS


def get_function_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def parse_path(node: exp.Expr, function_name: str = "") -> Keys:
    """Return the keys of a JSON path, in any engine's notation. An index becomes `ELEMENT`."""
    if isinstance(node, exp.JSONPath):
        steps = (step for step in node.expressions if not isinstance(step, exp.JSONPathRoot))
        return tuple(step.name if isinstance(step, exp.JSONPathKey) else ELEMENT for step in steps)
    if function_name.startswith("jsonbextract"):
        keys = list_array_elements(node) or []
    elif node.name.startswith(("$", "/")):
        keys = [step.strip('"') for step in _PATH_STEP.findall(node.name.partition("?")[0])]
    else:
        keys = [node.name]
    return tuple(ELEMENT if key.isdigit() or key.startswith("[") else key for key in keys)


def list_array_elements(node: exp.Expr) -> list[str] | None:
    """Return the elements of `ARRAY['a', 'b']` or of `'{a,b}'`. Otherwise, return None."""
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    if isinstance(node, exp.Array | exp.Tuple | exp.JSONArray):
        are_literals = all(isinstance(element, exp.Literal) for element in node.expressions)
        return [element.name for element in node.expressions] if are_literals else None
    if node.is_string and node.name.startswith("{"):
        return [element.strip(' "') for element in node.name.strip("{}").split(",")]
    return None


def substitute(node: exp.Expr, *replacements: tuple[exp.Expr, exp.Expr]) -> exp.Expr:
    """Return a copy of `node` in which each (descendant, replacement) pair is applied."""
    copy, by_id = node.copy(), {id(old): new for old, new in replacements}
    for original, target in list(zip(node.walk(), copy.walk(), strict=True)):
        if new := by_id.get(id(original)):
            needs_parentheses = isinstance(new, exp.Binary) and not is_accessor(new)
            target.replace(exp.paren(new) if needs_parentheses else new.copy())
    return copy


def build_identifier(name: str, dialect: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=format_identifier(name, dialect) != name)


def _resolve_reference(node: exp.Column, context: CheckContext, depth: int) -> Operand | None:
    schema = context.schema
    if column := context.resolve_column(node):
        name = build_identifier(column.column.name, schema.dialect)
        table = build_identifier(column.table.name, schema.dialect)
        reference = exp.Column(this=name, table=table)
        return Operand(column, reference, reference)
    select, sources = node.find_ancestor(exp.Select), find_candidate_sources(node, schema)
    if node.table and not sources:
        return _resolve_field(node, context, depth)
    if len(stored := [s for s in sources if s.table and s.has_column(node.name)]) == 1:
        # Beside a table function, whose columns are unknown, the name only seemed ambiguous.
        qualified = exp.column(node.this.copy(), table=stored[0].alias)
        qualified.parent = node.parent
        return resolve_operand(qualified, context, depth) if not node.table else None
    if not (source := resolve_source(node, schema)):
        query, is_alias = select, is_alias_reference(node, schema.dialect)
        names = query.named_selects if query and is_alias else []
    elif definition := find_source_query(source.node):
        query = definition.this if isinstance(definition.this, exp.Select) else None
        names = (definition.alias_column_names or query.named_selects) if query else []
    else:
        return None if source.table else _resolve_element(node, source.node, context, depth)
    for output_name, output in zip(names, query.selects if query else (), strict=False):
        if output_name.lower() == node.name.lower():
            return resolve_operand(output.unalias(), context, depth)
    return None


def _resolve_field(node: exp.Column, context: CheckContext, depth: int) -> Operand | None:
    """`address.city`, where `address` is a struct, parses as a qualified column."""
    *outer, field = (part.copy() for part in node.parts)
    accessor = exp.Dot(this=exp.column(*reversed(outer)), expression=field)  # type: ignore[call-overload]
    accessor.parent = node.parent
    return resolve_operand(accessor, context, depth)


def _resolve_element(
    node: exp.Column, source: exp.Expr, context: CheckContext, depth: int
) -> Operand | None:
    """Resolve the output of a table function that expands an array."""
    function = source.this if isinstance(source, exp.Lateral | exp.Table) else source
    arguments = [a for a in function.iter_expressions() if not isinstance(a, exp.TableAlias)]
    element_names = {"value", source.alias, *function.alias_column_names[:1]}
    if not (
        _EXPANSION.fullmatch(get_function_name(function))
        and node.name in {*element_names, function.alias, *source.alias_column_names[:1]}
        and (array := resolve_operand(arguments[0], context, depth))
    ):
        return None
    steps = [*map(parse_path, arguments[1:]), (ELEMENT,)]
    paths = tuple(sum(steps, keys) for keys in array.paths)
    expansions = (*array.expansions, substitute(source, (arguments[0], array.expression)))
    return Operand(array.column, node.copy(), node.copy(), paths, (), expansions)
