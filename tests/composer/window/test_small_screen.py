"""Dialogs and messages on the smallest screen that the window is made for."""

import pytest
from PySide6.QtCore import QPoint, QRect
from PySide6.QtWidgets import QApplication, QDialog, QScrollArea

from composer.widgets import prompts
from composer.window.placement import SMALLEST
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.flow_analyst import FlowAnalyst

ON_RULES = (
    *("new_from_data", "add_ruleset", "rename_ruleset", "move_to_folder", "add_if_column", "add_member", "add_term"),
    *("add_values", "set_timezone", "search_repository", "choose_repository", "list_keys"),
)
ON_FLOWS = "add_action", "rename_action", "set_run_after", "set_retries", "set_answers", "set_input"


@pytest.fixture(autouse=True)
def small_screen(monkeypatch):
    monkeypatch.setattr(prompts, "screen_room", lambda _: SMALLEST)


def fitting_dialog():
    QApplication.processEvents()
    dialog = QApplication.activeModalWidget()
    assert dialog.size().boundedTo(SMALLEST) == dialog.size(), dialog.windowTitle()
    return dialog


def check_form():
    dialog = fitting_dialog()
    assert not dialog.findChild(QScrollArea).horizontalScrollBar().maximum(), dialog.windowTitle()
    for each in dialog.buttons.buttons():
        assert dialog.rect().contains(QRect(each.mapTo(dialog, QPoint()), each.size())), dialog.windowTitle()
    QDialog.reject(dialog)


def check_forms(analyst, commands):
    for each in commands:
        with working(analyst, check_form):
            analyst.window.context.actions[each].trigger()


def test_the_forms_of_rules_fit(pricing):
    pricing.select("▦ Shipping")
    check_forms(pricing, ON_RULES)

    def outgrow_the_screen():
        pricing.type("give {a} {b} {c} {d} {e} {f} {g}")
        pricing.until(lambda: fitting_dialog().findChild(QScrollArea).verticalScrollBar().maximum() > 0)
        assert pricing.find("Means").placeholderText().startswith("For example")
        check_form()

    with working(pricing, outgrow_the_screen):
        pricing.press("Ctrl+J")


def test_the_forms_of_a_flow_fit(analyst):
    analyst = FlowAnalyst(analyst.window, analyst.qtbot)
    call = {"type": "Http", "inputs": {"method": "GET", "uri": "https://bureau.example"}, "runAfter": {}}
    analyst.open_flow({f"Ask_the_credit_bureau_for_the_score_of_applicant_{each}": call for each in range(20)})
    analyst.click_card("Ask_the_credit_bureau_for_the_score_of_applicant_3")
    check_forms(analyst, ON_FLOWS)


@pytest.mark.parametrize("is_list", [False, True])
def test_a_long_message_keeps_its_buttons_on_the_screen_and_all_its_text_in_the_details(analyst, is_list):
    lines = [f"Row {each} of the quotes from the broker has a premium that is not a number." for each in range(60)]

    def read():
        assert dialog_button("Show Details...").isVisible()
        push("Show Details...")
        box = fitting_dialog()
        assert lines[0] in box.text() and box.detailedText() == "\n".join(lines)
        push("OK")

    with working(analyst, read):
        if is_list:
            prompts.choose_over(analyst.window, "These would be lost:", lines, "OK")
        else:
            prompts.tell(analyst.window, "It could not be read.", "\n".join(lines))
