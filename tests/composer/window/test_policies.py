"""BRL files, and XML documents as facts."""

import json

import pytest
from PySide6.QtGui import QTextCharFormat

import engine
from composer.document.xml_changes import changed_nodes
from engine.formats.files import read_bytes
from engine.formats.saving import without_scenarios, write_document
from tests.composer.analyst import RULES, copy_of_sample
from tests.engine.formats.brl.linked_policies import SKIPPED
from tests.support import CORPUS

FACTS = "Facts at this step"
XML = "Test document as XML"
REAL = CORPUS / "brl" / "clarenceb__logic-apps-bre"
VOCABULARY = """<brl xmlns="http://schemas.microsoft.com/businessruleslanguage/2002">
<vocabulary id="v" name="Limits" uri="" description=""><version major="1" minor="2" description=""/>
<vocabularydefinition id="d" name="Ceiling" description=""><literaldefinition type="int"><int>500</int>
</literaldefinition><formatstring language="en-US" string="the largest order"/></vocabularydefinition>
</vocabulary></brl>"""


def test_stepping_through_the_sample_policy_marks_the_changed_nodes(returns):
    assert returns.reads("State of the rules") == "No errors so far"
    returns.click("Step")
    assert returns.rows("Agenda")[0] == ("▸ Refund sealed items priority 20", "for Return, Item[1]")
    assert returns.marked_xml() == []
    returns.click("Step")
    assert returns.marked_xml() == ["<Refund>140</Refund>"]
    returns.click("Step")
    returns.click("Step")
    assert returns.marked_xml() == ["<Total>140</Total>", "<Status>Refund</Status>"]
    assert returns.rows(FACTS) == [
        ("Shop.Return 1 XML document", ""),
        ("Decision/Total", "140 was 0"),
        ("Decision/Status", "Refund was New"),
        ("Item[1]/Refund", "140"),
        ("Item[2]/Refund", "25"),
        ("Values that rules use", ""),
        ("Decision ↻ updated", ""),
    ]
    view = returns.find("XML at this step")
    assert view.accessibleDescription() == "Changed: Decision/Total, Decision/Status"
    assert view.extraSelections()[0].format.underlineStyle() == QTextCharFormat.UnderlineStyle.SingleUnderline
    returns.click("Continue")
    assert returns.marked_xml() == ["<Status>Review</Status>"]
    assert "<Total>165</Total>" in view.toPlainText()
    returns.click("Back")
    assert returns.marked_xml() == ["<Total>165</Total>"]


@pytest.mark.skipif(not REAL.exists(), reason="the corpus is absent")
def test_stepping_through_a_real_policy(analyst):
    analyst.open(REAL / "SampleRuleSet.xml")
    analyst.click_row("Test facts", "ContosoPurchase 1")
    analyst.click("Remove")
    with analyst.answering(REAL / "documents" / "SchemaUser.xml"):
        analyst.command("load an xml")
    assert "<Age>70</Age>" in analyst.find(XML).toPlainText()
    analyst.press("F10", "F10")
    assert analyst.marked_xml() == ["<Gold>true</Gold>"]
    assert analyst.rows("Agenda") == [("▸ Gold priority 0", "for Status")]
    analyst.press("F10")
    assert analyst.marked_xml() == ["<Discount>5</Discount>"]
    assert analyst.reads("State of the run") == "Finished after 2 steps"
    assert without_scenarios(analyst.document.content) == analyst.document.saved


def test_a_test_document_is_edited_as_highlighted_xml(returns):
    assert returns.find(XML).document().firstBlock().layout().formats()
    returns.fill(XML, "<Return><Days>45</Days>")
    assert "Shop.Return 1, line 1" in returns.reads("Problem in the test facts")
    returns.type("<Decision><Total>0</Total><Status/></Decision></Return>")
    assert returns.reads("Problem in the test facts") == ""
    assert json.loads(returns.workspace.ruleset.scenarios[0].given)["Shop.Return"] == [returns.find(XML).text]
    returns.press("F5")
    assert returns.marked_xml() == ["<Status>Too late</Status>"]


