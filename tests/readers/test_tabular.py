import csv
import json
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dail_sql.databases import FileOptions, open_database
from dail_sql.errors import DatabaseError, InputError, QueryRefused
from dail_sql.readers.tabular import read_sheets

PLAIN_CSV = (
    "id,city,postcode,day,total\n1,Köln,01067,2024-01-05,1234.5\n2,Oslo,75005,2024-02-23,-7.25\n"
)
ROWS = (
    (1, "Köln", "01067", date(2024, 1, 5), Decimal("1234.5")),
    (2, "Oslo", "75005", date(2024, 2, 23), Decimal("-7.25")),
)
GERMAN_CSV = (
    "id;city;postcode;day;total\n1;Köln;01067;05.01.2024;1.234,5\n2;Oslo;75005;23.02.2024;-7,25"
)


def query_file(path, sql="FROM t", **options):
    with closing(open_database(path, FileOptions(**options))) as database:
        return database.run(sql, None).rows


@pytest.fixture
def read(tmp_path):
    def read(content, extension="csv", sql="FROM t", **options):
        path = tmp_path / f"t.{extension}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return query_file(path, sql, **options)

    return read


def write_workbook(path, sheets):
    """A date is stored as Excel stores it: a count of days, in a cell whose style says so."""
    spreadsheet = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'

    def format_cell(reference, value):
        if isinstance(value, str):
            return f'<c r="{reference}" t="inlineStr"><is><t>{value}</t></is></c>'
        if isinstance(value, date):
            return f'<c r="{reference}" s="1"><v>{(value - date(1899, 12, 30)).days}</v></c>'
        return f'<c r="{reference}"><v>{value}</v></c>'

    sheet_tags = relationships = ""
    with zipfile.ZipFile(path, "w") as workbook:
        for n, (name, rows) in enumerate(sheets.items(), 1):
            sheet_tags += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            relationships += (
                f'<Relationship Id="r{n}" Type="{links}/worksheet" Target="s/{n}.xml"/>'
            )
            data = "".join(
                f'<row r="{r}">'
                + "".join(format_cell(f"{chr(c)}{r}", v) for c, v in enumerate(row, 65))
                + "</row>"
                for r, row in enumerate(rows, 1)
            )
            sheet = f"<worksheet {spreadsheet}><sheetData>{data}</sheetData></worksheet>"
            workbook.writestr(f"xl/s/{n}.xml", sheet)
        root = f'<Relationship Id="r" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        workbook.writestr("_rels/.rels", f"{package}{root}</Relationships>")
        workbook.writestr("xl/_rels/workbook.xml.rels", f"{package}{relationships}</Relationships>")
        workbook.writestr(
            "xl/workbook.xml",
            f'<workbook {spreadsheet} xmlns:r="{links}"><sheets>{sheet_tags}</sheets></workbook>',
        )
        workbook.writestr(
            "xl/styles.xml",
            f'<styleSheet {spreadsheet}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
            "</styleSheet>",
        )
    return path


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CSV,
        GERMAN_CSV,
        "\ufeff" + PLAIN_CSV.replace("\n", "\r\n"),
        "Orders, 2024\n\n" + GERMAN_CSV,
        "Orders,,,,\n,,,,\n" + PLAIN_CSV,
        "Exported,2024-03-01\nBy,Sales\n\n" + PLAIN_CSV,
        "sep=;\n" + GERMAN_CSV,
        PLAIN_CSV.replace("\n", "\n\n,,,,\n  \n"),
        PLAIN_CSV.replace("\n", ",\n"),
        PLAIN_CSV.replace(",", "\t"),
        PLAIN_CSV.replace("2024-01-05", "1/5/2024").replace("2024-02-23", "2/23/2024"),
        PLAIN_CSV.replace("2024-01-05", "05/01/2024").replace("2024-02-23", "23/02/2024"),
        PLAIN_CSV.replace("1234.5", '"1,234.5"').replace("-7", "−7"),
    ],
)
def test_each_layout_gives_the_same_rows(read, content):
    assert read(content, sql="SELECT id, city, postcode, day, total FROM t") == ROWS


