"""CSV files and workbooks as people have them: each value is read as meant, or refused by its place."""

import json
import os
import threading
import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

import engine
from engine.facts.tabular.dialect import AmbiguityError, Dialect

RULES = """\
ruleset "R"
    this F

fact F
    Name: string?
    Amount: decimal?
    Day: datetime?
    Weight: decimal = 0
    Big: bool = false

rule "Big"
    if Amount > 100
    then Big = true
"""


@pytest.fixture
def run(command):
    def run(content, *options, name="f.csv", rules=RULES):
        Path("r.ruleset").write_text(rules)
        if isinstance(content, Workbook):
            content.save(name := "f.xlsx")
        elif content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command("run", "r.ruleset", name, "--json", *options)

    return run


def values(ending, member):
    """Of each row, or "!" if it was refused."""
    return [each["facts"].get(member) if "facts" in each else "!" for each in ending.lines]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        parts = {name: change(old.read(name).decode()) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, text in parts.items():
            new.writestr(name, text)


@pytest.mark.parametrize("rows", [2, 2500])
def test_a_number_means_the_same_however_far_down_it_is(run, rows):
    commas, ones = "a;0,5\n" * rows, "a;1\n" * rows
    for text in (f"{commas}b;1.5\nc;1.125\n", f"c;1.125\n{commas}b;1.5\n"):
        ending = run(f"Name;Amount\n{text}")
        assert (ending.status, values(ending, "Amount").count("!")) == (1, 1)
        assert '"1.125" could be' in ending.err
        assert "--decimal point or --decimal comma" in ending.err
    assert values(run(f"Name;Amount\nc;1.125\n{ones}b;0,5\n"), "Amount")[0] == 1125
    assert values(run(f"Name;Amount\nc;1.125\n{ones}b;0.5\n"), "Amount")[0] == "1.125"
    assert values(run("Name,Amount\nc,1.125\n" + "a,1\n" * rows + 'b,"0,5"\nd,0.5\n'), "Amount")[0] == "!"


def test_the_last_date_of_a_column_settles_the_first(run):
    ending = run("Day\n01/02/2024\n" + "2024-01-01\n" * 2500 + "12/31/2024\n")
    assert values(ending, "Day")[0] == "2024-01-02T00:00:00"


def test_each_column_goes_by_its_own_marks_first(run):
    ending = run("Amount;Weight\n0,5;0.5\n1.125;1.125\n")
    assert (values(ending, "Amount")[1], values(ending, "Weight")[1]) == (1125, "1.125")


@pytest.mark.parametrize(
    ("options", "amount", "day"),
    [
        (("--decimal", "comma", "--dates", "dmy"), 1125, "2024-02-01T00:00:00"),
        (("--decimal", "point", "--dates", "mdy"), "1.125", "2024-01-02T00:00:00"),
    ],
)
def test_options_settle_what_the_file_leaves_open(run, options, amount, day):
    ending = run("Amount;Day\n1.125;01/02/2024\n", *options)
    assert (ending.status, values(ending, "Amount"), values(ending, "Day")) == (0, [amount], [day])


def test_a_cell_against_what_was_stated_is_refused(run):
    ending = run("Amount;Day\n0.5;\n;12/31/2024\n", "--decimal", "comma", "--dates", "dmy")
    assert values(ending, "Amount") == ["!", "!"]
    assert "not a number with a decimal comma" in ending.err


def test_options_reach_other_processes_and_why(run, command):
    assert values(run("Name;Amount\n" + "a;1.125\n" * 300, "--decimal", "comma", "--jobs", "2"), "Big") == [True] * 300
    assert "fired once" in command("why", "r.ruleset", "f.csv", "Big", "--row", "1", "--decimal", "comma").out


def test_a_kept_answer_holds_for_its_own_file_and_an_option_comes_first(run):
    rules = RULES.replace("this F\n", 'this F\n    detail "decimal of f.csv" "comma"\n')
    text = "Name;Amount\na;1.125\n"
    assert values(run(text, rules=rules), "Amount") == [1125]
    assert values(run(text, "--decimal", "point", rules=rules), "Amount") == ["1.125"]
    assert values(run(text, name="g.csv", rules=rules), "Amount") == ["!"]


@pytest.mark.parametrize("rows", [2, 40])
@pytest.mark.parametrize("second", ["Name,Amount,Weight\nC,3,0", "amount,name\n3,C"])
def test_two_exports_with_other_columns_are_refused(run, rows, second):
    ending = run("Name,Amount\n" + "A,1\n" * rows + second)
    assert ending.status == 2
    assert f"f.csv:{rows + 2}: This is a second header" in ending.err


def test_titles_a_repeated_header_and_a_column_without_a_heading_are_listed(run):
    ending = run("Sales report\nName,,Amount\nA,x,1\n\ufeffName,,Amount\nB,y,2\n")
    assert (ending.status, values(ending, "Name")) == (0, ["A", "B"])
    assert ending.err.splitlines() == [
        'Warning: f.csv:1: What stands above the header was left out: "Sales report".',
        "Warning: f.csv:3: Column 2 was left out, as it has no heading.",
        "Warning: f.csv:4: This row was left out, as it repeats the header.",
    ]


def test_of_two_sheets_of_facts_one_must_be_named(run):
    head = ["Name", "Amount"]
    book = workbook(
        Jan=[head, ["a", 1]], Feb=[head, ["b", 2]], Old=[head, ["c", 3]], Notes=[["See the wiki"]], Mar=[head]
    )
    book["Old"].sheet_state = "hidden"
    refused = run(book)
    assert (refused.status, refused.err) == (
        2,
        'f.xlsx: The sheets Jan, Feb each hold facts. Name one, as in --sheet "Jan".\n',
    )
    assert values(run(book, "--sheet", "feb"), "Name") == ["b"]
    assert values(run(book, "--sheet", "Old"), "Name") == ["c"]
    assert 'There is no sheet "Apr"' in run(book, "--sheet", "Apr").err
    del book["Feb"]
    alone = run(book)
    assert (alone.status, values(alone, "Name")) == (0, ["a"])
    assert "Only the sheet Jan was read, and not Old (hidden), Notes, Mar." in alone.err


@pytest.mark.parametrize(
    "heading", ["Weight kg", "WeightKg", "weight_lbs", "Weight in grams", "Weight/kg", "kg Weight"]
)
def test_a_heading_with_a_unit_does_not_leave_the_default(run, heading):
    ending = run(f"Name,{heading}\ndesk,25\n")
    assert (ending.status, ending.err) == (2, f'f.csv:1: The column "{heading}" is not quite Weight. Name it Weight.\n')


WEIGHING = RULES.replace("Amount > 100", "Weight > 20")


@pytest.mark.parametrize("heading", ["Net weight", "GrossWeight", "Weight of parcel"])
@pytest.mark.parametrize("cell", ["25", "1.250", ""])
def test_a_heading_that_may_be_an_input_does_not_leave_the_default(run, heading, cell):
    ending = run(f"Name;{heading}\ndesk;{cell}\n", rules=WEIGHING)
    assert ending.status == 2
    assert f'f.csv: The column "{heading}" may be Weight, which the rules read' in ending.err


def test_a_heading_that_is_like_a_result_or_has_a_member_of_its_own_runs(run):
    assert values(run("Amount,Old big\n120,no\n"), "Big") == [True]
    own = WEIGHING.replace("    Big:", "    NetWeight: decimal\n    Big:")
    assert values(run("Name,Net weight\ndesk,25\n", rules=own), "Big") == [False]


def test_a_list_that_the_rules_fill_is_not_taken_for_a_missing_input(run):
    rules = (
        'ruleset "R"\n    this Q\nfact Q\n    Amount: decimal\n    Reasons: list of string = []\n'
        'rule "Big"\n    if Amount > 1\n    then Reasons.Add("big")\n'
    )
    ending = run("Name,Amount\ndesk,25\n", rules=rules)
    assert (values(ending, "Reasons"), ending.err) == ([["big"]], "")


def test_an_input_without_a_column_is_mentioned_beside_the_columns_that_were_not_read(run):
    ending = run("Name,Mass\ndesk,25\n", rules=WEIGHING)
    assert 'No column gives Weight, which the rules read. No member is read from "Mass".' in ending.err
    assert run("Name\ndesk\n", rules=WEIGHING).err == ""


@pytest.mark.parametrize("name", ["f.json", "f.jsonl"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"WeightKg": 25}', '"WeightKg" may be Weight'), ('{"value": [{"Weight": 25}]}', 'seem to be inside "value"')],
)
def test_json_does_not_leave_the_default_either(run, name, text, cause):
    ending = run(text, name=name, rules=WEIGHING)
    assert (ending.status, cause in ending.err) == (2, True)
    assert values(run('{"Weight": 25, "WeightKg": 1}', name=name, rules=WEIGHING), "Big") == [True]


def test_a_heading_that_only_holds_a_name_is_mentioned(run):
    ending = run("Name,Weight class\ndesk,B\n", rules=WEIGHING)
    assert (ending.status, values(ending, "Weight class")) == (0, ["B"])
    assert 'The column "Weight class" was not read as Weight' in ending.err


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("lamp,60\nrug,70\nTotal,130\n,\nSource: accounts,", ["lamp", "rug", "!"]),
        ("a,1\na Total,1\nb,2\nc,3\nSubtotal,5\nGrand Total,6\nAverage,2", ["a", "!", "b", "c", "!", "!", "!"]),
        ("a,1.5\nb,2\nZwischensumme,3.5\nc,4\nGesamtergebnis,7.5", ["a", "b", "!", "c", "!"]),
        ("a,1\nb,2\nTotal général,3\nc,4", ["a", "b", "!", "c"]),
        ("a,1\nb,2\nИтого:,3", ["a", "b", "!"]),
        ("a,10\nb,20\nAverage,15", ["a", "b", "!"]),
        ("a,10\nb,20\nAll regions,30\nAverage,7", ["a", "b", "!", "!"]),
        ("a,100\nb,200\nc,300\nTotal amount,601", ["a", "b", "c", "!"]),
        ("Good,10\nPoor,20\nAverage,12", ["Good", "Poor", "Average"]),
        ("Total,3\na,1\nb,2", ["!", "a", "b"]),
        ("a,1\nb,2\n,3", ["a", "b", "!"]),
        ("a,1\nb,2\n,7", ["a", "b", None]),
        ("a,10.5\nb,20.25\nQ1,30.75", ["a", "b", "!"]),
        ("a,900\nb,-125\nBalance,775\n,\nSource: accounts,", ["a", "b", "!"]),
        (",5\na,120\nb,31\n,156", [None, "a", "b", "!"]),
        ("a,3.33\nb,3.33\nc,3.36\nKokku,10.03", ["a", "b", "c", "!"]),
        ("a,100\nb,200\nc,300", ["a", "b", "c"]),
        ("a,0\nb,125\nc,125", ["a", "b", "c"]),
        ("a,1\nb,2\nSummer,3\nTotal Wine,9\nSum Ting,4", ["a", "b", "Summer", "Total Wine", "Sum Ting"]),
    ],
)
def test_totals_are_refused_wherever_they_stand(run, rows, names):
    ending = run(f"Name,Amount\n{rows}\n")
    assert values(ending, "Name") == names
    assert ending.err.count("row of totals") == names.count("!")
    assert ('f.csv:6: "Source: accounts" was left out' in ending.err) == ("Source" in rows)


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("a,1\n\nAll amounts are net\nof tax", ["a"]),
        ("a,1\nSource: accounts,", ["a"]),
        ("a,1\nSmith and Sons Ltd,", ["a", "Smith and Sons Ltd"]),
        ("Note: one,\nNote: two,", ["Note: one", "Note: two"]),
    ],
)
def test_a_footnote_is_left_out_and_a_sparse_row_is_not(run, rows, names):
    ending = run(f"Name,Amount\n{rows}\n")
    assert (values(ending, "Name"), "left out, as a note" in ending.err) == (names, len(names) == 1)


