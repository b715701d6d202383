import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import STORED

SECOND = '\nruleset "Other"\n\nrule "Mark"\n    if Quantity > 1\n    then Marked = true\n'


@pytest.fixture
def window(monkeypatch):
    """The calls that would have opened the window."""
    calls = []
    monkeypatch.setitem(sys.modules, "composer.app", SimpleNamespace(run=lambda *call: calls.append(call) or 0))
    return calls


@pytest.fixture
def two_rulesets():
    Path("two.ruleset").write_text(Path("orders.ruleset").read_text() + SECOND)
    return "two.ruleset"


def test_files_without_a_command_open_the_window(command, window):
    assert command().status == 0
    assert command("orders.ruleset", "--schema", "order.json", "--host", "shop").status == 0
    assert window == [([], None, None, None), ([Path("orders.ruleset")], "order.json", "shop", None)]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["covnert", "orders.ruleset", "orders.rules"], 'Did you mean "convert"?'),
        (["rnu", "orders.ruleset", "order.json", "--json"], 'Did you mean "run"?'),
        (["launch"], "The commands are run, "),
        (["--schema", "order.json", "run", "orders.ruleset"], "Write the command first"),
        (["absent.rules"], "absent.rules: There is no such file."),
    ],
)
def test_a_slip_gets_a_hint_and_no_window(command, window, arguments, hint):
    ending = command(*arguments)
    assert (ending.status, window) == (2, [])
    assert hint in ending.err


def test_version_and_help(command):
    assert command("--version").out.startswith("rule-composer 0.")
    assert all(each in command("--help").out for each in ("[FILE...]", "run", "show", "convert"))


def test_show_prints_the_text(command):
    assert command("show", "orders.ruleset").out == Path("orders.ruleset").read_text()


def test_show_lists_what_does_not_fit_a_schema(command, two_rulesets):
    Path("schema.json").write_text('{"properties": {"Quantity": {"type": "integer"}}}')
    ending = command("show", two_rulesets, "--name", "Other", "--schema", "schema.json")
    assert (ending.status, ending.out.strip()) == (0, SECOND.strip())
    assert "Marked" in ending.err


def test_an_export_runs_like_its_source(command):
    assert command("convert", "orders.ruleset", "orders.rules").status == 0
    assert "Price / Quantity" in command("show", "orders.rules").out.replace("this.", "")
    Path("schema.json").write_text('{"properties": {"Quantity": {"type": "integer"}, "Price": {}, "Total": {}}}')
    (line,) = command("run", "orders.rules", "order.json", "--schema", "schema.json", "--json").lines
    assert line["facts"]["Total"] == "5.25"


@pytest.mark.parametrize("target", ["one.ruleset", "one.rules"])
def test_convert_can_pick_one_ruleset(command, two_rulesets, target):
    assert command("convert", two_rulesets, target, "--name", "Other").status == 0
    shown = command("show", target).out
    assert ('"Other"' in shown, '"Orders"' in shown) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["two.docx"], ".ruleset"),
        (["out.rules", "--name", "Absent"], "Absent"),
        (["two.ruleset", "--name", "Other"], "would lose"),
    ],
)
def test_a_refused_conversion_writes_nothing(command, folder, two_rulesets, arguments, cause):
    before = {each: each.read_bytes() for each in folder.iterdir()}
    ending = command("convert", two_rulesets, *arguments)
    assert (ending.status, {each: each.read_bytes() for each in folder.iterdir()}) == (2, before)
    assert cause in ending.err


def test_convert_says_which_types_an_export_was_tested_with(command):
    said = command("convert", "orders.ruleset", "orders.rules").out
    assert said == "Tested with these types: Price: decimal, Quantity: int, Total: decimal.\n"


def test_convert_names_the_xml_comments_that_it_leaves_out(command):
    xml = (STORED / "format-1/example.rules").read_text()
    Path("noted.rules").write_text(xml.replace("<RuleSet.Rules>", "<RuleSet.Rules><!-- agreed with Finance -->"))
    assert "no place for the XML comment “agreed with Finance”" in command("convert", "noted.rules", "n.ruleset").err
    assert command("convert", "noted.rules", "copy.rules").err == ""
