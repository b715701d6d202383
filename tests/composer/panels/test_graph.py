from pathlib import Path

import pytest
from lxml import etree
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from composer.panels.graph import GraphPanel
from tests.composer.analyst import LEFT, RULES
from tests.support import rule

GRAPH = "Graph of the rules"


def shown(analyst):
    """Each box's title, with its second line."""
    panel = analyst.window.findChild(GraphPanel)
    analyst.settle()
    analyst.until(lambda: not panel.job.is_busy and not panel.diagram.job.is_busy)
    return [(each.box.title, each.box.note) for each in panel.diagram.boxes.values()]


def open_graph(analyst):
    analyst.command("Go to graph")
    return dict(shown(analyst))


def double_click(analyst, title):
    view = analyst.find(GRAPH)
    shape = next(each for each in view.boxes.values() if each.box.title == title)
    view.centerOn(shape.area.center())
    QTest.mouseDClick(view.viewport(), LEFT, pos=view.mapFromScene(shape.area.center()))


def test_a_rule_opens_from_the_graph(pricing):
    assert {"▦ Shipping", "Gold bonus", "Discount"} <= open_graph(pricing).keys()
    double_click(pricing, "Gold bonus")
    assert (pricing.workspace.item.name, bool(pricing.all(RULES))) == ("Gold bonus", True)


def test_the_run_is_laid_over_it_step_by_step(pricing):
    open_graph(pricing)
    pricing.press("F5")
    assert {("Total", "✓ fired ×4"), ("Discount", "0 → 0.07")} <= {*shown(pricing)}
    pricing.press(*["F9"] * 4)
    assert {("Gold bonus", "▸ next"), ("Discount", "0 → 0.05")} <= {*shown(pricing)}


def test_the_keyboard_walks_zooms_and_opens(loans):
    open_graph(loans)
    view, visited = loans.find(GRAPH), set()
    for key in ["Right"] * 3 + ["Down"] * 3 + ["Left"] * 3:
        loans.press(key)
        visited.add(view.current)
    assert len(visited) > 2
    assert view.boxes[view.current].box.title in view.accessibleDescription()
    scale = view.transform().m11()
    loans.press("+")
    assert view.transform().m11() == pytest.approx(scale * 1.25)


def test_cycles_are_marked_in_words_and_follow_edits(analyst):
    analyst.open_text(
        "r.ruleset", 'ruleset "R"\n' + rule("A > 0", "B = 1", name="Ping") + rule("B > 0", "A = 1", name="Pong")
    )
    assert open_graph(analyst)["↻ Ping"] == "priority 0, cycle 1"
    assert analyst.reads("Go to the next cycle") == "↻ 1 cycle"
    analyst.click("Members")
    assert [title for title, _ in shown(analyst)] == ["↻ Ping", "↻ Pong"]
    analyst.command("Duplicate")
    assert len(analyst.workspace.ruleset.rules) == 3
    open_graph(analyst)
    assert [title[0] for title, _ in shown(analyst)] == ["↻"] * 3


def test_many_rules_are_seen_a_neighbourhood_at_a_time(analyst):
    analyst.open_text(
        "r.ruleset", 'ruleset "R"\n' + "".join(rule(f"Zone == {n}", "Fee = 1", name=f"R{n:03}") for n in range(500))
    )
    assert [*open_graph(analyst)] == ["R000", "Zone", "Fee"]
    double_click(analyst, "Fee")
    assert "488 more" in dict(shown(analyst))
    double_click(analyst, "488 more")
    assert "464 more" in dict(shown(analyst))
    analyst.click("Find in the graph")
    analyst.type("R377")
    analyst.press("Return")
    assert (shown(analyst)[0][0], analyst.workspace.item.name) == ("R377", "R377")


def test_it_is_saved_as_svg_or_png_with_names_as_text(analyst):
    analyst.open_text("r.ruleset", 'ruleset "R"\n' + rule("A > 0", "B = 1", name="<b> & \\u0001"))
    open_graph(analyst)
    for name in ("g.svg", "g.png"):
        with analyst.answering(Path(name).resolve()):
            analyst.click("Save picture…")
    assert "<b> &" in "".join(etree.parse("g.svg").getroot().itertext())
    assert QImage("g.png").width() >= 2 * analyst.find(GRAPH).sceneRect().width() - 1