@pytest.mark.parametrize("rows", [3, 3000])
def test_totals_need_no_column_of_labels(run, rows):
    ending = run("Amount,Weight\n" + "1.25,7\n" * rows + f"{1.25 * rows},{7 * rows}\n")
    assert values(ending, "Weight") == [*[7] * rows, "!"]


def test_sums_that_may_be_chance_run_and_are_mentioned(run):
    ending = run("Name,Amount,Weight\nlamp,60,60\nrug,70,70\ndesk,130,130\n")
    assert (ending.status, values(ending, "Name")) == (0, ["lamp", "rug", "desk"])
    assert 'f.csv:4: "desk, 130, 130" was read as facts, although its numbers are the sums' in ending.err


@pytest.mark.parametrize("title", [[], [["Rates"]]])
def test_another_table_below_the_facts_does_not_run(run, title):
    ending = run(workbook(S=[["Name", "Amount"], ["a", 1], [], *title, ["Region", "Rate"], ["EU", 0.2]]))
    assert (ending.status, values(ending, "Name")) == (2, ["a", "!"])
    assert f"f.xlsx:{4 + len(title)}: This is a second header" in ending.err


def test_one_column_may_have_decimal_commas(run):
    assert values(run("Amount\n1,5\n2\n1.234,25\n"), "Amount") == ["1.5", 2, "1234.25"]


