"""Select the filters that the profile and the result leave in doubt, and probe them together."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding
from dail_sql.correction.checks.filters.evidence import (
    describe_stored_data,
    format_values,
)
from dail_sql.correction.checks.filters.known_values import (
    find_missed_values,
    is_known_to_match,
)
from dail_sql.correction.checks.filters.operands import (
    Operand,
    build_identifier,
)
from dail_sql.correction.checks.filters.predicates import (
    Predicate,
)
from dail_sql.correction.checks.filters.selection import select_predicates, split_enumeration
from dail_sql.correction.checks.filters.structure import Filter, group_alternatives

_MAX_MISSED_VALUES = 5
_MAX_PROBES = 24
_PROBES_PER_STATEMENT = 8
_MAX_CONDITION_LENGTH = 200


class Suspicion(NamedTuple):
    predicates: Sequence[Predicate]
    missed_values: Sequence[str]
    """Stored values that `predicates` may miss. If empty, they may match nothing at all."""
    probe: exp.Expr
    """A condition that is true if the suspicion is."""


def check_filters(context: CheckContext) -> Iterator[Finding]:
    if not (tree := context.tree):
        return
    question = context.question.mentions.links.question
    filters = group_alternatives(select_predicates(tree, context), tree, context.result)
    suspicions = [suspicion for f in filters for suspicion in _find_suspicions(f, context)]
    for member in (p for f in filters for p in split_enumeration(f.predicates, question)):
        suspicions += _find_suspicions(Filter([member], is_satisfied=False), context)
    reported_ids = set[int]()
    for suspicion in _confirm_suspicions(suspicions[:_MAX_PROBES], context):
        node_ids = {id(predicate.node) for predicate in suspicion.predicates}
        if reported_ids.isdisjoint(node_ids):
            reported_ids |= node_ids
            describe = _describe_missed_values if suspicion.missed_values else _describe_no_match
            yield Finding(describe(suspicion, context), always_reported=True, is_hint=True)


def _find_suspicions(group: Filter, context: CheckContext) -> Iterator[Suspicion]:
    predicates = group.predicates
    if not (group.is_satisfied or any(_may_exist(p, context) for p in predicates)):
        scans = [
            _build_scan(same[0].operand, _combine(same), context) for same in _split(predicates)
        ]
        has_rows = _build_scan(predicates[0].operand, None, context)
        yield Suspicion(predicates, (), exp.and_(has_rows, exp.not_(exp.or_(*scans))))
    has_alternatives = sum(len(predicate.texts) for predicate in predicates) > 1
    literals = {node.name for node in predicates[0].node.root().find_all(exp.Literal)}
    for same in _split(predicates):
        tests = [p for p in same if not p.is_accessor]
        missed = {
            value: predicate
            for predicate in tests
            for value in find_missed_values(predicate, context, has_alternatives=has_alternatives)
            if value not in literals
        }
        for value, predicate in list(missed.items())[:_MAX_MISSED_VALUES]:
            is_value = predicate.operand.stored.eq(exp.Literal.string(value))
            is_missed = exp.and_(is_value, exp.paren(_combine(tests)).is_(exp.true()).not_())
            yield Suspicion(same, [value], _build_scan(predicate.operand, is_missed, context))


def _may_exist(predicate: Predicate, context: CheckContext) -> bool:
    """Whether a row is known to match, or an enum or a referenced table declares the value."""
    if is_known_to_match(predicate, context):
        return True
    column, index = predicate.operand.column, context.question.linker.values
    targets = {
        (key.table, key.references[0])
        for key in column.table.foreign_keys
        if key.columns == (column.column.name,) and key.references
    }
    return any(
        f"'{text}'" in column.column.type
        or any(s.element in targets and s.value == text for s in index.find_variants(text))
        for text in predicate.texts
    )


def _confirm_suspicions(suspicions: list[Suspicion], context: CheckContext) -> list[Suspicion]:
    """Return the true suspicions. The missed values of one filter are merged."""
    confirmed: dict[tuple[int, bool], Suspicion] = {}
    batches = list(batched(suspicions, _PROBES_PER_STATEMENT, strict=False))
    for batch in batches:
        outputs = (exp.case().when(s.probe, "1").else_("0") for s in batch)
        result = context.prober.run(exp.select(*outputs))
        if result is None and len(batch) > 1:  # A cast can fail on rows that the query left out.
            batches += [(suspicion,) for suspicion in batch]
        for suspicion, is_true in zip(batch, result.rows[0] if result else (), strict=False):
            key = id(suspicion.predicates[0]), bool(suspicion.missed_values)
            if is_true:
                earlier = confirmed[key].missed_values if key in confirmed else ()
                values = [*earlier, *suspicion.missed_values]
                confirmed[key] = suspicion._replace(missed_values=values)
    return sorted(confirmed.values(), key=lambda suspicion: bool(suspicion.missed_values))


def _build_scan(operand: Operand, condition: exp.Expr | None, context: CheckContext) -> exp.Expr:
    table, dialect = operand.column.table, context.schema.dialect
    namespace = build_identifier(table.namespace, dialect) if table.namespace else None
    query = exp.select("1").from_(
        exp.Table(this=build_identifier(table.name, dialect), db=namespace)
    )
    if condition:
        query.set("joins", [exp.Join(this=source.copy()) for source in operand.expansions])
    return exp.Exists(this=query.where(condition))


def _split(predicates: Sequence[Predicate]) -> list[list[Predicate]]:
    """Group `predicates` by the column and the expansions that they read."""

    def get_source(predicate: Predicate) -> str:
        return repr((predicate.operand.column.element, *map(str, predicate.operand.expansions)))

    return [list(same) for _, same in groupby(sorted(predicates, key=get_source), get_source)]


def _combine(predicates: Sequence[Predicate]) -> exp.Expr:
    return exp.or_(*dict.fromkeys(predicate.condition for predicate in predicates))


def _describe_no_match(suspicion: Suspicion, context: CheckContext) -> str:
    predicates, dialect = suspicion.predicates, context.schema.dialect
    conditions = dict.fromkeys(
        f"a value at {p.operand.expression.sql(dialect)}"
        if p.is_accessor
        else p.condition.sql(dialect)
        for p in predicates
    )
    condition = " or ".join(conditions)
    if len(condition) > _MAX_CONDITION_LENGTH:
        condition = f"{condition[:_MAX_CONDITION_LENGTH]}..."
    effect = ", so excluding it has no effect" if all(p.is_negated for p in predicates) else ""
    evidence = (line for same in _split(predicates) for line in describe_stored_data(same, context))
    return "; ".join([f"no row has {condition}{effect}", *dict.fromkeys(evidence)])


def _describe_missed_values(suspicion: Suspicion, context: CheckContext) -> str:
    column = suspicion.predicates[0].operand.column
    shown = format_values(suspicion.missed_values, column, context)
    reason = f"the filter on {column.element} misses rows with a similar value"
    return (
        f"{reason}: {shown}"
        if shown
        else f"{reason}, which differs in case, spacing or punctuation"
    )
