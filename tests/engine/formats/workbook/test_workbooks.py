"""Decision tables from and to Excel."""

import random
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from io import BytesIO

import pytest
from openpyxl import load_workbook

import engine
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text, write_document
from engine.formats.workbook.columns import Headings
from engine.formats.workbook.reading import with_workbook_tables
from engine.formats.workbook.sheets import block_text, read_block
from engine.language.checking.rulesets import check
from engine.model.errors import FileError
from tests.engine.formats.workbook.samples import ORDER, SHIPPING, content, declared, faults, read, table, workbook
from tests.support import document


def test_a_plain_workbook_runs(tmp_path):
    (tmp_path / "rates.xlsx").write_bytes(workbook([["Shipping rates, 2025"], [], *SHIPPING]))
    rules = engine.load(tmp_path / "rates.xlsx")
    cases = [("EU", 100), ("EU", Decimal("99.99")), ("CA", 1), ("JP", 1)]
    found = [rules.run({"Region": region, "Subtotal": total}).facts.get("Shipping") for region, total in cases]
    assert found == [0, Decimal("4.9"), Decimal("12.5"), None]


def test_dates_and_truths_get_their_types_from_the_cells():
    rows = [["if Due", "if Rush", "then Late"], [date(2024, 1, 31), True, True], ["> 31 Jan 2024", "FALSE", False]]
    rules = engine.load(read(workbook(rows)))
    assert rules.run({"Due": "2024-01-31", "Rush": True}).facts["Late"] is True
    assert rules.run({"Due": "2024-02-01", "Rush": False}).facts["Late"] is False


@pytest.mark.parametrize("shown", ["0%", "0.00%", '"$"#,##0.00', "0", "0.0", "#,##0.00 [$€-407]", "0.00E+00"])
def test_a_display_format_changes_nothing(shown):
    def dress(sheet):
        for (cell,) in sheet["B2:B5"]:
            cell.number_format = shown

    rows = [["if A", "then B"], [1, 1], [2, 0.5], [3, 1234.567], [4, 0.1 + 0.2]]
    assert [row[1] for row in table(rows, dress).rows] == ["1", "0.5", "1234.567", "0.3"]


@pytest.mark.parametrize(
    ("heading", "typed", "text"),
    [
        ("if Subtotal", "≥ €1,250.50", ">= 1250.50"),
        ("if Subtotal", "< 5%", "< 0.05"),
        ("if Subtotal", ">= 4,90", ">= 4.90"),
        ("if Subtotal", "10-20", "[10..20]"),
        ("if Subtotal", "[0..50), >100", "[0..50), >100"),
        ("if Subtotal", "> Shipping", "> Shipping"),
        ("if Subtotal", "–", "-"),
        ("if Items", "1,2,3", "1,2,3"),
        ("if Items", " 7 ", "7"),
        ("if Region", "US,\nCA", '"US", "CA"'),
        ("if Region", "Not(US, New Zealand)", 'not("US", "New Zealand")'),
        ("if Region", "<> US", '<> "US"'),
        ("if Region", '"<18"', '"<18"'),
        ("if Region", "“Korea, South”", '"Korea, South"'),
        ("if Region", "Re\u0301union", '"Réunion"'),
        ("if Region", 1234, '"1234"'),
        ("if Region", "Note", '"Note"'),
        ("if Level", "gold, BASIC", "Gold, Basic"),
        ("if Rush", "Yes", "true"),
        ("if Due", datetime(2024, 1, 31, 14, 30), "2024-01-31T14:30:00"),
        ("if Due", "[1 Jan 2024..31/01/2024]", "[2024-01-01..2024-02-01)"),
        ("if Wait", timedelta(hours=36), 'TimeSpan.Parse("1.12:00:00")'),
        ("then Note", 'Sorry, no 5" pipes', '"Sorry, no 5\\" pipes"'),
        ("then Note", "two\nlines", '"two\\nlines"'),
        ("then Note", '"Dear " + Region', '"Dear " + Region'),
        ("then Subtotal", "Items * 0.5", "Items * 0.5"),
        ("then Subtotal", "Shipping", "Shipping"),
        ("then Subtotal", "[the minimum]", "[the minimum]"),
        ("then Due", "DateTime.Today", "DateTime.Today"),
        ("then Subtotal", "4,90", "4.90"),
    ],
)
def test_the_declared_type_decides_what_a_cell_means(heading, typed, text):
    assert declared([[heading, "if Coupon", "then Shipping"], [typed, None, 1]]).rows[0][0] == text


