import json
from pathlib import Path

from tests.cli.conftest import ORDERS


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
