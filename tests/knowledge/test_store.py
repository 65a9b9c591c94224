import resource
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail, DailError, InputError
from dail_sql.knowledge.yaml.editor import rewrite_text
from dail_sql.knowledge.yaml.parser import parse_document

COMMENTED_YAML = """\
# Our shop.
version: 1

examples:
    # The first.
    -   question: 'One'   # Keep this.
        sql: SELECT 1  # And this.

    -
      sql: |
        SELECT 2

      question: Two
    # The last.
    - {question: Three, sql: SELECT 3}

# Terms come after.
terms:
  NO: Norway
"""
LAYOUTS = (
    COMMENTED_YAML,
    "examples:  # None yet.\nterms: {}\n",
    "version: 1\nexamples: []  # None yet.\n",
    '{"version": 1, "examples": [{"question": "One", "sql": "SELECT 1"}]}\n',
    "---\nexamples:\n- question: One\n  sql: >\n    SELECT\n    1\n...\n",
)
WRITER_SCRIPT = """
import os, sys
from dail_sql import Dail
path, name, count = sys.argv[1:]
if name == "eight":
    name = sum(bit for bit in (1, 2, 4) if os.fork())
dail = Dail("demo", knowledge=path)
for n in range(int(count)):
    dail.add_example(f"Writer {name}, {n}", f"SELECT {n}")
    os.write(1, b"%d\\n" % n)
"""


def start_writer(path, name, count, **options):
    command = [sys.executable, "-c", WRITER_SCRIPT, path, str(name), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_only_what_changes_is_rewritten(shop, path):
    path.write_text(COMMENTED_YAML)
    shop.add_example("Four", "SELECT 4")
    shop.add_example("one?", "SELECT\n11")
    shop.remove_example("two")
    assert path.read_text() == (
        COMMENTED_YAML.replace("SELECT 1 ", '"SELECT\\n11" ')
        .replace("    -\n      sql: |\n        SELECT 2\n\n      question: Two\n", "")
        .replace("SELECT 3}\n", "SELECT 3}\n    - question: Four\n      sql: SELECT 4\n")
    )
    assert shop.knowledge().terms[0].name == "NO"


texts = st.text(
    st.sampled_from("ab #:-'\"\n\t\r|>[]{},&*!%\\é客😀\x85\u2028\x00\ufeff"), min_size=1
)
texts = (texts | st.sampled_from(["null", "~", "no", "1"])).map(str.strip).filter(bool)


@given(st.sampled_from(LAYOUTS), st.lists(st.tuples(st.integers(0, 8), texts), max_size=6))
def test_any_edit_of_any_layout_reads_back(text, steps):
    for choice, value in steps:
        root = parse_document(text)
        data = root.to_plain()
        entries = list(data["examples"])
        if entries and choice % 3 == 0:
            del entries[choice // 3 % len(entries)]
        elif entries and choice % 3 == 1:
            entries[choice // 3 % len(entries)] |= {"sql": value, "note": value}
        else:
            entries.append({"question": value, "sql": value})
        data["examples"] = entries or ""
        text = rewrite_text(text, root, data)
        assert parse_document(text).to_plain() == data
        loaded = yaml.safe_load(text)["examples"] or []
        assert [{key: value.strip() for key, value in e.items()} for e in loaded] == entries


def test_a_file_keeps_its_link_mode_comments_and_line_endings(shop, path, tmp_path):
    target = tmp_path / "real.yaml"
    target.write_bytes(b"# Header.\r\n")
    target.chmod(0o664)
    path.symlink_to(target)
    shop.add_example("One", "SELECT 1")
    assert target.read_bytes().startswith(b"# Header.\r\nversion: 1\r\nexamples:\r\n")
    assert (path.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o664)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nshiny: new\n", "line 1: this is format version 2"),
        ("version: 1\nexample:\n- a\n", "line 2: .*not 'example'"),
        ("examples:\n- question: a\n  sql: b\n- question: c\n", "line 4: .*needs"),
        ("examples:\n- question: a: b\n", "line 2: .*in quotes"),
        ("examples:\n- question: 'a\n  sql: b\n", "line 2"),
        ("terms:\n  a: b\n  a: c\n", "line 3: .*also on line 2"),
        ("joins:\n- orders = customers\n", "line 2: write a join"),
        ("notes: &a [x]\njoins: *a\n", "line 2: aliases"),
        ("notes: " + "[" * 50 + "]" * 50, "line 1: .*nested"),
        ("notes:\n- \x01\n", "line 2: .*control"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_its_line_and_is_not_overwritten(shop, path, text, message):
    path.write_text(text)
    for operation in (lambda: shop.add_example("One", "SELECT 1"), lambda: shop.prompt("One")):
        with pytest.raises(InputError, match=message):
            operation()
    assert path.read_text() == text


@pytest.mark.parametrize("sql", ["DELETE FROM orders", "SELECT nothing FROM orders", " "])
def test_an_example_that_does_not_run_is_not_saved(shop, path, sql):
    with pytest.raises(DailError):
        shop.add_example("One", sql)
    assert not path.exists()


def test_concurrent_and_killed_writers_lose_no_example(shop, path):
    writers = start_writer(path, "eight", 4)
    with start_writer(path, "killed", 10_000) as killed:
        confirmed = [killed.stdout.readline().strip() for _ in range(3)]
        killed.kill()
    assert len(writers.communicate()[0].split()) == 32
    shop.add_example("After", "SELECT 1")
    expected = {f"Writer {name}, {n}" for name in range(8) for n in range(4)}
    expected |= {"After", *(f"Writer killed, {n}" for n in confirmed)}
    assert {example.question for example in shop.examples()} >= expected


def test_a_failed_write_leaves_the_file_unchanged(path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(COMMENTED_YAML), len(COMMENTED_YAML)))

    path.write_text(COMMENTED_YAML)
    failed = start_writer(path, 0, 1, stderr=subprocess.PIPE, preexec_fn=limit_file_size)
    assert "Nothing was saved" in failed.communicate()[1]
    assert path.read_text() == COMMENTED_YAML
    assert {file.name for file in path.parent.iterdir()} == {path.name, f".{path.name}.lock"}


def test_the_digest_is_the_one_that_run_manifests_store(shop, path):
    path.write_text(
        """\
tables:
  t: {description: "É 'x'", names: [a], columns: {c: {description: d, names: [客, b]}}}
terms: {a: b, "c d": {description: e, names: [f]}}
notes: ["(element= x"]
joins: [t.a = u.b, t.a = u.b and t.c = u.d]
examples: [{question: "Q?", sql: "SELECT 'a'", note: "n\\nm"}]
"""
    )
    assert shop.knowledge().digest == "9405cd7c20664d6e"


def test_each_database_has_one_default_file(make_sqlite):
    first, second = (make_sqlite("CREATE TABLE t (a, b)", name) for name in ("a.db", "b.db"))
    Dail(first).add_example("One", "SELECT a FROM t")
    assert len(Dail(first, exclude="t.b").examples()) == 1
    assert Dail(second).examples() == ()
