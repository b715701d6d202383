from engine.model.documents import Clause, Rule, RuleSet
from engine.model.outline import Outline


def test_a_folder_stands_where_its_first_rule_would():
    places = (("A/B", 1), ("", 5), ("C", 5), ("A", 9), ("C", 7))
    ruleset = RuleSet("R", tuple(Rule(f"r{at}", Clause(), priority=p, folder=f) for at, (f, p) in enumerate(places)))
    outline = Outline(ruleset, empty={"A/New"})
    entries = [each if isinstance(each, str) else each[1] for each in outline.entries()]
    assert entries == ["A", 3, "A/B", 0, "A/New", "C", 4, 2, 1]
    assert [*outline.entries(closed={"A", "C"})] == ["A", "C", ("rule", 1)]
    assert [outline.sizes[each] for each in ("", "A", "A/B", "A/New")] == [5, 2, 1, 0]