@pytest.mark.parametrize(
    ("content", "cause", "options", "rows"),
    [
        (
            "a\n01/02/2024",
            "`date_format='%d/%m/%Y'`",
            {"date_format": "%d/%m/%Y"},
            [(date(2024, 2, 1),)],
        ),
        ("a\n01/02/2024", "row 2, column a", {"date_format": "%m/%d/%Y"}, [(date(2024, 1, 2),)]),
        ("a;b\nx;1.234", "`decimal=", {"decimal": ","}, [("x", 1234)]),
        ('a,b\nx,"1,234"', "`decimal=", {"decimal": "."}, [("x", 1234)]),
        ("a;b,c\nx;y,z", "`delimiter`", {"delimiter": ";"}, [("x", "y,z")]),
        ("a\nKöln".encode("cp1252"), "`encoding=", {"encoding": "cp1252"}, [("Köln",)]),
        ("a\nKöln".encode("utf-16"), "`encoding=", {"encoding": "utf-16"}, [("Köln",)]),
        ("A,,B\na,b,c\n1,2,3", "`skip_rows=1`", {"skip_rows": 1}, [(1, 2, 3)]),
        ("a,1\nb,2", "`skip_rows=0`", {"skip_rows": 0}, [("b", 2)]),
        ("a,b\nx,1\nTotal,1", "`totals=", {"totals": "drop"}, [("x", 1)]),
        ("a,b\nx,1\nTotal,1", "row 3", {"totals": "keep"}, [("x", 1), ("Total", 1)]),
    ],
)
def test_an_ambiguous_file_is_refused_without_an_option(read, content, cause, options, rows):
    with pytest.raises(InputError, match=cause):
        read(content)
    assert list(read(content, **options)) == rows


