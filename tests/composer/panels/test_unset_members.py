"""A member that a rule without an Else leaves unset, in the window."""

from tests.engine.analysis.samples import PAY


def test_the_error_is_whole_and_the_finding_mends_it(analyst):
    scenarios = (f'\nscenario "S{n}"\n    given {{"Years": 1}}\n    expect Total == 900\n' for n in range(30))
    analyst.window.resize(1280, 660)
    analyst.open_text("pay.ruleset", PAY + "".join(scenarios))
    analyst.turn_to("Scenarios")
    analyst.until(lambda: "in an Else" in analyst.reads("Why the scenario cannot run"))
    fault = analyst.find("Why the scenario cannot run")
    analyst.until(lambda: fault.height() >= fault.heightForWidth(fault.width()))
    analyst.command("Check for loops")
    analyst.until(lambda: any("Start at 0" in each for each in analyst.rows("Problems")))
    analyst.click_row("Problems", "Total, Loyalty", 4)
    analyst.until(lambda: not analyst.reads("Why the scenario cannot run"))
    assert analyst.workspace.ruleset.facts[0].members[1].default == "0"
