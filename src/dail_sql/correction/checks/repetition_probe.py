"""Ask the database whether an aggregate reads a row more than once, under the query's filters."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext
from dail_sql.sql.equijoins import get_source_select
from dail_sql.sql.scopes import Source


class RowIdentity(NamedTuple):
    path: tuple[Source, ...]
    """From the aggregate's FROM clause, through subqueries, to the source of the rows."""
    column: str = ""
    """The column that must not repeat. If empty, the rows themselves must not."""
    must_vary: bool = False
    """Test that `column` has several values instead."""


def has_repeated_rows(
    aggregate: exp.AggFunc, identities: Sequence[RowIdentity], context: CheckContext
) -> bool:
    """Whether all `identities` repeat in one of the groups of `aggregate`."""
    tree = aggregate.root()
    copies = dict(zip(map(id, tree.walk()), tree.copy().walk(), strict=True))
    select, tests = copies[id(aggregate.parent_select)], []
    assert isinstance(select, exp.Select)
    for index, identity in enumerate(identities):
        key = _expose_key(identity, f"row_key_{index}", copies)
        if condition := _build_contribution_test(aggregate):
            key = exp.case().when(condition, key)
        distinct_count = exp.Count(this=exp.Distinct(expressions=[key.copy()]))
        if not identity.must_vary:
            tests.append(exp.Count(this=key) > distinct_count)
        # Repeating a group's only row keeps its average, and is how a query counts its matches.
        is_grouped_count = select.args.get("group") and not _is_measure(aggregate)
        if identity.must_vary or isinstance(aggregate, exp.Avg) or is_grouped_count:
            tests.append(distinct_count > 1)
    probe = select.copy().having(*tests, copy=False).limit(1, copy=False)
    for clause in "order", "offset", "qualify":
        probe.set(clause, None)
    if not select.args.get("group"):
        probe.set("expressions", [exp.Count(this=exp.Star())])
    result = context.prober.run(_add_enclosing_ctes(probe, select))
    return bool(result and result.rows)


def _is_measure(aggregate: exp.AggFunc) -> bool:
    return isinstance(aggregate, exp.Sum) and aggregate.find(exp.Predicate) is None


def _build_contribution_test(aggregate: exp.AggFunc) -> exp.Expr | None:
    """Return the condition under which a row changes `aggregate`."""
    argument = aggregate.this
    tests: list[exp.Expr] = []
    if isinstance(aggregate, exp.Sum) and argument.find(exp.Case, exp.If, exp.Coalesce):
        tests.append(exp.paren(argument).neq(0))
    elif not argument.is_star:
        tests.append(exp.paren(argument).is_(exp.null()).not_())
    if isinstance(aggregate.parent, exp.Filter):
        tests.append(aggregate.parent.expression.this)
    return exp.and_(*tests) if tests else None


def _expose_key(identity: RowIdentity, name: str, copies: dict[int, exp.Expr]) -> exp.Expr:
    """Pass a key of the rows up through the copied subqueries, and return its reference."""
    *subqueries, source = identity.path
    node, primary_key = copies[id(source.node)], source.table.primary_key if source.table else ()
    qualifier = _get_qualifier(node)
    if identity.column or len(primary_key) == 1:
        key = exp.column(exp.to_identifier(identity.column or primary_key[0], True), qualifier)
    else:
        columns = source.table.columns if source.table else ()
        outputs: list[exp.Expr] = [exp.column(column.name, quoted=True) for column in columns]
        row_number = exp.Window(this=exp.RowNumber()).as_(name)
        numbered = exp.select(*outputs or [exp.Star()], row_number).from_(node.copy())
        node.replace(exp.Subquery(this=numbered, alias=exp.TableAlias(this=qualifier.copy())))
        key = exp.column(name, qualifier)
    for depth, subquery in enumerate(reversed(subqueries)):
        select, output = copies[id(get_source_select(subquery))], f"{name}_{depth}"
        select.append("expressions", key.as_(output))
        if select.parent and select.parent.alias_column_names:
            select.parent.args["alias"].append("columns", exp.to_identifier(output))
        key = exp.column(output, _get_qualifier(copies[id(subquery.node)]))
    return key


def _get_qualifier(node: exp.Expr) -> exp.Identifier:
    """Return the name of the FROM source `node`, after giving it one if it has none."""
    if not node.alias and not (isinstance(node, exp.Table) and node.name):
        node.set("alias", exp.TableAlias(this=exp.to_identifier("source_")))
    identifier: exp.Identifier = node.args["alias"].this if node.alias else node.this
    return identifier.copy()


def _add_enclosing_ctes(probe: exp.Select, select: exp.Expr) -> exp.Select:
    """Prepend to `probe` the CTEs that are visible at `select`."""
    ctes, node = list(probe.ctes), select
    while parent := node.parent:
        if isinstance(parent, exp.With):
            ctes = parent.expressions[: node.index] + ctes
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            ctes = parent.ctes + ctes
        node = parent
    if ctes:
        is_recursive = any(clause.recursive for clause in node.find_all(exp.With))
        copies = [cte.copy() for cte in ctes]
        probe.set("with_", exp.With(expressions=copies, recursive=is_recursive))
    return probe