@pytest.mark.parametrize(
    ("content", "extension", "cause"),
    [
        (PLAIN_CSV + "3,Paris, 5e,75005,2024-01-01,1\n", "csv", "row 4, has 6 fields"),
        (PLAIN_CSV.replace("Köln", '"Köln'), "csv", "row 2, has a quote"),
        ("", "csv", "is empty"),
        ('{"a": 1}\n{"a": ', "jsonl", "line 2"),
        ("[1]", "jsonl", "not a JSON object"),
        ("text", "xlsx", "as a workbook"),
        ("text", "parquet", "Can't read"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(read, content, extension, cause):
    with pytest.raises(InputError, match=cause):
        read(content, extension)


def test_an_unambiguous_column_determines_the_locale(read):
    content = "a;b;c;d\n1.234;2,5;01/02/2024;13/02/2024"
    assert read(content) == ((1234, Decimal("2.5"), date(2024, 2, 1), date(2024, 2, 13)),)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("123456789012345678901234567890", Decimal("123456789012345678901234567890")),
        ("0.12345678901234567890123", Decimal("0.12345678901234567890123")),
        ("1" * 50, "1" * 50),
        ("0.30000000000000004", 0.1 + 0.2),
        ("1.5E+03", 1500),
        ("12.0", 12),
        ("12E3", "12E3"),
        ("+4930123456", "+4930123456"),
        ("192.168.100.200", "192.168.100.200"),
        ("NA", "NA"),
        ("TRUE", True),
        ("01/02/03", "01/02/03"),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("2024-01-01T12:00+02:00", datetime(2024, 1, 1, 10, tzinfo=UTC)),
    ],
)
def test_type_inference_is_lossless(read, text, value):
    assert read(f"a,b\nx,{text}") == (("x", value),)


def test_type_inference_reads_every_row(read, caplog):
    content = "a,b,c,d\n" + "1,1,01/02/2024,1\n" * 12_000 + "007,0.125,01/13/2024,about 5"
    assert read(content, sql="FROM t LIMIT 1") == (("1", Decimal(1), date(2024, 1, 2), "1"),)
    assert "column d is read as text, because of 'about 5' in row 12002" in caplog.text


def test_null_markers_and_short_rows_are_logged(read, caplog):
    assert read("a,A,c\n1,n/a,x\n2,5,y\n3", sql="SELECT a, A_2 FROM t") == (
        (1, None),
        (2, 5),
        (3, None),
    )
    assert "n/a in column A_2" in caplog.text
    assert "first row 4, have fewer fields" in caplog.text


def test_json_lines_keep_their_digits_and_their_strings(read):
    content = (
        '{"id": "12", "n": 0.12345678901234567890123, "at": {"day": "01-02-03", "x": [1]}}\n\n'
        '{"id": "13", "late": {"n": 123456789012345678901234}}'
    )
    assert read(content, "jsonl") == (
        ("12", Decimal("0.12345678901234567890123"), {"day": "01-02-03", "x": [1]}, None),
        ("13", None, None, '{"n":123456789012345678901234}'),
    )


def test_a_workbook_has_a_table_for_each_sheet(tmp_path):
    orders = [["Orders"], [], ["id", "city", "postcode", "day", "total"], ROWS[0], [], ROWS[1]]
    sheets = {"All orders": orders, "Blank": [], "t": [["n"], [1.234], ["2,5"]]}
    path = write_workbook(tmp_path / "book.xlsx", sheets)
    assert [sheet.name for sheet in read_sheets(path)] == ["All orders", "t"]
    assert query_file(path, 'FROM "All orders"') == ROWS
    assert query_file(path) == ((Decimal("1.234"),), (Decimal("2.5"),))


def test_a_directory_is_reloaded_and_never_written(tmp_path):
    directory = tmp_path / "it's [2024]"
    directory.mkdir()
    (directory / "orders.v2.CSV").write_text(PLAIN_CSV, "utf-8")
    (directory / "notes.txt").write_text("private")
    write_workbook(directory / "book.xlsx", {"a": [["x"], [1]], "b": [["x"], [2]]})
    duckdb.sql("SELECT 2 AS id").write_parquet(str(directory / "paid.parquet"))
    before = {path: path.read_bytes() for path in directory.iterdir()}
    with closing(open_database(directory)) as database:
        schema = database.get_schema()
        assert [t.name for t in schema.tables] == ["book_a", "book_b", "orders.v2", "paid"]
        assert database.run('SELECT city FROM "orders.v2" JOIN paid USING (id)').rows == (
            ("Oslo",),
        )
        escaped_path = str(directory).replace("'", "''")
        for sql in (
            "DELETE FROM book_a",
            f"COPY book_a TO '{escaped_path}/paid.parquet' (USE_TMP_FILE false)",
            f"FROM read_text('{escaped_path}/notes.txt')",
        ):
            with pytest.raises(QueryRefused):
                database.execute(sql, 1, 5)
        assert {path: path.read_bytes() for path in directory.iterdir()} == before
        (directory / "new.csv").write_text('a\n"1')
        with pytest.raises(DatabaseError, match="never closed"):
            database.run("FROM new")
        (directory / "new.csv").write_text("a\n1\n2")
        assert database.run("FROM new").rows == ((1,), (2,))
        assert database.get_schema().get_table("new")


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.text('a,;"\n \\é').map(lambda text: f"<{text}>"),
            st.decimals(-(10**20), 10**20, places=4),
            st.dates(),
        ),
        min_size=1,
    )
)
def test_csv_round_trip(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("any") / "t.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("a", "b", "c"), *rows])
    assert list(query_file(path)) == rows


def test_the_command_forwards_options_and_names_flags_in_errors(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n01/02/2024;1.234")
    command = [sys.executable, "-m", "dail_sql", "sql", tmp_path, "FROM t", "--format", "json"]
    valid = subprocess.run([*command, "--decimal=,", "--date-format=%d/%m/%Y"], capture_output=True)
    assert json.loads(valid.stdout)["rows"] == [["2024-02-01", 1234]]
    invalid = subprocess.run([*command, "--decimal=x"], capture_output=True)
    assert invalid.returncode == 2
    assert "--decimal must be" in json.loads(invalid.stdout)["error"]
    ambiguous = subprocess.run([*command, "--decimal=,"], capture_output=True)
    assert "--date-format %d/%m/%Y or" in json.loads(ambiguous.stdout)["error"]