@pytest.mark.parametrize(("source", "heading"), [("Weight (kg)", "weight (KG)"), ("Wt. in kg", "Wt. in kg")])
def test_a_heading_may_be_that_of_the_column_which_a_member_is_read_from(source, heading):
    text = f'ruleset "A"\n    this Parcel\n\nfact Parcel\n    Kilos: decimal from "{source}"\n    Fee: decimal\n'
    ruleset = read_bytes(text.encode(), "a.ruleset").rulesets[0]
    assert Headings(check(ruleset)).rule_text(heading, "if", ["up to 2"]) == "Kilos"


def test_a_schema_gives_the_types():
    schema = read_schema({"type": "object", "properties": {"Zip": {"type": "string"}, "Fee": {"type": "number"}}})
    rule = read_bytes(workbook([["IF zip", "THEN fee"], [1000, 5]]), "a.xlsx", schema).rulesets[0].rules[0]
    assert ([*map(str, rule.table.columns)], rule.table.rows) == (["if Zip", "then Fee"], (('"1000"', "5"),))


def test_any_value_empty_text_and_null_are_three_things():
    rows = [["if Coupon", "then Note"], ['""', "null"], ["null", '""'], ['"null"', "-"], [None, "any"]]
    found = declared(rows)
    assert found.rows == (('""', "null"), ("null", '""'), ('"null"', "-"), ("", '"any"'))


def test_every_bad_cell_is_reported_at_once():
    rows = [
        ["if Subtotal", "if Level", "if Due", "then Items"],
        ["#N/A", "Glod", "01/02/2024", 1.5],
        ["=A2*2", "Gold", 45000, "n/a"],
        ["1,000", "Gold", None, date(2024, 1, 31)],
        [True, "Gold", None, "5 kg"],
    ]
    lines = faults(declared, rows).splitlines()
    assert lines[0] == "11 cells cannot be read."
    causes = dict(each.removeprefix("Rates!").split(": ", 1) for each in lines[1:])
    assert [*causes] == ["A2", "B2", "C2", "D2", "A3", "C3", "D3", "A4", "D4", "A5", "D5"]
    assert "#N/A" in causes["A2"]
    assert "Did you mean Gold?" in causes["B2"]
    assert "either of two days" in causes["C2"]
    assert "no saved result" in causes["A3"]
    assert "one number or several" in causes["A4"]


def test_faults_on_several_sheets_come_together_and_a_stray_word_does_not_make_numbers_text():
    data = workbook([["if A", "then B"], [1, 5], [2, "free"]], Other=[["if C", "then D"], ["#DIV/0!", 1]])
    with pytest.raises(FileError, match=r'(?s)Rates!B3: "free" is not a number.*Other!A2: .*#DIV/0!'):
        read(data)


