"""Tell lookup tables, which define a label for each code, from small tables of people."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from dail_sql.databases import Database
from dail_sql.profiling.labels import MAX_LABELS, is_shareable
from dail_sql.profiling.structure_types import TableSample
from dail_sql.profiling.types import ColumnProfile, Profiles
from dail_sql.schema import Column, Table
from dail_sql.text.sensitivity import is_person_name, is_private_name
from dail_sql.text.tokenizer import split_name

_MAX_COLUMNS = 6
_MAX_NARROW_COLUMNS = 3
_MAX_NARROW_ROWS = 300
_MAX_CODE_LENGTH = 12
_MIN_CODE_ROWS = 5
_SHORT_CODE = re.compile(r"[A-Z]{1,4}")
_PARTY_WORDS = frozenset(
    """person people user usr customer cust client patient pt employee emp staff member student
    teacher professor instructor faculty doctor physician nurse agent rep salesperson manager owner
    author artist actor singer player driver pilot passenger guest visitor contact lead candidate
    applicant donor volunteer tenant resident subscriber buyer seller borrower worker engineer
    technician reviewer director coach captain friend child parent participant attendee account
    acct vendor supplier partner kunde mitarbeiter cliente usuario empleado paciente""".split()
)
_ROLE_WORDS = frozenset(
    """manager mgr head boss chief chair dean supervisor supv owner contact director lead leader
    approver assignee by""".split()
)
_PERSONAL_WORDS = frozenset(
    "age gender sex birth birthday birthdate dob born salary hire hired nationality".split()
)
_LOOKUP_WORDS = frozenset("lookup lk lkp lu ref code type status category kind reason".split())
_CATEGORY_WORDS = _LOOKUP_WORDS | frozenset(
    """department dept division role job position plan tier level stage priority segment group
    channel method source region country state currency language genre product unit tag""".split()
)
_PARTY_STEMS = tuple(word for word in _PARTY_WORDS if len(word) >= 4)
_THING_WORDS = _CATEGORY_WORDS | frozenset(
    """payer payor insurer carrier shipper publisher manufacturer browser server center color sector
    factor indicator quarter semester order ledger master header list fee degree gender power
    superpower counter parameter container sensor flavor error""".split()
)
_LABEL_WORDS = ("label", "name", "nm", "title", "description", "descr", "desc", "text", "txt")
_CODE_WORDS = frozenset("id code cd key sk no abbr abbreviation".split())
_FULL_NAME = re.compile(r"[^\W\d_]+(, | | \w\. )[^\W\d_]+([ '-][^\W\d_]+\.?)?")


def holds_party_names(table: Table, column: Column, values: Collection[str]) -> bool:
    """Whether `column` names people or customers, which are not labels even if they repeat."""
    words = set(split_name(column.name))
    if words <= {"name", "nm", "legal", "display"}:
        return _is_party_table(table)
    if not words & _PARTY_WORDS or words & _CATEGORY_WORDS:
        return False
    return bool(words & {"name", "nm"}) or _are_full_names(values)


def select_short_codes(table: Table, counts: Counter[str]) -> list[str]:
    """In a small table of things, abbreviations are labels as soon as one of them repeats."""
    is_repeated = len(counts) < counts.total() >= _MIN_CODE_ROWS and len(counts) <= MAX_LABELS
    is_short = is_repeated and all(map(_SHORT_CODE.fullmatch, counts))
    return [v for v, _ in counts.most_common()] if is_short and not _is_party_table(table) else []


def add_code_labels(
    database: Database, samples: Mapping[str, TableSample], profiles: Profiles
) -> Profiles:
    schema, unrestricted = database.get_schema(), database.get_unrestricted().get_schema()
    referenced = {key.table for table in schema.tables for key in table.foreign_keys}
    referenced |= {r.table for profile in profiles.values() for r in profile.structure.references}
    result = dict(profiles)
    for table in schema.tables:
        # A view may select two columns of any table.
        if (sample := samples.get(table.key)) and sample.is_complete and not table.is_view:
            columns = profiles[table.key].columns
            # Excluding a column must not turn another one into the label.
            whole_table = unrestricted.get_table(table.key) or table
            if codes := _describe_codes(whole_table, sample, columns, table.key in referenced):
                result[table.key] = replace(profiles[table.key], columns={**columns, **codes})
    return result


def _is_party_table(table: Table) -> bool:
    words = split_name(table.name)
    if _CATEGORY_WORDS.intersection(words[-1:]):
        words = ()  # `customer_type` lists no customers.
    return any(map(_is_party_word, words)) or any(
        is_person_name(column.name) or _PERSONAL_WORDS.intersection(split_name(column.name))
        for column in table.columns
    )


def _is_party_word(word: str) -> bool:
    """Compounds such as `useracct` and agent nouns such as `wrestler` count too."""
    is_compound = word.startswith(_PARTY_STEMS) or word.endswith(_PARTY_STEMS)
    is_agent_noun = word.endswith(("er", "or", "ist", "ian", "ee")) and word not in _THING_WORDS
    return word in _PARTY_WORDS or is_compound or is_agent_noun


def _describe_codes(
    table: Table, sample: TableSample, profiles: Mapping[str, ColumnProfile], is_referenced: bool
) -> dict[str, ColumnProfile]:
    """Return the profiles of the code columns if `table` is a lookup table, else nothing."""
    row_count = len(next(iter(sample.columns.values()), ()))
    is_declared = bool(_LOOKUP_WORDS.intersection(split_name(table.name)))
    is_narrow = len(table.columns) <= _MAX_NARROW_COLUMNS or is_declared
    if row_count > (_MAX_NARROW_ROWS if is_narrow else MAX_LABELS):
        return {}
    if (len(table.columns) > _MAX_COLUMNS and not is_declared) or _is_party_table(table):
        return {}
    for name, profile in profiles.items():
        if profile.is_sensitive and (
            is_private_name(name) or any("@" in c for c in sample.columns.get(name, ()) if c)
        ):
            return {}  # Only people and companies have contact details.
    cells = {
        column: [cell or "" for cell in sample.columns[column.name]]
        for column in table.columns
        if column.name in sample.columns and (p := profiles.get(column.name)) and p.is_unique
        if not (p.null_share or p.is_sensitive or p.date_format)
    }
    codes = [column for column, values in cells.items() if _is_code(table, column, values)]
    texts = [c for c in cells if c.kind == "text" and not profiles[c.name].is_numeric_text]
    excluded = [c for c in table.columns if c.kind == "text" and c.name not in profiles]
    label = _select_label([c for c in texts if c not in codes] + excluded or texts, table)
    if label is None or label in excluded or holds_party_names(table, label, cells[label]):
        return {}
    if not (is_declared or _CATEGORY_WORDS.intersection(split_name(table.name)[-1:])):
        has_codes = any(split_name(code.name)[-1:] != ("id",) for code in codes if code != label)
        if not (is_referenced or has_codes) or _are_full_names(cells[label]):
            return {}
    return {
        code.name: replace(
            profiles[code.name],
            label_column=label.name,
            code_labels={
                value: text
                for value, text in zip(cells[code], cells[label], strict=True)
                if is_shareable(value) and is_shareable(text)
            },
        )
        for code in codes
        if code != label
    }


def _is_code(table: Table, column: Column, values: Sequence[str]) -> bool:
    if max(map(len, values)) > _MAX_CODE_LENGTH and table.primary_key != (column.name,):
        return False
    if any(column.name in key.columns for key in table.foreign_keys):
        return False
    is_named = bool(_CODE_WORDS.intersection(split_name(column.name)[-1:]))
    is_abbreviated = column.kind == "text" and all(v.isupper() and " " not in v for v in values)
    return table.primary_key == (column.name,) or is_named or is_abbreviated


def _select_label(candidates: Sequence[Column], table: Table) -> Column | None:
    # `manager_name` describes a related person, not the row.
    role_words = _ROLE_WORDS.difference(split_name(table.name))
    candidates = [c for c in candidates if role_words.isdisjoint(split_name(c.name))]
    candidates.sort(key=lambda column: len(split_name(column.name)) > 1)
    for word in (*_LABEL_WORDS, *split_name(table.name)[-1:]):
        for column in candidates:
            if word in split_name(column.name):
                return column
    is_pair = len(table.columns) == 2 and table.columns[1] in candidates
    return table.columns[1] if is_pair else None


def _are_full_names(values: Collection[str]) -> bool:
    """Labels vary in their number of words, whereas names of people have two or three."""
    name_count = sum(bool(_FULL_NAME.fullmatch(v)) and v.istitle() for v in values)
    return name_count >= 0.8 * len(values)
