import random
from copy import deepcopy

from engine.debugging.changes import LongList, applied, changes_between
from engine.debugging.explaining.replay import Watch
from tests.engine.debugging.looking import run
from tests.support import rule


def test_every_earlier_state_of_a_long_list_stays_as_it_was():
    chance, items = random.Random(1), [*range(4090)]
    states = [({"L": items}, items)]
    for _ in range(60):
        items = [*items[: len(items) - chance.randrange(40)], *range(chance.randrange(44))]
        items[chance.randrange(len(items))] = -1
        tree, before = states[-1]
        states.append((applied(tree, changes_between({"L": before}, {"L": items}))[0], items))
    for tree, items in states[1:]:
        found = tree["L"]
        assert type(found) is LongList
        assert (deepcopy(found), found[-1], found[60:70], len(found)) == (items, items[-1], items[60:70], len(items))


def test_a_long_list_is_read_at_any_step():
    body = "fact this\n    L: list of int\n    I: int\n" + rule("I < 300", "L.Add(I)", "I = I + 1")
    timeline = run(body, '{"L": [], "I": 0}')
    assert [timeline.facts_at(each)["L"] for each in (299, 10, 280)] == [[*range(each)] for each in (299, 10, 280)]
    assert Watch(timeline.checked, "L[289] + L.Count").at(timeline, 290)[0].value == 579
