"""What a rule workbook's cells and layout mean, what is refused, and what an import says it left out."""

from datetime import date
from decimal import Decimal
from io import BytesIO
from zipfile import ZipFile

import pytest
from openpyxl import load_workbook
from openpyxl.styles import Font

import engine
from engine.facts.json_schema import read_schema
from engine.facts.tabular.dialect import AmbiguityError, Dialect
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.workbook.reading import with_workbook_tables
from engine.formats.workbook.sheets import FORMAT_1_MARK
from engine.language.checking.rulesets import check
from engine.model.errors import FileError
from tests.engine.formats.workbook.samples import SHIPPING, as_typed, content, declared, faults, read, table, workbook
from tests.support import STORED, document


def cells(heading, *typed, reader=table):
    rows = [[heading, "if Coupon", "then Shipping"], *([each, None, 1] for each in typed)]
    return [row[0] for row in reader(rows, as_typed).rows]


def stated(data, **dialect):
    return read_bytes(data, "rates.xlsx", None, Dialect(**dialect))


def tab_order(ruleset):
    return [each.name for each in sorted(ruleset.rules, key=lambda each: (-each.priority, each.name))]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("not RU, BY", 'not("RU", "BY")'),
        ("not in (RU, BY)", 'not("RU", "BY")'),
        ("<> a, b", 'not("a", "b")'),
        ("<> EU and <> US", 'not("EU", "US")'),
        ("neither EU nor US", 'not("EU", "US")'),
        ('"EU" or "US"', '"EU", "US"'),
        ("in ('EU', 'US')", '"EU", "US"'),
        ("is not null", "not(null)"),
        ("any", "-"),
        ("*", "-"),
        ("(All)", "-"),
        ("Otherwise", "-"),
        ("> Limit", "> Limit"),
        (">= 20000", ">= 20000"),
        ("in [15..60]", "[15..60]"),
        ("60%-75%", "[0.60..0.75]"),
        ("60-75%", "[0.60..0.75]"),
        ("=> 18", ">= 18"),
        ("=< 2", "<= 2"),
        ("not between 1 and 5", "not([1..5])"),
        ("under 18 or 65 and over", "< 18, >= 65"),
        ("Over 10 but not over 20", "(10..20]"),
        ("2024-01-01 to 2024-01-31", "[2024-01-01..2024-02-01)"),
        ("<= 2024-01-31", "< 2024-02-01"),
        ("after 31 Jan 2024", ">= 2024-02-01"),
        ("<> 2024-12-25", "not([2024-12-25..2024-12-26))"),
        (date(2024, 2, 29), "[2024-02-29..2024-03-01)"),
        ("<= 2024-01-31 00:00", "<= 2024-01-31"),
        ("<= 9999-12-31", "<= 9999-12-31"),
        ("9:00 - 17:30", "[9:00..17:30]"),
        ("New\xa0York", '"New York"'),
        ("Leeds_x000D_\nYork", '"Leeds", "York"'),
    ],
)
def test_a_test_is_read_as_one_in_a_column_without_a_type(typed, text):
    assert cells("if Value", typed) == [text]


TEXTS = ["Notting Hill", "A-1", "<none>", "In progress", "Under review", "Trinidad and Tobago", "Zone 1", "R&D"]
TEXTS += [
    "02134-1234",
    "AB-12",
    "TO-220",
    "10W-40",
    "AB/123",
    "NA",
    "None",
    "Non-smoker",
    "Korea (North, South)",
    "2024-25",
    "De Bilt",
    "3 bed",
    "1 - Low",
]


@pytest.mark.parametrize("reader", [table, declared])
def test_ordinary_text_needs_no_quotes(reader):
    assert cells("if Region", *TEXTS, reader=reader) == [f'"{each}"' for each in TEXTS]


