"""Terms, shared vocabularies and the rule book, as an analyst reaches them."""

import shutil
import subprocess
from pathlib import Path

import pytest
from lxml import etree
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import engine
from composer.document.rules_document import RulesDocument
from composer.state.workspace import Spot
from engine.formats.files import read_bytes, read_document
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, RULES
from tests.composer.dialogs import push
from tests.composer.forms import working_in
from tests.engine.formats.brl.vocabulary_samples import POLICY, imported, vocabulary

ORDERS = """format 1

ruleset "Orders"
    this Order
{header}
fact Order
    Total: decimal
    Discount: decimal = 0
{terms}
rule "Large"
    if {condition}
    then Discount = 0.05
"""


def orders(condition="Total > 100", header="", terms=""):
    return ORDERS.format(condition=condition, header=header, terms=terms)


def words(version, meaning):
    return f'format 1\n\nvocabulary "Words"\n    version {version}\n\n{meaning}\n'


def reads_as(analyst):
    return next(cell for cell in analyst.rows(RULES)[0] if cell.startswith("if "))


def errors(analyst):
    return [each.message for each in analyst.window.context.checks.fresh.errors]


@pytest.mark.slow
def test_an_action_with_a_limited_blank_is_one_step(analyst):
    analyst.open_text("orders.ruleset", orders())

    def term(dialog):
        assert not dialog.ok.isEnabled()
        QTest.keyClicks(dialog["Kind of term"], "An")
        dialog.fill("Wording", "give {percent} percent off")
        dialog.fill("Means", "Discont = percent / 100")
        analyst.until(lambda: "Discount" in dialog["Problems in Means"].text())
        dialog.fill("Means", "Discount = perc")
        QTest.keyClick(dialog["Means"], Qt.Key.Key_Tab)
        QTest.keyClicks(dialog["Means"], " / 100")
        QTest.mouseClick(dialog["Limit percent to a range or set"], LEFT)
        assert dialog["Reads as"].text() == "Reads as: set Discount to percent ÷ 100"
        dialog.accept()

    def limit(dialog):
        dialog.fill("Name", "Percent")
        dialog.fill("Allowed values", '"high"')
        assert not dialog.ok.isEnabled()
        dialog.fill("Allowed values", "[0..50]")
        dialog.accept()

    with working_in(analyst, term, limit):
        analyst.press("Ctrl+J")
    analyst.fill("Then", "[give {60} percent off]")
    assert "Percent" in errors(analyst)[0]
    analyst.fill("Then", "[give {6} percent off]")
    assert (reads_as(analyst), errors(analyst)) == ("if Total > 100 then give 6 percent off", [])
    analyst.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert ruleset_text(analyst.document.content) == orders()


def test_selected_text_becomes_a_term_in_one_step(analyst):
    analyst.open_text("orders.ruleset", orders("Discount == 0 and Total > 100"))
    analyst.click("If")
    analyst.press("End", *["Shift+Left"] * len("Total > 100"))
    with working_in(analyst, lambda dialog: (dialog.fill("Wording", "the order is large"), dialog.accept())):
        analyst.press("Ctrl+Shift+J")
    assert analyst.rule("Large").condition.text == "Discount == 0 and [the order is large]"
    assert [each.body.text for each in analyst.workspace.ruleset.terms] == ["Total > 100"]
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified


LARGE = "term [big over {n: decimal}] = Total > n\nterm [huge] = [big over {900}]\n"


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(("answer", "wording"), [("Change them too", "more than"), ("Only the term", "big over")])
def test_uses_follow_a_new_wording_if_that_is_wanted(analyst, is_shared, answer, wording):
    use = "[big over {100}]"
    shared = orders(use, '    uses "Words"') + words("1.0", LARGE).removeprefix("format 1")
    analyst.open_text("orders.ruleset", shared if is_shared else orders(use, terms=LARGE))
    if is_shared:
        analyst.workspace.select_vocabulary(0)
        assert analyst.find("Open files").currentIndex().data() == "Words 1.0"

    def reword(dialog):
        dialog.fill("Wording", "more than {n}")
        dialog.accept()

    with working_in(analyst, reword, lambda dialog: push(answer)):
        analyst.workspace.reveal(Spot.TERM, "big over {n}")
    text = ruleset_text(analyst.document.content)
    assert "term [more than {n: decimal}] = Total > n" in text
    assert f"if [{wording} {{100}}]" in text
    assert f"term [huge] = [{wording} {{900}}]" in text
    assert analyst.document.history.count() == 1


