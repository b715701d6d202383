"""A field that many facts share, such as `../Total`, is looked for once."""

import pytest

from engine.facts.xml.nodes import XmlNode
from tests.support import load

RULES = """
fact Line
    document "Orders"
    selector "/Orders/Order/Line"
    Amount: int
    Total: int from "{}" sideeffects true
rule "Add"
    if Line.Amount > 0
    then Line.Total = Line.Total + Line.Amount
"""


@pytest.mark.parametrize(
    ("path", "totals"),
    [("../Total", "50 100 0"), ("../../All", "0 0 150"), ("/*[local-name()='Orders']/All", "0 0 150")],
)
def test_each_line_adds_to_its_own_total_without_a_search(monkeypatch, path, totals):
    searches, find = [], XmlNode.find
    monkeypatch.setattr(XmlNode, "find", lambda node, xpath: searches.append(xpath) or find(node, xpath))
    orders = "".join(
        f"<Order>{f'<Line><Amount>{each}</Amount></Line>' * 50}<Total>0</Total></Order>" for each in (1, 2)
    )
    result = load(RULES.format(path), "mode inference").run({"Orders": f"<Orders>{orders}<All>0</All></Orders>"})
    assert result.facts["Orders"][0].root.xpath("//Total/text() | All/text()") == totals.split()
    assert searches.count(path) <= 2
