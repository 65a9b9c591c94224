import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from dail_sql import Dail, DailError, ExampleConflict, InputError
from dail_sql.knowledge.types import SavedExample

COMMENTED_YAML = """\
version: 1
examples:
  # Before.
  - question: How many products  # On the question.
    # Between.
    sql: |  # On the header.
      SELECT 1
    note: |  # On the note.
      Line one.
      Line two.
    # After.
  - question: Other
    sql: SELECT 2
"""
STAFF_SCHEMA = """
CREATE TABLE staff (id, name, salary, "Tax ""ID");
CREATE TABLE teams (id, name, bonus);
CREATE TABLE bonus (id);
"""
STAFF_EXCLUDE = ["staff.name", "staff.salary", 'staff.Tax "ID', "main.bonus"]


@pytest.mark.parametrize("question", ["How many products?", "HOW many products", "The range"])
def test_rewording_changes_only_the_question(shop, path, question):
    path.write_text(COMMENTED_YAML)
    shop.edit_example(shop.examples()[0], question=question)
    assert path.read_text() == COMMENTED_YAML.replace("How many products", question)


def test_replacing_sql_and_clearing_a_note_keep_the_comments(shop, path):
    path.write_text(COMMENTED_YAML)
    edited = shop.edit_example(shop.examples()[0], sql="SELECT\n3")
    assert edited.note == "Line one.\nLine two."
    shop.edit_example(edited, note="")
    assert path.read_text() == (
        COMMENTED_YAML.replace("sql: | ", "sql: |- ")
        .replace("SELECT 1", "SELECT\n      3")
        .replace("note: |  # On the note.\n      Line one.\n      Line two.", "# On the note.")
    )


def test_a_stale_version_conflicts_and_changes_nothing(shop, path):
    stale = shop.add_example("One", "SELECT 1")
    current = Dail("demo", knowledge=path).add_example("one?", "SELECT 11")._replace(question="One")
    text = path.read_text()
    for write in (lambda: shop.edit_example(stale, note="x"), lambda: shop.remove_example(stale)):
        with pytest.raises(ExampleConflict, match="changed after") as conflict:
            write()
        assert pickle.loads(pickle.dumps(conflict.value)).current == current
    assert path.read_text() == text
    shop.remove_example(current)
    with pytest.raises(ExampleConflict, match="removed"):
        shop.edit_example(current, note="x")
    assert shop.examples() == ()


def test_a_duplicate_or_a_failing_edit_changes_nothing(shop, path):
    path.write_text(COMMENTED_YAML)
    first = shop.examples()[0]
    with pytest.raises(ExampleConflict, match="already has"):
        shop.edit_example(first, question="other?")
    with pytest.raises(ExampleConflict, match="already has"):
        shop.add_example("OTHER", "SELECT 3", overwrite=False)
    with pytest.raises(DailError, match="zzz"):
        shop.edit_example(first, question="New", sql="SELECT zzz")
    shop.add_example("other", "SELECT 2", overwrite=False)
    assert path.read_text() == COMMENTED_YAML


def test_exactly_one_concurrent_edit_succeeds(shop, path):
    original = shop.add_example("One", "SELECT 0")

    def edit_example(number):
        with Dail("demo", knowledge=path) as other:
            try:
                return other.edit_example(original, sql=f"SELECT {number}")
            except ExampleConflict:
                return None

    with ThreadPoolExecutor(6) as executor:
        successes = tuple(filter(None, executor.map(edit_example, range(1, 7))))
    assert len(successes) == 1
    assert shop.examples() == successes


def test_add_reports_what_it_replaces_and_can_clear_a_note(run_command, shop, path):
    path.write_text(COMMENTED_YAML)
    result = run_command("examples", "add", "demo", "how many products?", "SELECT 5")
    assert "Replaced" in result.stderr and "SELECT 1" in result.stderr
    assert shop.examples()[0][1:] == ("SELECT 5", "Line one.\nLine two.")
    run_command("examples", "add", "demo", "How many products", "SELECT 5", "--note", "")
    assert shop.examples()[0][1:] == ("SELECT 5", "")


