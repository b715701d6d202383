from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from composer.document.edits import HIGHEST, LOWEST, with_rules_moved
from engine.language.ordering import firing_order
from engine.model.documents import Clause, Rule


def rules_with(**priorities):
    return tuple(Rule(name, Clause(), priority=priority) for name, priority in priorities.items())


def priorities(rules):
    return [each.priority for each in rules]


def test_the_moved_rule_lands_midway():
    assert priorities(with_rules_moved(rules_with(a=100, b=50, c=10), {2}, 1, "chaining")[0]) == [100, 50, 75]


def test_a_move_to_either_end_leaves_a_gap():
    assert priorities(with_rules_moved(rules_with(a=100, b=50), {1}, 0, "chaining")[0]) == [100, 110]
    assert priorities(with_rules_moved(rules_with(a=100, b=50), {0}, 1, "chaining")[0]) == [40, 50]


def test_the_order_of_names_is_used_where_there_is_no_room():
    assert priorities(with_rules_moved(rules_with(a=2, z=1, m=0), {2}, 1, "chaining")[0]) == [2, 1, 1]


def fewest_changes(rules, order, by_name):
    """By trying every set of rules to leave alone, giving each other rule the highest priority that it can have."""

    def is_possible(fixed):
        previous = None
        for index in order:
            ceiling = HIGHEST if previous is None else previous[0] - (by_name and previous[1] > rules[index].name)
            priority = rules[index].priority if index in fixed else ceiling
            if not LOWEST <= priority <= ceiling:
                return False
            previous = priority, rules[index].name
        return True

    sizes = range(len(rules), -1, -1)
    return next(len(rules) - size for size in sizes if any(map(is_possible, combinations(order, size))))


def test_several_rules_are_spread_over_the_room():
    assert priorities(with_rules_moved(rules_with(a=100, b=70, c=60, d=50, e=2, f=1), {4, 5}, 1, "chaining")[0])[
        4:
    ] == [90, 80]


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(
    st.lists(st.integers(-2, 3) | st.sampled_from([LOWEST, LOWEST + 1, HIGHEST - 1, HIGHEST]), min_size=1, max_size=7),
    st.sampled_from(["chaining", "inference"]),
    st.data(),
)
def test_any_move_gives_the_wanted_order_with_the_fewest_changes(numbers, mode, data):
    rules = rules_with(**dict(zip("abcdefg", numbers, strict=False)))
    chosen = data.draw(st.sets(st.integers(0, len(rules) - 1), min_size=1))
    place = data.draw(st.integers(0, len(rules) - len(chosen)))
    wanted = [each for each in firing_order(rules, mode) if each not in chosen]
    wanted[place:place] = [each for each in firing_order(rules, mode) if each in chosen]
    result, indexes = with_rules_moved(rules, chosen, place, mode)
    assert [result[each].name for each in firing_order(result, mode)] == [rules[each].name for each in wanted]
    assert [result[each].name for each in indexes] == [each.name for each in rules]
    assert all(LOWEST <= each <= HIGHEST for each in priorities(result))
    changed = {at for at, old in enumerate(rules) if result[indexes[at]] != old}
    assert len(changed) == fewest_changes(rules, wanted, by_name=mode == "chaining")
    assert mode == "chaining" or len(chosen) > 1 or changed <= chosen
