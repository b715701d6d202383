from pathlib import Path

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