def test_a_code_that_was_guarded_from_excel(run):
    assert values(run('Name,Amount\n="007",1\n"=""008""",2\n'), "Name") == ["007", "008"]


def test_trailing_zeros_count_in_text_both_in_facts_and_in_a_table(run, command):
    facts = workbook(S=[["Name", "Amount"], [1.1, 1.1], [1.1, 2]])
    table = workbook(Fees=[["if Name", "then Weight"], [1.1, 5], [1.1, 7.5]])
    for sheet in (facts["S"], table["Fees"]):
        sheet["A2"].number_format = sheet["B2"].number_format = "0.00"
    ending = run(facts)
    assert (values(ending, "Name"), values(ending, "Amount")) == (["1.10", "1.1"], ["1.1", 2])
    table.save("t.xlsx")
    Path("s.json").write_text('{"properties": {"Name": {"type": "string"}, "Weight": {"type": "number"}}}')
    assert values(command("run", "t.xlsx", "f.xlsx", "--schema", "s.json", "--json"), "Weight") == [5, "7.5"]


def test_a_customer_named_total_runs_and_is_mentioned(run):
    ending = run("Name,Amount\nShell,60\nTotal,70\nBP,5\n")
    assert (ending.status, values(ending, "Name")) == (0, ["Shell", "Total", "BP"])
    assert 'f.csv:3: "Total, 70" was read as facts' in ending.err


