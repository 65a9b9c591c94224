"""Signs that a small model's query answers a different question. They need no model."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.allowlist import Allowlist, build_allowlist
from dail_sql.correction.checks.base import CheckContext, Finding
from dail_sql.correction.requirements import find_requirements
from dail_sql.correction.skeleton_fit import expects_several_tables
from dail_sql.linking.mentions import Mentions
from dail_sql.linking.value_index import ValueLink
from dail_sql.schema import Column, SchemaElement, Table
from dail_sql.sql.quoting import quote_string
from dail_sql.sql.scopes import find_compared_strings, resolve_table
from dail_sql.text.tokenizer import fold_text, split_name


def check_heuristics(context: CheckContext) -> Iterator[Finding]:
    question, sql = context.question, context.sql
    # A follow-up may use what the earlier questions name, but need not.
    mentions = Mentions(question.links, question.linker) if question.history else question.mentions
    allowlist = build_allowlist(question)
    if question.is_unrelated:
        yield Finding("the question names nothing in the database", "omission")
    if tree := context.tree:
        yield from _check_literals(sql, tree, mentions, allowlist)
        yield from _check_tables(tree, mentions, allowlist, expects_several_tables(question))
        yield from _check_columns(tree, mentions, allowlist)
    requirements = find_requirements(mentions.links)
    yield from (
        Finding(r.message, "omission") for r in requirements if not r.sql_pattern.search(sql)
    )
    if not any(cell for row in context.result.rows[:10] for cell in row):
        yield Finding("it finds nothing", "empty")


def _check_literals(
    sql: str, tree: exp.Expr, mentions: Mentions, allowlist: Allowlist
) -> Iterator[Finding]:
    links, linker = mentions.links, mentions.linker
    folded_sql, allowed_text = fold_text(sql), fold_text(links.question) + allowlist.text
    for link in links.values:
        text = links.get_text(link)
        if quote_string(text, linker.schema.dialect) in sql:
            continue
        values = (fold_text(stored.value).strip().replace("'", "''") for stored in link.stored)
        if not any(value in folded_sql for value in values):
            yield Finding(f"it ignores {text!r}", "weak" if text.islower() else "omission")
        elif _is_lookalike(text, link):
            yield Finding(f"it ignores {text!r}", "omission")
    for word in links.words:
        if word.is_number and word.text.replace(",", "") not in sql:
            yield Finding(f"it ignores {word.text}", "omission")
    for column, literal in find_compared_strings(tree, linker.schema):
        table, text = resolve_table(column, linker.schema), literal.name
        variants = linker.values.find_variants(text)
        columns = {(stored.element.table, stored.element.column.lower()) for stored in variants}
        if table and columns and (table.key, column.name.lower()) not in columns:
            yield Finding(f"{text!r} is not stored in {column.name}", "invention")
        elif fold_text(text) not in allowed_text and not text[:1].isdigit():
            # A stored value may be the code for a phrase, unless it was copied from an example.
            is_linked = any(stored.value == text for stored in links.stored_values)
            if not columns or (fold_text(text) in allowlist.example_values and not is_linked):
                yield Finding(f"{text!r} is not in the question", "invention")


def _is_lookalike(text: str, link: ValueLink) -> bool:
    """Whether `text` is a proper name of several words that only resembles the stored values."""
    is_proper_name = " " in text and text.istitle()
    return is_proper_name and all(split_name(s.value) != split_name(text) for s in link.stored)


def _check_tables(
    tree: exp.Expr, mentions: Mentions, allowlist: Allowlist, expects_join: bool | None
) -> Iterator[Finding]:
    schema, joins = mentions.linker.schema, mentions.linker.joins
    used = {t.key for node in tree.find_all(exp.Table) if (t := schema.get_table(node.name))}
    if uncovered_count := mentions.count_uncovered(used):
        # Linking finds too many tables, so it counts only if the prediction agrees.
        is_weak = len(used) > 1 or expects_join is False
        is_weak = is_weak or _names_uncovered_phrases(tree, used, mentions)
        reason = "it leaves out a table that the question mentions"
        yield Finding(reason, "weak" if is_weak else "omission")
    is_sufficient = len(used) == 1 and mentions.candidate_tables and not uncovered_count
    unmentioned = used - mentions.referenced_tables - allowlist.tables
    if mentions.tables and not is_sufficient and len(unmentioned) > (len(used) > 2):
        reason = "it reads a table that the question does not mention"
        yield Finding(reason, "weak" if expects_join else "excess")
    for equality in (e for join in tree.find_all(exp.Join) for e in join.find_all(exp.EQ)):
        sides = [_resolve_column(side, mentions) for side in (equality.left, equality.right)]
        if not (sides[0] and sides[1]):
            continue
        (left, source), (right, target) = sides[0], sides[1]
        edges = joins.get_edges(left.key)
        is_key = any(e.target == right.key and (source.name, target.name) in e.on for e in edges)
        is_shared = left is not right and source.name.lower() == target.name.lower() != "id"
        if edges and not is_key and not is_shared:
            yield Finding(f"it joins on {equality.sql()}, which is no key", "invention")


def _names_uncovered_phrases(tree: exp.Expr, used: set[str], mentions: Mentions) -> bool:
    """Whether each phrase linked to another table is in the query's names, as in `customer_id`."""
    links = mentions.links
    names = [n for n in links.names if used.isdisjoint(e.table for e in n.elements)]
    values = [v for v in links.values if used.isdisjoint(s.element.table for s in v.stored)]
    phrases = [*map(links.get_text, names), *map(links.get_text, values)]
    return all(_names_phrase(tree, phrase) for phrase in phrases)


