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
