from pathlib import Path

from openpyxl import Workbook

from engine.formats.files import read_document
from engine.formats.saving import write_document
from engine.model.documents import Document
from tests.engine.formats.workbook.samples import BANDS, imported, workbook


def test_a_refresh_lists_first_and_overwrites_hand_edits_only_by_force(command):
    rules, run = Path("rates.ruleset"), ("refresh", "rates.ruleset", "new.xlsx")
    write_document(Document((imported(BANDS).ruleset,)), rules)
    rules.write_text(edited := rules.read_text().replace("2.4", "9.9"))
    Path("new.xlsx").write_bytes(workbook([*BANDS[:3], [70, None, 1.5]]))
    listed = command(*run)
    assert (listed.status, "1.5" in listed.out, "edited by hand" in listed.err) == (1, True, True)
    assert ("--force" in command(*run, "--write").err, rules.read_text()) == (True, edited)
    assert (command(*run, "--write", "--force").status, "9.9" in rules.read_text()) == (0, False)
    assert "are the same" in command(*run).out


def test_convert_makes_a_first_import_unless_something_must_be_asked(command):
    Path("rates.xlsx").write_bytes(workbook(BANDS))
    done = command("convert", "rates.xlsx", "rates.ruleset")
    assert (done.status, "if Age, then Factor" in done.err) == (0, True)
    assert "are the same" in command("refresh", "rates.ruleset", "rates.xlsx").out
    Path("steps.xlsx").write_bytes(workbook([["Sales", "Rate"], [0, 1], [1000, 2], [5000, 3]]))
    assert "where bands start or end" in command("convert", "steps.xlsx", "steps.ruleset").err
    assert not Path("steps.ruleset").exists()


def test_an_encoding_is_remembered_for_a_file_that_leaves_it_open(command):
    Path("fees.csv").write_bytes("Town,Fee\nŁódź,1\n".encode("cp1250"))
    assert "--encoding" in command("convert", "fees.csv", "fees.ruleset").err
    assert command("convert", "fees.csv", "fees.ruleset", "--encoding", "cp1250").status == 0
    assert "are the same" in command("refresh", "fees.ruleset", "fees.csv").out
    Path("fees.csv").write_bytes("Town,Fee\nŁódź,1\n".encode())
    assert "are the same" in command("refresh", "fees.ruleset", "fees.csv").out


def _save_sheets(**fees):
    book = Workbook()
    book.remove(book.active)
    for title, fee in fees.items():
        sheet = book.create_sheet(title)
        for row in (["Town", "Tax" if title == "Taxes" else "Fee"], ["Leeds", fee], ["York", 1]):
            sheet.append(row)
    book.save("rates.xlsx")


def test_the_sheet_that_is_named_is_the_only_one_imported_and_settles_a_new_name(command):
    _save_sheets(Fees=51, Taxes=72)
    assert command("convert", "rates.xlsx", "a.ruleset", "--sheet", "fees").status == 0
    assert [each.name for each in read_document(Path("a.ruleset")).rulesets[0].rules] == ["Fees"]
    _save_sheets(Draft=52, Final=53)
    assert command("refresh", "a.ruleset", "rates.xlsx").status == 2
    assert "53" in command("refresh", "a.ruleset", "rates.xlsx", "--sheet", "Final").out
    assert 'There is no sheet "Fees"' in command("refresh", "a.ruleset", "rates.xlsx", "--sheet", "Fees").err


def test_a_refresh_of_one_sheet_leaves_the_tables_of_the_others(command):
    _save_sheets(Fees=51, Taxes=72)
    command("convert", "rates.xlsx", "a.ruleset")
    _save_sheets(Fees=52, Taxes=73)
    assert command("refresh", "a.ruleset", "rates.xlsx", "--sheet", "Taxes", "--write").status == 0
    rules = read_document(Path("a.ruleset")).rulesets[0].rules
    assert [each.table.rows[0][1] for each in rules] == ["51", "73"]
