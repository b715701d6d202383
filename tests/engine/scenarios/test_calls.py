"""Stand-ins by arguments and with effects, and expectations on calls."""

import pickle
from dataclasses import replace

import pytest

from engine.analysis.proposals import propose_scenarios
from engine.assistance.refactoring import with_new_name
from engine.assistance.repeated_calls import repeated_calls
from engine.assistance.search import occurrences
from engine.assistance.symbols import Symbol
from engine.batch.recipes import Recipe
from engine.debugging.explaining.why import why_value
from engine.debugging.recording.recorders import record, try_condition
from engine.debugging.recording.stand_ins import answered, missing_methods
from engine.execution.loading import RuleSource
from engine.language.syntax.calls import expected_calls
from engine.model.documents import Scenario
from engine.model.errors import RuleError
from engine.scenarios.generating import expectations_from_run, scenario_from_recording
from engine.scenarios.running import ScenarioRunner
from engine.scenarios.table import ScenarioTable
from tests.dotnet import compiled
from tests.support import checked, document, rule

SHOP = rule('this.Rate(Region, "a=b") > 5', 'this.Log("high", 2)', "this.Charge(Amount)", "Seen = Total + 0")
SHOP += rule("Amount > 100", 'this.Log("large", 1)', name="S") + 'condition "Known" = this.Knows(Region)\n'
SCENARIO = """scenario "EU"
    given {"Region": "EU", "Amount": 20, "Total": 0}
    answer Rate = 1
    answer Rate("EU", "a=b") = 9
    answer Log = null
    answer Charge sets Total = argument 1
    answer Charge(7) sets Total = 70
    answer Knows("EU") = true
    expect called Log("high", any) once
"""
RULES = checked(SHOP + SCENARIO)
(EU,) = RULES.ruleset.scenarios


def verdict(*expected, rules=RULES, scenario=EU, **changes):
    return ScenarioRunner(rules).verdict(replace(scenario, expectations=expected, **changes))


@pytest.mark.parametrize(("region", "amount", "total"), [("EU", 20, 20), ("EU", 7.0, 70), ("US", 20, 0)])
def test_answers_and_effects_go_by_arguments(region, amount, total):
    given = f'{{"Region": "{region}", "Amount": {amount}, "Total": 0, "Seen": 0}}'
    assert verdict(f"Total == {total}", f"Seen == {total}", given=given).complaints == []


def test_the_record_shows_an_effect_at_its_action():
    timeline = record(RULES, {"Region": "EU", "Amount": 20, "Total": 0}, answers=EU.answers)
    assert [(each.new, each.action) for each in timeline.steps[0].log if each.path == ("Total",)] == [(20, 2)]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (('Rate("US", any)', "1"), 'no answer for Rate("EU", "a=b")'),
        (('Rate("EU")', "1"), "call Rate with 2 arguments, and not 1"),
        (("Rate(EU, any)", "1"), "cannot be read"),
        (("Rate sets Totl", "1"), "Did you mean Total?"),
        (("Rate sets Total", '"x"'), "does not fit"),
        (("Rate", "argument 3"), "names argument 3"),
    ],
)
def test_a_stand_in_that_does_not_fit_is_named(answer, words):
    assert words in verdict("true", answers=(answer,)).error


def test_why_names_the_stand_in_that_set_a_value():
    timeline = record(RULES, {"Region": "EU", "Amount": 20, "Total": 0}, answers=EU.answers)
    words = [each.words for each in why_value(timeline, ("Total",), 2).children]
    assert words[:2] == ["the stand-in for Charge", "Amount is 20, as at the start"]


def test_named_conditions_have_stand_ins():
    assert "Knows" in [each.name for each in missing_methods(RULES)]
    assert try_condition(answered(RULES, EU.answers), 0, {"Region": "EU"})
    with pytest.raises(RuleError, match="no answer for Knows"):
        try_condition(answered(RULES, EU.answers), 0, {"Region": "US"})


def test_a_batch_takes_its_stand_ins_to_another_process():
    recipe = pickle.loads(pickle.dumps(Recipe(document(SHOP + SCENARIO), answers=EU.answers)))
    assert recipe.rules.run({"Region": "EU", "Amount": 7, "Total": 0}).facts["Seen"] == 70


@pytest.mark.parametrize(
    ("expected", "complaint", "accepted"),
    [
        (
            'called Log("low", any)',
            'Expected a call of Log("low", any), but it was called only with ("high", 2).',
            'called Log("high", any)',
        ),
        ("called Log 2 times", 'Expected 2 calls of Log, but it was called once with ("high", 2).', "called Log once"),
        (
            "not called Charge  # why",
            "Expected no call of Charge, but it was called once with (20).",
            "called Charge once  # why",
        ),
    ],
)
def test_a_failure_reads_plainly_and_can_be_accepted(expected, complaint, accepted):
    assert verdict(expected).complaints == [complaint]
    assert expectations_from_run(ScenarioRunner(RULES), EU, expected=(expected,)) == (accepted,)


