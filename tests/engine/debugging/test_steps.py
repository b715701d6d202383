import threading
from dataclasses import dataclass

import pytest

import engine
from engine.debugging.changes import FactChange
from engine.debugging.explaining.inspection import actions_in, condition_in
from engine.debugging.explaining.replay import Watch
from engine.debugging.recording.coverage import CoverageRunner
from engine.debugging.recording.recorders import record, recorder_for
from engine.debugging.recording.stand_ins import missing_methods
from engine.facts.blank import blank_facts
from engine.formats.files import read_bytes, read_document
from engine.language.checking.rulesets import check
from engine.language.syntax.printer import Printer
from tests.engine.debugging.looking import INFERENCE, run, state, verdicts, why
from tests.engine.debugging.samples import Account
from tests.support import CORPUS, checked, conformance_cases, conformance_schema, infer, load, rule

COUNTING = "fact this\n    N: int\n" + rule("N < 3000", "N = N + 1")


def test_each_clause_has_its_verdict_its_values_and_its_place():
    text = "A > 1 and (B + 1 == 3 or not (C < 0)) and A / B > 9 and C == 0"
    timeline = run(rule(text), '{"A": 4, "B": 2, "C": 0}')
    assert verdicts(timeline, 1) == [
        ("A > 1", "true", {"A": "4"}),
        ("B + 1 == 3", "true", {"B + 1": "3", "B": "2"}),
        ("(C < 0)", "skipped", {}),
        ("A / B > 9", "false", {"A / B": "2", "A": "4", "B": "2"}),
        ("C == 0", "skipped", {}),
    ]
    assert all(text[slice(*each.span)] == each.text for each in condition_in(timeline, 1).clauses())


def test_an_error_is_a_verdict_of_its_own():
    timeline = run(rule("A > 0 and A / B > 1 and A > 2"), '{"A": 4, "B": 0}')
    assert [each[1:] for each in verdicts(timeline, 1)] == [
        ("true", {"A": "4"}),
        ("error", {"A": "4", "B": "0"}),
        ("skipped", {}),
    ]


@pytest.mark.slow
def test_the_spans_of_an_imported_rule_count_its_printed_text():
    case = next(
        each
        for each in conformance_cases()
        if " && " in each["rules"][0]["condition"] or " and " in each["rules"][0]["condition"].lower()
    )
    result = check(read_bytes(case["rules_xml"].encode(), "case.rules").rulesets[0], conformance_schema())
    timeline = record(result, case["runs"][0]["facts"])
    for number, step in enumerate(timeline.steps, 1):
        text = Printer(result.ruleset).text(result.ruleset.rules[step.rule].condition)
        assert [text[slice(*each.span)] for each in condition_in(timeline, number).clauses()] == [
            each.text for each in condition_in(timeline, number).clauses()
        ]


def test_one_can_step_into_each_action():
    timeline = run(
        rule("true", "A = A + 1", "Notes.Add(A)", "A = A * 2", "B = 1 / Zero", "A = 0"),
        '{"A": 1, "Zero": 0, "Notes": []}',
    )
    actions = actions_in(timeline, 1)
    assert [(each.words, each.state) for each in actions] == [
        ("1 → 2", "done"),
        ("", "done"),
        ("2 → 4", "done"),
        ("", "error"),
        ("", "skipped"),
    ]
    assert [(f["A"], f["Notes"]) for f in (timeline.facts_at(1, each) for each in range(4))] == [
        (1, []),
        (2, []),
        (2, [2]),
        (4, [2]),
    ]
    assert timeline.steps[0].changes[0] == FactChange(("A",), 1, 4)


def test_in_inference_mode_controls_run_last_and_own_their_changes():
    body = "fact A\n    N: int\nfact B\n    N: int\n"
    body += rule("A.N == 1", "Assert(new B(N: 1))", "Assert(new B(N: A.N))", "A.N = 2", "Retract(A)")
    timeline = run(body, '{"A": {"N": 1}}', INFERENCE)
    assert [(each.text, [c.path for c in each.changes]) for each in actions_in(timeline, 1)] == [
        ("A.N = 2", [("A 1", "N")]),
        ("Assert(new B(N: 1))", [("B 1",)]),
        ("Assert(new B(N: A.N))", [("B 2",)]),
        ("Retract(A)", [("A 1",)]),
    ]
    assert [[*timeline.facts_at(1, each)] for each in (1, 2, 4)] == [["A 1"], ["A 1", "B 1"], ["B 1", "B 2"]]
    assert verdicts(timeline, 1) == [("A.N == 1", "true", {"A.N": "1"})]


def test_a_change_through_one_path_shows_on_every_path_in_the_same_step():
    body = "fact Line\n    N: int\nfact this\n    Lines: list of Line\n    Now: Line?\n"
    timeline = run(
        body + rule("true", "Now = Lines[1]", "Now.N = 5", name="A") + rule("true", name="B"),
        '{"Lines": [{"N": 1}, {"N": 2}]}',
    )
    assert {each.path for each in actions_in(timeline, 1)[1].changes} == {("Lines", 1, "N"), ("Now", "N")}
    assert not timeline.steps[1].changes