@pytest.mark.parametrize(
    "typed",
    [
        *("> Limit", ">= 20000", "in [15..60]", "<18", "65+", "10000-19999", "up to 5 kg", "A-F", "SW*", "US/CA"),
        *("starts with A", "Not started", "Not in stock", "Other", "n/a", "(blank)", "EU, not US", "EU except DE"),
        *(
            "EU and US",
            "Credit card or cash",
            "EU, any",
            "Gold or higher",
            "Mon-Fri",
            "Rest of world",
            "EU (except DE)",
            "<> Note",
            "100..",
            "(10, 20)",
            '"EU" and "US"',
            "not blank",
        ),
        *("Gold/Silver", "Y/N", "Over-65", "från 5", "5歳以上", "outside EU", "EU w/o DE", "Other countries"),
        *("BBB+ or better", "DE, FR, etc.", "Korea, Republic of", '"', "same as above", "Worldwide"),
        *("01000-01999",),
    ],
)
def test_what_looks_like_a_test_never_becomes_text(typed):
    assert faults(declared, [["if Region", "then Shipping"], [typed, 1]]).startswith("Rates!A2: ")


@pytest.mark.parametrize(
    "typed",
    ["<= 2 kg", "2-5 kg", "(10,20)", "[10, 20]", "20-10", ">= 20, < 30", "0 - Limit", "10k-20k", "100,200", "- 5"],
)
def test_a_doubtful_band_is_refused_in_a_column_without_a_type(typed):
    assert faults(table, [["if Value", "then Fee"], [typed, 1], ["> 99", 2]]).startswith("Rates!A2: ")


@pytest.mark.parametrize(("typed", "other"), [("Gold and Silver", "Gold"), ("Sat & Sun", "Fri, Sat"), ("ALL", "EUR")])
def test_the_rest_of_its_column_casts_doubt_on_a_text(typed, other):
    assert faults(table, [["if Value", "then Fee"], [typed, 1], [other, 2]]).startswith("Rates!A2: ")


def test_a_column_of_texts_with_slashes_needs_no_quotes():
    zones = ["Europe/Berlin", "Europe/Paris", "Asia/Tokyo", "UTC"]
    assert cells("if Zone", *zones) == [f'"{each}"' for each in zones]


@pytest.mark.parametrize("typed", ["Food & Drink", "5 kg", "alkaen 5"])
def test_a_text_that_might_be_more_is_listed(typed):
    (notice,) = read(workbook([["if Value", "then Fee"], [typed, 1]])).notices
    assert notice.startswith(f'rates.xlsx: Rates!A2: "{typed}" is read as ')


def test_an_unknown_word_with_a_number_is_refused_among_numbers():
    message = faults(table, [["if Weight", "then Fee"], ["Alkaen 20", 3], ["Alkaen 5", 2], [0, 1]])
    assert "A2: " in message and "A3: " in message
    assert cells("if Model", "Series 5", "Mini", 208) == ['"Series 5"', '"Mini"', '"208"']


@pytest.mark.parametrize("typed", ["Basic/Gold", "Basic and Gold", "Basic & Gold"])
def test_joined_values_of_an_enum_are_a_list(typed):
    assert cells("if Level", typed, reader=declared) == ["Basic, Gold"]


def test_the_texts_that_a_schema_lists_need_no_quotes():
    texts = ["Not started", "Other", "18-25", "Korea, South", "Gold/Silver"]
    schema = read_schema(
        {"type": "object", "properties": {"State": {"enum": [*texts, "", "-"]}, "Fee": {"type": "integer"}}}
    )
    rows = [["if State", "then Fee"], *([each, 1] for each in [*texts, "Not started, Other", None, "-"])]
    found = read_bytes(workbook(rows), "rates.xlsx", schema)
    expected = [*(f'"{each}"' for each in texts), '"Not started", "Other"', "", "-"]
    assert [row[0] for row in found.rulesets[0].rules[0].table.rows] == expected


def formatted(value, **style):
    def change(sheet):
        for name, each in style.items():
            setattr(sheet["A2"], name, each)

    return [["if Value", "then Fee"], [value, 1]], change


