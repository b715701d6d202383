from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from composer.document.priorities import HIGHEST, LOWEST, moved, moved_in_file
from engine.language.ordering import firing_order
from engine.model.documents import Clause, Rule


def rules_with(**priorities):
    return tuple(Rule(name, Clause(), priority=priority) for name, priority in priorities.items())


def priorities(rules):
    return [each.priority for each in rules]


def test_the_moved_rule_lands_midway():
    assert priorities(moved(rules_with(a=100, b=50, c=10), 2, 1)) == [100, 50, 75]


def test_a_move_to_either_end_leaves_a_gap():
    assert priorities(moved(rules_with(a=100, b=50), 1, 0)) == [100, 110]
    assert priorities(moved(rules_with(a=100, b=50), 0, 1)) == [40, 50]


def test_the_order_of_names_is_used_where_there_is_no_room():
    assert priorities(moved(rules_with(a=2, z=1, m=0), 2, 1)) == [2, 1, 1]


def fewest_changes(rules, order):
    """By trying every set of rules to leave alone, giving each other rule the highest priority that it can have."""

    def is_possible(fixed):
        previous = None
        for index in order:
            ceiling = HIGHEST if previous is None else previous[0] - (previous[1] > rules[index].name)
            priority = rules[index].priority if index in fixed else ceiling
            if not LOWEST <= priority <= ceiling:
                return False
            previous = priority, rules[index].name
        return True

    sizes = range(len(rules), -1, -1)
    return next(len(rules) - size for size in sizes if any(map(is_possible, combinations(order, size))))


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.integers(-2, 3) | st.sampled_from([LOWEST, LOWEST + 1, HIGHEST - 1, HIGHEST]), min_size=1, max_size=7),
    st.data(),
)
def test_any_move_gives_the_wanted_order_with_the_fewest_changes(numbers, data):
    rules = rules_with(**dict(zip("abcdefg", numbers, strict=False)))
    index, place = (data.draw(st.integers(0, len(rules) - 1)) for _ in range(2))
    wanted = [each for each in firing_order(rules) if each != index]
    wanted.insert(place, index)
    result = moved(rules, index, place)
    assert firing_order(result) == wanted
    assert all(LOWEST <= each <= HIGHEST for each in priorities(result))
    assert sum(new != old for new, old in zip(result, rules, strict=True)) == fewest_changes(rules, wanted)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.integers(-1, 2) | st.sampled_from([LOWEST, HIGHEST]), min_size=1, max_size=7), st.data())
def test_in_inference_mode_any_move_changes_only_the_moved_rule(numbers, data):
    rules = rules_with(**dict(zip("abcdefg", numbers, strict=False)))
    index, place = (data.draw(st.integers(0, len(rules) - 1)) for _ in range(2))
    others = [rules[each] for each in firing_order(rules, "inference") if each != index]
    result, new_index = moved_in_file(rules, index, place)
    assert result[new_index].name == rules[index].name
    assert LOWEST <= result[new_index].priority <= HIGHEST
    expected = [*others[:place], result[new_index], *others[place:]]
    assert [result[each] for each in firing_order(result, "inference")] == expected