def test_a_formula_that_sums_its_column_makes_totals_under_any_label(run):
    rows = [["a", 1, "=SUM(B2:B2)"], ["b", 2], ["Q1", "=SUBTOTAL(9,B2:B3)"], ["c", 4], ["Year", "=SUM($B$2:$B$5)"]]
    workbook(S=[["Name", "Amount", "Weight"], *rows]).save("f.xlsx")
    rewrite(
        "f.xlsx",
        lambda text: text.replace("<v></v>", "<v>7</v>").replace("<v/>", "<v>7</v>").replace("<v />", "<v>7</v>"),
    )
    ending = run(None, name="f.xlsx")
    assert (values(ending, "Name"), ending.err.count("row of totals")) == (["a", "b", "!", "c", "!"], 2)


@pytest.mark.parametrize(
    ("number", "shown", "number_format"),
    [
        (21341234, "02134-1234", "00000-0000"),
        (21341234, "02134-1234", "[<=99999]00000;00000\\-0000"),
        (2134, "02134", "[<=99999]00000;00000\\-0000"),
        (12345678, "012-34-5678", "000\\-00\\-0000"),
        (2125550123, "(212) 555-0123", "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####"),
        (612345678, "06 12 34 56 78", '0#" "##" "##" "##" "##'),
        (7, "INV-0007", '"INV-"0000'),
        (1200, "1200", "#,##0"),
        (12, "12", '0" kg"'),
    ],
)
def test_a_digit_format_shows_in_text_and_leaves_a_number_alone(run, number, shown, number_format):
    book = workbook(S=[["Name", "Amount"], [number, number]])
    book["S"]["A2"].number_format = book["S"]["B2"].number_format = number_format
    ending = run(book)
    assert (values(ending, "Name"), values(ending, "Amount")) == ([shown], [number])