def _names_phrase(tree: exp.Expr, phrase: str) -> bool:
    names = (node.name for node in tree.find_all(exp.Table, exp.Column))
    return {word for name in names for word in split_name(name)}.issuperset(split_name(phrase))


def _check_columns(tree: exp.Expr, mentions: Mentions, allowlist: Allowlist) -> Iterator[Finding]:
    if (select := tree.find(exp.Select)) is None:
        return
    columns = (_resolve_column(column, mentions) for column in tree.find_all(exp.Column))
    used = {SchemaElement(table.key, column.name) for table, column in filter(None, columns)}
    tables = {element.table for element in used}
    for name in mentions.links.names:
        is_column = name.is_exact and all(element.column for element in name.elements)
        if is_column and used.isdisjoint(name.elements) and not select.is_star:
            text = mentions.links.get_text(name)
            if any(element.table in tables for element in name.elements):
                yield Finding(f"it ignores {text!r}", "omission")
            elif not _names_phrase(tree, text):  # "Names" may mean this table's `region_name`.
                yield Finding(f"it ignores {text!r}", "weak")
    for aggregate in tree.find_all(exp.Sum, exp.Avg):
        resolved = _resolve_column(aggregate.this, mentions)
        if resolved and resolved[0].is_key(resolved[1].name):
            yield Finding(f"it adds up the key {resolved[1].name}", "invention")
    if select.is_star:
        yield Finding("it shows every column", "excess")
    if len(set(select.expressions)) < len(select.expressions):
        yield Finding("it shows a column twice", "invention")
    for output in (e for e in select.expressions if e.name.lower() not in allowlist.names):
        if (resolved := _resolve_column(output, mentions)) and not mentions.is_requested(*resolved):
            yield Finding(f"it shows {resolved[1].name}, which was not asked for", "excess")


def _resolve_column(node: exp.Expr, mentions: Mentions) -> tuple[Table, Column] | None:
    table = resolve_table(node, mentions.linker.schema) if isinstance(node, exp.Column) else None
    column = table.get_column(node.name) if table else None
    return (table, column) if table and column else None
