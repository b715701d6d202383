from pathlib import Path

import pytest
from lxml import etree
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from composer.panels.graph import GraphPanel
from tests.composer.analyst import LEFT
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
    shown(analyst)
    view = analyst.find(GRAPH)
    shape = next(each for each in view.boxes.values() if each.box.title == title)
    view.centerOn(shape.area.center())
    QTest.mouseDClick(view.viewport(), LEFT, pos=view.mapFromScene(shape.area.center()))


def test_a_rule_opens_from_the_graph(pricing):
    assert {"▦ Shipping", "Gold bonus", "Discount"} <= open_graph(pricing).keys()
    double_click(pricing, "Gold bonus")
    assert (pricing.workspace.item.name, bool(pricing.all("If"))) == ("Gold bonus", True)


def test_the_run_is_laid_over_it_step_by_step(pricing):
    open_graph(pricing)
    pricing.press("F5")
    assert {("ƒ Total", "✓ fired ×4"), ("Discount", "0% → 7%")} <= {*shown(pricing)}
    pricing.press(*["F9"] * 4)
    assert {("Gold bonus", "▸ next"), ("Discount", "0% → 5%")} <= {*shown(pricing)}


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


def test_folders_close_to_one_box_open_again_and_filter(analyst):
    analyst.click("Sample: Parcel packing")
    assert {"▾ Articles", "▾ Articles/Each article", "▾ Service", "Freight"} <= open_graph(analyst).keys()
    double_click(analyst, "▾ Service")
    assert (dict(shown(analyst))["▸ Service"], "Freight" in dict(shown(analyst))) == ("3 rules", False)
    analyst.click("Close all folders")
    assert [*dict(shown(analyst))] == ["▸ Articles ↻", "▸ Service", "Kilos", "Fragile"]
    analyst.press("F5")
    assert dict(shown(analyst))["▸ Service"] == "✓ 2 of 3 rules fired"
    analyst.press("Shift+F5")
    double_click(analyst, "▸ Articles ↻")
    assert {"Start", "▸ Each article", "▸ Service"} <= dict(shown(analyst)).keys()
    analyst.find("Folder to show").setFocus()
    analyst.press("End")
    assert {*dict(shown(analyst))} == {
        *("▾ Service", "Standard service", "Careful service", "Freight"),
        *("Kilos", "Fragile", "Service"),
    }
    assert analyst.reads("About the graph").startswith("3 of 8 active rules")
    analyst.fill("Find in the graph", "Weigh")
    analyst.press("Return")
    assert {"Weigh", "▸ Service"} <= dict(shown(analyst)).keys()


def test_many_rules_start_as_their_folders(analyst):
    rules = (rule(f"M{n // 100} > {n}", f"M{n // 100 + 1} = 1", name=f"R{n:03}") for n in range(500))
    folders = (f'    folder "{"Small" if n < 100 else "Large"}"\n' for n in range(500))
    analyst.open_text("r.ruleset", 'ruleset "R"\n' + "".join(map(str.__add__, rules, folders)))
    assert open_graph(analyst) == {"▸ Small": "100 rules", "▸ Large": "400 rules", "M1": ""}
    double_click(analyst, "▸ Large")
    assert "R100" in dict(shown(analyst)) and analyst.find("Nearby only").isChecked()
    analyst.click("Close all folders")
    assert len(shown(analyst)) == 3


def test_it_is_saved_as_svg_or_png_with_names_as_text(analyst):
    analyst.open_text("r.ruleset", 'ruleset "R"\n' + rule("A > 0", "B = 1", name="<b> & \\u0001"))
    open_graph(analyst)
    for name in ("g.svg", "g.png"):
        with analyst.answering(Path(name).resolve()):
            analyst.click("Save picture…")
    assert "<b> &" in "".join(etree.parse("g.svg").getroot().itertext())
    assert QImage("g.png").width() >= 2 * analyst.find(GRAPH).sceneRect().width() - 1