def test_terms_move_to_a_file_that_the_engine_finds(analyst):
    analyst.open_text("orders.ruleset", orders("[large]", terms="term [large] = Total > 100"))
    with analyst.answering("Words"):
        analyst.command("shared vocabulary")
    assert not analyst.workspace.ruleset.terms and not errors(analyst)
    analyst.press("Ctrl+S")
    assert str(engine.load("orders.ruleset").run({"Total": 101}).facts["Discount"]) == "0.05"


def test_a_ruleset_follows_edits_to_an_open_vocabulary(analyst):
    Path("elsewhere").mkdir()
    analyst.open_text("elsewhere/words.ruleset", words("1.0", "term [large] = Total > 100"))
    vocabulary_file = analyst.document
    analyst.open_text("orders.ruleset", orders("[large]"))
    rules_file = analyst.document
    assert errors(analyst)
    with working_in(analyst, lambda dialog: (QTest.keyClick(dialog["Words"], Qt.Key.Key_Space), dialog.accept())):
        analyst.command("choose vocabularies")
    assert not errors(analyst)
    analyst.workspace.reveal(Spot.TERM, "large")
    assert analyst.document is vocabulary_file
    analyst.click_row("Definitions", "large")
    with working_in(analyst, lambda dialog: (dialog.fill("Means", "Totl > 1"), dialog.accept())):
        analyst.press("Return")
    analyst.workspace.switch_to(rules_file)
    analyst.settle()
    assert "Totl" in errors(analyst)[0]


def test_a_move_to_a_newer_version_is_shown_first_and_is_one_step(analyst):
    Path("Words 1.0.ruleset").write_text(words("1.0", "term [large] = Total > 100"))
    Path("Words 1.1.ruleset").write_text(words("1.1", "term [big] = Total > 100"))
    analyst.open_text("orders.ruleset", orders("[large]", '    uses "Words" 1.0'))

    def preview(dialog):
        model = dialog["Changes to the terms"].model()
        assert [model.index(0, each).data() for each in range(5)] == ["removed", "large", "Total > 100", "", "Large"]
        assert dialog["Rules that would break"].text().startswith("1 rule would break")
        dialog.accept()

    with working_in(analyst, preview):
        analyst.command("newer vocabulary")
    assert analyst.workspace.ruleset.uses[0].version == "1.1" and errors(analyst)
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified and not errors(analyst)


def test_a_draft_vocabulary_in_the_repository_is_used(analyst):
    Path("stored.ruleset").write_text(words("1.0", "term [large] = Total > 100"))
    analyst.open_text("orders.ruleset", orders("[large]", '    uses "Words"'))
    assert errors(analyst)
    with engine.Repository("rules.db") as repository:
        repository.add(read_document("stored.ruleset"))
        analyst.window.context.catalogue.use(repository)
        analyst.until(lambda: bool(analyst.workspace.ruleset.shared))
        analyst.settle()
        assert not errors(analyst)


def test_a_policy_reads_as_sentences_once_its_vocabulary_is_open(analyst):
    policy = Path("policy.xml")
    policy.write_bytes(data := imported(POLICY)[1])
    analyst.open(policy.resolve())
    opened = analyst.document
    assert reads_as(analyst).startswith("if Order.Total > 100")
    Path("words.xml").write_bytes(imported(vocabulary("1.0", 100))[1])
    analyst.open(Path("words.xml").resolve())
    analyst.workspace.switch_to(opened)
    analyst.settle()
    assert reads_as(analyst).startswith("if the order's total > the [largest] order")
    analyst.press("Ctrl+S")
    assert not opened.is_modified and policy.read_bytes() == data


