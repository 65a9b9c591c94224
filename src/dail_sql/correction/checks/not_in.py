"""Find NOT IN over a subquery that returns a NULL, which makes the test true for no row."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding


def check_not_in(context: CheckContext) -> Iterator[Finding]:
    for test in context.find_nodes(exp.In, exp.All):
        query = test.args.get("query") if isinstance(test, exp.In) else test.this
        is_negated = isinstance(test.parent, exp.NEQ if isinstance(test, exp.All) else exp.Not)
        if not (is_negated and query and isinstance(subquery := query.unnest(), exp.Query)):
            continue
        if len(subquery.selects) != 1 or _is_never_null(context, subquery):
            continue
        if context.prober.changes_result(context.result, [subquery], _remove_nulls):
            output = subquery.selects[0].unalias().sql(context.schema.dialect)
            reason = (
                f"{output} is NULL in some rows of the NOT IN subquery, so no row passes the test; "
                "use NOT EXISTS"
            )
            yield Finding(reason, always_reported=True, is_hint=True)


def _is_never_null(context: CheckContext, subquery: exp.Query) -> bool:
    output = subquery.selects[0].unalias()
    column = context.resolve_column(output)
    if not (column and isinstance(subquery, exp.Select)) or subquery.find(exp.Join):
        return False
    is_complete = context.get_table_profile(column.table).is_complete
    return column.column.name in column.table.primary_key or (
        is_complete and not column.profile.null_share
    )


def _remove_nulls(subquery: exp.Expr) -> exp.Expr:
    assert isinstance(subquery, exp.Query)
    output = subquery.selects[0]
    output.replace(output.unalias().as_("value_"))
    return exp.select("value_").from_(subquery.subquery("values_")).where("value_ IS NOT NULL")
