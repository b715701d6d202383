"""In each mode, a bug is found with nothing but breakpoints and Why not, and then mended where the answer leads."""

from tests.composer.debugging import FACTS, answer, click_gutter, pills, run_again, state, why_not

FEES = """ruleset "Fees"
    mode {mode}
fact this
    Amount: decimal = 0
    Discount: decimal = 0
    Review: bool = false
rule "Review"
    priority 20
    if Amount > 100 and Discount > 0.1
    then Review = true
rule "Volume"
    priority 10
    if Amount > 100
    then Discount = {discount}
scenario "Large"
    given {{"Amount": 200}}
"""

LOANS = """ruleset "Loans"
    mode inference
fact Request
    Borrower: string
    Status: string
fact Offer
    Borrower: string
rule "Approve"
    priority 10
    if Request.Status == "Open"
    then Request.Status = "Approved"
rule "Offer"
    if Request.Status == "Approved"
    then Assert(new Offer(Borrower: Request.Borrower))
scenario "One"
    given {"Request": {"Borrower": "B-1", "Status": "Open"}}
"""


def test_chaining_a_slipped_decimal_point(analyst):
    analyst.open_text("a.ruleset", FEES.format(mode="chaining", discount="0.02"))
    assert why_not(analyst, "Review") == [
        "Its condition was false in step 3",
        "Discount > 0.1 is false",
        "Discount is 0.02, from “Volume”, step 2",
    ]
    click_gutter(analyst, "Volume")
    analyst.press("F5")
    assert state(analyst) == "Paused after step 2 of 3 · ● Breakpoint at “Volume”"
    analyst.turn_to("Edit")
    assert pills(analyst, "Then") == ["0 → 0.02"]
    analyst.fill("Then", "Discount = 0.2")
    run_again(analyst)
    analyst.press("F8")
    assert answer(analyst, "Why did “Review” fire?")[0] == "It fired in step 3"


def test_explicit_a_missing_update(analyst):
    analyst.open_text("a.ruleset", FEES.format(mode="explicit", discount="0.2"))
    analyst.press("Shift+F7")
    analyst.type("Discount changes\n")
    analyst.press("F5")
    assert state(analyst) == "Finished after 2 steps · ● Breakpoint when Discount changes"
    cause = why_not(analyst, "Review")[-1]
    assert cause.startswith("“Volume” changed Discount in step 2 (0 → 0.2), but in explicit mode only an Update")
    analyst.click_row("Answer", cause)
    assert analyst.workspace.item.name == "Volume"
    analyst.fill("Then", "Discount = 0.2\nUpdate(Discount)")
    run_again(analyst)
    assert ("Review", "yes ≠ no before the edit") in analyst.rows(FACTS)


def test_sequential_a_rule_that_comes_too_early(analyst):
    analyst.open_text("a.ruleset", FEES.format(mode="sequential", discount="0.2"))
    analyst.select("Review")
    analyst.press("F7", "F5")
    assert state(analyst) == "Paused after step 1 of 2 · ● Breakpoint at “Review”"
    assert pills(analyst, "If") == ["✓ 200", "✗ 0"]
    analyst.press("F8")
    assert why_not(analyst, "Review")[-1].endswith("but in sequential mode each rule is evaluated only once")
    analyst.press("Alt+Down")
    run_again(analyst)
    assert answer(analyst, "Why did “Review” fire?")[0] == "It fired in step 2"


def test_inference_a_change_without_an_update(analyst):
    analyst.open_text("a.ruleset", LOANS)
    analyst.press("Shift+F7")
    analyst.type('Request.Status == "Approved"\n')
    analyst.press("F5")
    assert state(analyst) == 'Finished after 1 step · ● Breakpoint when Request.Status == "Approved"'
    assert (pills(analyst, "If"), pills(analyst, "Then")) == (['✓ "Open"'], ['"Open" → "Approved"'])
    holds, cause = why_not(analyst, "Offer")
    assert holds.startswith("Its condition holds now for Request 1")
    assert "“Approve” changed Request 1.Status in step 1" in cause
    assert "there was no Update for it" in cause
    analyst.click_row("Answer", cause)
    analyst.fill("Then", 'Request.Status = "Approved"\nUpdate(Request)')
    run_again(analyst)
    assert answer(analyst, "Why did “Offer” fire?")[0] == "It fired in step 2 for Request 1"
