"""Every kind of workbook gives the same cells, with all that their looks mean."""

from datetime import datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from struct import pack
from zipfile import ZipFile

import pytest

from engine.facts.tabular.cells import ErrorCell, cell_text
from engine.facts.tabular.workbooks import open_sheets, stored_value
from engine.formats.files import read_bytes, read_document
from engine.formats.registry import WORKBOOK, format_read
from engine.formats.workbook.reading import sheet_cells
from engine.model.errors import FileError

SAMPLES = Path(__file__).parents[3] / "data" / "workbooks"
KINDS = pytest.mark.parametrize(
    "path", [SAMPLES / f"rates.{each}" for each in ("xlsx", "xls", "ods")], ids=lambda each: each.name
)
ROWS = (('"EU"', "< 5", "4.9"), ('"EU"', ">= 5", "9.9"), ('"US"', "-", "12"))


def zipped(parts):
    with ZipFile(data := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def with_part(sample, name, content):
    with ZipFile(SAMPLES / sample) as archive:
        return zipped({each: archive.read(each) for each in archive.namelist()} | {name: content})


def lines(data):
    with open_sheets(data, "a") as sheets:
        return [*sheets[0].lines(stored_value)]


@KINDS
def test_a_table_of_rules(path):
    document = read_document(path)
    assert document.rulesets[0].rules[0].table.rows == ROWS
    assert "The sheet Cells is hidden" in document.notices[0]


@KINDS
def test_a_cell_means_what_it_shows(path):
    with open_sheets(str(path), path.name) as (_, sheet):
        (number, cells), (_, hidden) = sheet_cells(sheet, path.name)[0]
        formats = next(sheet.lines(lambda cell: cell.number_format * (cell.kind == "number")))[1]
    assert (number, cells[0], formats[1]) == (3, "", "0.0%")
    assert "£" in formats[2]
    assert formats[2].endswith("#,##0.00")
    assert cells[1:7] == [0.125, 1234.5, "02134-1234", "1.10", ">= 18", datetime(2026, 4, 1)]
    assert "hides part of the date 2026-01-05" in cells[7].cause
    assert cells[8:10] == [time(9, 30), timedelta(hours=36)]
    assert [cell_text(cells[at]) for at in (10, 11, 13)] == ["TRUE", "Zürich  <&>\nOst", "0.3"]
    assert "#DIV/0!" in cells[12].cause
    assert not cells[14:]
    assert "struck through" in hidden[1].cause


@KINDS
def test_half_a_file_is_refused(path):
    with pytest.raises(FileError, match="damaged"):
        read_bytes(path.read_bytes()[:2500], path.name)


@pytest.mark.parametrize(
    "text",
    [
        "if Region,if Weight,then Cost\nEU,< 5,4.9\nEU,>= 5,9.9\nUS,-,12\n",
        "\ufeffif Region;if Weight;then Cost\r\nEU;< 5;4,9\r\nEU;>= 5;9,9\r\nUS;-;12\r\n",
    ],
)
def test_a_csv_file_of_rules(text):
    document = read_bytes(text.encode(), "Rates.csv")
    (rule,) = document.rulesets[0].rules
    assert (rule.name, rule.table.rows) == ("Rates", ROWS)
    assert format_read(text.encode(), document) is WORKBOOK  # so a save does not replace it


@pytest.mark.parametrize(
    "rows",
    [
        '<row r="2"><c r="A2"><v>1</v></c><c r="C2" t="inlineStr"><is><t>a&amp;b</t></is></c></row>',
        '<row/><row><c><v>1</v></c><c/><c t="str"><f>x</f><v><![CDATA[a&b]]></v></c></row><row r="3"/>',
        '<row r="2">\n<c r="A2"><v>1</v></c>\n'
        "<c t='inlineStr' r='C2'><is><r><t>a&amp;</t></r><r><t>b</t></r></is></c>"
        "</row >",
        '<row r="2"><c r="A2"><v>1.0</v></c><!-- <c r="B2"><v>7</v></c> --><c r="C2" t="str"><v>a&#38;b</v></c></row>',
    ],
)
@pytest.mark.parametrize("prefix", ["", "x:"])
def test_xml_in_any_form(rows, prefix):
    xml = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    for tag in ("sheetData", "row", "c", "v", "is", "t>", "r>", "f>") if prefix else ():
        xml = xml.replace(f"<{tag}", f"<x:{tag}").replace(f"</{tag}", f"</x:{tag}")
    assert lines(with_part("rates.xlsx", "xl/worksheets/sheet1.xml", xml)) == [(2, [1, "", "a&b"])]


@pytest.mark.parametrize(
    "rows", ['<row r="1"><c r="A1"><v>1</v></c></row>', '<row r="1"><c r="A1"><v>1</v></row></sheetData>']
)
def test_broken_xml_is_refused(rows):
    with pytest.raises(FileError, match="damaged"):
        lines(with_part("rates.xlsx", "xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}"))


def test_parts_are_found_in_any_letter_case():
    with ZipFile(SAMPLES / "rates.xlsx") as archive:
        parts = {e.replace("shared", "Shared").replace("sheet1", "Sheet1"): archive.read(e) for e in archive.namelist()}
    assert lines(zipped(parts)) == lines((SAMPLES / "rates.xlsx").read_bytes())


def ods(rows):
    spaces = (f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table"))
    return with_part("rates.ods", "content.xml", f'<table:table {" ".join(spaces)} table:name="A">{rows}</table:table>')


def test_an_ods_formula_without_a_result_is_no_blank():
    ((_, (cell,)),) = lines(ods('<table:table-row><table:table-cell table:formula="of:=1"/></table:table-row>'))
    assert "no saved result" in cell.cause


def test_an_ods_cell_that_is_repeated_through_the_sheet_is_refused():
    cell = '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    with pytest.raises(FileError, match="over the limit"):
        lines(ods(f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'))


def test_xlsb():
    def records(*pairs):
        kinds = (bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) for kind, _ in pairs)
        return b"".join(kind + bytes([len(data)]) + data for kind, (_, data) in zip(kinds, pairs, strict=True))

    def text(words):
        return pack("<I", len(words)) + words.encode("utf-16-le")

    links = "".join(
        f'<Relationship Id="{each}" Type="x/{each}" Target="{each}.bin"/>'
        for each in ("worksheet", "styles", "sharedStrings")
    )
    styles = [(47, pack("<3H", 0, each, 0)) for each in (0, 164, 14)]
    data = zipped(
        {
            "xl/_rels/workbook.bin.rels": f"<Relationships>{links}</Relationships>",
            "xl/workbook.bin": records((153, b"\1"), (156, bytes(8) + text("worksheet") + text("A"))),
            "xl/styles.bin": records((44, pack("<H", 164) + text("00000")), (43, bytes(4)), (617, b""), *styles),
            "xl/SharedStrings.bin": records((19, b"\0" + text("Zürich"))),
            "xl/worksheet.bin": records(
                (0, pack("<I", 1)),
                (7, pack("<3I", 0, 0, 0)),
                (2, pack("<2Ii", 1, 0, -490 << 2 | 3)),
                (5, pack("<2Id", 2, 1, 2134)),
                (9, pack("<2Id", 3, 2, 366)),
                (11, pack("<2IB", 4, 0, 42)),
                (146, b""),
            ),
        }
    )
    ((number, (*cells, error)),) = lines(data)
    assert (number, cells, type(error)) == (2, ["Zürich", -4.9, "02134", datetime(1905, 1, 1)], ErrorCell)