@pytest.mark.parametrize(
    ("shape", "text"),
    [('">= "0', ">= 50"), ("0\\+", ">= 50"), ('"up to "0', "<= 50"), ('0" kg"', "50"), ("+0;-0", "50")],
)
def test_a_comparison_in_a_number_format_counts(shape, text):
    assert table(*formatted(50, number_format=shape)).rows[0][0] == text


@pytest.mark.parametrize(
    ("style", "cause"),
    [
        ({"number_format": "d-mmm"}, "hides part of the date"),
        ({"number_format": "mmm-yy"}, "hides part of the date"),
        ({"font": Font(strike=True)}, "is struck through"),
    ],
)
def test_a_cell_that_shows_something_else_than_it_holds_is_refused(style, cause):
    assert faults(table, *formatted(date(2027, 1, 5), **style)).startswith(f"Rates!A2: The cell {cause}")


@pytest.mark.parametrize(
    ("ends", "texts"),
    [
        (["Jan 1, 2024", "Jun 30, 2024"], ["[2024-01-01..2024-07-01)", ">= 2024-01-01"]),
        (["¥100", "¥200"], ["[100..200]", ">= 100"]),
        ([10, "and over"], [">= 10", ">= 10"]),
        (["over 10", "= Limit"], ["(10..Limit]", "> 10"]),
    ],
)
def test_any_value_in_a_column_of_bounds_is_a_bound(ends, texts):
    rows = [["if Min Value", "if Limit", "if Max Value", "then Fee"], [ends[0], 5, ends[1], 1], [ends[0], 6, None, 2]]
    assert [row[0] for row in table(rows, as_typed).rows] == texts


def test_a_midnight_in_rule_text_stays_one_in_an_export():
    text = 'fact F\n    At: datetime\n    Y: int\ntable "T"\n    | if At | then Y |\n'
    tests = ["2024-01-31", "<= 2024-01-31", "(2024-01-01..2024-01-31]", "[2024-01-31..2024-02-01)", "!= 2024-01-31"]
    source = document(text + "".join(f"    | {each} | 1 |\n" for each in tests), "this F")
    assert read(document_bytes(source, ".xlsx")).rulesets == source.rulesets


def test_load_takes_a_dialect_and_has_the_notices(tmp_path):
    (path := tmp_path / "rates.xlsx").write_bytes(workbook([["if Pay", "then Fee", "Notes"], ["0 - 11,600", 1, "ok"]]))
    with pytest.raises(engine.AmbiguityError):
        engine.load(path)
    rules = engine.load(path, dialect=engine.Dialect(decimal="point"))
    assert rules.run({"Pay": 600}).facts["Fee"] == 1
    assert rules.notices == (f'{path}: Rates: Left out column C ("Notes").',)


def test_otherwise_needs_the_first_row_to_win():
    assert "A3" in faults(table, [["hit all"], ["if Region", "then Fee"], ["otherwise", 1]])


@pytest.mark.parametrize(
    ("typed", "setting", "texts"),
    [
        ("0 - 11,600", "decimal", {"point": "[0..11600]", "comma": "[0..11.600]"}),
        ("4,90", "decimal", {"point": "4,90", "comma": "4.90"}),
        (">= 1.000", "decimal", {"point": ">= 1.000", "comma": ">= 1000"}),
        (">= 01/04/2024", "dates", {"dmy": ">= 2024-04-01", "mdy": ">= 2024-01-04"}),
    ],
)
def test_two_readings_are_asked_about_and_the_answer_counts(typed, setting, texts):
    data = workbook([["if Value", "then Fee"], [typed, 1.125]])
    with pytest.raises(AmbiguityError, match=f"Rates!A2: .*--{setting}") as caught:
        read(data)
    assert (caught.value.setting, {*caught.value.choices}) == (setting, {*texts})
    for choice, text in texts.items():
        assert stated(data, **{setting: choice}).rulesets[0].rules[0].table.rows == ((text, "1.125"),)


