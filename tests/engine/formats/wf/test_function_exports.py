"""IF, Excel's functions, formulas, periods and table settings give the same results in a `.rules` export.

`function_exports.jsonl.gz` has what Microsoft's engine gave on Mono, with a digest of the export that it ran: if that
changes, the results say nothing of the new export.
"""

from copy import deepcopy
from datetime import datetime
from itertools import product

import pytest

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.formats.wf.export_checks import ruleset_errors
from engine.language.checking.rulesets import check
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.model.errors import CheckError, RunError
from tests.engine.formats.samples import clause_texts, opened, saved
from tests.engine.formats.wf.exports import as_plain_wf, export_digest, export_text
from tests.engine.formats.wf.random_rules import DECLARATIONS, OUTPUTS, random_case
from tests.support import DATA, document, json_lines, rule

RESULTS = (*OUTPUTS, "Log")


def result_of(rules, facts):
    """The results and the agenda. A function fails by its own name here, so one error counts as any other."""
    try:
        result = rules.run(deepcopy(facts), trace=True)
    except RunError:
        return "error", None
    found = {name: result.facts[name] for name in RESULTS}
    found["W"] = found["W"].isoformat() if isinstance(found["W"], datetime) else found["W"]
    return found, [*map(list, result.evaluations)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3 * at + at % 3 for at in range(len(EXCEL_FUNCTIONS))])
def test_random_rules_give_the_same_results_as_their_export(seed):
    _, original, cases = random_case(seed)
    rules, export = engine.load(original), engine.load(as_plain_wf(document_bytes(original, ".rules")))
    assert [result_of(export, facts)[0] for facts in cases] == [result_of(rules, facts)[0] for facts in cases]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(0, 120, 10))
def test_a_save_of_random_rules_comes_back_as_it_was_typed(seed):
    def typed(content):
        (ruleset,) = content.rulesets
        return [
            (x.name, x.is_formula, x.effective, x.table, clause_texts(content, at))
            for at, x in enumerate(ruleset.rules)
            if x.name != "Late change"  # its Update comes back as a path
        ]

    _, original, _ = random_case(seed)
    assert typed(opened(saved(original, keep_drafts=True))) == typed(original)


@pytest.mark.slow
def test_random_exports_gave_our_results_and_agenda_in_wf():
    cases = json_lines(DATA / "function_exports.jsonl.gz")
    assert all(any(f"{name}(" in each["source"] for each in cases) for name in EXCEL_FUNCTIONS)
    for case in cases:
        original = read_bytes(case["source"].encode(), "random.ruleset")
        data = document_bytes(original, ".rules")
        assert export_digest(data) == case["export"], case["source"]
        rules, export = engine.load(original), engine.load(as_plain_wf(data))
        for facts, in_wf in zip(case["facts"], case["in_wf"], strict=True):
            expected = in_wf.get("facts", "error")
            assert result_of(rules, facts)[0] == expected, case["source"]
            assert result_of(export, facts) == (expected, in_wf.get("evaluations")), case["source"]


def order(body, header="mode chaining"):
    return read_bytes(
        f'format 2\nruleset "T"\n    this Order\n    {header}\n{DECLARATIONS}{body}'.encode(), "t.ruleset"
    )


@pytest.mark.parametrize(
    ("action", "written"),
    [
        ("X = IF(Flag, 1.5, 2)", "X = new decimal[] {2, 1.5m}[(int)Flag]"),
        ("X = IF(B == 0, 0, P / B)", "X = new decimal[] {P / new int[] {1, B}[(int)(B != 0)], 0}[(int)(B == 0)]"),
        (
            'S = IFS(A > 9, "A", A > 7, "B", true, "C")',
            'S = new string[] {"A", "B", "C"}[Array.IndexOf(new bool[] {A > 9, A > 7, true}, true)]',
        ),
        ("Ok = IF(Flag, A > 1, B > 1)", "Ok = Flag and A > 1 or not Flag and B > 1"),
        ("Ok = IF(Payer == null, 0, Payer.Age) > 3", "Ok = Payer == null and 0 > 3 or Payer != null and Payer.Age > 3"),
        ("K = IF(Payer.Age > 3, Payer.Age, 0)", "K = new int[] {0, Payer.Age}[(int)(Payer.Age > 3)]"),
        ("X = ROUND(P, 2)", "X = Math.Round(P, 2, MidpointRounding.AwayFromZero)"),
    ],
)
@pytest.mark.parametrize("header", ["mode sequential", "target rules\n    arithmetic wf"])
def test_a_function_is_written_in_its_place_and_comes_back_as_typed(action, written, header):
    original = order(rule("true", action), header)
    assert export_text(original) == [f"true => {written}"]
    for is_save in (False, True):
        assert clause_texts(opened(saved(original, keep_drafts=is_save))) == ("true", action, "")


