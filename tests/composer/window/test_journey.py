from decimal import Decimal

import pytest

import engine
from engine.facts.json_codec import parse_facts
from tests.composer.analyst import RULES, copy_of_sample


@pytest.mark.slow
def test_open_edit_reprioritise_step_and_export(analyst, tmp_path):
    source = copy_of_sample("expense-claims.rules", tmp_path)
    original = source.read_bytes()
    analyst.open(source)
    assert analyst.column(RULES, 2)[:4] == ["PayInFull", "HotelCap", "MissingReceipt", "ChooseApprover"]

    analyst.select("ChooseApprover")
    analyst.fill("If", "approved > 500")
    analyst.select("MissingReceipt")
    analyst.fill("Priority", "35\n")
    assert analyst.column(RULES, 2)[:4] == ["PayInFull", "MissingReceipt", "HotelCap", "ChooseApprover"]

    for member, value in {"Category": "Hotel", "Amount": "540.00", "Nights": "3", "HasReceipt": "y"}.items():
        analyst.click_row("Test facts", member, column=1)
        analyst.type(f"{value}\n")
        analyst.settle()
    analyst.click("Step")
    assert analyst.column("Agenda", 0)[0] == "▸ PayInFull priority 40"
    while analyst.find("Step").isEnabled():
        analyst.click("Step")
    assert analyst.reads("State of the run") == "Finished after 6 steps"
    assert ("approved", "450") in analyst.rows("Facts at this step")

    with analyst.answering(tmp_path / "exported.rules"):
        analyst.press("Ctrl+E")
    claim = {"Category": "Hotel", "Amount": Decimal("540.00"), "Nights": 3, "HasReceipt": True}
    result = engine.load(tmp_path / "exported.rules").run({"claim": claim}, trace=True)
    assert (result.facts["approved"], result.facts["status"]) == (450, "Approved")
    assert result.evaluations == [(step.name, step.result) for step in analyst.player.steps]
    assert [name for name, _ in result.evaluations[:3]] == ["PayInFull", "MissingReceipt", "HotelCap"]
    assert engine.load(source).run({"claim": claim}).facts["status"] == "Waiting"
    assert source.read_bytes() == original


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("Order pricing", ("Total", "$11,167.50")),
        ("Parcel packing", ("Service", "Careful")),
        ("Expense claims", ("approver", "Manager")),
    ],
)
def test_a_sample_is_clean_runs_and_exports(analyst, tmp_path, sample, expected):
    analyst.click(f"Sample: {sample}")
    assert analyst.reads("State of the rules") == "No errors so far"
    assert analyst.document.file is None
    analyst.press("F5")
    assert expected in [(name, value.partition(" was ")[0]) for name, value in analyst.rows("Facts at this step")]
    for number in range(1, len(analyst.workspace.ruleset.scenarios)):
        analyst.workspace.select_facts(number)
        analyst.press("F5")
        assert analyst.player.steps
        assert analyst.player.recording.timeline.error is None
    with analyst.answering(tmp_path / "out.rules"):
        analyst.press("Ctrl+E")
    rules = engine.load(tmp_path / "out.rules")
    facts = rules.conformed(parse_facts(analyst.workspace.ruleset.scenarios[0].given))
    assert str(rules.run(facts).facts[expected[0]]) == expected[1].lstrip("$").replace(",", "")


def test_from_an_empty_window_to_a_run_with_the_keyboard_alone(analyst):
    analyst.press("Ctrl+N", "Ctrl+R")
    analyst.type("Adult\n")
    analyst.press("Ctrl+A")
    analyst.type("Age >= 18")
    analyst.press("Tab")
    analyst.type('Group = "adult"')
    analyst.press("Ctrl+5", "Home", "Return")
    analyst.type("30\n")
    analyst.press("F5")
    assert analyst.rows(RULES) == [("⠿", "0", "Adult", 'if Age ≥ 18 then set Group to "adult"', "✓ fired")]
    assert analyst.rows("Facts at this step") == [("Group", "adult was empty"), ("GIVEN", ""), ("Age", "30")]