def test_a_formula_gives_its_stored_value():
    plain, buffer = workbook([["if A", "then B"], [1, "=2*3"]]), BytesIO()
    with zipfile.ZipFile(BytesIO(plain)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v></v>", b"<v>6</v>").replace(b"<v/>", b"<v>6</v>"))
    assert read(buffer.getvalue()).rulesets[0].rules[0].table.rows == (("1", "6"),)


def test_merged_cells_repeat():
    rows = [
        ["Rates"],
        ["IF", None, None, "THEN", None],
        ["Region", "Subtotal", None, "Shipping", None],
        ["Europe"],
        ["EU", ">= 0", "< 100", 5, None],
        [None, ">= 100", None, 0, None],
    ]

    def merge(sheet):
        for area in ("A1:E1", "A2:C2", "D2:E2", "B3:C3", "D3:E3", "A4:E4", "A5:A6", "D5:E5"):
            sheet.merge_cells(area)

    found = table(rows, merge)
    assert [*map(str, found.columns)] == ["if Region", "if Subtotal", "if Subtotal", "then Shipping"]
    assert found.rows == (('"EU"', ">= 0", "< 100", "5"), ('"EU"', ">= 100", "", "0"))


def test_titles_blank_rows_notes_and_letter_case_change_nothing():
    header = [None, "#", "IF region", " If\nSUBTOTAL ", "Then: shipping", "Notes"]
    body = [[None, number, *row, "ask Ann"] for number, row in enumerate(SHIPPING[1:])]
    rows = [
        ["If you change this, say so"],
        ["Priority customers"],
        [],
        header,
        [None, None, "-", "–"],
        body[0],
        [],
        header,
        *body[1:],
    ]
    assert declared(rows) == declared(SHIPPING)


@pytest.mark.parametrize("settings", [[["HIT Unique", "priority 7"]], [["Hit policy:", "unique"], ["Priority", 7]]])
def test_settings_stand_above_the_header(settings):
    rule = read(workbook([*settings, *SHIPPING])).rulesets[0].rules[0]
    assert (rule.name, rule.priority, rule.table.hit) == ("Rates", 7, "unique")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["hit frist"], *SHIPPING], 'A1: "frist" is not a hit policy'),
        ([["if A", "Region", "then B"], [1, "EU", 2]], 'B1: "Region" is not a heading'),
        ([["if A", None, "then B"], [1, "EU", 2]], "B1: This column has values, but no heading"),
        ([["if A", "B"], [1, 2]], "A1: A table needs a heading"),
        ([*SHIPPING, ["Total", None, 17.4]], "A5: This looks like a row of totals"),
        ([*SHIPPING, [], ["if A", "then B"]], "A6: A second table"),
        ([["Region", "Shipping"], ["EU", 5]], "No sheet holds a decision table"),
    ],
)
def test_a_doubtful_layout_is_refused(rows, cause):
    assert cause in faults(table, rows)


def test_sheets_run_in_the_order_of_their_tabs_and_hidden_ones_are_left_out():
    zones = [["if Country", "then Zone"], ["DE", 1], ["US", "far"], ["CA", "far"], ["JP", "far"]]
    data = workbook(zones, Fees=[["if zone", "then Fee"], [1, 5]], Notes=[["Then save"]], Old=[["if A", "then Fee"]])
    book = load_workbook(BytesIO(data))
    book["Old"].sheet_state = "hidden"
    found = read(content(book))
    assert [each.name for each in found.rulesets[0].rules] == ["Rates", "Fees"]
    assert engine.load(found).run({"Country": "DE"}).facts == {"Country": "DE", "Zone": "1", "Fee": 5}


EVERYTHING = f"""format 1

# Kept.
ruleset "Pricing"
    this Order
    version 1.2
{ORDER}
term [it is large] = Subtotal > 100

rule "Note"
    if [it is large]  # why not
    then Note = "=1+1"

table "Rates: EU/US [2025]? and a long name too"
    priority -5
    once
    inactive
    description "=SUM(A1)"
    hit unique
    | if Level  | if Coupon | if Due                   | then Shipping  | then Note    |
    | Tier.Gold | ""        | [2024-01-31..2024-02-01) | 4.90           | "=cmd"       |
    # Members only.
    | Basic     | null      | >= 2024-02-01            | Subtotal * 0.1 | Region       | # agreed
    | -         |           | -                        | 1.5m           | "#N/A"       |
    |           |           |                          |                |              |

table "Rates: EU/US [2025]? and a long name three"
    hit all
    | then Rush |
    | true      |

table "Draft"
    hit first
    | if Items |
    | 1 +      |

scenario "One"
    given {{"Level": "Gold"}}

ruleset "Other"

table "History"
    hit first
    | if Code | then Size |
    | "007"   | 1         |
    | "1"     | 2.50      |
    | -       | -         |
    | "Total" | 3.50      |
"""