def test_one_cell_settles_its_column():
    assert cells("if Day", ">= 25/06/2024", ">= 01/04/2024") == [">= 2024-06-25", ">= 2024-04-01"]
    assert cells("if Price", "4,90", ">= 9,90", 1.125) == ["4.90", ">= 9.90", "1.125"]


def test_a_stored_value_gives_the_text_that_it_gives_in_facts():
    def pad(sheet):
        sheet["A3"].number_format = "00000-0000"

    rows = [["if Region", "then Shipping"], [True, 1], [21341234, 2]]
    assert [row[0] for row in declared(rows, pad).rows] == ['"TRUE"', '"02134-1234"']


def test_a_then_cell_that_names_a_member_is_asked_about():
    assert "B2: " in (message := faults(declared, [["if Items", "then Note"], [1, "Region"]]))
    assert "Write = Region for the member's value" in message
    assert "B2: " in faults(table, [["if Amount", "then Fee"], [1, "Amount"]])
    rows = [["if Items", "then Note"], [1, "= Region"], [2, '"Region"'], [3, "Shipping"]]
    assert [row[1] for row in declared(rows, as_typed).rows] == ["Region", '"Region"', '"Shipping"']


@pytest.mark.parametrize("gap", [[], [None]])
def test_tables_side_by_side_are_refused(gap):
    rows = [["if Region", "then Shipping", *gap, "if Level", "then Discount"], ["EU", 5, *gap, "Gold", 10]]
    assert f"{'CD'[len(gap)]}1: A second table starts here" in faults(table, rows)


def test_two_columns_of_bounds_are_a_range_if_their_headings_say_so():
    rows = [[0, 17, "child"], [18, 64, "adult"], [65, None, "senior"]]
    rules = engine.load(read(workbook([["if Age from", "if Age to", "then Band"], *rows])))
    assert [rules.run({"Age": each}).facts["Band"] for each in (17, 30, 99)] == ["child", "adult", "senior"]
    message = faults(table, [["if Age", None, "then Band"], *rows], lambda sheet: sheet.merge_cells("A1:B1"))
    assert message.startswith("Rates!B1: Age cannot equal the values of both")
    assert table([["if Ship from", "if Ship to", "then Fee"], ["EU", "US", 1]]).rows == (('"EU"', '"US"', "1"),)


def test_a_heading_that_parses_as_a_calculation():
    rules = engine.load(read(workbook([["if Ship-to", "if Weight (kg)", "then Fee"], ["EU", "> 1", 5]])))
    assert rules.run({"Ship-to": "EU", "Weight (kg)": 2}).facts["Fee"] == 5
    assert "A1: This heading could be a name or a calculation" in faults(table, [["if Co-pay", "then Fee"], [1, 5]])
    assert declared([["if Subtotal-Shipping", "then Items"], [1, 5]]).columns[0].text == "Subtotal-Shipping"


def hidden_discounts():
    rows = [["Policy", "unique"], ["Enabled", "no"], ["Owner", "Ann"], ["if Region", "then Fee", "Notes"]]
    rows += [["EU", 1, "agreed", "old"], ["-", "-"], ["Korea, South", 2]]
    book = load_workbook(BytesIO(workbook(rows, Discounts=[["if Amount", "then Off"], ["> 5", 1]], About=[["Hello"]])))
    book["Discounts"].sheet_state = "hidden"
    return content(book)


def test_all_that_is_left_out_or_assumed_is_listed():
    found = read(hidden_discounts())
    (rule,) = found.rulesets[0].rules
    assert (rule.table.hit, rule.active) == ("unique", False)
    assert [each.removeprefix("rates.xlsx: ") for each in found.notices] == [
        "The sheet Discounts is hidden, and is left out. To read it, unhide it.",
        "The sheet About has no row of if and then headings, and is left out.",
        'Rates: Left out A3 ("Owner"), B3 ("Ann"), row 6 ("-"), column C ("Notes"), column D ("old").',
        'Rates!A7: "Korea, South" is read as a list of 2 values. If it is one text, put it in quotes.',
    ]
    assert read(workbook(SHIPPING)).notices == read(document_bytes(found, ".xlsx")).notices == ()


