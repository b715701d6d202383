from composer.widgets import theme
from tests.composer.analyst import RULES, copy_of_sample


def underlined(analyst, name):
    return [each.cursor.selectedText() for each in analyst.find(name).extraSelections()]


def test_a_fault_is_underlined_at_its_place_after_wide_characters(pricing):
    pricing.fill("If", 'Region == "😀😀" and Quantty > 1')
    assert underlined(pricing, "If") == ["Quantty"]
    assert "Did you mean Quantity?" in pricing.reads("Problems in If")
    assert pricing.column(RULES, 2)[0] == "Subtotal ✕"


def test_words_are_coloured_at_their_place_after_wide_characters(pricing):
    pricing.fill("If", '"😀" == Region and true')
    formats = pricing.find("If").document().firstBlock().layout().formats()
    keywords = [
        (each.start, each.length) for each in formats if each.format.foreground().color() == theme.colour("keyword")
    ]
    assert keywords == [(15, 3), (19, 4)]


def test_text_that_does_not_parse_is_flagged_before_any_check(pricing):
    pricing.click("Then")
    pricing.press("End")
    pricing.type(" *")
    assert underlined(pricing, "Then") == ["*"]
    assert pricing.reads("Problems in Then").startswith("✕")


def test_a_problem_leads_to_its_place(pricing):
    pricing.select("Subtotal")
    pricing.fill("Else", "Shipping = Postage")
    pricing.select("ƒ Total")
    pricing.press("F5")
    assert pricing.column("Problems", 1) == ["Subtotal · Else"]
    pricing.click_row("Problems", "Subtotal · Else")
    assert pricing.find("Else").hasFocus()
    assert pricing.find("Else").textCursor().selectedText() == "Postage"


def test_wakes_and_woken_by(pricing):
    pricing.select("Volume discount")
    assert pricing.reads("Wakes") == "Wakes: Total (through Discount), Gold bonus (through Discount)"
    assert pricing.reads("Woken by") == "Woken by: Subtotal (through Subtotal)"


def test_switches_and_description(pricing):
    pricing.click("Active")
    pricing.click("Fire at most once")
    pricing.fill("Description", "Adds up.")
    rule = pricing.rule("Subtotal")
    assert (rule.active, rule.once, rule.description) == (False, True, "Adds up.")
    assert pricing.document.history.count() == 3


def test_looking_changes_nothing(analyst, tmp_path):
    analyst.open(copy_of_sample("expense-claims.rules", tmp_path))
    content = analyst.document.content
    for name in analyst.column(RULES, 2):
        analyst.select(name)
        analyst.press("F2", "Tab", "Tab", "Tab", "Tab", "Tab", "End", "Tab", "Tab")
    analyst.click_row("Test facts", "status", column=1)
    analyst.press("Return", "F5", "Ctrl+3")
    assert analyst.document.content is content
    assert analyst.document.history.count() == 0


def test_an_imported_clause_that_is_typed_back_is_untouched(analyst, tmp_path):
    analyst.open(copy_of_sample("expense-claims.rules", tmp_path))
    analyst.press("Ctrl+2")
    analyst.type("x")
    assert analyst.rule("PayInFull").condition.text.endswith("x")
    analyst.press("Backspace")
    assert analyst.rule("PayInFull").condition.text is None
    assert analyst.reads("State of the file") == "Saved"


def test_a_no_break_space_in_a_string_survives_typing(pricing):
    pricing.fill("If", 'Region == "a\u00a0b"')
    assert pricing.rule("Subtotal").condition.nodes[0].right.value == "a\u00a0b"


def test_the_text_tab_follows_edits(pricing):
    pricing.fill("If", "Quantity > 7")
    pricing.turn_to("Text")
    text = pricing.find("Text of the document")
    pricing.until(lambda: "if Quantity > 7" in text.toPlainText())
    pricing.press("Ctrl+Z")
    pricing.until(lambda: "if Quantity > 0" in text.toPlainText())
