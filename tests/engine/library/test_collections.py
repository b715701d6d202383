from decimal import Decimal

import pytest

from engine.library.boxes import unboxed
from engine.library.members import lookup
from engine.model import types as t
from engine.model.errors import RunError
from tests.engine.library.calling import converted, named

LINE = t.FactType("Line")
LINES = t.ListType(LINE)
RATES = named("Dictionary<string,decimal>")
NUMBERS = named("List<int>")
WALK = named("IEnumerator")


def use(type_, target, name, *arguments):
    member = lookup.instance_members(type_)[name]
    if isinstance(member, t.Property):
        return member.get(target)
    (function,) = (each for each in member if len(each.parameters) == len(arguments))
    return function.call(target, *arguments)


def failure(call, *arguments):
    with pytest.raises(RunError) as raised:
        call(*arguments)
    return raised.value.kind


def walked(type_, collection):
    enumerator = use(type_, collection, "GetEnumerator")
    items = []
    while use(WALK, enumerator, "MoveNext"):
        items.append(unboxed(use(WALK, enumerator, "Current")))
    return items


@pytest.mark.parametrize("type_", [LINES, named("List<object>"), named("ArrayList"), named("Collection<object>")])
def test_facts_are_found_by_reference(type_):
    first, twin, stranger = ({"Qty": 1} for _ in range(3))
    as_item = (lambda fact: fact) if type_ is LINES else (lambda fact: converted(fact, LINE))
    items = [first]
    use(type_, items, "Add", as_item(twin))
    assert items[1] is twin
    assert use(type_, items, "IndexOf", as_item(twin)) == 1
    assert not use(type_, items, "Contains", as_item(stranger))
    use(type_, items, "Remove", as_item(twin))
    assert [id(each) for each in items] == [id(first)]


def test_a_list_of_objects_may_hold_boxed_and_plain_items():
    day = named("DayOfWeek")
    items = [True, converted(1, t.LONG), 1, "Monday"]
    assert use(named("List<object>"), items, "IndexOf", converted(1, t.INT)) == 2
    assert use(named("List<object>"), items, "IndexOf", converted("Monday", day)) == 3


@pytest.mark.parametrize(("type_", "kind"), [(NUMBERS, "ArgumentOutOfRange"), (named("int[]"), "IndexOutOfRange")])
@pytest.mark.parametrize("index", [-1, 1])
def test_an_index_outside_the_items_fails(type_, kind, index):
    indexer, items = lookup.indexer(type_), [5]
    indexer.set(items, 0, 6)
    assert indexer.get(items, 0) == 6
    assert failure(indexer.get, items, index) == failure(indexer.set, items, index, 0) == kind


def test_facts_cannot_be_sorted():
    assert failure(use, LINES, [{}, {}], "Sort") == "InvalidOperation"


def test_null_sorts_first():
    items = [2, None, 1]
    use(t.ListType(t.Nullable(t.INT)), items, "Sort")
    assert items == [None, 1, 2]


def test_a_list_cannot_grow_without_limit():
    items = [0] * 5_000_001
    assert failure(use, NUMBERS, items, "AddRange", items) == "OutOfMemory"
    assert len(items) == 5_000_001


def test_a_dictionary_adds_finds_and_removes():
    rates, found = {"eu": Decimal("0.20")}, t.Ref(Decimal(9))
    keys = use(RATES, rates, "Keys")
    use(RATES, rates, "Add", "uk", Decimal(2))
    assert use(named("KeyCollection<string,decimal>"), keys, "Count") == 2
    assert use(RATES, rates, "ContainsValue", Decimal("0.2"))
    assert (use(RATES, rates, "TryGetValue", "us", found), found.value) == (False, 0)
    assert [use(RATES, rates, "Remove", "eu") for _ in range(2)] == [True, False]
    assert failure(use, RATES, rates, "Add", "uk", Decimal(3)) == "Argument"
    assert failure(lookup.indexer(RATES).get, rates, "eu") == "KeyNotFound"
    assert failure(lookup.indexer(RATES).get, rates, None) == "ArgumentNull"
    assert failure(use, named("ICollection<string>"), keys, "Add", "us") == "NotSupported"
    assert rates == {"uk": 2}


@pytest.mark.parametrize(
    ("name", "collection", "expected"),
    [
        ("List<int>", [3, 1], [3, 1]),
        ("int[]", [3, 1], [3, 1]),
        ("ArrayList", [], []),
        ("IEnumerable<int>", range(2), [0, 1]),
        ("Dictionary<string,int>", {"a": 1}, [("a", 1)]),
        ("ValueCollection<string,int>", {"a": 1}.values(), [1]),
        ("string", "a😀", ["a", "\ud83d", "\ude00"]),
    ],
)
def test_an_enumerator_gives_each_item(name, collection, expected):
    assert walked(named(name), collection) == expected


def test_current_outside_the_walk_is_a_default_if_typed_and_else_a_failure():
    enumerator = use(NUMBERS, [7], "GetEnumerator")
    for _ in range(2):
        assert use(named("IEnumerator<int>"), enumerator, "Current") == 0
        assert failure(use, WALK, enumerator, "Current") == "InvalidOperation"
        while use(WALK, enumerator, "MoveNext"):
            assert use(named("IEnumerator<int>"), enumerator, "Current") == 7
    use(WALK, enumerator, "Reset")
    assert use(WALK, enumerator, "MoveNext")


@pytest.mark.parametrize("size", [3, 1000])
@pytest.mark.parametrize("change", [list.pop, list.reverse, lambda items: items.append({})])
def test_changing_a_list_ends_its_walk(size, change):
    items = [{} for _ in range(size)]
    enumerator = use(LINES, items, "GetEnumerator")
    change(items)
    assert failure(lambda: [use(WALK, enumerator, "MoveNext") for _ in range(size + 1)]) == "InvalidOperation"


def test_writing_to_a_fact_or_an_array_does_not_end_a_walk():
    lines, numbers = [{"Qty": 1}], [1]
    over_lines, over_numbers = use(LINES, lines, "GetEnumerator"), use(named("int[]"), numbers, "GetEnumerator")
    lines[0]["Qty"] = numbers[0] = 2
    assert use(WALK, over_lines, "MoveNext")
    assert use(WALK, over_numbers, "MoveNext")
    assert use(WALK, over_numbers, "Current") == 2