class Meter:
    """Counts its readings, so that one too many shows."""

    def __init__(self, flag):
        self.Flag, self.Count, self.K, self.Ok = flag, 0, 0, False

    def Read(self) -> int:
        self.Count += 1
        return 10 * self.Count


METER = "fact this external\n    Flag: bool\n    Count: int\n    K: int\n    Ok: bool\n"


@pytest.mark.parametrize(
    ("action", "in_wf"),
    [
        ("K = IF(Flag, Read(), 1)", [(0, 1, False), (1, 10, False)]),
        ("K = IF(Flag, 1, Read()) + IF(Flag, Read() + Read(), 2)", [(1, 12, False), (2, 31, False)]),
        ("K = IF(Read() > 5, 100 * Count, Read())", [(1, 100, False), (1, 100, False)]),
        ("K = IFS(Flag, 1, Read() > 5, 2, TRUE, 3)", [(1, 2, False), (0, 1, False)]),
        ("Ok = IF(Flag, Read(), 0) > 5", [(0, 0, False), (1, 0, True)]),
    ],
)
def test_a_branch_that_is_not_taken_calls_no_method(action, in_wf):
    original = document(METER + rule("true", action))
    for each in (original, as_plain_wf(document_bytes(original, ".rules"))):
        results = [engine.load(each).run(Meter(flag)).facts for flag in (False, True)]
        assert [(meter.Count, meter.K, meter.Ok) for meter in results] == in_wf


def test_many_ifs_side_by_side_are_each_written_once_and_wake_their_rule():
    total = " + ".join(f"IF(Payer == null, {number}, Payer.Age)" for number in range(12))
    late = 'rule "Late"\n    priority -1\n    once\n    if Payer != null\n    then Payer.Age = 5\n'
    original = order(rule(f"{total} == 60", f"K = {total}") + late)
    assert len(export_text(original)[0]) < 3000
    export = engine.load(as_plain_wf(document_bytes(original, ".rules")))
    assert [export.run({"Payer": each, "K": 0}).facts["K"] for each in (None, {"Age": 1})] == [0, 60]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("X = " + "IF(" * 12 + "A" + " > 1, P / Q, Q)" * 12, "too long when written out"),
        ("Ok = IF(int.TryParse(T, out B), B / A, 0) > 1", "sets a member"),
        ('Log.Add(IF(Flag, Draft.Append("x").ToString(), ""))', "cannot pass over a branch"),
    ],
)
def test_what_cannot_be_written_is_refused_by_name_as_it_is_typed(action, cause):
    original = order("    Draft: StringBuilder\n" + rule("true", action, name="Hard"), "target rules")
    with pytest.raises(CheckError, match=f'rule "Hard".*{cause}'):
        saved(original)
    (advice,) = ruleset_errors(check(original.rulesets[0], None))
    assert (advice.place.rule, cause in advice.message) == ("Hard", True)


def test_an_import_is_asked_for_the_numbers_that_a_function_uses():
    def imported(action):
        header = 'format 2\nruleset "T"\n    target rules\n    arithmetic wf\n'
        return read_bytes((header + rule("true", action)).encode(), "t.ruleset")

    with pytest.raises(CheckError, match="Which type of number is Total"):
        saved(imported("Fee = IF(Vip, Total * 2, 0)"))
    assert export_text(imported("Fee = IF(Vip, 1, 2)")) == ["true => Fee = new int[] {2, 1}[(int)Vip]"]


def test_a_long_test_is_not_written_again_for_each_step_of_its_branches():
    test, then = "VALUE(LEFT(S, 2)) > 10", "ROUNDUP(VALUE(LEFT(S, 3)) * P, 2)"
    parts = order(rule(test, f"X = {then}", "X = ROUNDUP(P / B, 0)"))
    whole = order(rule("true", f"X = IF({test}, {then}, IF(B > 2, ROUNDUP(P / B, 0), 0))"))
    data = document_bytes(whole, ".rules")
    assert data.count(b"<") < 1.2 * document_bytes(parts, ".rules").count(b"<") < 4000
    rules, export = engine.load(whole), engine.load(as_plain_wf(data))
    for text, divisor in product(["123x", "09x", "12x", "x"], [0, 3]):
        facts = random_case(0)[2][0] | {"S": text, "B": divisor}
        assert result_of(export, facts)[0] == result_of(rules, facts)[0]