def test_a_named_sheet_is_read_alone_even_if_it_is_hidden():
    assert [each.name for each in stated(hidden_discounts(), sheet="discounts").rulesets[0].rules] == ["Discounts"]
    with pytest.raises(FileError, match='There is no sheet "Fees"'):
        stated(hidden_discounts(), sheet="Fees")


@pytest.mark.parametrize("existing", ["", 'table "Fees"\n    priority 3\n', 'table "Areas"\n'])
def test_imported_tables_run_in_the_order_of_their_tabs(existing):
    ruleset = document(f'rule "R"\n    priority 99\n    if true\n\n{existing}').rulesets[0]
    data = workbook(SHIPPING, Fees=SHIPPING, Areas=SHIPPING)
    assert tab_order(with_workbook_tables(ruleset, data, "rates.xlsx", None)) == ["R", "Rates", "Fees", "Areas"]


def test_strict_open_xml_is_read():
    with ZipFile(BytesIO(workbook(SHIPPING))) as source, ZipFile(strict := BytesIO(), "w") as target:
        for name in source.namelist():
            part = source.read(name)
            for kind in (b"spreadsheetml", b"officeDocument"):
                part = part.replace(b"schemas.openxmlformats.org/%s/2006/" % kind, b"purl.oclc.org/ooxml/%s/" % kind)
            target.writestr(name, part)
    assert read(strict.getvalue()) == read(workbook(SHIPPING))


def test_an_export_of_format_1_keeps_its_meaning():
    folder = STORED / "workbook-1"
    exported, source = (read_bytes((folder / each).read_bytes(), each) for each in ("bands.xlsx", "bands.ruleset"))
    assert exported.rulesets[0].rules == source.rulesets[0].rules
    assert any('"not RU, BY" is read as by the earlier release' in each for each in exported.notices)
    assert read(document_bytes(source, ".xlsx")).rulesets == source.rulesets


def test_a_date_in_an_export_of_format_1_is_still_a_midnight():
    rows = [["Table", "T"], ["if At", "then Y"], [date(2024, 1, 31), 1], ["<= 2024-03-31", 2]]
    (rule,) = read(workbook(rows, Ruleset=[[FORMAT_1_MARK], ["format 1"], ['ruleset "R"']])).rulesets[0].rules
    assert [row[0] for row in rule.table.rows] == ["2024-01-31", "<= 2024-03-31"]


def test_times_and_keywords_are_values_in_rule_text():
    text = "enum Stage: New, Nothing\nfact F\n    At: datetime\n    State: Stage\n    Y: decimal = 0\n"
    text += 'table "T"\n    | if At.TimeOfDay | if State | then Y |\n'
    text += "    | [09:00..18:00] | New | 1.5 |\n    | - | Nothing | 2 |\n"
    rules = engine.load(document(text, "this F"))
    cases = [("10:00", "New"), ("18:01", "New"), ("18:01", "Nothing")]
    found = [rules.run({"At": f"2025-03-03T{time}:00", "State": state}).facts["Y"] for time, state in cases]
    assert found == [Decimal("1.5"), 0, 2]


@pytest.mark.parametrize(("cell", "advice"), [("10-20", "write [10..20]"), ("4,90", "Write 4.90 for one")])
def test_rule_text_that_looks_like_another_test_gets_a_warning(cell, advice):
    text = f'fact F\n    X: decimal\n    Y: int\ntable "T"\n    | if X | then Y |\n    | {cell} | 1 |\n'
    (warning,) = check(document(text, "this F").rulesets[0]).diagnostics
    assert (warning.severity, advice in warning.message) == ("warning", True)
