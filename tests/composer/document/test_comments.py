"""An edit in the window drops no comment."""

import pytest

from tests.composer.analyst import RULES

AGREED = """
# Agreed with Finance
table "Fee"
    priority 5  # before the total
    | if A | then B |
    | 1    | 2      |  # since March
"""
FILE = f"""ruleset "R"
{AGREED}
rule "Total"
    if true
    then C = B

scenario "One"
    given {{"A": 1}}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rule_that_is_cut_and_pasted_keeps_its_comments(analyst, tmp_path, newline):
    path = tmp_path / "r.ruleset"
    path.write_text(FILE, newline=newline)
    analyst.open(path)
    analyst.select(analyst.column(RULES, 2)[0])
    analyst.press("Ctrl+X", "Ctrl+V", "Ctrl+S")
    moved = FILE.replace(AGREED, "").replace("\nscenario", f"{AGREED}\nscenario")
    assert path.read_bytes() == moved.replace("\n", newline).encode()


def test_a_comment_typed_in_the_for_box_is_pointed_out_and_saved(analyst):
    analyst.open_text("r.ruleset", 'ruleset "R"\n    mode inference\n\nrule "r"\n    if true\n')
    analyst.fill("For", "d: Debt # the oldest")
    assert "Put the comment in If" in analyst.reads("Problems in For")
    analyst.press("Ctrl+S")
    assert "for d: Debt # the oldest\n" in analyst.document.file.path.read_text()
