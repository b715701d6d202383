import re
from decimal import Decimal
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

import engine
from composer.cli import main
from tests.dotnet import compiled

pytest.importorskip("pythonnet")

DATA = Path(__file__).parents[2] / "data" / "dotnet"
ENTER = Qt.Key.Key_Return


@pytest.fixture
def depot():
    return compiled((DATA / "Depot.cs").read_text())


@pytest.fixture
def rules_file(depot, tmp_path):
    """As Microsoft's editor saves one: without our note of its types."""
    path = tmp_path / "depot.rules"
    with pytest.raises(SystemExit):
        main(["convert", str(DATA / "depot.ruleset"), str(path), "--schema", f"{depot}:Order"])
    path.write_text(re.sub(r"<!--.*?-->", "", path.read_text(encoding="utf-8"), flags=re.DOTALL), encoding="utf-8")
    return path


@pytest.mark.slow
def test_open_pick_the_assembly_step_through_real_code_add_a_rule_and_export(analyst, depot, rules_file, tmp_path):
    analyst.open(rules_file)
    with analyst.answering(depot, "Cancel") as said:
        analyst.command("host module")
    assert said[0].startswith("Run the code in Shop.dll?")
    assert analyst.document.types.host_name is None
    with analyst.answering(depot, "Run its code", ENTER):
        analyst.command("host module")
    assert analyst.document.types.names == ["Shop.dll:Depot.Order"]
    assert analyst.reads("State of the rules") == "No errors so far"

    analyst.click_row("Test facts", "Weight", column=1)
    analyst.type("70\n")
    analyst.settle()
    analyst.click("Step")
    while analyst.find("Step").isEnabled():
        analyst.click("Step")
    assert analyst.player.recording.timeline.error is None
    assert ("Weight", "50") in analyst.rows("Facts at this step")
    analyst.click("Back")
    assert ("Shipping", "0 was 10.45") in analyst.rows("Facts at this step")

    analyst.press("Ctrl+R")
    analyst.type("Ticket\n")
    analyst.fill("If", "not ShipsFree()")
    analyst.fill("Then", "Ticket = NextTicket + weight")
    with analyst.answering(tmp_path / "out.rules"):
        analyst.press("Ctrl+E")
    assert 'FieldName="weight"' in (tmp_path / "out.rules").read_text(encoding="utf-8")
    facts = engine.load(tmp_path / "out.rules", host=f"{depot}:Order").run({"Customer": {}, "Weight": 9}).facts
    assert (facts["Ticket"], facts["Shipping"]) == (10, Decimal("10.45"))


@pytest.mark.slow
def test_stop_ends_code_that_hangs_and_the_next_run_works(analyst, tmp_path):
    sign = tmp_path / "reached"
    source = "public class Slow { public int N; public void Hang(string sign) { %s while (true) { } } }"
    slow = compiled(source % "System.IO.File.Create(sign).Close();", "Slow")
    rule = f'rule "R"\n    if N == 0\n    then Hang("{sign.as_posix()}")\n'
    analyst.open_text("a.ruleset", f'ruleset "A"\n    mode sequential\n{rule}')
    with analyst.answering(slow, "Run its code", ENTER):
        analyst.command("host module")
    analyst.press("F5", settle=False)
    analyst.until(sign.exists)
    analyst.press("Shift+F5")
    analyst.fill("Then", "N = 3")
    analyst.press("F5")
    assert analyst.rows("Facts at this step") == [("N", "3 was 0")]
