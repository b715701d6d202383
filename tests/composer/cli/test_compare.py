import json
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine.formats.files import read_bytes
from tests.composer.cli.conftest import ORDERS


def test_a_conversion_is_the_same(command):
    command("convert", "orders.ruleset", "orders.rules")
    ending = command("compare", "orders.ruleset", "orders.rules", "--json")
    assert (ending.status, ending.lines) == (0, [{"changes": [], "verdict": "same", "example": None, "affected": 0}])


def test_a_changed_rule_is_listed_with_facts_on_which_it_matters(command):
    Path("new.ruleset").write_text(ORDERS.replace(">= 0", "> 0"))
    ending = command("compare", "orders.ruleset", "new.ruleset")
    assert (ending.status, ending.out.splitlines()[0]) == (1, 'Rule "Total" if: Quantity >= 0 → Quantity > 0')
    answer = json.loads(command("compare", "orders.ruleset", "new.ruleset", "--json").out)
    assert (answer["verdict"], answer["example"]) == ("different", {"Quantity": 0, "Price": 10})


def test_a_rewording_is_proved_the_same(command):
    Path("new.ruleset").write_text(ORDERS.replace(">= 0", "> -1"))
    ending = command("compare", "orders.ruleset", "new.ruleset", "--json")
    assert (ending.status, ending.lines[0]["verdict"], ending.lines[0]["example"]) == (1, "same", None)


def test_a_description_is_a_change_that_leaves_runs_alone(command):
    Path("new.ruleset").write_text(ORDERS.replace('rule "Total"', 'rule "Total"\n    description "Per item"'))
    ending = command("compare", "orders.ruleset", "new.ruleset", "--json")
    assert (ending.status, ending.lines[0]["verdict"]) == (1, "same")


def test_a_missing_file_is_refused(command):
    ending = command("compare", "orders.ruleset", "gone.ruleset")
    assert (ending.status, ending.out) == (2, "")
    assert "gone.ruleset" in ending.err


def test_a_change_in_a_ruleset_that_the_named_one_runs_is_not_the_same(command):
    head = (
        'ruleset "{}"\n    mode inference\nfact Loan\n    Rate: decimal\nrule "R"\n    if Loan.Rate > 1\n    then {}\n'
    )
    text = head.format("Main", 'Run("Rates", Loan)') + head.format("Rates", "Loan.Rate = 2")
    Path("old.ruleset").write_text(text)
    Path("new.ruleset").write_text(text.replace("= 2", "= 3"))
    ending = command("compare", "old.ruleset", "new.ruleset", "--name", "Main", "--json")
    assert (ending.status, ending.lines[0]["verdict"], len(ending.lines[0]["changes"])) == (1, "different", 1)


def test_the_same_text_beside_another_vocabulary_is_different(command):
    text = 'ruleset "P"\n    uses "W"\nfact this\n    S: int\n    D: int = 0\nrule "R"\n    if [big]\n    then D = 1\n'
    for folder, bound in (("old", 10), ("new", 11)):
        Path(folder).mkdir()
        Path(folder, "p.ruleset").write_text(text)
        Path(folder, "W.ruleset").write_text(f'vocabulary "W"\nterm [big] = S > {bound}\n')
    (answer,) = command("compare", "old/p.ruleset", "new/p.ruleset", "--json").lines
    assert (answer["verdict"], answer["example"], len(answer["changes"])) == ("different", {"S": 11}, 1)
    assert command("compare", "old/p.ruleset", "old/p.ruleset").status == 0


CALLER = 'ruleset "R"\n    mode inference\nfact O\n    X: int = 0\nrule "r"\n    if O.X == 0\n    then Run("Sub", O)\n'
CALLEE = 'ruleset "Sub"\n    mode inference\nfact O\n    X: int = 0\nrule "r"\n    if O.X == 0\n    then O.X = 1\n'
TWO_VOCABULARIES = (
    'ruleset "R"\n    uses "V"\nfact this\n    X: int = 0\nrule "r"\n    if true\n    then X = [k]\n'
    'vocabulary "V"\n    version 1.0\nterm [k] = 1\nvocabulary "V"\n    version 1.1\nterm [k] = 2\n'
)
UNTYPED = 'ruleset "R"\nrule "r"\n    if A + 0.2 > 0.3\n    then X = true\n    else X = false\n'
VERSIONS = "".join(
    f'ruleset "R"\n    version 1.{at}\nfact this\n    X: int = 0\nrule "r"\n    if true\n    then X = {at}\n'
    for at in (1, 2)
)


def compared(command, text, old, new, *options):
    Path("old.ruleset").write_text(text)
    Path("new.ruleset").write_text(text.replace(old, new))
    return command("compare", "old.ruleset", "new.ruleset", *options)


@pytest.mark.parametrize(
    ("text", "old", "new", "part", "example"),
    [
        (UNTYPED, '"R"', '"R"\n    target rules', "target", {"A": Decimal("0.1")}),
        (TWO_VOCABULARIES, "1.0", "1.2", "version", {}),
        (CALLER + CALLEE, 'ruleset "Sub"', 'ruleset "Other"', "", {"O": {}}),
        (VERSIONS, "X = 1", "X = 2", "then", {}),
    ],
    ids=["target", "a vocabulary's version", "a callee's name", "one of two versions"],
)
def test_what_looks_like_bookkeeping_can_change_results(command, text, old, new, part, example):
    ending = compared(command, text, old, new, "--json")
    answer = json.loads(ending.out, parse_float=Decimal)
    assert (ending.status, answer["verdict"], answer["example"]) == (1, "different", example)
    assert [each["part"] for each in answer["changes"]] == [part]


def test_the_verdict_says_what_it_assumed(command):
    text = 'ruleset "R"\nfact P\n    V: int\nfact this\n    A: P\n    B: P\n'
    text += 'rule "r"\n    if true\n    then A.V = 1; B.V = 2\n'
    edit = text, "A.V = 1; B.V = 2", "B.V = 2; A.V = 1"
    assert "the same results, assuming that A and B are not one object." in compared(command, *edit).out
    assert compared(command, *edit, "--json").lines[0]["assumed"] == ["A and B are not one object"]


def test_a_changed_vocabulary_by_itself_is_not_the_same(command):
    (answer,) = compared(command, 'vocabulary "V"\nterm [k] = 1\n', "= 1", "= 2", "--json").lines
    assert (answer["verdict"], "Compare the rulesets that use" in answer["message"]) == ("undecided", True)


def test_a_file_is_compared_with_the_callee_that_a_version_would_run(command):
    with engine.Repository("rules.db") as repository:
        for text, address in ((CALLEE, "Sub@1.0"), (CALLER, "R@1.0")):
            repository.add(read_bytes(text.encode(), "added.ruleset"))
            repository.publish(repository.review(address))
            repository.deploy(address)
    for value, verdict in (("1", "same"), ("2", "different")):
        Path("own.ruleset").write_text(CALLER + CALLEE.replace("X = 1", f"X = {value}"))
        ending = command("compare", "repo:R", "own.ruleset", "--name", "R", "--repository", "rules.db", "--json")
        assert ending.lines[0]["verdict"] == verdict
