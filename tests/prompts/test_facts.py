import pytest

from dail_sql import Dail
from dail_sql.linking.linker import Linker
from dail_sql.linking.table_ranking import TableScores
from dail_sql.models.tokens import count_tokens
from dail_sql.profiling.structure_types import Reference, TableStructure
from dail_sql.profiling.types import ColumnProfile, JsonPath, TableProfile
from dail_sql.prompts.fact_selection import FactSelector
from dail_sql.prompts.facts import describe_table
from dail_sql.schema import Column, ForeignKey, Schema, Table


def build_linker(table, profile):
    return Linker(Schema((table,), "postgres"), profiles={table.key: profile})


@pytest.mark.parametrize(
    ("declared_type", "profile", "expected"),
    [
        ("text", ColumnProfile(labels=["a", "it's"], has_all_labels=True), "'a','it''s'"),
        ("text", ColumnProfile(labels=["a", "07"]), "e.g. 'a','07'"),
        ("text", ColumnProfile(labels=["a", "*/ b", "c\nd"], has_all_labels=True), "e.g. 'a'"),
        ("int", ColumnProfile(labels=["9", "1", "2"], has_all_labels=True), "1,2,9"),
        ("int", ColumnProfile(labels=["4", "1", "2", "3"], has_all_labels=True), "1 to 4"),
        ("text[]", ColumnProfile(labels=["a"], has_all_labels=True, is_array=True), "elements 'a'"),
        ("int", ColumnProfile(code_labels={"7": "Left"}, label_column="nm"), "with nm 7='Left'"),
        ("int", ColumnProfile(date_format="YYYYMMDD", sentinels=["0"]), "YYYYMMDD; 0 means none"),
        ("text", ColumnProfile(is_numeric_text=True, null_share=0.25), "number as text; 25% NULL"),
        ("real", ColumnProfile(value_range=("0", "1")), "about 0 to 1"),
        (
            "text",
            ColumnProfile(
                json_paths=[
                    JsonPath(("a b",), "object"),
                    JsonPath(("a b", "kind"), "string", ["x", "y"]),
                    JsonPath(("lines", "[]", "qty"), "integer"),
                ]
            ),
            """JSON as text; $."a b".kind 'x','y'; $.lines[*].qty integer""",
        ),
    ],
)
def test_a_column_profile_is_rendered_as_a_comment(declared_type, profile, expected):
    table = Table("t", (Column("c", declared_type),))
    description = describe_table(build_linker(table, TableProfile(columns={"c": profile})), table)
    assert description.endswith(f" /* {expected} */);")


def test_confirmed_joins_and_the_grain_are_shown():
    keys = tuple(ForeignKey((name,), "t", ("id",), is_inferred=True) for name in "abc")
    table = Table("t", tuple(map(Column, ["id", "a", "b", "c"])), ("id",), keys)
    references = Reference("a", "t", "id"), Reference("b", "t", "id", "t.id = 'X' || b")
    profile = TableProfile(12_345, structure=TableStructure("one row per a", references=references))
    assert describe_table(build_linker(table, profile), table) == (
        "CREATE TABLE t (id PRIMARY KEY, a REFERENCES t(id), b /* joins on t.id = 'X' || b */, "
        "c REFERENCES t(id) /* guess */); -- one row per a; ~12,000 rows"
    )


def test_a_list_that_does_not_fit_keeps_the_labels_that_resemble_the_question():
    labels = [*(f"CODE_{i}" for i in range(50)), "HEMOL"]
    table = Table("specimens", (Column("reason"),))
    profile = TableProfile(columns={"reason": ColumnProfile(labels=labels, has_all_labels=True)})
    linker = build_linker(table, profile)
    links = linker.link("Specimens rejected for hemolysis")
    scores = TableScores({"specimens": 1}, "strong")
    assert FactSelector(linker).select_lines([table], links, scores, 30) == [
        "specimens.reason: e.g. 'CODE_0','CODE_1','CODE_10','CODE_11','HEMOL'"
    ]


def test_a_large_document_keeps_the_keys_that_resemble_the_question():
    keys = [*(f"field_{i}" for i in range(300)), "robot"]
    paths = [JsonPath((key,), "boolean") for key in keys]
    table = Table("operations", (Column("doc", "jsonb"),))
    linker = build_linker(table, TableProfile(columns={"doc": ColumnProfile(json_paths=paths)}))
    links, scores = linker.link("Robotic operations"), TableScores({"operations": 1}, "strong")
    (line,) = FactSelector(linker).select_lines([table], links, scores, 100)
    assert line.startswith("operations.doc: $.robot boolean; ")
    assert line.endswith("; other keys")


@pytest.fixture
def coded_database(make_sqlite):
    return make_sqlite(
        "".join(
            f"""CREATE TABLE {name} (id INTEGER PRIMARY KEY, kind TEXT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 400)
            INSERT INTO {name} SELECT i, '{name[:3].upper()}_' || char(65 + i % 20) FROM n;"""
            for name in ("tickets", "refunds")
        )
    )


def test_long_lists_follow_the_question_after_a_constant_prefix(coded_database):
    dail = Dail(coded_database, "gpt-4o")
    tickets, refunds = (dail.prompt(f"Urgent {name}").text for name in ("tickets", "refunds"))
    assert ("'TIC_T'" in tickets, "'REF_T'" in tickets) == (True, False)
    assert ("'TIC_T'" in refunds, "'REF_T'" in refunds) == (False, True)
    assert tickets.partition("Stored values:")[0] == refunds.partition("Stored values:")[0]


def test_codes_are_shown_for_a_question_that_matches_no_name(coded_database):
    text = Dail(coded_database, "gpt-4o").prompt("有多少紧急工单？").text
    assert all(code in text for code in ("'TIC_T'", "'REF_T'"))


@pytest.mark.parametrize("options", [{"values": False}, {"hints": False}])
def test_no_fact_is_shown_when_values_or_hints_are_off(coded_database, options):
    assert "TIC_" not in Dail(coded_database, "gpt-4o", **options).prompt("Urgent tickets").text


@pytest.mark.parametrize("budget", range(130, 330, 40))
def test_facts_stay_within_the_budget(coded_database, budget):
    prompt = Dail(coded_database, "gpt-4", max_prompt_tokens=budget).prompt("Tickets with refunds")
    assert count_tokens(prompt.text) <= budget
