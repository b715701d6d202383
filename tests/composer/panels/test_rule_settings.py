"""The rule editor's form has a control for every setting of a rule but its folder and its period."""

import pytest

from engine.model.settings import EFFECTIVE, FOLDER, RULE_SETTINGS

TYPED = {"number": 12, "text": "Adds up."}


@pytest.mark.parametrize(
    "setting", [each for each in RULE_SETTINGS if each not in (FOLDER, EFFECTIVE)], ids=lambda each: each.field
)
def test_a_setting_can_be_changed_in_the_form(pricing, setting):
    if setting.kind == "flag":
        value = not setting.default
        pricing.click(setting.label)
    else:
        value = TYPED[setting.kind]
        pricing.fill(setting.label, str(value))
        pricing.press("Tab")
    assert setting.value_in(pricing.rule("Subtotal")) == value