def test_export_then_import_changes_nothing():
    original = read_bytes(EVERYTHING.encode(), "pricing.ruleset")
    back = read(document_bytes(original, ".xlsx"))
    assert back == original
    assert document_bytes(back, ".ruleset").decode() == EVERYTHING


def test_text_never_becomes_a_formula_and_values_are_stored_as_such():
    book = load_workbook(BytesIO(document_bytes(read_bytes(EVERYTHING.encode(), "a.ruleset"), ".xlsx")))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n", "b", "d"}
    assert all(cell.quotePrefix for cell in cells if str(cell.value).startswith("="))
    assert {4.9, datetime(2024, 1, 31), "#N/A", "=SUM(A1)"} <= {cell.value for cell in cells}


def test_edits_in_an_exported_workbook_count():
    book = load_workbook(BytesIO(document_bytes(read_bytes(EVERYTHING.encode(), "a.ruleset"), ".xlsx")))
    first, second, *_ = book.worksheets
    first["B2"], first["B3"], first["D10"] = "first", 9, 5
    book.remove(second)
    note, rates, draft = read(content(book)).rulesets[0].rules
    assert (rates.table.hit, rates.priority, rates.table.rows[0][3]) == ("first", 9, "5.00")
    assert (note.name, draft.name) == ("Note", "Draft")


CELLS = [
    "",
    "-",
    "null",
    '""',
    '"null"',
    '"-"',
    '"a"',
    '"a", "b"',
    '"a, b"',
    '" a"',
    '"1"',
    '"007"',
    '"true"',
    "1",
    "-1",
]
CELLS += ["1.50", "0.1234567890123456789", "-0.0", "1e3", "1, 2", "[1..2)", ">=1", "10-20", "true", "Gold", '"Gold"']
CELLS += [
    '"a\\nb"',
    '"\\u0001"',
    '"é\\"',
    "2024-01-31",
    '"2024-01-31"',
    'not("a")',
    "A + 1",
    "1 +",
    '"=A1"',
    "= 5",
    "1,000",
]


@pytest.mark.parametrize("seed", range(12))
def test_any_cells_come_back_the_same(seed):
    chance = random.Random(seed)
    headings = [f"{side} {name}" for side in ("if", "then") for name in ("Region", "Subtotal", "Level", "Due", "Rush")]
    rows = [headings, *(chance.choices(CELLS, k=len(headings)) for _ in range(chance.choice([1, 2, 9])))]
    grid = "".join(f"    | {' | '.join(row)} |\n" for row in rows).replace('"é\\"', '"é"')
    original = document(f'{ORDER if seed % 2 else ""}\ntable "T"\n{grid}', "this Order" if seed % 2 else "")
    assert original.rulesets[0].rules[0].table.rows
    assert read(document_bytes(original, ".xlsx")) == original


def test_an_import_replaces_only_the_tables_that_it_names():
    ruleset = document(f'{ORDER}\nrule "R"\n    if true\n\ntable "Rates"\n    priority 3\n', "this Order").rulesets[0]
    data = workbook(SHIPPING, More=[["if Rush", "then Items"], ["no", 1]])
    rule, rates, more = with_workbook_tables(ruleset, data, "rates.xlsx", None).rules
    assert (rule, rates.priority, len(rates.table.rows)) == (ruleset.rules[0], 3, 3)
    assert more.table.rows == (("false", "1"),)