def test_import_reports_what_it_replaces_and_keeps_note_lines(run_command, shop, path, tmp_path):
    path.write_text(COMMENTED_YAML)
    source = tmp_path / "examples.sql"
    source.write_text("-- Question: other?\n-- Note: A.\n-- Note: B.\nSELECT 3;\n")
    result = run_command("examples", "import", "demo", source, "--format", "json")
    replaced = [{"question": "Other", "sql": "SELECT 2", "note": ""}]
    assert json.loads(result.stdout)["replaced"] == replaced
    assert shop.examples()[1] == ("Other", "SELECT 3", "A.\nB.")


def test_chat_save_conflicts_with_a_newer_example(run_command, shop):
    shop.add_example("One", "SELECT 1")
    saved_sql = []

    class ConcurrentInput(io.BytesIO):
        def __iter__(self):
            yield from (b"One", b"/edit SELECT 2")
            shop.add_example("One", "SELECT 99")
            for line in (b"/save", b"/save", b"/edit SELECT 3", b"/save"):
                yield line
                saved_sql.append(shop.examples()[0].sql)

    result = run_command("chat", "demo", input=ConcurrentInput())
    assert saved_sql == ["SELECT 99", "SELECT 2", "SELECT 2", "SELECT 3"]
    assert result.stderr.count("Conflict") == 1


@pytest.mark.parametrize(
    ("question", "sql", "note", "is_visible"),
    [
        ("Q", "SELECT name FROM teams", "", True),
        ("Q", "SELECT t.name, t.bonus FROM teams t JOIN staff s ON s.id = t.id", "", True),
        ("Q", "SELECT * FROM staff", "", True),
        ("Q", "SELECT name FROM staff", "", False),
        ("Q", "SELECT s.[NAME] FROM staff s", "", False),
        ("Q", "SELECT name FROM (SELECT * FROM staff)", "", False),
        ("Q", "SELECT id FROM staff WHERE name = 'Ann' AND dropped = 1", "", False),
        ("Q", 'SELECT "Tax ""ID" FROM staff', "", False),
        ("Q", "SELECT id FROM bonus", "", False),
        ("Q", "SELECT id FROM staff -- not `staff`.`name`", "", False),
        ("Q", "SELECT id FROM staff", "Ann is in staff.name.", False),
        ("最高salary是多少", "SELECT 1", "", False),
    ],
)
def test_an_example_with_an_excluded_name_is_hidden(
    make_sqlite, path, question, sql, note, is_visible
):
    example = SavedExample(question, sql, note)
    path.write_text(json.dumps({"examples": [example._asdict()]}))
    with Dail(make_sqlite(STAFF_SCHEMA), knowledge=path, exclude=STAFF_EXCLUDE) as restricted:
        assert restricted.visible_examples() == ([example] if is_visible else [])


def test_errors_quote_no_hidden_example(make_sqlite, path):
    database = make_sqlite(STAFF_SCHEMA)
    with Dail(database, knowledge=path) as owner:
        for name in ("ANN", "Ann"):
            owner.add_example(f"Is {name} here", f"SELECT id FROM staff WHERE name = '{name}'")
    with Dail(database, knowledge=path, exclude=STAFF_EXCLUDE) as restricted:
        with pytest.raises(InputError, match="Several") as ambiguous:
            restricted.remove_example("is ann here")
        assert "Ann" not in str(ambiguous.value)
        with pytest.raises(ExampleConflict) as conflict:
            restricted.add_example("Is Ann here", "SELECT 1", overwrite=False)
        assert conflict.value.current is None
        path.write_text("examples:\n- {question: Pay, sql: SELECT id, salary FROM staff}\n")
        with pytest.raises(InputError, match=r"line 2: .*but not \(excluded\)"):
            restricted.examples()
