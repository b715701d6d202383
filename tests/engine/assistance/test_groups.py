import random
from dataclasses import replace

import pytest

from engine.assistance.condition_builder import (
    ConditionGroup,
    FieldTest,
    TextTest,
    condition_text,
    field_choices,
    read_group,
)
from engine.language.syntax.parser import parse_condition
from tests.engine.assistance.shop import LOANS, at_bar

TESTS = {
    "Total >= -1.50": ("Total", "is at least", "-1.50"),
    "Level != Tier.Gold": ("Level", "is not", "Tier.Gold"),
    "Total between 1 and Discount * 2": ("Total", "is between", "1"),
    "Placed not between 2026-01-01 and 2026-03-31": ("Placed", "is not between", "2026-01-01"),
    "Level in (Tier.Gold, Tier.Basic)": ("Level", "is one of", "Tier.Gold"),
    'Region not in ("a, b", "{}", "c")': ("Region", "is not one of", '"a, b"'),
    "not Review": ("Review", "is", "false"),
    'not Region.Contains("a{}")': ("Region", "does not contain", '"a{}"'),
    "Coupon == null": ("Coupon", "has no value", ""),
    "Placed < new DateTime(2024, 1, 31)": ("Placed", "is before", "new DateTime(2024, 1, 31)"),
    "Best.Total > Discount": ("Best.Total", "is more than", "Discount"),
    "Lines.Count == 0": ("Lines.Count", "is", "0"),
    '[it goes to {"EU"}]': ("it goes to …", "is", "true"),
}
OTHERS = ["Total / 2 > 1", "any(x in Lines where x.Total > 1 or Review)", "Unknown == 1"]


def group_of(text, **options):
    snippet, _ = at_bar(text, **options)
    return read_group(snippet, field_choices(snippet))


def rebuilt(test):
    """As if every choice had been made anew."""
    if isinstance(test, ConditionGroup):
        return ConditionGroup(test.quantity, tuple(map(rebuilt, test.parts)))
    return replace(test, written="") if isinstance(test, FieldTest) else test


@pytest.mark.parametrize("text", TESTS)
def test_a_test_is_read_as_choices_and_written_back(text):
    (test,) = group_of(text).parts
    assert (test.field.label, test.comparison, test.value) == TESTS[text]
    assert condition_text(rebuilt(group_of(text))) == text


@pytest.mark.parametrize("text", [*OTHERS, "Total >", "(Review # why\nand"])
def test_other_parts_stay_text(text):
    assert group_of(text).parts == (TextTest(text),)


def test_groups_nest_and_comments_are_kept():
    text = "Review  # asked for\nand not (Total>1 or (Review and Total < 0))"
    group = group_of(text)
    assert [group.quantity, group.parts[1].quantity, group.parts[1].parts[1].quantity] == ["all", "none", "all"]
    changed = ConditionGroup("any", group.parts)
    assert condition_text(changed, text) == "Review\nor not (Total>1 or (Review and Total < 0))\n# asked for"


def test_the_fields_of_inference_mode_start_with_a_fact():
    labels = [each.label for each in field_choices(at_bar("", text=LOANS)[0]).values()]
    assert labels == ["s.SSN", "s.Income", "s.Grade", "Application.SSN", "Application.Income", "Letter.SSN"]


def test_any_condition_means_the_same_when_it_is_rebuilt():
    chance = random.Random(2)

    def condition(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice([*TESTS, *OTHERS])
        joined = chance.choice([" and ", " or "]).join(condition(depth - 1) for _ in range(chance.randint(2, 3)))
        return chance.choice(["({})", "not ({})"]).format(joined)

    for _ in range(100):
        text = condition(3)
        assert parse_condition(condition_text(rebuilt(group_of(text)))).nodes == parse_condition(text).nodes, text