def test_a_cell_has_one_text_however_it_is_stored(run):
    names = ["Leeds_x000D_", "two_x000D_\nlines", "New\xa0York\u200b", "Zoe\u0308", True]
    ending = run(workbook(S=[["Name"], *([each] for each in names)]))
    assert values(ending, "Name") == ["Leeds", "two\nlines", "New York", "Zoë", "TRUE"]


def test_a_merged_cell_stands_for_each_of_its_rows(run):
    book = workbook(S=[["Name", "Weight"], ["a", 25], ["b"], ["c"]])
    book["S"].merge_cells("B2:B3")
    assert values(run(book), "Weight") == [25, 25, 0]


def test_strict_open_xml(run):
    workbook(S=[["Name", "Amount"], ["a", 120]]).save("f.xlsx")
    old, new = "http://schemas.openxmlformats.org/{}/2006/", "http://purl.oclc.org/ooxml/{}/"
    for part in ("spreadsheetml", "officeDocument"):
        rewrite("f.xlsx", lambda text, part=part: text.replace(old.format(part), new.format(part)))
    assert values(run(None, name="f.xlsx"), "Big") == [True]


@pytest.mark.parametrize("name", ["Café table", "Zürich", "Müller", "Straße", "Muñoz", "São Paulo", "Søren", "O’Brien"])
def test_the_plain_csv_of_excel(run, name):
    ending = run(f"Name,Amount\r\n{name},£140\r\n".encode("cp1252"))
    assert (ending.status, values(ending, "Name"), values(ending, "Amount")) == (0, [name], [140])
    assert "It was read as Windows-1252" in ending.err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_the_first_accent_may_come_late(run, encoding):
    text = "Name,Note\n" + f"a,{'x' * 5000}\n" * 300 + "Zürich,\n"
    assert values(run(text.encode(encoding)), "Name")[-1] == "Zürich"


@pytest.mark.parametrize("shift", range(3))
def test_a_long_file_of_other_letters_is_utf_8_wherever_it_is_cut(run, shift):
    ending = run(f"Name\n{'x' * shift}" + f"{'東京' * 500}\n" * 100)
    assert (ending.err, values(ending, "Name")[-1]) == ("", "東京" * 500)


def test_the_unicode_text_of_excel(run):
    ending = run("Name\tAmount\r\nŁódź\t120\r\n".encode("utf-16"), name="f.txt")
    assert (values(ending, "Name"), values(ending, "Big"), ending.err) == (["Łódź"], [True], "")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((each, "windows-1250") for each in ("Łódź", "Michał", "Gdańsk", "Dvořák")),
        *((each, "windows-1254") for each in ("Şahin", "Doğan")),
        *(("Klaipėda", "windows-1257"), ("Zürich", "macroman"), ("Москва", "windows-1251"), ("東京", "cp932")),
    ],
)
def test_another_code_page_must_be_stated(run, name, encoding):
    data = f"Name,Amount\r\n{name},1\r\n".encode(encoding)
    refused = run(data)
    assert refused.status == 2
    assert f"--encoding {encoding} ({name})".lower() in refused.err.lower()
    assert values(run(data, "--encoding", encoding), "Name") == [name]


