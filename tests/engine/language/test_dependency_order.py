"""Values that are read before they are made, and the order that mends that."""

import random
from itertools import combinations, permutations

import pytest

from engine.analysis.checks.running import find_faults
from engine.formats.saving import document_bytes
from engine.language.dependency_order import DataFlow, premature_reads
from engine.model.errors import CheckError, RunError
from tests.support import checked, document, load, rule

FACT = 'fact Order\n    clr "Shop.Order"\n    Notes: list of string = []\n' + "".join(
    f"    {e}: int\n" for e in "ABCDEF"
)
HEADER = "this Order\n    mode sequential"
BACKWARDS = f"{FACT}formula C = B + 1\n    priority 2\nformula B = A\n    priority 1\n"


def ordered(body):
    found = checked(FACT + body, HEADER)
    return "".join(found.ruleset.rules[each].name for each in DataFlow(found).order().order)


@pytest.mark.parametrize("mode", ["sequential", "chaining"])
def test_reading_too_early_is_a_finding_an_error_and_no_export(mode):
    header = f"this Order\n    mode {mode}"
    (finding,) = (each for each in find_faults(checked(BACKWARDS, header)).findings if each.code == "early-read")
    assert finding.message.startswith("“C” reads B before “B” works it out")
    with pytest.raises(RunError, match="no rule has set it"):
        load(BACKWARDS, header).run({"A": 1})
    for keep_drafts in (False, True):
        with pytest.raises(CheckError, match="read as 0"):
            document_bytes(document(BACKWARDS, header), ".rules", keep_drafts=keep_drafts)


def test_an_input_that_a_rule_may_replace_is_not_read_too_early():
    assert not premature_reads(checked(f"{FACT}formula C = B\n{rule('A > 1', 'B = 3')}", HEADER))


def test_a_formula_comes_before_adjustments_and_a_list_is_filled_before_it_is_counted():
    assert ordered(rule("true", "C = C + 1", name="A") + "formula B = C\nformula C = 1") == "CAB"
    assert ordered("formula B = Notes.Count\n" + rule("A > 1", 'Notes.Add("x")')) == "RB"


def test_rules_that_need_each_other_keep_their_order():
    found = DataFlow(checked(f"{FACT}formula B = C\n{rule('B > 1', 'C = 2')}", HEADER)).order()
    assert found == ([0, 1], set(), [[0, 1]])


@pytest.mark.parametrize("seed", range(25))
def test_no_order_moves_fewer_rules(seed):
    chance = random.Random(seed)
    names = chance.sample("ABCDEF", 6)
    needs = {name: chance.sample(names[:at], min(at, chance.randrange(3))) for at, name in enumerate(names)}
    found = checked(FACT + "".join(f"formula {e} = {' + '.join(['1', *needs[e]])}\n" for e in "ABCDEF"), HEADER)
    plan = DataFlow(found).order()
    sound = [e for e in permutations("ABCDEF") if all(e.index(a) < e.index(b) for b in needs for a in needs[b])]
    assert tuple("ABCDEF"[each] for each in plan.order) in sound
    staying = (
        size for each in sound for size in range(1, 7) if any([*e] == sorted(e) for e in combinations(each, size))
    )
    assert len(plan.moved) == 6 - max(staying)