def test_a_term_of_a_brl_vocabulary_declares_the_field_that_it_needs(analyst):
    Path("policy.xml").write_bytes(imported(vocabulary("1.0", 100) + POLICY)[1])
    analyst.open(Path("policy.xml").resolve())
    analyst.click("Then")
    analyst.press("Ctrl+A")
    QApplication.clipboard().setText('[mark the order as {"Held"}]')
    for keys, fields in (("Ctrl+V", ["Total", "Status"]), ("Ctrl+Z", ["Total"]), ("Ctrl+Y", ["Total", "Status"])):
        analyst.press(keys)
        assert [each.path[0] for each in analyst.workspace.ruleset.facts[0].members] == fields
        assert not errors(analyst)
    analyst.press("Ctrl+S")
    order = etree.fromstring("<Order><Total>101</Total><Status/></Order>")
    engine.load("policy.xml").run({"Shop": order})
    assert order.findtext("Status") == "Held"


def test_a_brl_vocabulary_gains_a_constant_and_is_saved(analyst):
    Path("words.xml").write_bytes(imported(vocabulary("1.0", 100))[1])
    analyst.open(Path("words.xml").resolve())

    def constant(dialog):
        dialog.fill("Name", "Fee")
        dialog.fill("Value", "4,5")
        assert not dialog.ok.isEnabled()
        dialog.fill("Value", "4.50")
        dialog.accept()

    with working_in(analyst, constant):
        analyst.press("Ctrl+J")
    analyst.click_row("Definitions", "the [largest] order")
    analyst.press("Del", "Ctrl+S")
    saved = read_document("words.xml").vocabularies[0].definitions
    assert [(each.name, each.constant) for each in saved if each.constant] == [("Fee", "4.50")]


def test_a_drafts_terms_move_to_a_draft_vocabulary(analyst):
    with engine.Repository("rules.db") as repository:
        repository.add(read_bytes(orders("[large]", terms="term [large] = Total > 100").encode(), "x.ruleset"))
        analyst.window.context.catalogue.use(repository)
        analyst.workspace.add(RulesDocument.of_version(repository.open("Orders@1.0"), lambda: repository))
        analyst.settle()
        with analyst.answering("Words"):
            analyst.command("shared vocabulary")
        analyst.until(lambda: bool(analyst.workspace.ruleset.shared))
        analyst.settle()
        assert not errors(analyst) and not analyst.workspace.ruleset.terms
        assert [each.name for each in repository.vocabulary("Words").terms] == ["large"]


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    done = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, text=True, check=True)
    assert not done.stderr
    return " ".join(done.stdout.split())


def test_the_rule_book_is_exported_with_markup_as_text(analyst):
    rows = "".join(f"    | {each} | {each}.25 |\n" for each in range(450))
    table = f'table "<b>T</b>"\n    | if Total | then Discount |\n{rows}'
    analyst.open_text("orders.ruleset", orders() + table)
    for command, name in (("book as web", "book.html"), ("book as PDF", "book.pdf")):
        with analyst.answering(name):
            analyst.command(command)
    assert "&lt;b&gt;T&lt;/b&gt;" in Path("book.html").read_text(encoding="utf-8")
    text = pdf_text("book.pdf")
    assert all(each in text for each in ("<b>T</b>", "set Discount to 0.05", "Approved by"))
    assert all(f" {each + 1} {each} {each}.25 " in text for each in range(450))


def test_the_rule_book_is_printed(analyst, monkeypatch):
    def to_file(dialog):
        dialog.printer().setOutputFileName(str(Path("printed.pdf").resolve()))
        return 1

    monkeypatch.setattr(QPrintDialog, "exec", to_file)
    analyst.open_text("orders.ruleset", orders())
    analyst.press("Ctrl+Shift+P")
    assert Path("printed.pdf").read_bytes().startswith(b"%PDF")


def test_a_set_is_typed_as_a_cell_is(pricing):
    def zones(dialog):
        dialog.fill("Name", "Zone")
        QTest.keyClicks(dialog["Type of the values"], "Text")
        dialog.fill("Allowed values", "EU, New Zealand")
        dialog.accept()

    with working_in(pricing, zones):
        pricing.command("Add range or set")
    assert pricing.workspace.ruleset.value_sets[0].test == '"EU", "New Zealand"'


def test_with_no_vocabulary_to_choose_the_first_step_is_named(pricing):
    with pricing.answering("OK") as said:
        pricing.command("Choose vocabularies")
    assert "New vocabulary" in said[0]
