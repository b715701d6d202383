"""The compiled agenda, with its look-ups and resumed first turns, against WF's algorithm written plainly."""

import operator
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from tests.support import load, rule

FIELDS = "ABCD"
COMPARISONS = {"==": operator.eq, "<": operator.lt}
LIMIT = 200
DECLARED = "fact F\n" + "".join(f"    {name}: int\n" for name in FIELDS)


@dataclass
class Spec:
    tests: list
    then: list
    otherwise: list
    halts: bool
    once: bool

    def text(self, name):
        then = [f"{field} = {value}" for field, value in self.then] + ["Halt"] * self.halts
        text = rule(" and ".join(f"{field} {symbol} {value}" for field, symbol, value in self.tests), *then, name=name)
        otherwise = "".join(f"    else {field} = {value}\n" for field, value in self.otherwise)
        return text.replace("\n", "\n    once\n", self.once) + otherwise


def rarely(strategy, usual):
    return st.integers(0, 9).flatmap(lambda roll: strategy if roll == 9 else st.just(usual))


values = st.integers(0, 2)
stores = st.tuples(st.sampled_from("ABCCDDDD"), values)
tests = st.tuples(st.sampled_from(FIELDS), st.sampled_from(list(COMPARISONS)), values)
# Most rules start with the same two equality tests, so that runs of them are indexed.
keyed = st.tuples(values, values).map(lambda pair: [("A", "==", pair[0]), ("B", "==", pair[1])])
conditions = st.builds(
    operator.add, st.one_of(keyed, keyed, keyed, st.lists(tests, min_size=1, max_size=1)), st.lists(tests, max_size=1)
)
specs = st.builds(
    Spec,
    conditions,
    st.lists(stores, max_size=2),
    rarely(st.lists(stores, max_size=1), []),
    rarely(st.booleans(), False),
    st.booleans(),
)


def plainly(rules, facts, chaining):
    """Gives the evaluations and whether the run halted, or the kind of its error."""
    pending, acted, evaluations = set(range(len(rules))), set(), []
    while pending:
        pending.remove(index := min(pending))
        spec = rules[index]
        if len(evaluations) == LIMIT:
            return "Loop"
        try:
            result = all(COMPARISONS[symbol](facts[field], value) for field, symbol, value in spec.tests)
        except KeyError:
            return "MissingValue"
        evaluations.append((f"R{index:02}", result))
        facts.update(actions := spec.then if result else spec.otherwise)
        if result and spec.halts:
            return evaluations, True
        if actions and spec.once:
            acted.add(index)
        written = {field for field, _ in actions if chaining}
        pending |= {i for i, each in enumerate(rules) if written & {test[0] for test in each.tests}} - acted
    return evaluations, False


@pytest.mark.slow
@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(specs, min_size=8, max_size=45), st.booleans(), st.randoms())
def test_compiled_agenda_matches_the_plain_one(rules, chaining, random):
    body = DECLARED + "\n".join(spec.text(f"R{index:02}") for index, spec in enumerate(rules))
    compiled = load(body, f"this F\n    limit {LIMIT}\n    mode {'chaining' if chaining else 'sequential'}")
    for number in range(12):
        start = {name: random.randrange(3) for name in FIELDS if number < 9 or name != FIELDS[number - 9]}
        expected = plainly(rules, expected_facts := dict(start), chaining)
        for trace in (False, True):
            try:
                result = compiled.run(dict(start), trace=trace)
            except engine.RunError as error:
                assert error.kind == expected or (expected == "Loop" and error.kind == "MissingValue")
            else:
                assert (result.facts, result.halted) == (expected_facts, expected[1])
                assert result.evaluations == (expected[0] if trace else None)


def test_a_rule_that_changes_the_key_of_a_look_up_lets_its_neighbours_see_the_change():
    steps = "".join(rule(f"A == {at}", f"A = {at + 1}", name=f"R{at}") for at in range(5))
    assert load(DECLARED + steps, "this F\n    mode sequential").run({"A": 0}).facts["A"] == 5


PING_PONG = rule("Price > 0", "Shipping = Shipping + 1", name="Ship") + rule("Shipping > 0", "Price = 1", name="Tax")


def test_a_loop_names_its_rules_and_members():
    with pytest.raises(engine.RunError) as failure:
        load(PING_PONG + rule("Other > 0", "Flag = true", name="Bystander")).run(
            {"Price": 1, "Shipping": 0, "Other": 1}
        )
    assert failure.value.kind == "Loop"
    assert '65,536 evaluations: "Ship" and "Tax" keep waking each other through Price and Shipping' in str(
        failure.value
    )


@pytest.mark.parametrize("trace", [False, True])
def test_the_limit_in_the_header_is_exact(trace):
    counting = rule("N < 9", "N = N + 1")
    assert load(counting, "limit 10").run({"N": 0}, trace=trace).facts == {"N": 9}
    with pytest.raises(engine.RunError, match="limit of 9 evaluations"):
        load(counting, "limit 9").run({"N": 0}, trace=trace)


def test_a_large_input_earns_a_larger_budget():
    rules = load(rule("I < Prices.Count", "Total = Total + Prices[I]", "I = I + 1"))
    assert rules.run({"I": 0, "Total": 0, "Prices": [2] * 100_000}).facts["Total"] == 200_000


def test_a_loop_that_grows_a_list_still_ends():
    with pytest.raises(engine.RunError, match="waking itself through N"):
        load(rule("N > 0", 'Notes.Add("again")', "N = 1")).run({"N": 1, "Notes": []})


def test_a_run_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(engine.RunError, match="cancelled"):
        load(PING_PONG, "limit 1000000000").run({"Price": 1, "Shipping": 0}, cancel=cancel)


def test_threads_can_share_loaded_rules():
    rules = load(rule("N < Goal", "N = N + 1", "Sum = Sum + N"))
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda goal: rules.run({"N": 0, "Sum": 0, "Goal": goal}).facts["Sum"], range(1000, 1040))
    assert list(sums) == [goal * (goal + 1) // 2 for goal in range(1000, 1040)]


def test_a_chain_of_many_terms_runs():
    rules = load(rule(" or ".join(f"Code == {each}" for each in range(5000)), "Found = true"))
    assert rules.run({"Code": 4999}).facts["Found"] is True


@pytest.mark.parametrize("nesting", ["Math.Abs({})", "({} + 1)", "Nums[{}]", "-({})"])
def test_the_deepest_expression_that_parses_also_runs(nesting):
    value = "A"
    for _ in range(124):
        value = nesting.format(value)
    rules = load("fact F\n    A: int\n    B: int\n    Nums: list of int\n" + rule("true", f"B = {value}"), "this F")
    assert rules.run({"A": 0, "Nums": [0]}).facts["B"] == (124 if "+" in nesting else 0)
