from datetime import datetime
from decimal import Decimal

import pytest
from openpyxl import Workbook

from engine.facts.files import read_records
from engine.facts.json_schema import read_schema
from engine.model.errors import FileError, RuleError

ROOT = read_schema(
    {
        "properties": {
            "Name": {"type": "string"},
            "UnitPrice": {"type": "number"},
            "Due": {"type": "string", "format": "date"},
            "Order": {"properties": {"Quantity": {"type": "integer"}}},
            "Tags": {"type": "array", "items": {"type": "string"}},
            "Rates": {"type": "object", "additionalProperties": {"type": "number"}},
        }
    }
).root
CLEAN = [
    {"Name": "Zoë", "UnitPrice": Decimal("1.234"), "Due": "2024-02-01T00:00:00", "Order": {"Quantity": 1200}},
    {"Name": "Bob", "UnitPrice": Decimal("0.5"), "Due": "2024-01-31T00:00:00", "Order": {"Quantity": 3}},
]


def results(path):
    """Each record's facts, or its line and message."""
    found = []
    for record in read_records(str(path), ROOT):
        try:
            found.append(record.facts(ROOT))
        except RuleError as error:
            found.append(f"{record.line}: {error.message}")
    return found


@pytest.fixture
def read(tmp_path):
    def read(content, name="facts.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return results(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Name,UnitPrice,Due,Order.Quantity\nZoë,1.234,2024-02-01,1200\nBob,0.5,2024-01-31,3\n",
        "\ufeffNAME ;unit price;due;Order Quantity;\r\nZoë;1,234;01.02.2024;1.200;\r\n;;;;\r\nBob;0,5;31.01.2024;3;",
        "Name\tunit_price\tDue\torder.quantity\rZoë\t1.234\t2/1/2024\t1,200\rBob\t50e-2\t1/31/2024\t3.0\r",
        'Order\nExported,today\n\nName, UnitPrice, Due, Order.Quantity\n"Zoë", $1.234, 1 Feb 2024, "1,200"\n'
        "  \nBob, 50%, 2024/01/31, 3\n",
        "sep=|\nOrder.Quantity|Due|UnitPrice|Name\n1200|2024-02-01|1.234|Zoë\n3|2024-01-31|0.5|Bob",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == CLEAN


def test_what_a_file_leaves_open_is_not_guessed(read):
    price, due = read("UnitPrice;Due\n1.234;\n;01/02/2024\n")
    assert price.startswith('2: In the column "UnitPrice", "1.234" could be')
    assert due.startswith('3: In the column "Due", "01/02/2024" could be')


def test_a_file_with_both_habits_settles_nothing(read):
    assert "could be" in read("Due\n31/01/2024\n01/31/2024\n01/02/2024\n")[2]
    assert "could be" in read("Name;UnitPrice\na;0,5\nb;0.5\nc;1.234\n")[2]


def test_a_blank_cell_gives_no_member(read):
    assert read("Name,UnitPrice,Order.Quantity\nAnn,, \n") == [{"Name": "Ann"}]


def test_lists_maps_and_unknown_columns(read):
    assert read('Tags,Rates.EU,Id,Order.Note\n"[""a""]",0.2,007,x\n') == [
        {"Tags": ["a"], "Rates": {"EU": Decimal("0.2")}, "Id": "007", "Order": {"Note": "x"}}
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"x,abc", "is not a number"),
        (b"x,1,234", "this row has 3"),
        (b"x", "this row has 1"),
        (b'"x"y,1', "Close each quote"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_later_rows_are_read(read, row, cause):
    first, bad, last = read(b'Name,UnitPrice\n"two\nlines",1\n' + row + b"\nBob,2\n")
    assert (first["Name"], last["Name"]) == ("two\nlines", "Bob")
    assert bad.startswith("4: ")
    assert cause in bad


def test_a_last_row_of_totals_is_not_run(read):
    first, last = read("Name,UnitPrice\nTotal,1\nTotal,1\n")
    assert first["Name"] == "Total"
    assert "row of totals" in last


def test_json_lines_go_on_after_a_bad_line(read):
    first, cut, listed, last = read('\ufeff{"Name": "a"}\r\n\n{"Name": \n[]\n{"Name": "b\u2028"}', "facts.JSONL")
    assert (first, last) == ({"Name": "a"}, {"Name": "b\u2028"})
    assert cut.startswith("3: The JSON stops too early")
    assert listed.startswith("4: A set of facts is one JSON object")


def test_a_json_array_is_one_run_an_item(read):
    assert read('[{"Name": "a"}, {}]', "facts.json") == [{"Name": "a"}, {}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.csv", "", "no facts"),
        ("f.csv", "Name,Due\n", "no facts"),
        ("f.json", "[]", "no facts"),
        ("f.csv", "Ann,3\nBob,4\n", "No row names a member"),
        ("f.csv", "Name,name\na,b\n", "f.csv:1: .* both give Name"),
        ("f.csv", "Order.Quantity,Order\n1,{}\n", "both give Order.Quantity"),
        ("f.csv", "Name,UnitPrice (cents)\na,1\n", "Name it UnitPrice"),
        ("f.csv", "Name,Tags[0]\na,b\n", "whole list"),
        ("f.jsonl", "{}\n".encode("utf-16"), "not UTF-8"),
        ("f.xlsx", "Name\nAnn\n", "not an Excel workbook"),
        ("f.pdf", "", "Facts come from"),
    ],
)
def test_a_file_is_refused_as_a_whole(read, name, content, cause):
    with pytest.raises(FileError, match=cause):
        read(content, name)


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    book = Workbook()
    book.active.append(["Name", "Price list"])
    sheet = book.create_sheet("Orders")
    for row in (
        ["Orders of January"],
        [],
        [None, "Name", "Unit price", "Due", "Order.Quantity"],
        [None, "Zoë", 1.234, datetime(2024, 2, 1), 1200],
        [],
        [None, "Bob", 0.5, "31/01/2024", "3", "a note beside the table"],
        [None, 1234],
        [None, "Cy", "=1+1"],
        [None, "Di", "#DIV/0!"],
    ):
        sheet.append(row)
    sheet["B7"].number_format = "00000"
    sheet["C6"].number_format = sheet["C7"].number_format = "0%"
    book.save(tmp_path / "facts.xlsx")

    *read, uncalculated, failed = results(tmp_path / "facts.xlsx")
    assert read == [*CLEAN, {"Name": "01234"}]
    assert uncalculated.startswith('8: In the column "Unit price" (Orders!C8), the formula has no saved result')
    assert failed.startswith('9: In the column "Unit price" (Orders!C9), the cell shows the error #DIV/0!')


def test_a_few_control_codes_do_not_make_a_table_binary(tmp_path):
    (path := tmp_path / "log.csv").write_bytes("Name,UnitPrice\n\x1b[1mZoë\x07\x01,2\n".encode())
    assert results(path) == [{"Name": "\x1b[1mZoë\x07\x01", "UnitPrice": 2}]
    path.write_bytes(b"PK\x03\x04\x14\0\0\0\x08\0" + bytes(range(256)))
    with pytest.raises(FileError, match="This is not text"):
        results(path)
