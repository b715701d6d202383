"""Imported rules that call their authors' code: stand-ins, expected calls, layout, and terms for calls."""

from pathlib import Path

from engine.formats.plain_language.sentences import Paraphraser
from engine.formats.saving import write_document
from tests.composer.forms import working_in
from tests.support import document, rule

NEST = 'this.Send(this.GetAddress("the customer who placed the order"), "Your order is on its way")'
RULES = rule("this.Score(Name) > 600", 'this.Log("fine", 1)', "Total = 1", NEST, name="A")
RULES += rule("Total > 5", 'this.Log("large", 1)', name="B")


def opened(analyst, tmp_path, rules=RULES):
    write_document(document(rules, "target rules"), path := tmp_path / "credit.rules", keep_drafts=True)
    analyst.open(path)
    return path


def test_a_stand_in_and_an_expected_call_are_made_without_syntax(analyst, tmp_path):
    opened(analyst, tmp_path)
    analyst.until(lambda: bool(analyst.all("Answer of Score")))
    analyst.click("Fill in the stand-ins")

    def cases(dialog):
        dialog["Add a case"].click()
        dialog.fill("Value of case 2", "700")
        assert not dialog.ok.isEnabled()  # as both are for any argument
        dialog["Argument 1 of case 2"].setEditText("Ann")
        dialog.accept()

    with working_in(analyst, cases):
        analyst.click("Cases of Score")
    assert ('Score("Ann")', "700") in analyst.workspace.ruleset.scenarios[0].answers

    def call(dialog):
        dialog["Method"].setCurrentText("Log")
        dialog["Argument 1"].setEditText("fine")
        dialog.accept()

    analyst.turn_to("Scenarios")
    if analyst.all("Show the expectations"):
        analyst.click("Show the expectations")
    with working_in(analyst, call):
        analyst.click("Expect a call")
    analyst.until(lambda: analyst.rows("Expectations")[0][1:] == ('called Log("fine", any)', "it was not called"))


def test_a_nest_of_calls_is_laid_out_read_out_and_saved_as_it_came(analyst, tmp_path):
    path = opened(analyst, tmp_path)
    before, ruleset = path.read_bytes(), analyst.workspace.ruleset
    assert analyst.find("Then").text.splitlines()[2:] == [
        "Send(",
        '    GetAddress("the customer who placed the order"),',
        '    "Your order is on its way")',
    ]
    assert Paraphraser(ruleset).action(ruleset.rules[0].then.nodes[2]) == (
        'send with ((the address for "the customer who placed the order"), "Your order is on its way")'
    )
    analyst.click("Then")
    analyst.press("Ctrl+End", "Space", "Backspace", "Ctrl+S")
    assert path.read_bytes() == before


def test_an_xpath_shows_its_names_until_the_cursor_enters_it(analyst, tmp_path):
    opened(analyst, tmp_path, rule("Path == \"/*[local-name()='Order' and namespace-uri()='urn:a']\"", "Total = 1"))
    box = analyst.find("If")

    def width():
        return box.document().firstBlock().layout().lineAt(0).naturalTextWidth()

    assert abs(width() - box.fontMetrics().horizontalAdvance('Path == "/Order"')) < 10
    folded = width()
    analyst.click("If")
    analyst.press("Ctrl+End", "Left")
    assert width() > 2 * folded


def test_a_repeated_call_becomes_a_term_in_one_step(analyst, tmp_path):
    opened(analyst, tmp_path)
    analyst.until(lambda: bool(analyst.all("Make a term from the call")))

    def word(dialog):
        dialog.fill("Wording", "note that it is {state}")
        assert dialog["Preview"].model().index(1, 1).data() == '[note that it is {"large"}]'
        dialog.accept()

    with working_in(analyst, word):
        analyst.click("Make a term from the call")
    assert [each.body.text for each in analyst.workspace.ruleset.terms] == ["Log(state, 1)"]
    assert analyst.rule("B").then.text == '[note that it is {"large"}]'
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified


def test_guessed_stand_ins_say_so(analyst, tmp_path):
    opened(analyst, tmp_path)
    analyst.command("Propose scenarios")
    analyst.until(lambda: analyst.reads("About the stand-ins").startswith("These are guesses."))


def test_a_batch_and_the_impact_offer_the_stand_ins(analyst):
    scenario = 'scenario "Usual"\n    given {"Amount": 1}\n    answer Tariff = 3.5\n'
    analyst.open_text("fees.ruleset", 'ruleset "Test"\n' + rule("Amount > 10", "Fee = this.Tariff() * 2") + scenario)
    (rows := Path("rows.csv").resolve()).write_text("Amount\n15\n50")
    with analyst.answering("Use them", rows, Path("out.csv").resolve()):
        analyst.command("Run on a file of facts")
    assert "15,7.0" in Path("out.csv").read_text()
    analyst.fill("If", "Amount > 20")
    analyst.click_tab("View of the rules", 4)
    with analyst.answering("Use them", rows):
        next(each for each in analyst.find("Impact on real data").menu().actions() if "CSV" in each.text()).trigger()
    assert analyst.reads("Outcomes that change") == "1 of 2 outcomes changes (50%)."