def test_a_bad_value_in_a_document_names_rule_fact_and_cause(returns):
    returns.fill(XML, "<Return><Days>soon</Days><Decision><Total>0</Total></Decision></Return>")
    returns.press("F5")
    said = returns.reads("Problem in the test facts")
    assert all(each in said for each in ("Refund sealed items", "/Return", "soon"))


def test_a_second_document_is_loaded_beside_the_first(returns, tmp_path):
    (tmp_path / "other.xml").write_text("<Other/>", encoding="utf-16")
    returns.click_tab("View of the test facts", 0)
    returns.click_row("Test facts", "Shop.Return 1")
    returns.click("Add")
    returns.click_row("Test facts", "Shop.Return 2", column=1)
    with returns.answering(tmp_path / "other.xml", "Shop.Return"):
        returns.click("Load from a file…")
    first, second = json.loads(returns.workspace.ruleset.scenarios[0].given)["Shop.Return"]
    assert (first[:8], second) == ("<Return>", "<Other/>")


def test_what_brl_cannot_say_is_flagged_and_saved_only_as_a_ruleset(analyst, tmp_path):
    path = copy_of_sample("product-returns.xml", tmp_path)
    analyst.open(path)
    analyst.fill("Then", "Item.Refund = Power(Item.Price, 2)")
    assert "Cannot be exported as BRL" in analyst.reads("Problems in Then")
    assert analyst.reads("State of the rules") == "1 warning"
    with analyst.answering("OK") as said:
        analyst.command("export as brl")
    assert "Refund sealed items" in said[0]
    before = path.read_bytes()
    with analyst.answering("Save as .ruleset…", tmp_path / "returns.ruleset") as said:
        analyst.press("Ctrl+S")
    assert "Refund sealed items" in said[0]
    assert path.read_bytes() == before
    analyst.press("Ctrl+W")
    analyst.open(tmp_path / "returns.ruleset")
    assert analyst.find("Then").toPlainText() == "Item.Refund = Power(Item.Price, 2)"

    analyst.fill("Then", "Item.Refund = Item.Price + 2")
    with analyst.answering(tmp_path / "out.xml"):
        analyst.command("export as brl")
    document = '<Return><Days>1</Days><Item price="5"><Opened>false</Opened><Refund/></Item></Return>'
    result = engine.load(tmp_path / "out.xml").run({"Shop.Return": document})
    assert "<Refund>7</Refund>" in result.facts["Shop.Return"][0].text()


def test_a_save_asks_before_skipped_rules_come_into_force(analyst, tmp_path):
    path = tmp_path / "old.xml"
    path.write_bytes(SKIPPED.read_bytes())
    analyst.open(path)

    def warned():
        return [each.place.rule for each in analyst.window.context.checks.diagnostics if each.code == "skipped"]

    assert warned() == ["Bonus", "Bands"]
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+S")
    assert "BizTalk will run them" in said[0] and "Bonus" in said[0] and "Bands" in said[0]
    assert path.read_bytes() == SKIPPED.read_bytes()
    with analyst.answering("Save"):
        analyst.press("Ctrl+S")
    assert b'"multiply"' in path.read_bytes()
    analyst.until(lambda: not warned())
    analyst.press("Ctrl+S")  # which has nothing left to ask


def test_what_wf_cannot_say_is_flagged_as_it_is_typed(analyst):
    analyst.open_text("a.ruleset", 'ruleset "R"\n  target rules\nfact this\n  Ns: list of int\nrule "r"\n  if true\n')
    assert analyst.reads("State of the rules") == "No errors so far"
    analyst.fill("If", "any(n in Ns where n > 1)")
    analyst.press("Ctrl+8")
    ((kind, place, message, *_),) = analyst.rows("Problems")
    assert (kind, place) == ("⚠ Warning", "r · If")
    assert message.startswith("Cannot be exported as .rules")
    analyst.press("F5")
    assert analyst.reads("State of the run") == "Finished after 1 step"