def test_a_file_of_two_encodings_gives_no_wrong_letters(run):
    data = "Name,Amount\nZürich,1\n".encode() + b"K\xf6ln,2\nBern,3\n"
    assert run(data).status == 2
    ending = run(data, "--encoding", "utf-8")
    assert values(ending, "Name") == ["Zürich", "!", "Bern"]
    assert "f.csv:3: This is not utf-8 text." in ending.err


@pytest.mark.parametrize("encoding", ["klingon", "base64", "utf-16", "idna", "unicode_escape"])
def test_a_wrong_encoding_is_refused(run, encoding):
    ending = run("Nom\\x,Montant\nabc,1\n", "--encoding", encoding)
    assert (ending.status, ending.err[:6]) == (2, "f.csv:")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_settled_like_a_file(run):
    os.mkfifo("f.csv")
    writer = threading.Thread(target=Path("f.csv").write_text, args=["Name;Amount\na;1.125\nb;0,5\n"])
    writer.start()
    assert values(run(None), "Amount") == [1125, "0.5"]
    writer.join()


def test_na_is_no_value_only_where_it_cannot_be_one(run):
    ending = run("Name,Amount,Day,Weight\nNA,NA,N/A,1\nb,NULL,#N/A,1\nc,1,,NA\n")
    assert [values(ending, each) for each in ("Name", "Amount", "Day")] == [["NA", "b", "!"], *[[None, None, "!"]] * 2]


def test_a_time_with_an_offset_reaches_the_zone_of_the_ruleset(run):
    rules = "format 2\n" + RULES.replace("this F\n", 'this F\n    timezone "Asia/Tokyo"\n')
    ending = run("Day\n2024-03-01T23:30:00+01:00\n2024-03-01+01:00\n2024-03-01Z\n", rules=rules)
    assert values(ending, "Day") == ["2024-03-02T07:30:00", "2024-03-01T00:00:00", "2024-03-01T00:00:00"]


def test_python_states_a_dialect_and_is_told_what_was_left_out():
    Path("r.ruleset").write_text(RULES)
    Path("f.csv").write_text("Sales\nName;Amount\na;1.125\n")
    recipe = engine.Recipe("r.ruleset")
    with pytest.raises(AmbiguityError, match=r"f\.csv:3: ") as refusal:
        engine.CsvTable("f.csv").rows(recipe.rules.root)
    assert (refusal.value.setting, refusal.value.choices) == ("decimal", ("point", "comma"))
    table = engine.CsvTable("f.csv", Dialect(decimal="comma"))
    assert table.rows(recipe.rules.root)[0]["Amount"] == 1125
    assert table.notices == ['f.csv:1: What stands above the header was left out: "Sales".']
    batch = engine.Batch(recipe, ["f.csv"], dialect=Dialect(decimal="comma"))
    assert [json.loads(each.value)["facts"]["Big"] for each in batch.outcomes(form="json")] == [True]
    assert batch.feed.warnings == table.notices


def test_compare_test_and_the_repository_take_the_options(run, command):
    run("Sales\nName;Amount\na;1.125\n", rules=f'{RULES}scenario "S"\n    given "f.csv"\n    expect Big\n')
    Path("new.ruleset").write_text(RULES.replace("100", "2000"))
    for words, result in (
        (("test", "r.ruleset"), "1 of 1 pass"),
        (("compare", "r.ruleset", "new.ruleset", "f.csv"), "1 of 1 outcome"),
        (("repo", "import", "r.ruleset", "--repository", "rules.db"), "Imported"),
    ):
        refused, stated = command(*words), command(*words, "--decimal", "comma")
        assert "--decimal comma" in refused.out + refused.err
        assert result in stated.out
        assert "above the header was left out" in stated.err