def test_a_misspelt_method_never_passes_as_not_called():
    assert "Did you mean Charge?" in verdict("not called Charg").complaints[0]
    assert verdict("not called Log(2)").status == "error"


@pytest.mark.parametrize("text", ["called == 1", "not called", "called and Due", "called in (1, 2)", "called"])
def test_a_member_may_be_named_called(text):
    assert expected_calls(text) is None


def test_a_run_and_its_record_propose_the_same_calls():
    runner, timeline = (
        ScenarioRunner(RULES),
        record(RULES, {"Region": "EU", "Amount": 20, "Total": 0}, answers=EU.answers),
    )
    calls = {"called Log once", 'called Log("high", 2)', "called Charge once", "called Charge(20)"}
    for each in (expectations_from_run(runner, EU), scenario_from_recording(runner, timeline).expectations):
        assert {*filter(expected_calls, each)} == calls


def test_the_grid_has_a_column_for_calls():
    table = ScenarioTable(RULES, [EU])
    (column,) = (each for each in table.columns if each.heading == "Expected calls")
    assert (table.text(EU, column), table.status(EU, column, verdict(*EU.expectations))) == (*EU.expectations, "passed")


@pytest.mark.parametrize(("old", "new"), [("Total", "Sum"), ("Bureau", "Agency")])
def test_a_renamed_member_is_followed(old, new):
    scenario = """scenario "A"
    given {"Bureau": {}, "Total": 0}
    answer Bureau.Ask("Total") = null
    answer Add sets Total = 3
    expect called Bureau.Ask("Total") once
    expect Total == 3
"""
    before = checked(rule("Total == 0", 'Bureau.Ask("Total")', "this.Add()") + scenario)
    symbol = Symbol("member", old, before.root.name)
    renamed = with_new_name(before, symbol, new, occurrences(before, symbol))
    after = RuleSource().check(renamed)
    assert new in after.root.members
    assert ScenarioRunner(after).verdict(renamed.scenarios[0]).complaints == []


def test_proposed_scenarios_bring_the_stand_ins_that_they_need():
    proposed = propose_scenarios(ScenarioRunner(RULES), ())
    assert proposed.unreached == 0
    assert all(each.name.endswith("(guessed)") for each in proposed.scenarios)
    assert ('Rate(any, "a=b")', "6") in proposed.scenarios[0].answers
    assert ScenarioRunner(RULES).run(proposed.scenarios).passed == len(proposed.scenarios)


def test_a_term_never_swallows_the_earlier_calls_of_a_chain():
    rules = checked(rule("true", 'Text.Put("a").Put("b")', 'Text.Put("c").Put("d")'))
    (call,) = repeated_calls(rules)
    assert [each.text(each.span) for each in call.sites] == ['Text.Put("a")', 'Text.Put("c")']


@pytest.mark.parametrize(("code", "total"), [("A", 14), ("B", -1)])
def test_a_stand_in_sets_an_out_argument(code, total):
    rules = checked(rule("this.TryPrice(Code, out Price)", "Total = Price * 2") + "    else Total = -1\n")
    answers = ("TryPrice", "false"), ('TryPrice("A", any)', "true"), ('TryPrice("A", any) sets argument 2', "7")
    scenario = Scenario("", f'{{"Code": "{code}", "Price": 0}}', answers=answers)
    assert verdict(f"Total == {total}", rules=rules, scenario=scenario).complaints == []


class Till:
    Amount: int = 0

    def Log(self, text: str, level: int) -> None:
        pass


def real_till():
    pytest.importorskip("pythonnet")
    code = "namespace Shop { public class Till { public int Amount; public void Log(string text, int level) { } } }"
    return {"host": f"{compiled(code, 'Tills')}:Shop.Till"}


@pytest.mark.parametrize("types", [lambda: {"schema": Till}, pytest.param(real_till, marks=pytest.mark.slow)])
def test_the_calls_of_a_host_are_seen(types):
    source = RuleSource(document(rule("Amount > 1", 'this.Log("high", Amount)')), **types())
    runner = ScenarioRunner(source.check(source.ruleset()), source)
    assert expectations_from_run(runner, Scenario("", '{"Amount": 3}')) == ("called Log once", 'called Log("high", 3)')
    assert expectations_from_run(runner, Scenario("", '{"Amount": 0}')) == ("not called Log",)