def test_a_workbook_is_not_converted_onto_itself(tmp_path):
    data, path = workbook(SHIPPING), tmp_path / "rates.xlsx"
    path.write_bytes(data)
    with pytest.raises(FileError, match="would lose its formulas"):
        write_document(read_bytes(data, str(path)), path)
    assert path.read_bytes() == data
    assert '| "US", "CA" | -           | 12.5          |' in ruleset_text(read(data))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a\tb\r\nc\t\r\n", [["a", "b"], ["c", ""]]),
        ('"two\nlines"\t"a ""b"""\nc', [["two\nlines", 'a "b"'], ["c", ""]]),
        ('""\t"a, b"\t"a", "b"\t5" pipe', [['""', '"a, b"', '"a", "b"', '5" pipe']]),
        ("a\n\nb\n", [["a"], [""], ["b"]]),
    ],
)
def test_the_clipboard_holds_quoted_tab_separated_text(text, rows):
    assert read_block(text) == rows
    assert read_block(block_text(rows)) == rows


def test_copied_text_never_becomes_a_formula():
    assert block_text([["= Name", "+49", "-5", "-", "@a"]]) == " = Name\t +49\t-5\t-\t @a\n"


@pytest.mark.parametrize("title", ["Discounts (hit all)", "Hit policy - ALL", "The hit policy is: all"])
def test_a_title_may_state_the_hit_policy(title):
    assert table([[title], *SHIPPING]).hit == "all"


def test_notes_below_the_table_are_no_rows():
    rows = [["if Subtotal", "then Shipping"], [5, 1]]
    found = table([*rows, [], ["* Prices exclude VAT"], ["Source: Finance"], [], ["hit unique"]])
    assert (found.rows, found.hit) == ((("5", "1"),), "unique")
    assert "A3" in faults(declared, [*rows, ["over nine"]])
    assert table([*SHIPPING, ["New Zealand"]]).rows[-1] == ('"New Zealand"', "", "")


def test_a_number_merged_across_the_table_is_no_caption():
    assert table([["if A", "then B"], [1, 2], [0]], lambda sheet: sheet.merge_cells("A3:B3")).rows[-1] == ("0", "0")


@pytest.mark.parametrize(
    ("heading", "typed", "text"),
    [
        ("Subtotal", "65+", ">= 65"),
        ("Subtotal", ">= 10 and < 20", "[10..20)"),
        ("Subtotal", ">5% AND ≤ 10%", "(0.05..0.10]"),
        ("Due", "2024-02-01 to 2024-02-10", "[2024-02-01..2024-02-11)"),
        ("Due", ">= 1 Jan 2024 and < 1 Feb 2024", "[2024-01-01..2024-02-01)"),
        ("Region", '"65+"', '"65+"'),
    ],
)
def test_bands_as_people_write_them(heading, typed, text):
    assert declared([[f"if {heading}", "then Shipping"], [typed, 1]]).rows == ((text, "1"),)


def test_a_wrong_test_is_told_what_to_write():
    message = faults(declared, [["if Subtotal", "if Due", "then Shipping"], ["about 64", 45322, 1]])
    assert 'A2: "about 64" is not a number. Write a test such as 5, >= 100' in message
    assert "B2: 45322 is a number, perhaps Excel's for 2024-01-31. Format its column as dates" in message


def test_rows_come_back_from_a_workbook_in_line():
    typed = document(ORDER + 'table "T"\n    | if Region | then Note |\n    | "Far, far away" | "x" |\n', "this Order")
    lines = ruleset_text(read(document_bytes(typed, ".xlsx"))).splitlines()
    assert lines[-2:] == ["    | if Region       | then Note |", '    | "Far, far away" | "x"       |']


def test_an_exported_sheet_states_its_range():
    exported = document_bytes(read(workbook(SHIPPING)), ".xlsx")
    assert load_workbook(BytesIO(exported), read_only=True)["Rates"].calculate_dimension() == "A1:C8"