@pytest.mark.parametrize(
    ("action", "exact", "result"),
    [("N = N + 1", 2**31, -(2**31)), ("Big = Big * Big", 2**80, 0), ("N = sum(N for x in Two)", 2**32 - 2, -2)],
)
def test_a_step_in_which_a_whole_number_wrapped_is_marked(action, exact, result):
    body = "fact this\n    N: int\n    Big: long\n    Two: list of int\n" + rule("true", action, name="A")
    timeline = run(
        body + rule("true", "N = 2000000000 - 1", name="B"),
        f'{{"N": {2**31 - 1}, "Big": {2**40}, "Two": [1, 2]}}',
        "arithmetic wf",
    )
    assert [each.wrapped for each in timeline.steps] == [True, False]
    assert [(each.exact, each.result) for each in actions_in(timeline, 1)[0].wraps] == [(exact, result)]


@pytest.mark.parametrize(
    ("header", "body", "facts"),
    [
        ("", COUNTING, '{"N": 0}'),
        (INFERENCE, "fact A\n    N: int\n" + rule("A.N < 3000", "A.N = A.N + 1", "Update(A)"), '{"A": {"N": 0}}'),
    ],
)
def test_a_cancelled_recording_keeps_its_steps_and_has_reported_progress(header, body, facts):
    cancel, reports = threading.Event(), []
    timeline = run(
        body, facts, header, cancel=cancel, progress=lambda count: (reports.append(count), count > 500 and cancel.set())
    )
    assert (reports, len(timeline.steps), timeline.was_cancelled, timeline.error) == ([256, 512], 513, True, None)
    assert "513" in state(timeline, 513)
    assert len(timeline.agenda_at(513)) == 1


@pytest.mark.parametrize("owner", ["", "Account."])
def test_looking_at_a_run_never_calls_the_host_again(owner):
    body = rule(f"{owner}Score(7) > 600", f"{owner}Limit = {owner}Score(2)", name="Yes") + rule(
        f"{owner}Score(1) > 600", name="No"
    )
    account, untraced = Account(), Account()
    rules = infer(body, host=[Account]) if owner else load(body, schema=Account)
    given = [account] if owner else account
    timeline = recorder_for(rules, given).record(given)
    rules.run([untraced] if owner else untraced)
    assert verdicts(timeline, 1 if owner else 2) == [(f"{owner}Score(7) > 600", "true", {f"{owner}Score(7)": "700"})]
    assert f"    {owner}Score(1) is 100" in why(timeline, "No")
    with pytest.raises(engine.RuleError, match="Score cannot be watched"):
        Watch(timeline.checked, f"{owner}Score(3)")
    assert account == untraced


SCORING = rule("Customer.Score(Region) > 600", "Rate = 2", 'Log("approved", Rate)', name="Approve")


def test_methods_that_no_host_supplies_are_listed_with_their_types():
    needs = missing_methods(checked(SCORING))
    assert {each.name: (str(each.type), each.blank) for each in needs} == {
        "Customer.Score": ("decimal", "0"),
        "Log": ("nothing", "null"),
    }


def test_stand_ins_answer_and_their_calls_are_listed():
    answers, facts = (("Customer.Score", "700"), ("Log", "null")), '{"Customer": {}, "Region": "EU"}'
    timeline = run(SCORING, facts, answers=answers)
    assert [(each.name, each.arguments, each.result, each.action) for each in timeline.calls_in(1)] == [
        ("Customer.Score", ("EU",), 700, 0),
        ("Log", ("approved", 2), None, 2),
    ]
    outcome = CoverageRunner(checked(SCORING), answers).run({"Customer": {}, "Region": "EU"})
    assert (outcome.result.facts["Rate"], outcome.branches) == (2, {(0, True): 1})
    assert run(SCORING, facts, answers=answers[:1]).error.kind == "MissingMethod"


@pytest.mark.parametrize(("answer", "problem"), [('"high"', "does not fit"), ("7,", "cannot be read")])
def test_an_answer_that_cannot_be_used_is_refused_by_name(answer, problem):
    with pytest.raises(engine.FactError, match=f"answer for Customer.Score {problem}"):
        run(SCORING, '{"Customer": {}}', answers=[("Customer.Score", answer)])


@pytest.mark.skipif(not CORPUS.exists(), reason="no corpus")
def test_a_published_sample_runs_on_a_stand_in():
    file = next(CORPUS.glob("wf/ilovejs*/AdvancedPolicy-CS/DiscountPolicyWorkflow.rules"))
    result = check(read_document(file).rulesets[0])
    facts = {"orderValue": 60000, "customerType": "Residential", "discount": 0, "calculatedTotal": 0}
    timeline = record(result, facts, answers=[(each.name, each.blank) for each in missing_methods(result)])
    assert (timeline.error, timeline.calls[-1].name, timeline.calls[-1].arguments) == (
        None,
        "CalculateTotal",
        (60000, 15),
    )


@pytest.mark.skipif(not CORPUS.exists(), reason="no corpus")
def test_a_published_sample_with_constructors_and_operators_runs_on_blank_answers():
    result = check(read_document(next(CORPUS.glob("wf/ilovejs*/OrderProcessingPolicy-CS/Workflow.rules"))).rulesets[0])
    timeline = record(
        result, blank_facts(result.root), answers=[(each.name, each.blank) for each in missing_methods(result)]
    )
    assert timeline.error is None
    assert "OrderErrorCollection.AddError" in {each.name for each in timeline.calls}


@dataclass
class Basket:
    Prices: list[int]

    @property
    def Total(self) -> int:
        return sum(self.Prices)


def test_a_computed_member_changes_in_the_step_that_changed_its_inputs():
    basket, rules = Basket([1]), load(rule("true", "Prices.Add(2)", name="A") + rule("true", name="B"), schema=Basket)
    assert recorder_for(rules, basket).record(basket).facts_at(1) == {"Prices": [1, 2], "Total": 3}