def test_versions_of_a_policy_keep_their_own_test_facts(analyst, tmp_path):
    policy = (
        'ruleset "P"\n  mode inference\n  version {0}\nfact A\n  clr "N.A, N"\n  X: int\nrule "{0}"\n  if A.X > 0\n'
    )
    path = tmp_path / "both.xml"
    write_document(read_bytes((policy.format("1.0") + policy.format("1.1")).encode(), "a.ruleset"), path)
    analyst.open(path)
    assert analyst.column("Open files", 0) == ["both.xml", "P 1.0", "P 1.1"]
    analyst.press("Ctrl+0", "End", "Return")
    assert analyst.column(RULES, 2) == ["1.1"]
    analyst.click_row("Test facts", "X", column=1)
    analyst.type("3\n")
    with analyst.answering("Save"):
        analyst.press("Ctrl+W")
    analyst.open(path)
    assert [len(each.scenarios) for each in analyst.document.content.rulesets] == [0, 1]


def test_a_file_of_vocabulary_says_what_it_holds_and_saves_unchanged(analyst, tmp_path):
    analyst.open_text("limits.xml", VOCABULARY)
    assert analyst.column("Open files", 0) == ["limits.xml", "Limits 1.2 vocabulary"]
    assert analyst.reads("About the vocabulary").startswith("This file holds no rules, only vocabulary. 1 definition")
    assert analyst.rows("Definitions") == [("the largest order", "constant", "500")]
    analyst.press("Ctrl+S")
    assert (tmp_path / "limits.xml").read_text(encoding="utf-8") == VOCABULARY
    analyst.press("Ctrl+R")
    assert analyst.workspace.ruleset.mode == "inference"
    analyst.click_row("Open files", "Limits 1.2")
    assert not analyst.all(RULES)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<a><b>1</b><b>2</b></a>", "<a><b>1</b><b>3</b></a>", [("b[2]", "2", "<b>3</b>")]),
        ("<a>\r\n <b/>\r\n</a>", "<a>\r\n <b/>\r\n <b>é</b>\r\n</a>", [("b[2]", None, "<b>é</b>")]),
        ("<a x='>' y='1'/>", "<a x='>' y='2' z='3'/>", [("@y", "1", "y='2'"), ("@z", None, "z='3'")]),
        ("<!DOCTYPE a><a>1</a>", "<!DOCTYPE a><a>2</a>", [("a", "1", "<a>2</a>")]),
        ("<a><b/></a>", "<a><b></b></a>", []),
    ],
)
def test_changed_nodes_are_found_in_the_new_text(old, new, expected):
    assert [(each.path, each.old, new[slice(*each.span)]) for each in changed_nodes(old, new)] == expected


def test_settings_and_a_move_are_saved_in_the_policy(analyst, tmp_path):
    path = copy_of_sample("product-returns.xml", tmp_path)
    analyst.open(path)
    analyst.press("Alt+Down")
    analyst.click_row("Fact members", "Total")
    analyst.press("Return")
    analyst.pick("Read afresh each time")
    analyst.click_row("Fact members", "Item")
    analyst.press("Return")
    with analyst.answering("40"):
        analyst.pick("How many to expect")
    analyst.press("Ctrl+S", "Ctrl+W")
    assert all(each in path.read_bytes() for each in (b'instances="40"', b'sideeffects="true"'))
    analyst.open(path)
    assert analyst.column(RULES, 2)[:2] == ["Flat refund if opened", "Refund sealed items"]
    assert ("Total decimal, afresh",) in analyst.rows("Fact members")


def test_a_policy_is_written_from_an_xsd(analyst, tmp_path):
    (tmp_path / "order.xsd").write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="Order"><complexType><sequence>'
        '<element name="Qty" type="int"/></sequence></complexType></element></schema>',
        encoding="utf-8",
    )
    analyst.open_text(
        "a.ruleset", 'ruleset "R"\n  mode inference\nrule "r"\n  if Order.Qty == 0\n  then Order.Qty = 1\n'
    )
    with analyst.answering(tmp_path / "order.xsd"):
        analyst.command("xsd")
    analyst.press("F5")
    assert analyst.marked_xml() == ["<Qty>1</Qty>"]
    with analyst.answering(tmp_path / "out.xml"):
        analyst.command("export as brl")
    result = engine.load(tmp_path / "out.xml").run({"Order": "<Order><Qty>0</Qty></Order>"})
    assert result.facts["Order"][0].text() == "<Order><Qty>1</Qty></Order>"
